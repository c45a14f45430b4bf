"""Where a file's key frames are, so that it can be entered at any of them.

Most containers cannot say how many frames come before a time, and MPEG's cannot even find the
time once their clock has jumped. One pass over the packets tells both, and decodes nothing.
"""

import bisect
import itertools
import math
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bgcli.media.reading.demuxer import SECOND, Demuxer, Landmark, Packet, shown_at
from bgcli.media.reading.header import Header

_SPACING = SECOND


class Bookmark(NamedTuple):
    """A key frame, or the start of the file."""

    time: float  # of the file's own clock
    frames: int = 0  # that are decoded before it
    packets: int = 0  # of video before it
    landmark: Landmark | None = None
    after_landmark: int = 0  # packets between the two


def _time_of(mark: Bookmark) -> float:
    return mark.time


class Reading(NamedTuple):
    demuxer: Demuxer
    packets: Iterator[Packet]
    frames_before: int


class Bookmarks:
    """They are found as far as they are asked for. Any thread may ask."""

    def __init__(self, path: Path, header: Header, first_time: float) -> None:
        """`first_time` is the first frame's, by the file's own clock."""
        self._path, self._header, self.first_time = path, header, first_time
        self._first = round((first_time - 1e-6) * SECOND)
        self._marks = [Bookmark(-math.inf)]
        self._totals: tuple[int, float] | None = None
        self._lock = threading.Lock()
        # Without these, a frame's number and time come only from decoding all before it.
        is_in_order = not header.order_unknown or header.format == "mpeg"
        self._can_enter = is_in_order and not header.paired_fields

    def totals(self) -> tuple[int, float]:
        """How many frames the file has, and when the last one ends."""
        self._before(math.inf)
        assert self._totals
        return self._totals

    def key_frame_from(self, time: float) -> float | None:
        """The time of the first at which the file can be entered, by its own clock."""
        if not self._can_enter or self._header.pixel_format == "pal8":  # see `around`
            return None
        index = self._before(time - 1e-6) + 1
        return self._marks[index].time if index < len(self._marks) else None

    def around(self, start: float, end: float) -> "Bookmarks":
        """A copy for another process, which knows only the key frames near this stretch."""
        copy = Bookmarks(self._path.absolute(), self._header, self.first_time)
        if self._header.pixel_format != "pal8":  # a palette cannot be pickled
            with self._lock:
                first, stop = (bisect.bisect(self._marks, t, key=_time_of) for t in (start, end))
                copy._marks += self._marks[max(1, first - 2) : stop + 1]
                copy._totals = self._totals if stop + 1 >= len(self._marks) else None
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def gives_frame(self, packet: Packet, shift: int) -> bool:
        """A file that is cut out of a stream begins with packets that give none."""
        return not packet.is_discard and (
            self._header.indexed or (pts := packet.pts) is None or pts - shift >= self._first
        )

    def read(self, time: float, shift: float, sound: bool = False) -> Reading:
        """From a key frame at or before a time. `shift` is added to the file's own times."""
        can_skip = self._can_enter and time - shift > self._first / SECOND + _SPACING / SECOND
        return self._read(self._before(time - shift) if can_skip else 0, shift, sound)

    def open(self, shift: float) -> Demuxer:
        demuxer = Demuxer.of_file(self._path)
        demuxer.times.shift = round(shift * SECOND)
        demuxer.set_rate(self._header.rate if demuxer.untimed else None)
        return demuxer

    def _read(
        self, index: int, shift: float, sound: bool = False, hurried: bool = False
    ) -> Reading:
        mark, earlier = self._marks[index], self._marks[max(0, index - 1)]
        demuxer, unwanted = self.open(shift), mark.packets
        if mark.landmark and earlier.landmark:
            if demuxer.go_past(mark.landmark, earlier.landmark.place, earlier.time + shift):
                unwanted = mark.after_landmark
            else:
                demuxer.close()
                demuxer = self.open(shift)
        packets = demuxer.packets(sound, hurried=hurried)
        pictures = (packet for packet in packets if packet.stream is demuxer.video)
        for _ in itertools.islice(pictures, unwanted):
            pass
        return Reading(demuxer, packets, mark.frames)

    def _before(self, time: float) -> int:
        with self._lock:
            if not self._totals and self._marks[-1].time <= time:
                self._search(time)
            return bisect.bisect(self._marks, time, key=_time_of) - 1

    def _search(self, time: float) -> None:
        latest, frames, count, landmark, after = self._marks[-1]
        due = latest * SECOND + _SPACING
        demuxer, packets, _ = self._read(len(self._marks) - 1, 0.0, hurried=True)
        times = demuxer.times
        found: tuple[Any, ...] = landmark or ()
        with demuxer:
            for packet in packets:
                if packet.is_keyframe and count and (shown := shown_at(packet)) >= due:
                    landmark = Landmark(*found) if found else None
                    self._marks.append(Bookmark(shown / SECOND, frames, count, landmark, after))
                    due = shown + _SPACING
                    if shown > time * SECOND:
                        return
                frames, count, after = frames + self.gives_frame(packet, 0), count + 1, after + 1
                if (place := packet.pos) is not None and times.last is not None:
                    found, after = (
                        (place, packet.size, times.last, times.repair, demuxer.palette),
                        0,
                    )
        self._totals = frames, times.end / SECOND
