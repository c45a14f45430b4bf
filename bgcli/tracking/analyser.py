"""From each frame's blobs to all that is asked of them: objects, events, crossings and measures."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bgcli.image.blobs import FrameBlobs
from bgcli.kernels.tracking.tables import WHOLE
from bgcli.tracking.crossings import CrossingFinder
from bgcli.tracking.events import Event, EventFinder, EventRules
from bgcli.tracking.gaps import fill_gaps
from bgcli.tracking.hindsight import look_back
from bgcli.tracking.measures import Measurer, TrackSummary
from bgcli.tracking.objects import Object, TrackedFrame
from bgcli.tracking.places import Places
from bgcli.tracking.store import Chunk, Store
from bgcli.tracking.tables import Rows, Runs, in_order, joined
from bgcli.tracking.tracker import Settled, Tracker

_REPORT_FRAMES, _REPORT_ROWS = 256, 8192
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
    def cells(self) -> tuple[int, int]:
        return math.ceil(self.width / self.across - 1e-6), math.ceil(self.height / self.down - 1e-6)

    @property
    def delay(self) -> int:
        """How many frames the tracker holds back."""
        most = min(_MOST_HELD, _MOST_HELD_PIXELS // (self.width * self.height))
        return max(_FEWEST_HELD, min(round(_DELAY / self.interval), most))


@dataclass
class Report:
    """What has become certain since the last one. It runs a few seconds behind the pictures."""

    frames: list[TrackedFrame] = field(default_factory=list)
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
        hindsight: bool = False,
    ) -> None:
        """It finds events if there are `rules`, and sums up each track with `measures`.

        With `hindsight`, every report waits for `finish`.
        """
        self.scale, interval = scale, scale.interval
        delay = None if hindsight else scale.delay
        self._tracker = Tracker(scale.cells, interval, delay, gap, subjects)
        self._store = Store() if hindsight else None
        self.events = EventFinder(rules, interval, places.zones) if rules else None
        self._crossings = CrossingFinder(places, scale[:2]) if places.lines else None
        self._measurer = Measurer(places, interval, scale.across) if measures else None
        self.last_number = 0
        self._subjects: dict[int, tuple[Object, int, int]] = {}  # last row, rows seen, all rows
        self._numbers: dict[int, int] = {}  # of the tracker's open tracks

    def add(self, frames: Iterable[tuple[int, float, float, FrameBlobs]]) -> Report:
        """Take the number, time, share and blobs of some frames."""
        report = Report()
        for frame in frames:
            self._take(self._tracker.add(*frame), report)
        return report if self._store else self._complete(report)

    def interrupt(self) -> Report:
        """End every track and event at the last frame. More frames may follow."""
        report = Report()
        self._take(self._tracker.flush(), report)
        return report if self._store else self._end(report)

    def finish(self) -> Iterator[Report]:
        """All that is still to be reported, in order of time."""
        report = self.interrupt()
        if not self._store:
            yield report
            return
        look_back(self._store, has_subjects=bool(self._tracker.scene.subjects))
        for chunk in self._store.chunks():
            is_open = (chunk.rows["frame"] >= chunk.stop) | bool(self._tracker.scene.subjects)
            for frames in self._frames(chunk, set(chunk.rows["track"][is_open].tolist())):
                yield self._complete(self._analyse(frames, Report()))
            if chunk.is_last:
                yield self._end(Report())
        self._store.close()

    def subjects_seen(self) -> list[tuple[Object, float]]:
        """Each subject's last row, with the share of its rows in which it was seen."""
        return [(thing, seen / rows) for thing, seen, rows in self._subjects.values()]

    def _take(self, settled: Settled | None, report: Report) -> None:
        if settled and self._store:
            self._store.put(settled.chunk)
        elif settled:
            rows = joined(settled.chunk.rows, settled.ahead)
            rows = in_order(rows[rows["confirmed"]], "track")
            for frames in self._frames(settled.chunk._replace(rows=rows), settled.open_tracks):
                self._analyse(frames, report)

    def _frames(self, chunk: Chunk, open_tracks: set[int]) -> Iterator[list[TrackedFrame]]:
        """A chunk's frames, some at a time. Tracks are numbered as they first appear."""
        rows = fill_gaps(chunk.rows, chunk.start, chunk.stop, self._tracker.scene)
        rows = in_order(rows, "track")
        tracks, numbers = Runs.of(rows["track"]), self._numbers
        keys = rows["track"][tracks.first]
        for key in keys[rows["frame"][tracks.first].argsort(kind="stable")].tolist():
            if key not in numbers:
                self.last_number = numbers[key] = self.last_number + 1
        rows["track"] = np.array([numbers[key] for key in keys.tolist()], int)[tracks.index]
        last_frames = dict(zip(keys.tolist(), rows["frame"][tracks.last].tolist(), strict=True))
        ended: dict[int, list[int]] = {}
        for key in [key for key in numbers if chunk.is_last or key not in open_tracks]:
            ended.setdefault(last_frames.get(key, chunk.start), []).append(numbers.pop(key))
        rows = rows.take(np.lexsort([rows["track"], rows["frame"]]))
        bounds = rows["frame"].searchsorted(np.arange(chunk.start, chunk.stop + 1)).tolist()
        size = max(1, min(_REPORT_FRAMES, _REPORT_ROWS // max(1, np.diff(bounds).max())))
        for first in range(0, len(chunk.frames), size):
            stamps, offset = chunk.frames[first : first + size].tolist(), bounds[first]
            objects = self._in_pixels(rows[offset : bounds[first + len(stamps)]])
            frames = []
            for index, (number, time, share) in enumerate(stamps, first):
                own = objects[bounds[index] - offset : bounds[index + 1] - offset]
                over = ended.get(chunk.start + index, [])
                frames.append(TrackedFrame(number, time, share, own, over, []))
            yield frames

    def _analyse(self, frames: list[TrackedFrame], report: Report) -> Report:
        report.frames += frames
        for frame in frames:
            for thing in frame.objects if self._tracker.scene.subjects else ():
                _, seen, rows = self._subjects.get(thing.track, (thing, 0, 0))
                self._subjects[thing.track] = thing, seen + thing.seen, rows + 1
            if self._measurer:
                report.tracks += self._measurer.add(frame)
            if self.events:
                report.events += self.events.add(frame)
            if self._crossings:
                frame.crossings.extend(self._crossings.add(frame))
        return report

    def _end(self, report: Report) -> Report:
        if self._measurer:
            report.tracks += self._measurer.finish()
        if self.events:
            report.events += self.events.finish()
        self._complete(report).known = math.inf
        return report

    def _complete(self, report: Report) -> Report:
        if events := self.events:
            report.open_event, report.settled = events.open, events.settled
            report.known = events.known
        if self._crossings:
            report.counted = self._crossings.settled
        return report

    def _in_pixels(self, rows: Rows) -> list[Object]:
        size, cell = np.array(self.scale[:2]), np.array(self.scale[2:4])
        corners = np.rint(rows["box"][:, :2] * cell).clip(0, size - 1)
        sides = (np.rint(rows["box"][:, 2:] * cell) - corners).clip(1, size - corners)
        centres = (rows["centre"] * cell - 0.5).clip(0, size - 1).round(2)  # middles are whole
        wholes = np.column_stack(
            [rows["track"], corners, sides, np.rint(rows["area"] * cell.prod())]
        )
        names, is_whole = np.array([*self._tracker.labels], object), rows["view"] == WHOLE
        columns = [
            *wholes.astype(int).T,
            *centres.T,
            names[np.where(is_whole, rows["label"], rows["usual_label"])],
            names[rows["usual_label"]],
            rows["moving"],
            is_whole & ~self._tracker.scene.cuts(rows["box"]),
            rows["seen"],
        ]
        return list(map(Object._make, zip(*(each.tolist() for each in columns), strict=True)))
