"""Gives only samples of a file, for as long as its reader sees nothing in them.

They are key frames where those are close enough, so that the rest need not be decoded.
"""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

from av import VideoFrame

from bgcli.media.reading.decoded import Question
from bgcli.media.reading.decoder import Decoder, Timed
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, decoded_at, shown_at
from bgcli.media.reading.header import Header
from bgcli.media.reading.keys import KeyDecoders

_OF_THE_PROMISE = 2 / 3  # a visit is faint as it begins and ends
_JITTER = 1.05  # of a camera's clock, and of 29.97 frames a second
_WIDEST_SPACING = 20.0  # seconds
_MOST_BYTES = 1 << 26  # of packets from one sample to the next, which are held
_MOST_HELD = 40 * 1920 * 1080  # pixels of decoded frames that wait for an answer
_SETTLING = 5  # frames after a key frame, whose decoding may complain that they lack a past
_ROUNDING = 1e-6


def spacing_for(shortest: float) -> float:
    """The most seconds from one sample to the next."""
    return min(shortest * _OF_THE_PROMISE * _JITTER, _WIDEST_SPACING)


def furthest_keys(spacing: float) -> float:
    """Key frames this far apart still spare half the decoding, with a sample soon after each."""
    return 2 * spacing


def can_doze(header: Header) -> bool:
    """Whether its packets tell each frame's time and number."""
    return not (header.order_unknown or header.paired_fields)


def _time_of(packet: Packet) -> float:
    return shown_at(packet) / SECOND


class _Tape:
    """Packets that can be looked at before they are played, and played from a key frame."""

    def __init__(self, packets: Iterator[Packet]) -> None:
        self._coming, self._held = packets, deque[Packet]()
        self._keys = deque[Packet]()
        self._played = 0  # of those that are held
        self.has_ended = False

    def _read(self) -> bool:
        if (packet := next(self._coming, None)) is None:
            self.has_ended = True
            return False
        self._held.append(packet)
        if packet.is_keyframe:
            self._keys.append(packet)
        return True

    def play(self) -> Iterator[Packet]:
        while self._played < len(self._held) or self._read():
            self._played += 1
            yield self._held[self._played - 1]

    def is_key(self, time: float) -> bool:
        """Of a frame that was played. What no later key frame needs is dropped."""
        while self._keys and _time_of(self._keys[0]) < time - _ROUNDING:
            self._keys.popleft()
        while self._played and not (self._keys and self._held[0] is self._keys[0]):
            self._held.popleft()
            self._played -= 1
        return bool(self._keys) and _time_of(self._keys[0]) < time + _ROUNDING

    def last_key_between(self, start: float, end: float) -> Packet | None:
        while (not self._held or decoded_at(self._held[-1]) <= end * SECOND) and self._read():
            pass
        keys = (key for key in reversed(self._keys) if start + _ROUNDING < _time_of(key) <= end)
        return next(keys, None)

    def wind_to(self, key: Packet) -> bool:
        """Whether it leaves out pictures that follow the key frame but are shown before it."""
        while self._held[0] is not key:
            self._held.popleft()
        while self._keys[0] is not key:
            self._keys.popleft()
        self._played = leading = 0
        while (len(self._held) > 1 or self._read()) and shown_at(self._held[1]) < shown_at(key):
            del self._held[1]
            leading += 1
        return bool(leading)


@dataclass
class Dozer:
    """It shows the next sample in a `Question`, and then gives the frames before it or skips."""

    demuxer: Demuxer
    threads: int
    spacing: float
    start: float
    end: float
    """No frame after it is looked at."""
    following: Callable[[float], Packet | None]
    """The next segment's first key frame, if that begins by the given time."""

    def frames(self, packets: Iterator[Packet]) -> Iterator[Timed | Question]:
        self._tape, self._keys = _Tape(packets), KeyDecoders(self.threads, self.demuxer.untimed)
        if (seconds := self.demuxer.duration) and (size := self.demuxer.size):
            self.spacing = min(self.spacing, seconds * _MOST_BYTES / size)
        self._ahead: dict[float, Future[Timed | None]] = {}
        self._due, self._lacks_past, self._has_close_keys = self.start, False, False
        self._refused: Packet | None = None  # a key frame that is no whole picture
        given = -math.inf
        with contextlib.closing(self._keys):
            while given < math.inf:
                given = yield from self._decode_after(given)

    def _decode_after(self, given: float) -> Generator[Timed | Question, None, float]:
        """Until packets are skipped. It returns the time of the last sample."""
        held, latest_key = list[Timed](), given
        with contextlib.closing(self._decoded(given)) as frames:
            for time, frame in frames:
                if may_leap := self._tape.is_key(time):
                    latest_key = time
                if self._has_close_keys or time <= self._due + _ROUNDING or given < self.start:
                    given = time
                    yield time, frame
                else:
                    held.append((time, frame))
                    if not may_leap and (key := self._next_key(time)):
                        is_near = _time_of(key) - latest_key <= furthest_keys(self.spacing)
                        may_leap = is_near and key is not self._refused
                    if not (may_leap or self._is_full(held, given)):
                        continue
                    yield from self._thin(held, given)
                    given, held = time, []
                if may_leap and time >= self._due - _ROUNDING:
                    reached = yield from self._doze(time)
                    if reached > time:
                        return reached
        yield from held
        return math.inf

    def _decoded(self, after: float) -> Generator[Timed]:
        faults, settling = self.demuxer.faults, _SETTLING * self._lacks_past
        known, decoder = faults.first, Decoder.of(self.demuxer, self.threads)
        with contextlib.closing(decoder.frames(self._tape.play())) as frames:
            for time, frame in frames:
                if settling:
                    faults.first, settling = known, settling - 1
                if time > after + _ROUNDING:
                    yield time, frame

    def _is_full(self, held: list[Timed], given: float) -> bool:
        """Whether the next frame would come too late for a sample."""
        time, frame = held[-1]
        step = (time - given) / len(held)
        is_late = time + 2 * step > min(given + self.spacing, self.end)
        return is_late or len(held) * frame.width * frame.height >= _MOST_HELD

    def _thin(self, held: list[Timed], given: float) -> Iterator[Timed | Question]:
        time, frame = held[-1]
        if held[1:] and time <= given + self.spacing and time + (time - held[-2][0]) * 2 < self.end:
            yield (question := Question(time, frame, is_decoded=True))
            if (awake := question.answer.awake) is None:
                del held[:-1]
            self._due = time + (awake or 0)
        yield from held

    def _doze(self, time: float) -> Generator[Timed | Question, None, float]:
        """It returns the time from which to go on, which may lie in the next segment."""
        began = time
        while True:
            own, latest = self._next_key(time), min(time + self.spacing, self.end)
            key = own or (self.following(latest) if self._tape.has_ended else None)
            frame = self._sample(key, is_asleep=time > began) if key else None
            self._has_close_keys = frame is not None
            if key is None or frame is None:
                self._refused = key
                return time
            yield (question := Question(_time_of(key), frame, is_decoded=False))
            if (awake := question.answer.awake) is not None:
                self._due = question.time + awake
                return time
            if not own:
                return math.inf
            self._lacks_past, time = self._tape.wind_to(key), question.time
            yield time, frame

    def _next_key(self, time: float) -> Packet | None:
        return self._tape.last_key_between(time, min(time + self.spacing, self.end))

    def _sample(self, key: Packet, *, is_asleep: bool) -> VideoFrame | None:
        """While it sleeps, the next few will probably be wanted too."""
        time, ahead = _time_of(key), self._ahead
        coming: Packet | None = key
        for _ in range(self._keys.at_once if is_asleep else 1):
            if coming is None:
                break
            if (due := _time_of(coming)) not in ahead:
                ahead[due] = self._keys.begin(coming)
            coming = self._next_key(due)
        sample = ahead[time].result()
        self._ahead = {due: each for due, each in ahead.items() if due > time}
        return sample and sample[1]
