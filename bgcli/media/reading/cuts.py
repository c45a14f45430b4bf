"""Where a long recording is cut into pieces, and the reading of one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bgcli.devices import Device
from bgcli.media.reading.dozing import furthest_keys, spacing_for
from bgcli.media.reading.files import Files
from bgcli.media.reading.info import Recording, Segment, VideoInfo, place_among

SECONDS = 120.0
_FEWEST_FRAMES = 600  # or starting anew would take much of the time
_WHEN_DOZING = 3.75  # times as long, for the same reason
_SOON = 0.01  # seconds
_SHORTEST = 0.25  # of the usual length


def length_of_pieces(info: VideoInfo) -> float:
    usual = SECONDS * (_WHEN_DOZING if has_close_key_frames(info) else 1)
    return usual * max(1, math.ceil(_FEWEST_FRAMES * info.interval / usual - 0.01))


def has_close_key_frames(info: VideoInfo) -> bool:
    """Whether a gate can leap from one to the next, to judge by two near the start."""
    if not (shortest := info.selection.shortest):
        return False
    first = key_frame_from(info, info.segments[0].start + _SOON)
    return key_frame_from(info, first + _SOON) - first <= furthest_keys(spacing_for(shortest))


def cuts_of(info: VideoInfo) -> Iterator[float]:
    """The first key frame from each multiple of a length, so more footage only adds cuts."""
    length = length_of_pieces(info)
    end, shortest = info.selection.end or math.inf, _SHORTEST * length
    cut = max(info.selection.start or 0, info.segments[0].start)
    if info.segments[-1].header.indexed:  # a short file then needs no pass over its packets
        end = min(end, info.segments[-1].end)
    while (due := math.ceil((cut + shortest) / length) * length) + shortest < end:
        cut = key_frame_from(info, due)
        if cut + shortest >= end or key_frame_from(info, cut + shortest) == math.inf:
            return
        yield cut


def key_frame_from(info: VideoInfo, time: float) -> float:
    """The first at which the recording can be entered. Infinity if there is none."""
    if time == math.inf:
        return time
    segment, *later = info.segments[(index := place_among(info.segments, time)) : index + 2]
    if time <= segment.start + 1e-6 and not segment.overlap:
        return segment.start
    own = segment.bookmarks.key_frame_from(max(time, segment.start) - segment.shift)
    following = later[0] if later else None
    if own is not None and not (following and own + segment.shift >= following.start):
        return own + segment.shift
    return key_frame_from(info, following.start) if following else math.inf


def end_before(info: VideoInfo, time: float) -> float:
    """This time, or the recording's end if that is earlier. A stream may state a wrong one."""
    if key_frame_from(info, time) < math.inf:
        return time
    last = info.segments[-1]
    is_known = last.header.indexed or info.segments[1:]
    return min(time, last.end if is_known else last.bookmarks.totals()[1] + last.shift)


def segments_between(segments: Sequence[Segment], start: float, end: float) -> Sequence[Segment]:
    return segments[place_among(segments, start) : place_among(segments, end) + 1]


def excerpt(info: VideoInfo, start: float, end: float) -> VideoInfo:
    """What another process needs to read this stretch. The rest would grow with the recording."""
    segments = info.segments  # the first and the last tell of the whole
    near = {
        e.start: e for e in (segments[0], *segments_between(segments, start, end), segments[-1])
    }
    kept = (
        replace(
            each,
            path=each.path.absolute(),
            bookmarks=each.bookmarks.around(start - each.shift, end - each.shift),
        )
        for each in near.values()
    )
    return replace(info, segments=tuple(kept), clock=None, gaps=[], unread=())


class PieceOfFiles(Files):
    """It keeps what it would say, since that is said once for all pieces."""

    def __init__(
        self,
        info: VideoInfo,
        end: float | None,
        first_number: int,
        threads: int | None,
        card: Device | None,
    ) -> None:
        """`info`'s own selection goes on to the end of the run."""
        self.first_number, self.is_empty, self._run_end = first_number, False, info.selection.end
        self.warnings: list[str] = []
        self.faults: dict[float, str] = {}  # by the start of the damaged segment
        recording = Recording(info.segments, info.ranges, None)
        super().__init__(recording, replace(info.selection, end=end), threads, card)
        self.notes, self.guesses = [], []
        self.info = replace(self.info, name=info.name)

    @property
    def _last_sample(self) -> float:
        return self._run_end or math.inf

    def _has_no_frame(self, end: float | None) -> None:
        self.is_empty = True

    def _warn(self, message: str) -> None:
        self.warnings.append(message)

    def _note_damage(self, segment: Segment, cause: str, taken: int) -> None:
        self.faults[segment.start] = cause
