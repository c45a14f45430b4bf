"""From each frame's blobs to all that is asked of them: objects, events, crossings and measures."""

import copy
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bgcli.image.blobs import FrameBlobs
from bgcli.tracking.boxes import Bounds
from bgcli.tracking.crossings import CrossingFinder
from bgcli.tracking.events import Event, EventFinder, EventRules
from bgcli.tracking.measures import Measurer, TrackSummary
from bgcli.tracking.objects import Object, TrackedFrame
from bgcli.tracking.places import Places
from bgcli.tracking.subjects import Backfill, SubjectTracker
from bgcli.tracking.tracker import Decided, Found, Tracker

Number = TypeVar("Number", int, float)

_LONGEST_WAIT = 200_000  # rows, for a subject that has not yet moved
_DELAY = 4.0  # seconds
_FEWEST_HELD, _MOST_HELD = 5, 120  # frames
_MOST_HELD_PIXELS = 2**29  # an overlay must hold the pictures for as long


class Scale(NamedTuple):
    """How the model's cells lie on the source."""

    width: int
    height: int
    across: float  # pixels along a cell
    down: float
    interval: float  # seconds from frame to frame

    @property
    def bounds(self) -> Bounds:
        cells = self.width / self.across, self.height / self.down
        return Bounds(*(math.ceil(count - 1e-6) for count in cells))

    @property
    def delay(self) -> int:
        """How many frames the tracker holds back."""
        most = min(_MOST_HELD, _MOST_HELD_PIXELS // (self.width * self.height))
        return max(_FEWEST_HELD, min(round(_DELAY / self.interval), most))


@dataclass
class Report:
    """What has become certain since the last one. It runs a few seconds behind the pictures."""

    frames: list[TrackedFrame] = field(default_factory=list)
    rows: list[TrackedFrame] = field(default_factory=list)
    """The same frames, but later and completed where a subject was not yet found in them."""
    tracks: list[TrackSummary] = field(default_factory=list)
    counted: float = -math.inf
    """No later crossing comes before this time."""
    events: list[Event] = field(default_factory=list)
    """Those that have just ended."""
    open_event: Event | None = None
    settled: float = -math.inf
    """No later or open event starts before this time."""
    known: float = -math.inf
    """Up to this time it is known which frames lie in an event."""


class Analyser:
    def __init__(
        self,
        scale: Scale,
        places: Places,
        *,
        rules: EventRules | None = None,
        gap: float | None = None,
        subjects: int | None = None,
        measures: bool = False,
        live: bool = False,
        hindsight: bool = False,
    ) -> None:
        """It finds events if there are `rules`, and sums up each track with `measures`."""
        self.scale, interval = scale, scale.interval
        shape = scale.bounds, interval, scale.delay
        wait = scale.delay if live else _LONGEST_WAIT // (subjects or 1)
        self.tracker = SubjectTracker(*shape, subjects, wait) if subjects else Tracker(*shape, gap)
        self.events = EventFinder(rules, interval, places.zones) if rules else None
        self._backfill = Backfill(subjects, wait) if subjects else None
        self._crossings = CrossingFinder(places) if places.lines else None
        self._measurer = Measurer(places, interval, scale.across) if measures else None
        self._held: list[Report] | None = [] if hindsight else None
        self._stamps: deque[tuple[int, float]] = deque()

    def add(self, frames: Iterable[tuple[int, float, float, FrameBlobs]]) -> Report:
        """Take the number, time, share and blobs of some frames."""
        report = Report()
        for number, time, share, blobs in frames:
            self._stamps.append((number, share))
            if decided := self.tracker.add(time, blobs):
                self._take(decided, report)
        return self._hold(self._complete(report))

    def _hold(self, report: Report) -> Report:
        if self._held is None:
            return report
        self._held.append(copy.deepcopy(report))
        return Report()

    def finish(self) -> Iterator[Report]:
        last = self.interrupt()
        yield from self._held or [last]

    def interrupt(self) -> Report:
        """Decide all that is held, and end every track and event. More frames may follow."""
        report = Report()
        for decided in self.tracker.flush():
            self._take(decided, report)
        if self._backfill:
            self._write(self._backfill.flush(), report)
        if self._measurer:
            report.tracks += self._measurer.finish()
        if self.events:
            report.events += self.events.finish()
        self._complete(report).known = math.inf
        return self._hold(report)

    def _take(self, decided: Decided, report: Report) -> None:
        number, share = self._stamps.popleft()
        objects = [self._in_pixels(found) for found in decided.found]
        frame = TrackedFrame(number, decided.time, share, objects, decided.ended, [])
        report.frames.append(frame)
        self._write(self._backfill.add(frame) if self._backfill else [frame], report)
        if self.events:
            report.events += self.events.add(frame)
        if self._crossings:
            frame.crossings.extend(self._crossings.add(frame))

    def _write(self, frames: list[TrackedFrame], report: Report) -> None:
        report.rows += frames
        if self._measurer:
            report.tracks += [each for frame in frames for each in self._measurer.add(frame)]

    def _complete(self, report: Report) -> Report:
        if events := self.events:
            report.open_event, report.settled = events.open, events.settled
            report.known = events.known
        if self._crossings:
            report.counted = self._crossings.settled
        return report

    def _in_pixels(self, found: Found) -> Object:
        width, height, across, down, _ = self.scale
        left, top, right, bottom = found.box
        x, y = _clamp(round(left * across), 0, width - 1), _clamp(round(top * down), 0, height - 1)
        return Object(
            found.track,
            x,
            y,
            _clamp(round(right * across) - x, 1, width - x),
            _clamp(round(bottom * down) - y, 1, height - y),
            round(found.area * across * down),
            round(_clamp(found.x * across - 0.5, 0.0, width - 1.0), 2),  # pixels' middles are whole
            round(_clamp(found.y * down - 0.5, 0.0, height - 1.0), 2),
            found.label,
            found.usual_label,
            found.active,
            found.in_full_view,
        )


def _clamp(value: Number, low: Number, high: Number) -> Number:
    return low if value < low else high if value > high else value
