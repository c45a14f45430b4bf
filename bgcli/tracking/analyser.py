"""From tracks to all that is asked of them: events, crossings and measures."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from bgcli.tracking.crossings import CrossingFinder
from bgcli.tracking.events import Event, EventFinder, EventRules
from bgcli.tracking.grid import Grid
from bgcli.tracking.measures import Measurer, TrackSummary
from bgcli.tracking.objects import Crossing, TrackedFrame
from bgcli.tracking.places import Places
from bgcli.tracking.tracks import Tracks


@dataclass
class Report:
    """What has become certain since the last one. It runs a few seconds behind the pictures."""

    table: Tracks
    crossings: list[Crossing] = field(default_factory=list)
    """In order of time."""
    crossing_frames: list[int] = field(default_factory=list)
    """The place of the frame in which each became certain."""
    counted: float = -math.inf
    """No later crossing comes before this time."""
    tracks: list[TrackSummary] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    """Those that have just ended."""
    open_event: Event | None = None
    settled: float = -math.inf
    """No later or open event starts before this time."""
    known: float = -math.inf
    """Up to this time it is known which frames lie in an event."""

    @cached_property
    def frames(self) -> list[TrackedFrame]:
        """The table frame by frame, which takes far longer than anything that uses it whole."""
        table = self.table
        things = table.things(table.objects)
        bounds = table.objects["frame"].searchsorted(np.arange(len(table.frames) + 1)).tolist()
        frames = [
            TrackedFrame(number, time, share, things[first:stop], [], [])
            for (number, time, share), (first, stop) in zip(
                table.frames.tolist(), pairwise(bounds), strict=True
            )
        ]
        for place, track in table.ends.tolist():
            frames[place].ended.append(track)
        for place, crossing in zip(self.crossing_frames, self.crossings, strict=True):
            frames[place].crossings.append(crossing)
        return frames


class Analyser:
    def __init__(
        self, grid: Grid, places: Places, *, rules: EventRules | None = None, measures: bool = False
    ) -> None:
        """It finds events if there are `rules`, and sums up each track with `measures`."""
        self.events = EventFinder(rules, grid.interval, places.zones) if rules else None
        self._crossings = CrossingFinder(places, grid[:2]) if places.lines else None
        self._measurer = Measurer(places, grid.interval, grid.across) if measures else None

    def add(self, table: Tracks) -> Report:
        report = Report(table)
        if self._crossings:
            for crossing, place in self._crossings.add(table):
                report.crossings.append(crossing)
                report.crossing_frames.append(place)
            report.counted = self._crossings.settled
        if self._measurer:
            for frame in report.frames:
                report.tracks += self._measurer.add(frame)
            report.tracks += self._measurer.finish() if table.before_break else []
        if events := self.events:
            report.events = events.add(table) + (events.finish() if table.before_break else [])
            report.open_event, report.settled = events.open, events.settled
            report.known = events.known
        if table.before_break:
            report.known = math.inf
        return report
