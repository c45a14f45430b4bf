"""Periods in which something moves, found as the frames go by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple

from bgcli.tracking.objects import Object, TrackedFrame
from bgcli.tracking.places import Zone

_ROUNDING = 1e-6  # seconds
_OBSCURED = 0.25  # what a thing's area counts for in choosing the best moment


@dataclass(eq=False)
class Event:
    """While it is open its number and start are final, and the rest is as far as it has come."""

    number: int
    start: float
    end: float
    peak_time: float
    peak_share: float
    box: tuple[int, int, int, int] | None = None
    """The x, y, width and height of what holds all that moved."""
    tracks: set[int] = field(default_factory=set)
    zones: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    best: Object | None = None
    """Its largest clear view of a thing, which is at `best_time`."""
    best_time: float = 0.0

    def include(self, other: "Event") -> None:
        if other.peak_share > self.peak_share:
            self.peak_time, self.peak_share = other.peak_time, other.peak_share
        if other.best and other.box:
            self.see(other.best, other.best_time, other.box)
        self.tracks |= other.tracks
        self.zones |= other.zones
        self.labels |= other.labels

    def see(self, thing: Object, time: float, box: tuple[int, int, int, int]) -> None:
        if self.best is None or _merit(thing) > _merit(self.best):
            self.best, self.best_time = thing, time
        x, y, width, height = self.box or box
        left, top = min(x, box[0]), min(y, box[1])
        right, bottom = max(x + width, box[0] + box[2]), max(y + height, box[1] + box[3])
        self.box = left, top, right - left, bottom - top


def _merit(thing: Object) -> float:
    return thing.area if thing.in_full_view else _OBSCURED * thing.area


class EventRules(NamedTuple):
    min_share: float | None
    """If given, a frame has motion by its share of foreground, and not by its objects."""
    min_event: float
    max_gap: float
    pad: float


class EventFinder:
    """A frame with motion lasts until the next frame. Such frames join into a burst across pauses
    of up to `max_gap`; bursts under `min_event` go; the rest are padded, and join if they touch."""

    def __init__(self, rules: EventRules, interval: float, zones: Sequence[Zone] = ()) -> None:
        self._rules, self._interval, self._zones = rules, interval, zones
        self.last_number = 0
        self.open: Event | None = None
        """The event that is certain to be reported, and may yet grow."""
        self._first = math.inf
        self._now = -math.inf
        self._moving = False
        self._burst: Event | None = None  # its findings wait here until it has lasted long enough

    @property
    def settled(self) -> float:
        """No event that is still to be reported starts before this time."""
        return self.open.start if self.open else self._next_start

    @property
    def known(self) -> float:
        """Up to this time it is known which frames lie in an event."""
        if self._burst and self.open and self._burst.start < self.open.end:
            return self.open.end
        return max(self._next_start, self.open.end if self.open else -math.inf)

    @property
    def _next_start(self) -> float:
        return (self._burst.start if self._burst else self._now) - self._rules.pad

    def add(self, frame: TrackedFrame) -> list[Event]:
        """The event that is now known to be over, if there is one."""
        self._first = min(self._first, frame.time)
        over = self._advance(frame.time)
        if self._rules.min_share is None:
            things = [thing for thing in frame.objects if thing.moving]
            self._moving = bool(things)
        else:
            things = frame.objects
            self._moving = frame.share > 0 and frame.share >= self._rules.min_share
        if self._moving:
            self._note(frame, things)
        return over

    def finish(self) -> list[Event]:
        """End the open event with the last frame. More frames may follow."""
        over = self._advance(self._now + self._interval)
        self._moving, self._burst, self._first = False, None, math.inf
        return over + self._close()

    def _note(self, frame: TrackedFrame, things: list[Object]) -> None:
        time = frame.time
        burst = self._burst = self._burst or Event(0, time, time, time, frame.share)
        if frame.share > burst.peak_share:
            burst.peak_time, burst.peak_share = time, frame.share
        if not things:
            return
        tracks, xs, ys, widths, heights, *_ = zip(*things, strict=True)
        left, top = min(xs), min(ys)
        right, bottom = max(map(add, xs, widths)), max(map(add, ys, heights))
        burst.see(max(things, key=_merit), time, (left, top, right - left, bottom - top))
        burst.tracks.update(tracks)
        burst.labels.update(thing.usual_label for thing in things if thing.usual_label)
        burst.zones.update(zone.name for zone in self._zones if any(map(zone.holds, things)))

    def _advance(self, time: float) -> list[Event]:
        self._now, burst, rules = time, self._burst, self._rules
        if burst and self._moving:
            burst.end = time
            if burst.end - burst.start >= rules.min_event - _ROUNDING:
                self._keep(burst)
        elif burst and time - burst.end > rules.max_gap + _ROUNDING:
            self._burst = None
        return self._close() if self.open and self._next_start > self.open.end + _ROUNDING else []

    def _keep(self, burst: Event) -> None:
        if self.open is None:
            self.last_number += 1
            start = max(self._first, burst.start - self._rules.pad)
            self.open = Event(self.last_number, start, start, burst.peak_time, burst.peak_share)
        self.open.end = burst.end + self._rules.pad
        self.open.include(burst)
        burst.tracks.clear()

    def _close(self) -> list[Event]:
        event, self.open = self.open, None
        if event:
            event.end = min(event.end, self._now)
        return [event] if event else []
