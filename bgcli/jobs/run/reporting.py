"""From what was measured to the writers, whether it comes from a pass, a piece or an index."""

import logging
import math
from collections import Counter

import numpy as np

from bgcli.index.file import Index
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.jobs.run.wiring import Wiring
from bgcli.media import format_time
from bgcli.tracking.analyser import Analyser
from bgcli.tracking.events import EventRules
from bgcli.tracking.objects import Object
from bgcli.tracking.tables import FRAME, Rows
from bgcli.tracking.tracer import Block
from bgcli.tracking.tracker import Tracker
from bgcli.tracking.tracks import Tracks
from bgcli.writers.base import Analysis, Remarks

_SHORTEST_SHARE_EVENT = 0.1  # seconds
_SELDOM = 0.2  # of the frames
_MOVES_ANNOUNCED = 5
_SAME_MOVE = 3.0  # seconds; the pieces on both sides of a cut may notice one

log = logging.getLogger("bgcli")


class Reporter:
    def __init__(self, settings: Settings, wanted: Wanted, wiring: Wiring) -> None:
        self._settings, self.wiring, self._outputs = settings, wiring, wiring.outputs
        self.remarks = Remarks()
        self.index: Index | None = None
        """Where the tracks are to be kept too."""
        self._starts = np.array([each.start - 1e-6 for each in wiring.info.segments[1:]])
        self.frames_by_segment = np.zeros(len(self._starts) + 1, int)
        self._first, self._last = math.inf, -math.inf
        self.counts = Counter[str]()
        self._subjects: dict[int, tuple[Object, int, int]] = {}  # last row, rows seen, all rows
        self._tracker: Tracker | None = None
        self._tracks = wanted.tracks
        rules = _event_rules(settings) if wanted.events else None
        self._analyser = Analyser(wiring.grid, wiring.places, rules=rules, measures=wanted.measures)
        if self._analyser.events:
            self._analyser.events.last_number = self._outputs.last_numbers["event"]

    def heed(self, remarks: Remarks) -> None:
        known, info = self.remarks, self.wiring.info
        for warning in dict.fromkeys(remarks.warnings):
            if warning not in known.warnings:
                log.warning("%s", warning)
                known.warnings.append(warning)
        for time in remarks.camera_moves:
            if not known.camera_moves or abs(time - known.camera_moves[-1]) >= _SAME_MOVE:
                known.camera_moves.append(time)
                if len(known.camera_moves) <= _MOVES_ANNOUNCED:
                    log.warning(
                        "the camera of %s moved at %s; regions and lines may no longer fit",
                        *(info.name, format_time(time)),
                    )
        for gap in remarks.gaps:  # its own reader has added those of a single pass
            if not info.gaps or gap.start > info.gaps[-1].start:
                info.gaps.append(gap)
        known.resets += remarks.resets
        known.undecoded += remarks.undecoded
        known.faults += remarks.faults

    def see(self, found: Analysis) -> None:
        for writer in self.wiring.writers:
            writer.write(found)
        frames = np.empty(len(found.batch), FRAME)
        frames["number"], frames["time"] = found.batch.numbers, found.batch.times
        frames["share"] = found.shares
        self.note(frames)

    def note(self, frames: Rows) -> None:
        np.add.at(self.frames_by_segment, self._starts.searchsorted(frames["time"], "right"), 1)
        if len(frames):
            self._first, self._last = min(self._first, frames["time"][0]), frames["time"][-1]
            for writer in self.wiring.writers:
                writer.note(frames)

    @property
    def seconds(self) -> float:
        """Of footage, in the frames that were noted."""
        info = self.wiring.info
        gaps = sum(gap.end - gap.start for gap in info.gaps if self._first < gap.end <= self._last)
        return max(float(self._last - self._first) - gaps, 0.0) + info.interval

    def follow(self, block: Block) -> None:
        if not self._tracks:
            return
        self._tracker = self._tracker or Tracker(
            self.wiring.grid,
            hindsight=self.wiring.has_hindsight,
            gap=self._settings.track_gap,
            subjects=self._settings.subjects,
            last_number=self._outputs.last_numbers["track"],
        )
        for table in self._tracker.add(block):
            self.take(table)

    def take(self, table: Tracks) -> None:
        if self.index:
            with self._outputs.surviving(), self.index.transaction():
                self.index.put_tracks(table)
        report = self._analyser.add(table)
        self.counts.update(
            tracks=len(table.ends), crossings=len(report.crossings), events=len(report.events)
        )
        if self._settings.subjects:
            self._check_subjects(table)
        for writer in self.wiring.writers:
            writer.record(report)
        self._outputs.settle()

    def finish(self) -> None:
        for table in self._tracker.finish() if self._tracker else ():
            self.take(table)
        for writer in self.wiring.writers:
            with self._outputs.surviving():
                writer.finish()
        if self._tracks and self._settings.subjects:
            self._warn_of_guesses(self._settings.subjects)

    def _check_subjects(self, table: Tracks) -> None:
        objects = table.objects[::-1]
        _, lasts, own = np.unique(objects["track"], return_index=True, return_inverse=True)
        sums = np.bincount(own, objects["seen"]).tolist(), np.bincount(own).tolist()
        for thing, seen, rows in zip(table.things(objects[lasts]), *sums, strict=True):
            _, seen_before, rows_before = self._subjects.get(thing.track, (thing, 0, 0))
            self._subjects[thing.track] = thing, seen_before + seen, rows_before + rows

    def _warn_of_guesses(self, subjects: int) -> None:
        for thing, seen, rows in self._subjects.values():
            if not seen:
                log.warning(
                    "subject %d was never seen to move, and is taken to be what stands out at "
                    "%.0f,%.0f; if it is not, add --ignore there",
                    *(thing.track, thing.centre_x, thing.centre_y),
                )
            elif seen < _SELDOM * rows:
                log.warning(
                    "subject %d was seen in only %.1f%% of the frames, and its other rows are "
                    "estimates; check it with --overlay",
                    *(thing.track, 100 * seen / rows),
                )
        if self.counts["tracks"] < subjects:
            log.warning(
                "only %d of the %d subjects were ever seen; check them with --overlay",
                *(self.counts["tracks"], subjects),
            )


def _event_rules(settings: Settings) -> EventRules:
    min_event = settings.min_event
    if min_event is None:
        min_event = 0.0 if settings.min_share is None else _SHORTEST_SHARE_EVENT
    return EventRules(settings.min_share, min_event, settings.max_gap, settings.pad)
