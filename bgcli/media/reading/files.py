"""Video files: one, or a recorder's segments on one timeline."""

import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial

from bgcli.devices import Device, available_cores
from bgcli.errors import BgcliError
from bgcli.media.reading.card_decoder import CardDecoder
from bgcli.media.reading.containers import stream_of
from bgcli.media.reading.conversion import turn_of
from bgcli.media.reading.decoded import Decoded, Picture, Pictures, Question
from bgcli.media.reading.decoder import Decoder, Timed
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, decoded_at, shown_at
from bgcli.media.reading.dozing import Dozer, can_doze, spacing_for
from bgcli.media.reading.info import BREAK, Recording, Segment, Selection, VideoInfo, place_among
from bgcli.media.reading.skimming import Skimmer
from bgcli.media.reading.taps import Detacher
from bgcli.media.times import format_time

_MISSING_TAIL = 0.5  # seconds
_ROUNDING = 1e-7
_FINE_TIME_BASE = Fraction(1, 360_000)


def _threads_for(cores: int) -> int:
    return 2 * cores if cores > 1 else 1


class Files(Decoded):
    """Reads what `lay_out` found."""

    def __init__(
        self,
        recording: Recording,
        selection: Selection,
        threads: int | None = None,
        card: Device | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        super().__init__(card)
        self.quiet, segments = quiet, recording.segments
        self._on_card = card and CardDecoder(card, self._warn)
        # More threads than cores keep those busy while a key frame holds the others up.
        self._threads, self._interrupted = threads or _threads_for(available_cores()), False
        first, header = segments[0], segments[0].header
        name = f"{first.path} and {len(segments) - 1} more" if segments[1:] else str(first.path)
        end = segments[-1].end if math.isfinite(segments[-1].end) else None
        spans = [(each.start, each.end) for each in segments]
        self.info = VideoInfo(
            header.width,
            header.height,
            rate=header.rate,
            time_base=_FINE_TIME_BASE if segments[1:] else header.time_base,
            aspect=header.aspect,
            name=name,
            frames=None if end is None else selection.count(spans, header.rate),
            selection=selection,
            segments=tuple(segments),
            ranges=tuple(recording.ranges),
            clock=recording.clock,
            header=header,
            unread=tuple(recording.unread),
        )
        self._start = -math.inf if selection.start is None else selection.start - _ROUNDING
        self._end = math.inf if selection.end is None else selection.end - _ROUNDING
        if not self._begin(self._read()):
            self._has_no_frame(end)
        self._note_ranges(name, recording.ranges)
        self._note_rate(name, self.info.headers)
        self.notes += recording.notes
        self.damage[:0] = (f"a segment is left out: {why}" for why in recording.unread.values())
        for warning in recording.warnings:
            self._warn(warning)

    def _has_no_frame(self, end: float | None) -> None:
        if self.damage:
            raise BgcliError(f"{self.damage[0]}; use an intact copy")
        raise self.info.selection.nothing_in(self.info.name, self.info.segments[0].start, end)

    def _read(self) -> Pictures:
        segments, reached = self.info.segments, math.inf
        for segment in segments:
            known_end = segment.end if segment.header.indexed or segments[1:] else math.inf
            if self._start < known_end and segment.start < self._end and not self._interrupted:
                if segment.start - reached > BREAK:
                    yield self._gap(reached, segment.start)
                yield from self._read_segment(segment)
                reached = segment.end

    def _read_segment(self, segment: Segment) -> Pictures:
        header, selection, turn, taken = segment.header, self.info.selection, None, 0
        start = max(
            self._start, segment.start - 0.5 / header.rate if segment.overlap else -math.inf
        )
        # Where frames state no times, some are needed to find them again.
        demuxer, packets, before = segment.bookmarks.read(
            start - header.order_unknown, segment.shift
        )
        lead_in = _LeadIn(segment, start, before)
        with demuxer:
            packets, number, last = lead_in.noting(packets), None, math.inf
            dozes = bool(selection.shortest) and can_doze(header)
            unthinned = -math.inf  # the time up to which no frame is skimmed off
            skimmer = Skimmer(selection.skim, demuxer, header, dozes)
            for each in self._decode(demuxer, segment, skimmer.noting(packets, start), start):
                if isinstance(each, Question):
                    if turn:
                        each.turn = turn
                        yield each
                        awake, closely = each.answer
                        unthinned = each.time + (awake or 0) if closely else -math.inf
                    continue
                time, frame = each
                if time < start:
                    lead_in.decoded += 1
                    if before:
                        demuxer.faults.first = ""  # pictures before a key frame may lack their past
                    continue
                if (time := self._on_a_tick(time)) >= self._end:
                    break
                if number is None:
                    number = segment.first_number + lead_in.frames - segment.frames_repeated
                number += (skipped := skimmer.skipped_before(each[0]))
                if header.may_jump and self._has_jumped(time - last - skipped / header.rate):
                    yield self._gap(last + 1 / header.rate, time)
                last = time
                if self.first_number is None:
                    self.first_number = number
                is_due = (number - self.first_number) % selection.step == 0
                if (is_due or (skipped and dozes)) and (skimmer.takes(time) or time <= unthinned):
                    turn = turn or turn_of(frame)
                    yield Picture(number, time, frame, turn)
                    taken += 1
                number += 1
            else:
                if self._ends_early(segment, demuxer):
                    demuxer.faults.add(f"it ends at {format_time(demuxer.times.end / SECOND)}")
        if demuxer.faults.first and not self._interrupted:
            self._note_damage(segment, demuxer.faults.first, taken)

    def _decode(
        self, demuxer: Demuxer, segment: Segment, packets: Iterable[Packet], start: float
    ) -> Iterator[Timed | Question]:
        def software(packets: Iterable[Packet]) -> Iterator[Timed]:
            return Decoder.of(demuxer, self._threads, quiet=self.quiet).frames(packets)

        packets = itertools.takewhile(lambda _: not self._interrupted, packets)
        if (shortest := self.info.selection.shortest) and can_doze(segment.header):
            bounds = spacing_for(shortest), start, self._last_sample
            following = partial(self._first_key_after, segment)
            return Dozer(demuxer, self._threads, *bounds, following).frames(packets)
        if self._on_card:
            return self._on_card.frames(demuxer, segment.header, packets, software)
        return software(packets)

    @property
    def _last_sample(self) -> float:
        """The latest time for one."""
        return self._end

    def _first_key_after(self, segment: Segment, latest: float) -> Packet | None:
        segments = self.info.segments
        for later in segments[place_among(segments, segment.start) + 1 :][:1]:
            if later.start <= latest and not later.overlap and later.start - segment.end <= BREAK:
                demuxer, packets, _ = later.bookmarks.read(later.start, later.shift)
                with demuxer:
                    first = next(packets, None)
                    return Detacher()(first) if first and first.is_keyframe else None
        return None

    def _ends_early(self, segment: Segment, demuxer: Demuxer) -> bool:
        """Whether it lost whole packets, which FFmpeg passes over in silence."""
        if demuxer.format == "avi":  # FFmpeg shortens the duration, but the file knows its size
            with segment.path.open("rb") as file:
                size = int.from_bytes(file.read(8)[4:], "little")
            is_cut = segment.path.stat().st_size < size < 0x7FFF_0000  # above, it means "unknown"
            return is_cut or demuxer.times.end <= demuxer.last_in_index()
        if not demuxer.indexed or not demuxer.alone:  # sound may outlast the picture
            return False
        reached = demuxer.times.end / SECOND - min(segment.shift, segment.start)
        return reached < (demuxer.duration or 0) - _MISSING_TAIL

    def _note_damage(self, segment: Segment, cause: str, taken: int) -> None:
        self.damage.append(damage_in(self.info, segment, cause, taken))

    def interrupt(self) -> None:
        self._interrupted = True


def damage_in(info: VideoInfo, segment: Segment, cause: str, taken: int) -> str:
    if info.selection.shortest:  # how many it took says nothing of the damage
        return f"{segment.path} is damaged ({cause})"
    read = f"{taken} frames were read"
    if duration := segment.header.duration:
        end = segment.start + duration if info.segments[1:] else segment.end
        expected = info.selection.count([(segment.start, end)], segment.header.rate)
        read = f"{taken} of about {expected} frames were read"
    return f"{segment.path} is damaged ({cause}): {read}"


class _LeadIn:
    """Counts a file's frames before a time. Some of those that are read for it give no picture."""

    def __init__(self, segment: Segment, start: float, passed_over: int) -> None:
        self._segment, self._start, self._passed_over = segment, start * SECOND, passed_over
        self.decoded = self._packets = 0

    def noting(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        segment, shift = self._segment, round(self._segment.shift * SECOND)
        for packet in packets:
            shown = shown_at(packet)
            if (
                segment.header.order_unknown
            ):  # one frame is shown for each that is decoded, but later
                delay = stream_of(packet).codec_context.reorder_depth * (packet.duration or 0)
                shown = decoded_at(packet) + delay
            self._packets += shown < self._start and segment.bookmarks.gives_frame(packet, shift)
            yield packet

    @property
    def frames(self) -> int:
        is_by_packets = self._passed_over or self._segment.header.indexed
        return self._passed_over + self._packets if is_by_packets else self.decoded
