"""Keeps a camera's times in step with the clock, through stalls, drift and new connections."""

import math
import time
from collections.abc import Callable

from bgcli.media.reading.connection import Arrival, Connection

_SLACK = 0.4  # seconds that a frame may be late or early
_GLANCE = 0.25
_LONGEST_BURST = 12  # glances


class Clock:
    """`pause` sleeps for some seconds, and says whether the run was stopped meanwhile."""

    def __init__(self, pause: Callable[[float], bool]) -> None:
        self.shift = 0.0  # from the connection's own times to the timeline
        self._pause = pause
        self._anchor = math.inf  # the monotonic clock at the timeline's 0
        self._connections = 0
        self._on_time_until = -math.inf

    def posix(self, seconds: float) -> float:
        """It is worked out from now, since the system's clock may have been set meanwhile."""
        return time.time() - (time.monotonic() - self._anchor - seconds)

    def connect(
        self, connection: Connection, first: Arrival, least_shift: float, in_bursts: bool = False
    ) -> None:
        """`least_shift` would put the first picture right after the last one, or at 0."""
        self._connections += 1
        self.shift, self._on_time_until = least_shift, -math.inf
        if self._connections == 1 and in_bursts:
            self._anchor = self._settled(connection, first) - self.shift
        elif self._connections == 1:
            self._anchor = connection.promptest(first).delay - self.shift
        else:
            self.shift = max(least_shift, self._settled(connection, first) - self._anchor)

    def follow(
        self,
        connection: Connection,
        arrival: Arrival,
        camera: bool,
        paced: bool,
        jitter: float = 0.0,
    ) -> None:
        """A recording keeps its own times. Only a camera that is known to be `paced` is slowed.

        A stream that comes in segments may be late by `jitter` seconds more.
        """
        late = arrival.delay - self.shift - self._anchor
        if late < 0 and not paced and self._connections == 1:
            self._anchor += late  # a stream opens with a burst from its recent past
        elif late < -_SLACK and paced:
            self.shift -= (arrival.packet.duration or 0) / 4e9
        elif late > _SLACK + jitter and camera and arrival.time > self._on_time_until:
            # The network may only have held it up, and then the rest comes in a burst.
            late = self._settled(connection, arrival) - self.shift - self._anchor
            if (
                late > (_SLACK + jitter) / 2
                and not connection.backed_up
                and not connection.is_spent
            ):
                self.shift += late

    def _settled(self, connection: Connection, arrival: Arrival) -> float:
        """The least delay, once a burst has passed."""
        best = connection.promptest(arrival)
        for _ in range(_LONGEST_BURST):
            if connection.ended or connection.backed_up or self._pause(_GLANCE):
                break
            before, best = best, connection.promptest(arrival)
            if best.delay > before.delay - 0.03:
                break
        self._on_time_until = best.time
        return best.delay
