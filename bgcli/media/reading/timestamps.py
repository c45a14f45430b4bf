"""Makes sense of a container's timestamps, which may be missing, wrong or reset."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from bgcli.media.reading.containers import Packet, fraction, stream_of
from bgcli.media.reading.faults import Faults

SECOND = 10**9  # packets leave here with their times in nanoseconds
NANOSECOND = Fraction(1, SECOND)
LONGEST_STEP = 10  # seconds; in a clock that may jump, a longer one is a jump

_WRAP = 2**33 * SECOND // 90_000  # where MPEG's clock comes round to 0
_LONGEST_GAP_AT_WRAP = 3600 * SECOND
_MOST_HELD = 1000  # packets


class Timestamps:
    """A clock that goes back is carried on. One that jumps ahead leaves a gap."""

    def __init__(self, rate: Fraction, untimed: bool, may_jump: bool) -> None:
        self.rate, self._untimed, self.may_jump = rate, untimed, may_jump
        self.keeps_gaps = True  # a camera's are measured by our own clock instead
        self.shift = 0  # added to every time
        self.end = 0  # of the latest picture so far
        self.forget()

    def forget(self) -> None:
        self.last: int | None = None  # when the latest picture is decoded
        self.repair = 0

    def go_on(self, last: int, repair: int) -> None:
        """From the state that a reading without any shift had."""
        self.last, self.repair = last + self.shift, repair

    def stamp(
        self, packets: Iterable[Packet], streams: Sequence[Any], faults: Faults
    ) -> Iterator[Packet]:
        """The first of the streams is the video."""
        video, interval, longest = streams[0], round(SECOND / self.rate), LONGEST_STEP * SECOND
        ticks = {
            each.index: ((fraction(each.time_base) or NANOSECOND) * SECOND).as_integer_ratio()
            for each in streams
        }
        for packet in _without_spikes(packets, video) if self.may_jump else packets:
            stream, later, last = stream_of(packet), self.shift + self.repair, self.last
            scale, divisor = ticks[stream.index]
            pts, dts, length = packet.pts, packet.dts, (packet.duration or 0) * scale // divisor
            pts = None if pts is None else pts * scale // divisor + later
            dts = None if dts is None else dts * scale // divisor + later
            if stream is video:
                length = length or interval
                if self._untimed:
                    pts, dts, length = None, None, interval
                if dts is None:
                    if pts is None:
                        dts = self.shift if last is None else last + length
                else:
                    if self.may_jump and pts is not None and abs(pts - dts) > longest + 3 * length:
                        pts = None
                    if last is not None and self._is_reset(last - later, dts - later, length):
                        jump = last + length - dts
                        self.repair += jump
                        pts, dts = None if pts is None else pts + jump, dts + jump
                if dts is not None:
                    self.last = dts
                if (end := (dts or 0 if pts is None else pts) + length) > self.end:
                    self.end = end
            elif self.may_jump and pts and last is not None and abs(pts - last) > longest:
                continue  # the sound has met the jump before the picture
            if (abs(pts or 0) | abs(dts or 0) | abs(length)) >> 63:
                faults.add("a timestamp is corrupt")
                continue
            packet.pts, packet.dts, packet.duration = pts, dts, length
            packet.time_base = NANOSECOND
            yield packet

    def _is_reset(self, before: int, now: int, length: int) -> bool:
        step = now - before
        if step <= LONGEST_STEP * SECOND or step <= 3 * length or not self.may_jump:
            return step < -SECOND // 2
        # FFmpeg takes a clock that went far back to have come round.
        came_round = before // _WRAP != now // _WRAP
        return not self.keeps_gaps or (came_round and step > _LONGEST_GAP_AT_WRAP)


def _without_spikes(packets: Iterable[Packet], video: Any) -> Iterator[Packet]:
    """A picture whose time is far from those on both sides of it loses that time."""
    longest = int(LONGEST_STEP / (fraction(video.time_base) or NANOSECOND))
    last: int | None = None
    held: list[Packet] = []
    for packet in packets:
        dts = packet.dts if packet.stream is video else None
        if held and (dts is not None or len(held) > _MOST_HELD):
            if dts is not None and last is not None and abs(dts - last) <= longest:
                held[0].pts = held[0].dts = None
            else:
                last = held[0].dts
            yield from held
            held = []
        if held or (dts is not None and last is not None and abs(dts - last) > longest):
            held.append(packet)
        else:
            last = last if dts is None else dts
            yield packet
    yield from held
