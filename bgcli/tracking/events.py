"""Periods of motion, found as the frames go by."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

from bgcli.media import Times

_ROUNDING = 1e-6  # seconds


@dataclass(frozen=True)
class Event:
    number: int
    start: float
    end: float
    peak_time: float
    peak_share: float


class EventRules(Protocol):
    @property
    def min_share(self) -> float: ...
    @property
    def min_event(self) -> float: ...
    @property
    def max_gap(self) -> float: ...
    @property
    def pad(self) -> float: ...


class EventFinder:
    """A frame with motion lasts until the next frame. Such frames join into a burst across pauses
    of up to `max_gap`; bursts under `min_event` go; the rest are padded, and join if they touch."""

    def __init__(self, settings: EventRules, interval: float) -> None:
        self._settings, self._interval = settings, interval
        self.count = 0
        self._first = math.inf
        self._now = -math.inf
        self._moving = False
        self._burst: Event | None = None
        self._padded: Event | None = None  # waits for a burst that may still join it
        self._finished: list[Event] = []

    @property
    def settled(self) -> float:
        """No event that is still to be reported starts before this time."""
        if self._padded:
            return self._padded.start
        return (self._burst.start if self._burst else self._now) - self._settings.pad

    def add(self, times: Times, shares: Times) -> list[Event]:
        """The events that are now known to be over."""
        for time, share in zip(times.tolist(), shares.tolist(), strict=True):
            self._first = min(self._first, time)
            self._advance(time)
            self._moving = share > 0 and share >= self._settings.min_share
            if self._moving and self._burst is None:
                self._burst = Event(0, time, time, time, share)
            elif self._moving and self._burst and share > self._burst.peak_share:
                self._burst = replace(self._burst, peak_time=time, peak_share=share)
        finished, self._finished = self._finished, []
        return finished

    def finish(self) -> list[Event]:
        self._advance(self._now + self._interval)
        self._end_burst()
        self._report()
        return self._finished

    def _advance(self, time: float) -> None:
        self._now = time
        if self._burst and self._moving:
            self._burst = replace(self._burst, end=time)
        elif self._burst and time - self._burst.end > self._settings.max_gap + _ROUNDING:
            self._end_burst()
        next_start = (self._burst.start if self._burst else time) - self._settings.pad
        if self._padded and next_start > self._padded.end + _ROUNDING:
            self._report()

    def _end_burst(self) -> None:
        burst, self._burst = self._burst, None
        if burst is None or burst.end - burst.start < self._settings.min_event - _ROUNDING:
            return
        start = max(self._first, burst.start - self._settings.pad)
        peak = burst
        if self._padded:
            start = self._padded.start
            peak = max(self._padded, burst, key=lambda event: event.peak_share)
        self._padded = replace(peak, start=start, end=burst.end + self._settings.pad)

    def _report(self) -> None:
        if event := self._padded:
            self.count += 1
            self._finished.append(replace(event, number=self.count, end=min(event.end, self._now)))
        self._padded = None
