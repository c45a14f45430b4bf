"""Video files: one, or a recorder's segments on one timeline."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial

from bgcli.devices import Device
from bgcli.errors import BgcliError
from bgcli.media.levels import ValueRange
from bgcli.media.reading.card_decoder import CardDecoder
from bgcli.media.reading.conversion import turn_of
from bgcli.media.reading.decoded import Decoded, Picture, Pictures
from bgcli.media.reading.decoder import Decoder
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, from_key_frame, shown_at
from bgcli.media.reading.info import Piece, Selection, VideoInfo, piece_at
from bgcli.media.reading.layout import open_piece
from bgcli.media.reading.skimming import Skimmer
from bgcli.media.times import format_time

_MISSING_TAIL = 0.5  # seconds
_ROUNDING = 1e-7
_FINE_TIME_BASE = Fraction(1, 360_000)


class Files(Decoded):
    """Reads what `lay_out` found."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        ranges: Sequence[ValueRange],
        selection: Selection,
        threads: int | None = None,
        card: Device | None = None,
    ) -> None:
        super().__init__(card)
        self._on_card = card and CardDecoder(card, self._warn)
        self._threads, self._interrupted = threads, False
        first, header = pieces[0], pieces[0].header
        name = f"{first.path} and {len(pieces) - 1} more" if pieces[1:] else str(first.path)
        end = pieces[-1].end if math.isfinite(pieces[-1].end) else None
        self.info = VideoInfo(
            header.width,
            header.height,
            rate=header.rate,
            time_base=_FINE_TIME_BASE if pieces[1:] else header.time_base,
            aspect=header.aspect,
            name=name,
            frames=None if end is None else selection.count(first.start, end, header.rate),
            selection=selection,
            pieces=tuple(pieces),
            ranges=tuple(ranges),
            clock=partial(_clock, pieces) if all(p.header.created for p in pieces) else None,
            header=header,
        )
        self._note_ranges(name, ranges)
        self._start = -math.inf if selection.start is None else selection.start - _ROUNDING
        self._end = math.inf if selection.end is None else selection.end - _ROUNDING
        self._first_number: int | None = None
        if not self._begin(self._read()):
            if self.damage:
                raise BgcliError(f"{self.damage[0]}; use an intact copy")
            raise selection.nothing_in(name, first.start, end)

    def _read(self) -> Pictures:
        for piece in self.info.pieces:
            known_end = piece.end if piece.header.indexed or self.info.pieces[1:] else math.inf
            if self._start < known_end and piece.start < self._end and not self._interrupted:
                with open_piece(piece) as demuxer:
                    yield from self._read_piece(piece, demuxer)

    def _read_piece(self, piece: Piece, demuxer: Demuxer) -> Pictures:
        packets, turn = demuxer.packets(), None
        number, taken, whole = piece.first_number, 0, True
        skips = demuxer.indexed and self._start > piece.start

        def counted(packets: Iterator[Packet]) -> Iterator[Packet]:
            nonlocal number
            for packet in packets:
                if self._interrupted:
                    return
                if skips and not packet.is_discard and shown_at(packet) < self._start * SECOND:
                    number += 1
                yield packet

        packets = from_key_frame(counted(packets), self._start) if skips else counted(packets)
        decoder, skim = Decoder.of(demuxer, self._threads), self.info.selection.skim
        if skimmer := Skimmer(skim, demuxer, piece.header) if skim else None:
            packets = skimmer.noting(packets, self._start)
        frames = decoder.frames(packets)
        if self._on_card:
            frames = self._on_card.frames(demuxer, piece.header, packets, decoder)
        for time, frame in frames:
            time = self._on_a_tick(time)
            if time >= self._end:
                whole = False
                break
            if time < self._start:
                number += not skips
                if skips:
                    demuxer.faults.first = ""  # pictures before a key frame may lack their past
                continue
            number += skimmer.skipped_before(time) if skimmer else 0
            if self._first_number is None:
                self._first_number = number
            is_due = (number - self._first_number) % self.info.selection.step == 0
            if is_due and (skimmer is None or skimmer.takes(time)):
                turn = turn or turn_of(frame)
                yield Picture(number, time, frame, turn)
                taken += 1
            number += 1
        if whole and self._ends_early(piece, demuxer):
            demuxer.faults.add(f"it ends at {format_time(demuxer.end / SECOND)}")
        if demuxer.faults.first and not self._interrupted:
            self._note_damage(piece, demuxer.faults.first, taken)

    def _ends_early(self, piece: Piece, demuxer: Demuxer) -> bool:
        """Whether it was cut between two packets, which FFmpeg passes over in silence."""
        if demuxer.format == "avi":  # FFmpeg shortens the duration, but the file knows its size
            with piece.path.open("rb") as file:
                size = int.from_bytes(file.read(8)[4:], "little")
            return piece.path.stat().st_size < size < 0x7FFF_0000  # above that it means "unknown"
        if not demuxer.indexed or not demuxer.alone:  # sound may outlast the picture
            return False
        reached = demuxer.end / SECOND - min(piece.shift, piece.start)
        return reached < (demuxer.duration or 0) - _MISSING_TAIL

    def _note_damage(self, piece: Piece, cause: str, taken: int) -> None:
        read = f"{taken} frames were read"
        if piece.header.duration:
            end = piece.start + piece.header.duration if self.info.pieces[1:] else piece.end
            expected = self.info.selection.count(piece.start, end, piece.header.rate)
            read = f"{taken} of about {expected} frames were read"
        self.damage.append(f"{piece.path} is damaged ({cause}): {read}")

    def interrupt(self) -> None:
        self._interrupted = True


def _clock(pieces: Sequence[Piece], time: float) -> float:
    piece = piece_at(pieces, time)
    return (piece.header.created or 0) + time - piece.start
