"""Receives a stream ahead of its decoder, and notes when each packet came."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from bgcli.errors import BgcliError
from bgcli.media.reading.containers import stream_of
from bgcli.media.reading.demuxer import SECOND, Demuxer, Packet, decoded_at

_AHEAD = 32 << 20  # bytes
_PACKET_OVERHEAD = 500
_HELD_BACK = 12


class Arrival(NamedTuple):
    packet: Packet
    moment: float  # of the monotonic clock
    time: float  # of the stream's own

    @property
    def delay(self) -> float:
        """Constant for a camera, but for the network's jitter; its level means nothing."""
        return self.moment - self.time


class Pace:
    """Whether a stream comes as fast as it plays, which a recording does only by chance."""

    def __init__(self) -> None:
        self._opened: float | None = None
        self._least = self._before = math.inf
        self._in_pace = self._unhurried = self._seconds = 0

    def add(self, moment: float, delay: float, held_up: bool) -> None:
        """Each second's least delay is compared with the last one's, so bursts do not matter."""
        if held_up:  # we set the pace
            self._opened, self._least, self._before = None, math.inf, math.inf
            return
        if self._opened is None:
            self._opened = moment
        elif (length := moment - self._opened) >= 1:
            if self._before < math.inf:
                self._seconds += 1
                slower = (self._least - self._before) / length
                self._in_pace += -0.06 < slower < 0.02  # `ffmpeg -re` catches up by 5%
                self._unhurried += slower > -0.3
            self._opened, self._before, self._least = moment, self._least, math.inf
        self._least = min(self._least, delay)

    @property
    def real_time(self) -> bool:
        return self._in_pace >= 2 and self._in_pace >= 0.6 * self._seconds

    @property
    def surely_real_time(self) -> bool:
        """Enough to give up frames for."""
        return self._in_pace >= max(4, 0.8 * self._seconds)

    @property
    def unhurried(self) -> bool:
        """No faster than it plays, roughly; it may be slower."""
        return self._unhurried >= max(1, 0.6 * self._seconds)


class Connection:
    """Nothing can interrupt FFmpeg's wait for data, so a thread waits that can be left behind."""

    def __init__(self, connect: Callable[[], Demuxer], pace: Pace) -> None:
        self.demuxer: Demuxer | None = None
        self.error: Exception | None = None
        self.ended = False  # all of it is here
        self.backed_up = False  # the sender had to wait for us, so arrivals say nothing
        self.waited = 0.0  # seconds spent on waiting for the sender
        self._pace = pace
        self._queue: deque[Arrival] = deque()
        self._bytes, self._closed = 0, False
        self._changed = threading.Condition()
        threading.Thread(target=self._receive, args=(connect,), daemon=True).start()

    def _receive(self, connect: Callable[[], Demuxer]) -> None:
        try:
            asked = time.monotonic()
            self.demuxer = demuxer = connect()
            for packet in demuxer.packets(sound=True):
                arrival = Arrival(packet, time.monotonic(), decoded_at(packet) / SECOND)
                self.waited += arrival.moment - asked
                if packet.stream is demuxer.video:
                    self._pace.add(arrival.moment, arrival.delay, self.backed_up)
                with self._changed:
                    self._queue.append(arrival)
                    self._bytes += packet.size + _PACKET_OVERHEAD
                    self._changed.notify_all()
                    self.backed_up |= self._bytes > _AHEAD
                    self._changed.wait_for(lambda: self._bytes <= _AHEAD or self._closed)
                    if self._closed:
                        break
                asked = time.monotonic()
        except Exception as error:
            self.error = error
        with self._changed:
            self.ended = True
            self._changed.notify_all()
            if self._closed and self.demuxer:
                self.demuxer.close()

    def wait(self, seconds: float) -> bool:
        """Whether a packet is here, after waiting for at most this long."""
        with self._changed:
            self.backed_up &= bool(self._queue)
            self._changed.wait_for(lambda: self._queue or self.ended or self._closed, seconds)
            return bool(self._queue)

    @property
    def has_picture(self) -> bool:
        with self._changed:
            return any(stream_of(one.packet).type == "video" for one in self._queue)

    @property
    def is_spent(self) -> bool:
        """Only those last few packets are left that a demuxer holds back until it gives up."""
        return self.ended and len(self._queue) < _HELD_BACK

    def take(self) -> Arrival:
        with self._changed:
            self._bytes -= self._queue[0].packet.size + _PACKET_OVERHEAD
            self._changed.notify_all()
            return self._queue.popleft()

    def promptest(self, taken: Arrival) -> Arrival:
        """The picture with the least delay, among this one and those that wait."""
        with self._changed:
            alike = (one for one in self._queue if one.packet.stream is taken.packet.stream)
            return min((taken, *alike), key=lambda arrival: arrival.delay)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._queue.clear()
            self._changed.notify_all()
            if self.ended and self.demuxer:
                self.demuxer.close()
        if self.error and not isinstance(self.error, BgcliError):
            raise self.error
