"""What every source of frames offers."""

import logging
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import BgcliError, UsageError
from bgcli.media.reading.buffers import Buffers
from bgcli.media.times import format_time

if TYPE_CHECKING:
    from bgcli.media.reading.probe import Header
    from bgcli.media.reading.spool import Spool

Pixels = NDArray[np.uint8]
Times = NDArray[np.float64]

MAX_SIDE = 16_384
MAX_PIXELS = 8192 * 8192
MAX_BATCH_BYTES = 1 << 31
DEFAULT_RATE = 25.0
_AHEAD_BYTES = 48 << 20

log = logging.getLogger("bgcli")


def check_size(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise BgcliError(
            f"{name} is {width}x{height}, past the limit of {MAX_SIDE} a side and "
            f"{MAX_PIXELS:,} pixels; scale it down first"
        )


@dataclass(frozen=True)
class Selection:
    """Which frames to read, and in what form."""

    grey: bool = False
    scale: float = 1.0
    start: float | None = None
    end: float | None = None  # not included
    step: int = 1
    max_size: int | None = None  # of the longer side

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

    def count(self, first: float, last: float, rate: float) -> int:
        """About how many frames it takes from a source that runs between two times."""
        length = min(last, self.end or math.inf) - max(first, self.start or -math.inf)
        return max(1, math.ceil(round(length * rate) / self.step))

    def nothing_in(self, name: str, first: float, last: float | None) -> UsageError:
        asked = f"from {format_time(self.start or 0)}"
        asked += "" if self.end is None else f" to {format_time(self.end)}"
        runs = "" if last is None else f": it runs from {format_time(first)} to {format_time(last)}"
        return UsageError(f"{name} has no frame {asked}{runs}; choose times inside it")


@dataclass(frozen=True)
class Piece:
    """A file's place on the timeline."""

    path: Path
    header: "Header"
    start: float
    end: float
    shift: float = 0.0  # added to the file's own times
    first_number: int = 0  # of its first frame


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
    pieces: tuple[Piece, ...] = ()  # the video files behind it, for sound and clips
    images: tuple[Path, ...] = ()  # or the image files
    first_number: int = 1  # for numbered outputs
    live: bool = False

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The shape of the frames that are delivered: (H, W, 3) or (H, W)."""
        return self.selection.shape(self.width, self.height)

    @property
    def interval(self) -> float:
        """The usual time from one delivered frame to the next."""
        return self.selection.step / self.rate

    @property
    def files(self) -> list[Path]:
        return [*self.images, *(piece.path for piece in self.pieces)]


@dataclass(frozen=True)
class Batch:
    frames: Pixels  # (T, H, W, 3) BGR or (T, H, W); the receiver may keep and change them
    times: Times  # (T,) seconds
    numbers: NDArray[np.int64]  # (T,) each frame's place in the source, from 0

    def __len__(self) -> int:
        return len(self.frames)


class Video(ABC):
    """An open source. It can be read once; use it in a `with` block."""

    info: VideoInfo
    spool: "Spool | None" = None  # a stream's recent past, if a copy was asked for
    warns = True

    def __init__(self) -> None:
        self.frames_read = 0
        self.dropped = 0  # frames of a live source that were skipped to keep up
        self.damage: list[str] = []  # complete once all is read; each is also logged as a warning
        self._ahead = ThreadPoolExecutor(1, "bgcli-read")

    @abstractmethod
    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        """Fill `frame` with the next picture. Its number and time, or None at the end."""

    @abstractmethod
    def interrupt(self) -> None:
        """Make a waiting `read_into` return."""

    @abstractmethod
    def release(self) -> None:
        """Free processes and descriptors; nothing is reading any more."""

    def batches(self, size: int | None = None) -> Iterator[Batch]:
        """Up to `size` frames at a time. The next ones are read while the caller works."""
        size = self._batch_size(size)
        shape = (size, *self.info.frame_shape)
        read = partial(self._read_batch, Buffers(shape))
        # Reading well ahead keeps ffmpeg busy while kernels load, but would delay a live source.
        depth = 1 if self.info.live else max(1, min(32, _AHEAD_BYTES // math.prod(shape)))
        coming = deque(self._ahead.submit(read) for _ in range(depth))
        while len(batch := coming.popleft().result()):
            coming.append(self._ahead.submit(read))
            self.frames_read += len(batch)
            yield batch
        for message in self.damage if self.warns else ():
            log.warning("%s", message)

    def _batch_size(self, size: int | None) -> int:
        frame_bytes = math.prod(self.info.frame_shape)
        if size is None:
            # Eight suit the models. Small frames need more to hide Python's share of the work.
            eights = min(4, max(1, (1 << 20) // frame_bytes))
            return max(1, min(8 * eights, (1 << 28) // frame_bytes))
        if not 1 <= size <= (most := MAX_BATCH_BYTES // frame_bytes):
            raise UsageError(f"batch must be from 1 to {most} for frames of this size; got {size}")
        return size

    def _read_batch(self, buffers: Buffers) -> Batch:
        frames = buffers.take()
        size = len(frames)
        times, numbers = np.empty(size), np.empty(size, np.int64)
        count = 0
        while count < size and (stamp := self.read_into(frames[count])):
            numbers[count], times[count] = stamp
            count += 1
            if not self._worth_waiting():
                break
        return Batch(frames[:count], times[:count], numbers[:count])

    def _worth_waiting(self) -> bool:
        """Whether to go on filling a batch; a live source would rather hand over what it has."""
        return True

    def stop(self) -> None:
        """Read no more. Unlike `close`, it keeps the spool."""
        self.interrupt()
        self._ahead.shutdown(cancel_futures=True)

    def close(self) -> None:
        Video.stop(self)
        self.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
