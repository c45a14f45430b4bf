"""The stages that look ahead, over a window: a few seconds, or for a file some minutes."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from bgcli.tracking.clusters import leave_out_clusters
from bgcli.tracking.confirmation import confirm
from bgcli.tracking.fusing import fuse
from bgcli.tracking.grid import Grid
from bgcli.tracking.linking import link
from bgcli.tracking.parting import trace_back
from bgcli.tracking.scale import Views
from bgcli.tracking.seams import Seams
from bgcli.tracking.segments import cut
from bgcli.tracking.store import Chunk
from bgcli.tracking.subjects import place_starts, unclaimed
from bgcli.tracking.tables import FRAME, NO_ROWS, Flags, Rows, Runs, Scene, in_order, joined, stored
from bgcli.tracking.tracer import Tracklets

_SHORTEST_WINDOW, _WINDOW = 200, 6000  # frames of a file
_WINDOW_ROWS = 2**17  # which shorten it in a crowd
_SHARED_ROWS = 2**14  # the most that a window sees of the one before, and of the one after


class Settled(NamedTuple):
    chunk: Chunk
    ahead: Rows
    """The next row of each track that is already known to go on."""
    open_tracks: set[int]
    """Those that may go on."""


class Linker:
    """Rows wait in the window until their frames are settled."""

    def __init__(self, grid: Grid, scene: Scene, *, is_prompt: bool) -> None:
        """A prompt one settles each frame within the grid's delay."""
        self._grid, self._pace, self.scene, self._is_prompt = grid, grid.pace, scene, is_prompt
        self._seams, self.views, self._spots = Seams(scene), Views(), NO_ROWS
        self.labels = {"": 0}
        """The number of each label in the rows."""
        self._start, self._next_track = 0, 1
        self._begin()

    def _begin(self) -> None:
        self._frames = np.zeros(0, FRAME)  # from `_start` on
        self._past, self._fresh = NO_ROWS, [NO_ROWS]  # rows before `_start`, and block by block
        self._votes: dict[int, Counter[int]] = {}
        self._first_boxes = np.zeros((0, 4))  # of the subjects
        self._guessing = self._start + self._grid.delay if self._is_prompt else np.inf

    def add(self, block: Tracklets) -> Settled | None:
        rows, labels = self._seams.join(block), self.labels
        rows["frame"] += self._start + len(self._frames)
        numbers = [labels.setdefault(label, len(labels)) for label in block.labels]
        rows["label"] = np.take(numbers, rows["label"])
        self._spots = self._spots if len(self._spots) else block.spots
        self._frames = joined(self._frames, block.frames)
        self._fresh.append(rows)
        self.views.add(rows)
        if block.before_break:
            return self.flush()
        held = len(self._frames)
        if self._is_prompt:
            count = held - (self._grid.delay - self._grid.step + 1)
        else:
            size = sum(map(len, self._fresh))
            is_full = held >= _WINDOW or (size >= _WINDOW_ROWS and held >= _SHORTEST_WINDOW)
            count = int(held * (1 - min(0.25, _SHARED_ROWS / max(1, size)))) if is_full else 0
        return self._settle(count) if count > 0 else None

    def flush(self) -> Settled | None:
        """Settle all that is held, and end every track. More frames may follow."""
        settled = self._settle(len(self._frames)) if len(self._frames) else None
        self._begin()
        return settled

    def _tracks(self) -> Rows:
        self.scene = scene = self.views.fitted(self.scene)
        start = self._start
        if not any(map(len, self._fresh)):
            return self._past
        rows = fuse(in_order(joined(self._past, *self._fresh), "body"), scene)
        rows = link(rows, scene, self._next_track, self._spots)
        if not len(rows):
            return rows
        rows = trace_back(confirm(rows, scene), scene, start)
        self._next_track = max(self._next_track, int(rows["track"][-1]) + 1)
        if scene.subjects:
            return place_starts(rows, scene, start, self._spots)
        rows = leave_out_clusters(rows, scene, start, self._next_track)
        self._next_track = max(self._next_track, int(rows["track"].max(initial=0)) + 1)
        return rows

    def _settle(self, count: int) -> Settled:
        """Make the window's first `count` frames final, and keep what later windows need."""
        start, stop, rows = self._start, self._start + count, self._tracks()
        frames, is_last = self._frames[:count], count == len(self._frames)
        now = self._pace * frames["time"][-1]
        if self.scene.subjects:
            rows = joined(rows, self._guesses(rows, stop, now, is_last))
        ahead, rows = rows[rows["frame"] >= stop], rows[rows["frame"] < stop]
        ahead, tracks = ahead[Runs.of(ahead["track"]).first], Runs.of(rows["track"])
        is_new, goes_on = rows["frame"] >= start, self._may_go_on(rows, tracks, ahead, now, is_last)
        is_latest = ~is_new & ~rows["closed"] & np.roll(is_new | tracks.begins, -1)
        self._name(rows, tracks, is_new, goes_on)
        rows["closed"] = ~goes_on[tracks.index]
        self._past = rows[self._is_remembered(rows, tracks, now)]
        self._fresh = [joined(*(each[each["frame"] >= stop] for each in self._fresh))]
        self._start, self._frames = stop, self._frames[count:]
        chunk = Chunk(start, frames, stored(rows[is_new | is_latest]), is_last)
        return Settled(chunk, stored(ahead), set(rows["track"][tracks.first[goes_on]].tolist()))

    def _may_go_on(self, rows: Rows, tracks: Runs, ahead: Rows, now: float, is_last: bool) -> Flags:
        if is_last or self.scene.subjects:
            return np.full(len(tracks), not is_last)
        goes_on = np.isin(rows["track"][tracks.last], ahead["track"])
        is_due = ~goes_on & ~rows["closed"][tracks.last]
        if is_due.any():
            patience = cut(rows[is_due[tracks.index]], self.scene).patience
            goes_on[is_due] = now - rows["time"][tracks.last[is_due]] <= patience
        return goes_on

    def _is_remembered(self, rows: Rows, tracks: Runs, now: float) -> Flags:
        """Recent rows tell of clutter, and the last of an open track tell what may continue it."""
        tuning, times = self.scene.tuning, rows["time"]
        recent = int(np.count_nonzero(times > now - tuning.memory))
        share = min(1.0, _SHARED_ROWS / max(1, recent))  # in a crowd there is room for less
        is_tail = times >= times[tracks.last][tracks.index] - min(
            tuning.looks, share * tuning.memory
        )
        is_kept: Flags = (times > now - share * tuning.memory) | (is_tail & ~rows["closed"])
        return is_kept

    def _name(self, rows: Rows, tracks: Runs, is_new: Flags, goes_on: Flags) -> None:
        """Give each track the label that it has had most often."""
        if len(self.labels) == 1:
            return
        voting, votes = rows[is_new & (rows["label"] > 0)], self._votes
        for track, label in zip(voting["track"].tolist(), voting["label"].tolist(), strict=True):
            votes.setdefault(track, Counter())[label] += 1
        numbers = rows["track"][tracks.first]
        usual = [votes[n].most_common(1)[0][0] if n in votes else 0 for n in numbers.tolist()]
        rows["usual_label"] = np.array(usual, np.int16)[tracks.index]
        self._votes = {n: votes[n] for n in numbers[goes_on].tolist() if n in votes}

    def _guesses(self, rows: Rows, stop: int, now: float, is_last: bool) -> Rows:
        """A row for each subject that has not been found, once there is no more time to wait."""
        firsts = rows[Runs.of(rows["track"]).first]
        is_new = firsts["frame"] >= self._start
        boxes = np.vstack([self._first_boxes, firsts["box"][is_new]])
        self._first_boxes = np.vstack(
            [self._first_boxes, firsts["box"][is_new & (firsts["frame"] < stop)]]
        )
        if not (is_last or self._start >= self._guessing):
            return NO_ROWS
        guesses = unclaimed(self._spots, boxes)[: (self.scene.subjects or 0) - len(firsts)]
        guesses["track"] = self._next_track + np.arange(len(guesses))
        guesses["body"], guesses["frame"], guesses["time"] = -guesses["track"], stop - 1, now
        self._next_track += len(guesses)
        self._first_boxes = np.vstack([self._first_boxes, guesses["box"]])
        return guesses
