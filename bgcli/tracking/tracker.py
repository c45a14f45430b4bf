"""Runs the stages over a sliding window of frames: a few seconds, or for a file some minutes."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from bgcli.devices import get_device
from bgcli.image.blobs import FrameBlobs
from bgcli.kernels.tracking.tuning import Tuning
from bgcli.tracking.assignment import load_solvers
from bgcli.tracking.clusters import leave_out_clusters
from bgcli.tracking.confirmation import confirm
from bgcli.tracking.fusing import fuse
from bgcli.tracking.landmarks import landmarks
from bgcli.tracking.linking import link
from bgcli.tracking.parting import trace_back
from bgcli.tracking.scale import fit_scale, lone_views
from bgcli.tracking.segments import cut
from bgcli.tracking.store import Chunk
from bgcli.tracking.subjects import place_starts, unclaimed
from bgcli.tracking.tables import (
    FRAME,
    ROW,
    Flags,
    Numbers,
    Rows,
    Runs,
    Scene,
    in_order,
    joined,
    stored,
)
from bgcli.tracking.tracklets import Follower

TUNING = Tuning()
_LONGEST_INTERVAL = 0.5  # seconds on the tracker's clock; a time lapse is tracked as if sped up
_BLOCK, _LONG_BLOCK, _WINDOW = 200, 1500, 6000  # frames of a file
_BLOCK_PATCHES, _WINDOW_ROWS = 2**20, 2**16  # which shorten those in a crowd
_PATCHES_FOR_A_ROW = 16  # in the memory that they take
_VIEWS, _ENOUGH_VIEWS = 2000, 600  # of lone objects, for the scale
_MOST_IN_NOISE = 100  # blobs
_NO_ROWS = np.zeros(0, ROW)


class Settled(NamedTuple):
    chunk: Chunk
    ahead: Rows
    """The next row of each track that is already known to go on."""
    open_tracks: set[int]
    """Those that may go on."""


class Tracker:
    """Blobs wait in a block, and then as rows in the window, until their frames are settled."""

    def __init__(
        self,
        size: tuple[int, int],
        interval: float,
        delay: int | None,
        gap: float | None,
        subjects: int | None,
    ) -> None:
        """It settles a frame within `delay` frames, if that is given. `gap` is `--track-gap`."""
        self._pace = pace = min(1.0, _LONGEST_INTERVAL / interval)
        gap, rest = (max(TUNING.gap, 2 * interval), TUNING.rest) if gap is None else (gap, gap)
        self.scene = Scene(
            *size, pace * interval, pace * gap, pace * max(gap, rest), subjects, tuning=TUNING
        )
        self._delay, self._step = delay, max(1, delay // 4) if delay else _BLOCK
        self._device = get_device("cpu", 1)  # each frame waits for the last, so a card is no help
        self._follower = Follower(self._device)
        self._views, self._spots = stored(_NO_ROWS), _NO_ROWS
        self.labels = {"": 0}
        """The number of each label in the rows."""
        self._start, self._next_track = 0, 1
        self._block: list[FrameBlobs] = []
        self._stamps: list[tuple[int, float, float]] = []  # of its frames
        self._patches = 0
        self._begin()

    def _begin(self) -> None:
        self._follower.forget()
        self._frames = np.zeros(0, FRAME)  # from `_start` up to the block
        self._time: float | None = None
        self._past, self._fresh = _NO_ROWS, [_NO_ROWS]  # rows before `_start`, and block by block
        self._votes: dict[int, Counter[int]] = {}
        self._first_boxes = np.zeros((0, 4))  # of the subjects
        self._guessing = self._start + self._delay if self._delay else np.inf

    def add(self, number: int, time: float, share: float, frame: FrameBlobs) -> Settled | None:
        if self._delay or len(frame.blobs):  # a quiet file needs none
            load_solvers()
        if frame.picture is not None:
            self._spots = landmarks(frame.picture)
        if frame.left_out:  # too many to describe are noise, and an object is one of the largest
            frame = frame.largest(_MOST_IN_NOISE)
        self._stamps.append((number, time, share))
        self._block.append(frame)
        self._patches += len(frame.patches) + _PATCHES_FOR_A_ROW * len(frame.blobs)
        size = (self._delay or _LONG_BLOCK) if self._wants_trial else self._step
        if len(self._block) < size and self._patches < _BLOCK_PATCHES:
            return None
        self._follow()
        held = len(self._frames)
        if self._delay:
            count = held - (self._delay - self._step + 1)
        else:
            is_full = sum(map(len, self._fresh)) >= _WINDOW_ROWS and held >= _BLOCK
            count = held * 3 // 4 if is_full or held >= _WINDOW else 0
        return self._settle(count) if count > 0 else None

    def flush(self) -> Settled | None:
        """Settle all that is held, and end every track. More frames may follow."""
        if self._block:
            self._follow()
        settled = self._settle(len(self._frames)) if len(self._frames) else None
        self._begin()
        return settled

    @property
    def _wants_trial(self) -> bool:
        """While the scale rests on little, a long block is first followed only to learn it.

        With a delay, there is time for that only before the first frame is due.
        """
        has_time = not (self._delay and len(self._frames))
        return has_time and 3 * len(self._views) < _ENOUGH_VIEWS

    def _follow(self) -> None:
        """The stages that need the blobs: the scale, and then the tracklets."""
        block, frames = self._block, np.array(self._stamps, FRAME)
        times, first = self._clock(frames["time"]), self._start + len(self._frames)
        self._block, self._stamps, self._patches = [], [], 0
        self._frames = joined(self._frames, frames)
        labels = np.zeros(sum(len(frame.blobs) for frame in block), np.int16)
        if named := [label for frame in block for label in frame.labels]:
            labels[:] = [self.labels.setdefault(label, len(self.labels)) for label in named]
        if self._wants_trial and len(labels):
            self._try_out(block, times)
        rows = self._follower.follow(block, times, labels, self.scene)
        rows["frame"] += first
        self._fresh.append(rows)
        recent = joined(*self._fresh) if self._delay else rows  # a second is too short to travel in
        views = lone_views(in_order(recent, "body"), self.scene)
        if len(views := in_order(views[views["frame"] >= first], "frame")):
            self._views = joined(self._views, views)[-_VIEWS:]
            self._fit_scale(self._views)

    def _try_out(self, block: list[FrameBlobs], times: Numbers) -> None:
        """Follow a block only to learn the scale, and no further than that takes."""
        follower, rows = Follower(self._device), _NO_ROWS
        for start in range(0, len(block), _BLOCK):
            frames = block[start : start + _BLOCK]
            labels = np.zeros(sum(len(frame.blobs) for frame in frames), np.int16)
            found = follower.follow(frames, times[start : start + _BLOCK + 1], labels, self.scene)
            found["frame"] += start
            rows = in_order(joined(rows, found), "body")
            views = joined(self._views, lone_views(rows, self.scene))
            if len(views) >= _ENOUGH_VIEWS:
                break
        self._fit_scale(views)

    def _clock(self, times: Numbers) -> Numbers:
        """A block's times, after that of the one before. They always increase."""
        interval, times = self.scene.interval, self._pace * times
        times = np.append(times[0] - interval if self._time is None else self._time, times)
        nudges = 1e-3 * interval * np.arange(len(times))
        times = np.maximum.accumulate(times - nudges) + nudges
        self._time = float(times[-1])
        return np.asarray(times)

    def _fit_scale(self, views: Rows) -> None:
        self.scene = self.scene._replace(scale=fit_scale(views, self.scene))

    def _tracks(self) -> Rows:
        """The stages that look ahead, over the whole window."""
        scene, start = self.scene, self._start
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
        share = min(1.0, _WINDOW_ROWS / 4 / max(1, recent))  # in a crowd there is room for less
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
            return _NO_ROWS
        guesses = unclaimed(self._spots, boxes)[: (self.scene.subjects or 0) - len(firsts)]
        guesses["track"] = self._next_track + np.arange(len(guesses))
        guesses["body"], guesses["frame"], guesses["time"] = -guesses["track"], stop - 1, now
        self._next_track += len(guesses)
        self._first_boxes = np.vstack([self._first_boxes, guesses["box"]])
        return guesses
