"""What is known of a source, and what is asked of it."""

import bisect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bgcli.errors import UsageError
from bgcli.media.levels import ValueRange
from bgcli.media.pixels import MAX_SIDE
from bgcli.media.reading.header import DEFAULT_RATE, Header
from bgcli.media.time_of_day import TimeOfDay
from bgcli.media.times import format_time

if TYPE_CHECKING:
    from bgcli.media.reading.bookmarks import Bookmarks
    from bgcli.media.reading.taps import Taps

BREAK = 2.0  # seconds without a picture, across which nothing is followed


@dataclass(frozen=True)
class Selection:
    """Which frames to read, and in what form."""

    grey: bool = False
    scale: float = 1.0
    start: float | None = None
    end: float | None = None  # not included
    step: int = 1
    max_size: int | None = None  # of the longer side
    skim: float | None = None  # about the most frames a second to take from a video file
    shortest: float | None = None  # seconds; a reader then asks which stretches it may skip

    def __post_init__(self) -> None:
        if not 0 < self.scale <= 1:
            raise UsageError(f"scale must be above 0 and at most 1; got {self.scale}")
        if not 1 <= self.step < 2**31:
            raise UsageError(f"step must be a whole number from 1 up; got {self.step}")
        if self.max_size is not None and not self.max_size >= 1:
            raise UsageError(f"max_size must be a whole number from 1 up; got {self.max_size}")
        if self.end is not None and (self.start or 0) >= self.end:
            raise UsageError(
                f"the start, {format_time(self.start or 0)}, is not before the end, "
                f"{format_time(self.end)}; give an earlier start or a later end"
            )

    def size(self, width: int, height: int) -> tuple[int, int]:
        """Width and height after scaling."""
        factor = min(self.scale, (self.max_size or MAX_SIDE) / max(width, height, 1))
        return max(1, int(width * factor + 0.5)), max(1, int(height * factor + 0.5))

    def shrinks(self, width: int, height: int) -> bool:
        return width > 0 and self.size(width, height) != (width, height)

    def shape(self, width: int, height: int) -> tuple[int, ...]:
        width, height = self.size(width, height)
        return (height, width) if self.grey else (height, width, 3)

    def count(self, spans: Sequence[tuple[float, float]], rate: float) -> int:
        """About how many frames it takes from a source that runs between these times."""
        start, end = self.start or -math.inf, self.end or math.inf
        length = sum(max(0, min(last, end) - max(first, start)) for first, last in spans)
        count = round(length * rate) / self.step
        return max(
            1,
            math.ceil(min(count, length * self.skim) if self.skim and not self.shortest else count),
        )

    def nothing_in(self, name: str, first: float, last: float | None) -> UsageError:
        asked = f"from {format_time(self.start or 0)}"
        asked += "" if self.end is None else f" to {format_time(self.end)}"
        runs = "" if last is None else f": it runs from {format_time(first)} to {format_time(last)}"
        return UsageError(f"{name} has no frame {asked}{runs}; choose times inside it")


@dataclass(frozen=True)
class Segment:
    """A file's place on the timeline."""

    path: Path
    header: Header
    bookmarks: "Bookmarks"
    start: float
    end: float
    shift: float = 0.0  # added to the file's own times
    first_number: int = 0  # of its first frame
    origin: float = 0.0  # the time that would be 0 if it were read alone
    overlap: float = 0.0  # seconds before `start` that it repeats from the segment before

    @property
    def frames_repeated(self) -> int:
        return round(self.overlap * self.header.rate)


class Gap(NamedTuple):
    """A stretch of the timeline that was not recorded."""

    start: float
    end: float


@dataclass(frozen=True)
class Recording:
    """Video files, ready to be read."""

    segments: Sequence[Segment]
    ranges: Sequence[ValueRange]
    clock: TimeOfDay | None
    unread: Mapping[Path, str] = field(default_factory=dict)  # segments, and what is wrong
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def place_among(segments: Sequence[Segment], time: float) -> int:
    """That of the last that has begun by then, or else of the first."""
    return max(0, bisect.bisect(segments, time + 1e-6, key=lambda each: each.start) - 1)


def segment_at(segments: Sequence[Segment], time: float) -> Segment:
    return segments[place_among(segments, time)]


@dataclass(frozen=True)
class VideoInfo:
    """Facts about a source. Only the size is needed to write frames that came from nowhere."""

    width: int  # upright, before any scaling
    height: int
    rate: float = DEFAULT_RATE  # the source's frames a second, on average
    time_base: Fraction = Fraction(1, 90_000)  # times are whole multiples of this
    aspect: Fraction = Fraction(1)  # of one pixel
    name: str = ""  # for messages: it holds no password
    frames: int | None = None  # expected of the selection; a guess for most videos
    selection: Selection = Selection()
    segments: tuple[Segment, ...] = ()  # the video files behind it, for sound and clips
    images: tuple[Path, ...] = ()  # or the image files
    first_number: int = 1  # for numbered outputs
    live: bool = False
    ranges: tuple[ValueRange, ...] = ()  # of deep data: one, or one for each channel of a stack
    clock: TimeOfDay | None = None
    gaps: list[Gap] = field(default_factory=list)  # each is added before the frame that ends it
    unread: tuple[Path, ...] = ()  # segments that give no frame
    header: Header | None = None  # of a stream, or of the first video file
    taps: "Taps | None" = None  # a stream's packets and sound, which cannot be read again

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The shape of the frames that are delivered: (H, W, 3) or (H, W)."""
        return self.selection.shape(self.width, self.height)

    @property
    def interval(self) -> float:
        """The usual time from one delivered frame to the next."""
        return self.selection.step / self.rate if self.selection.shortest else self.thinned

    @property
    def thinned(self) -> float:
        """The same where frames are skimmed. A gate has that done only in some stretches."""
        return max(self.selection.step / self.rate, 1 / (self.selection.skim or math.inf))

    @property
    def files(self) -> list[Path]:
        return [*self.images, *(segment.path for segment in self.segments)]

    @property
    def headers(self) -> list[Header]:
        """Those of its video files, or of the stream."""
        return [segment.header for segment in self.segments] or [*filter(None, [self.header])]

    @property
    def repeatable(self) -> bool:
        """Whether `reopen` can read it again."""
        return bool(self.images or self.segments)
