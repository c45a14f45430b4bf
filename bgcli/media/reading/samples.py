"""A glance over a long file, at the cost of a few key frames."""

import contextlib
import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from bgcli.media.reading.conversion import turn_of
from bgcli.media.reading.decoded import Picture, Pictures
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, shown_at
from bgcli.media.reading.files import Files
from bgcli.media.reading.info import Recording, Segment, Selection, VideoInfo
from bgcli.media.reading.keys import KeyDecoders

_NEAR = 30.0  # seconds; reading on for less is quicker than entering the file again


class KeyFrames(Files):
    """A key frame near each of some times, and none twice. Their numbers are estimates."""

    def __init__(
        self, info: VideoInfo, selection: Selection, times: Sequence[float], threads: int | None
    ) -> None:
        self._times, self._taken = times, -math.inf
        super().__init__(
            Recording(info.segments, info.ranges, info.clock), selection, threads, quiet=True
        )

    def _read_segment(self, segment: Segment) -> Pictures:
        times = [
            time for time in self._times if time < segment.end or segment is self.info.segments[-1]
        ]
        if not (times := [time for time in times if time >= segment.start]):
            return
        is_indexed = segment.header.indexed
        are_far = not is_indexed and times[-1] - times[0] > _NEAR * (len(times) - 1)
        for some in [[time] for time in times] if are_far else [times]:
            entry = segment.start if is_indexed else some[0]
            demuxer, packets, _ = segment.bookmarks.read(entry, segment.shift)
            with demuxer:
                yield from self._pictures_of(demuxer, self._keys(demuxer, packets, some))

    def _pictures_of(self, demuxer: Demuxer, keys: Iterator[Packet]) -> Pictures:
        with contextlib.closing(KeyDecoders(self._threads, demuxer.untimed)) as decoders:
            begun = map(decoders.begin, keys)
            coming = deque(islice(begun, decoders.at_once))
            while coming:
                sample = coming.popleft().result()
                coming += islice(begun, 1)
                if sample and self._start <= (time := sample[0]) < self._end:
                    number = round((time - self.info.segments[0].start) * self.info.rate)
                    yield Picture(number, self._on_a_tick(time), sample[1], turn_of(sample[1]))

    def _keys(
        self, demuxer: Demuxer, packets: Iterator[Packet], times: list[float]
    ) -> Iterator[Packet]:
        for time in times:
            if demuxer.indexed:
                demuxer.seek(time)
                packets = demuxer.packets()
            elif time <= self._taken:
                continue
            for packet in packets:
                if (shown := shown_at(packet) / SECOND) >= self._end or self._interrupted:
                    return
                if packet.is_keyframe and (demuxer.indexed or shown >= time - 1e-6):
                    if shown > self._taken:
                        self._taken = shown
                        yield packet
                    break
