"""A glance over a long file, at the cost of a few key frames."""

from collections.abc import Iterator, Sequence

from bgcli.media.reading.conversion import turn_of
from bgcli.media.reading.decoded import Picture, Pictures
from bgcli.media.reading.decoder import Decoder
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, shown_at
from bgcli.media.reading.files import Files
from bgcli.media.reading.info import Piece, Recording, Selection, VideoInfo


class KeyFrames(Files):
    """A key frame near each of some times, and none twice. Their numbers are estimates."""

    def __init__(self, info: VideoInfo, selection: Selection, times: Sequence[float]) -> None:
        self._times = times
        super().__init__(Recording(info.pieces, info.ranges, info.clock), selection, quiet=True)

    def _read_piece(self, piece: Piece) -> Pictures:
        times = [time for time in self._times if time < piece.end or piece is self.info.pieces[-1]]
        if not (times := [time for time in times if time >= piece.start]):
            return
        entry = piece.start if piece.header.indexed else times[0]
        demuxer, packets, _ = piece.bookmarks.read(entry, piece.shift)
        with demuxer:
            yield from self._pictures_of(demuxer, self._keys(demuxer, packets, times))

    def _pictures_of(self, demuxer: Demuxer, keys: Iterator[Packet]) -> Pictures:
        for packet in keys:
            for time, frame in Decoder.of(demuxer, 1).frames([packet]):
                if self._start <= time < self._end and not frame.is_corrupt:
                    number = round((time - self.info.pieces[0].start) * self.info.rate)
                    yield Picture(number, self._on_a_tick(time), frame, turn_of(frame))

    def _keys(
        self, demuxer: Demuxer, packets: Iterator[Packet], times: list[float]
    ) -> Iterator[Packet]:
        taken = -float("inf")
        for time in times:
            if demuxer.indexed:
                demuxer.seek(time)
                packets = demuxer.packets()
            elif time <= taken:
                continue
            for packet in packets:
                if (shown := shown_at(packet) / SECOND) >= self._end or self._interrupted:
                    return
                if packet.is_keyframe and (demuxer.indexed or shown >= time - 1e-6):
                    if shown > taken:
                        taken = shown
                        yield packet
                    break
