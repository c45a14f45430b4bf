"""What FFmpeg passes over in silence in an MPEG transport stream: losses, and joined programmes."""

import contextlib
import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from bgcli.media.reading.containers import Packet, is_end, open_container
from bgcli.media.reading.faults import Faults

_CELLS = 188, 192, 204  # the sizes of a transport packet
_LEAST_PROGRAMME = 2048  # bytes
_HEAD = 1 << 22
_TICKS = 90_000  # in a second
_FLAG_LEADS = 2  # packets by which FFmpeg's mark of a lost cell may come early


def noting_losses(
    packets: Iterable[Packet], video: VideoStream, faults: Faults
) -> Iterator[Packet]:
    """Cells are counted. Where two files were joined the count breaks too, but at a key frame."""
    since = math.inf
    for packet in packets:
        if packet.stream is video:
            since = min(since + 1, 0 if packet.is_corrupt else math.inf)
            if packet.is_keyframe and since:
                since = math.inf
            elif since == _FLAG_LEADS:
                faults.add("packets are missing")
        yield packet
    if since < _FLAG_LEADS:
        faults.add("a packet is cut short or corrupt")


class TransportFile:
    def __init__(self, path: Path, video: VideoStream, faults: Faults) -> None:
        self._path, self._video, self._faults = path, video, faults
        self._places: deque[int] = deque(maxlen=2)  # of the latest pictures

    def whole(self, packets: Iterable[Packet], start: int) -> Iterator[Packet]:
        """The packets from a place in the file on, with those of programmes that were joined in."""
        yield from self._filled(packets, self._video, start, None)
        size, places = self._path.stat().st_size, self._places
        if places and all(any((size - place) % n for place in places) for n in _CELLS):
            self._faults.add("it ends in the middle of a packet")

    def _filled(
        self, packets: Iterable[Packet], video: VideoStream, reached: int, end: int | None
    ) -> Iterator[Packet]:
        """Another programme can only lie where this one's clock jumps, or after its end."""
        last = None
        for packet in packets:
            place, dts = packet.pos, packet.dts
            if place is not None and dts is not None and packet.stream is video:
                if reached and (last is None or not 0 <= dts - last <= _TICKS):
                    yield from self._programme_in(reached, place, video)
                reached, last = place + packet.size, dts
                self._places.append(place)
            yield packet
        if last is not None:
            yield from self._programme_in(reached, end or self._path.stat().st_size, video)

    def _programme_in(self, start: int, end: int, before: VideoStream) -> Iterator[Packet]:
        if end - start < _LEAST_PROGRAMME:
            return
        with contextlib.suppress(av.FFmpegError), contextlib.ExitStack() as resources:
            with av.logging.Capture():  # what it says of a stretch without a picture is no news
                part = resources.enter_context(self._open(start, end))
                if not (others := [each for each in part.streams.video if each.id != before.id]):
                    return
                if self._is_broadcast():
                    return
            if not others[0].codec_context or others[0].name != self._video.name:
                self._faults.add("a part of it has another codec, and was not read")
                return
            packets = itertools.takewhile(lambda each: not is_end(each), part.demux(others[0]))
            for packet in self._filled(packets, others[0], 0, end):
                packet.stream = self._video
                yield packet

    def _is_broadcast(self) -> bool:
        """Whether the file begins with several programmes side by side."""
        with self._open(0, _HEAD) as head:
            packets = itertools.takewhile(lambda each: not is_end(each), head.demux())
            ids = {stream.index: stream.id for stream in head.streams.video}
            films = sorted(
                (p.pos, ids[p.stream_index]) for p in packets if p.pos and p.stream_index in ids
            )
        return len(list(itertools.groupby(films[:40], key=lambda each: each[1]))) > 4

    def _open(self, start: int, end: int) -> InputContainer:
        """Its packets keep their places in the whole file."""
        options = {"protocol_whitelist": "subfile,file", "skip_initial_bytes": str(start)}
        return open_container(f"subfile,,start,0,end,{end},,:file:{self._path}", options)
