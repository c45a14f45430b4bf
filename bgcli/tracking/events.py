"""Periods in which something moves, found as the frames go by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bgcli.tracking.objects import Object
from bgcli.tracking.places import Zone
from bgcli.tracking.tables import Rows, Runs
from bgcli.tracking.tracks import Tracks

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
        best = self.best and _merit(self.best.area, self.best.in_full_view)
        if best is None or _merit(thing.area, thing.in_full_view) > best:
            self.best, self.best_time = thing, time
        x, y, width, height = self.box or box
        left, top = min(x, box[0]), min(y, box[1])
        right, bottom = max(x + width, box[0] + box[2]), max(y + height, box[1] + box[3])
        self.box = left, top, right - left, bottom - top


def _merit(area: Any, in_full_view: Any) -> Any:
    return area * np.where(in_full_view, 1, _OBSCURED)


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

    def add(self, table: Tracks) -> list[Event]:
        """The events that are now known to be over."""
        times, shares, objects = table.frames["time"], table.frames["share"], table.objects
        if (least := self._rules.min_share) is None:
            objects = objects[objects["moving"]]
            has_motion = np.bincount(objects["frame"], minlength=len(times)) > 0
        else:
            has_motion = (shares > 0) & (shares >= least)
        self._first = min(self._first, float(times[0]))
        runs, over = Runs.of(has_motion), []
        bounds = objects["frame"].searchsorted([*runs.first, len(times)]).tolist()
        for first, last, own in zip(runs.first, runs.last, pairwise(bounds), strict=True):
            over += self._advance(float(times[first]))
            self._moving = bool(has_motion[first])
            if self._moving:
                self._note(table, table.frames[first : last + 1], objects[slice(*own)])
            if last > first:
                over += self._advance(float(times[last]))
        return over

    def finish(self) -> list[Event]:
        """End the open event with the last frame. More frames may follow."""
        over = self._advance(self._now + self._interval)
        self._moving, self._burst, self._first = False, None, math.inf
        return over + self._close()

    def _note(self, table: Tracks, frames: Rows, objects: Rows) -> None:
        start, (_, time, share) = float(frames["time"][0]), frames[frames["share"].argmax()].item()
        burst = self._burst = self._burst or Event(0, start, start, time, share)
        if share > burst.peak_share:
            burst.peak_time, burst.peak_share = time, share
        if not len(objects):
            return
        left, top = int(objects["x"].min()), int(objects["y"].min())
        width = int((objects["x"] + objects["width"]).max()) - left
        height = int((objects["y"] + objects["height"]).max()) - top
        best = objects[[_merit(objects["area"], objects["in_full_view"]).argmax()]]
        time = float(table.frames["time"][best["frame"][0]])
        burst.see(table.things(best)[0], time, (left, top, width, height))
        burst.tracks.update(np.unique(objects["track"]).tolist())
        burst.labels.update(table.labels[n] for n in np.unique(objects["usual_label"]) if n)
        burst.zones.update(zone.name for zone in self._zones if zone.has(objects).any())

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
