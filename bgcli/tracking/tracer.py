"""The stages that need the blobs, block by block: the scale, and then the tracklets."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bgcli.devices import get_device
from bgcli.image.blobs import FrameBlobs
from bgcli.tracking.assignment import load_solvers
from bgcli.tracking.grid import Grid
from bgcli.tracking.landmarks import landmarks
from bgcli.tracking.scale import Views, fit_scale, is_lone
from bgcli.tracking.tables import FRAME, NO_ROWS, Numbers, Rows, in_order, joined, stored
from bgcli.tracking.tracklets import Follower
from bgcli.tracking.weather import RainFilter

BLOCK, _LONG_BLOCK = 200, 1500  # frames of a file
_BLOCK_PATCHES = 2**20  # which shorten those in a crowd
_QUIET_PATCHES = 2**18  # in a whole piece; about one object for half of the time
_PATCHES_FOR_A_ROW = 16  # in the memory that they take
_ENOUGH_VIEWS = 600  # of lone objects, for the scale
_MOST_IN_NOISE = 100  # blobs

Frame = tuple[int, float, float, FrameBlobs]
"""Its number, time, share and blobs."""


class Tracklets(NamedTuple):
    """A block of frames, and the rows in them, whose frames are counted from 0."""

    frames: Rows
    rows: Rows
    labels: Sequence[str] = ("",)
    """What the rows' numbers stand for."""
    spots: Rows = NO_ROWS
    """What stands out in the first frame, with `--subjects`."""
    is_first: bool = False
    """Of its piece. Bodies are then numbered anew, and the lead-in's rows have frames below 0."""
    before_break: bool = False


class Untraced(NamedTuple):
    """A quiet piece's blobs. Too little passes in it to tell the scale, so it is followed with
    the pieces before it, which costs little."""

    frames: Rows
    lead_in: Rows
    blobs: Sequence[FrameBlobs]
    """Of both."""
    spots: Rows = NO_ROWS
    before_break: bool = False


Block = Tracklets | Untraced


class Tracer:
    def __init__(
        self,
        grid: Grid,
        subjects: int | None,
        *,
        is_prompt: bool = False,
        is_piece: bool = False,
        since: float = -math.inf,
        views: Views | None = None,
    ) -> None:
        """A prompt one keeps within the grid's delay. Frames before `since` are a lead-in.

        It adds to the `views` of earlier footage, if it is given any.
        """
        self._grid, self._since, self._views = grid, since, views or Views()
        scene = grid.scene(subjects)
        self._scene = scene._replace(scale=fit_scale(self._views.rows, scene))
        self._is_prompt, self._may_be_quiet = is_prompt, is_piece and not is_prompt
        self._device = get_device("cpu", 1)  # each frame waits for the last, so a card is no help
        self._follower, self._without_rain = Follower(self._device), RainFilter(scene.tuning)
        self.spots, self._labels, self._is_first = NO_ROWS, {"": 0}, True
        self._block: list[FrameBlobs] = []
        self._stamps: list[tuple[int, float, float]] = []  # of its frames
        self._patches, self._broke_in_lead_in = 0, False
        self._time: float | None = None
        self._recent = NO_ROWS  # their frames are counted from the block's first

    def add(self, frames: Iterable[Frame]) -> Iterator[Block]:
        for number, time, share, frame in frames:
            if self._broke_in_lead_in and time >= self._since:
                yield Tracklets(np.zeros(0, FRAME), NO_ROWS, before_break=True)
            self._broke_in_lead_in = False
            if self._is_prompt:
                load_solvers()
            if frame.picture is not None:
                self.spots = landmarks(frame.picture)
            if frame.left_out:  # too many to describe are noise, and an object is among the largest
                frame = frame.largest(_MOST_IN_NOISE)
            if not self._scene.subjects:
                frame = self._without_rain(frame, time)
            self._stamps.append((number, time, share))
            self._block.append(frame)
            self._patches += len(frame.patches) + _PATCHES_FOR_A_ROW * len(frame.blobs)
            self._may_be_quiet &= self._patches < _QUIET_PATCHES
            is_full = len(self._block) >= self._block_size or self._patches >= _BLOCK_PATCHES
            if is_full and time >= self._since and not self._may_be_quiet:
                yield self.flush()

    def interrupt(self) -> Iterator[Block]:
        """The picture was lost. A break is reported by the piece that has the frame after it."""
        if self._is_first and all(time < self._since for _, time, _ in self._stamps):
            self._block, self._stamps, self._patches = [], [], 0
            self._broke_in_lead_in = True
            return
        block = self.flush()
        self._follower.forget()
        self._time, self._recent = None, NO_ROWS
        yield block._replace(before_break=True)

    def flush(self) -> Block:
        """All that is held. More frames may follow."""
        frames = np.array(self._stamps, FRAME)
        lead_in = int(np.count_nonzero(frames["time"] < self._since))
        if self._may_be_quiet:
            quiet = Untraced(frames[lead_in:], frames[:lead_in], self._block, self.spots)
            self._block, self._stamps, self.spots = [], [], NO_ROWS
            return quiet
        rows = self._follow(frames) if len(frames) else NO_ROWS.copy()
        rows["frame"] -= lead_in
        block = Tracklets(frames[lead_in:], rows, [*self._labels], self.spots, self._is_first)
        self.spots, self._is_first = NO_ROWS, False
        return block

    @property
    def _block_size(self) -> int:
        if self._is_prompt:
            return self._grid.delay if self._wants_trial else self._grid.step
        return _LONG_BLOCK if self._wants_trial else BLOCK

    @property
    def _wants_trial(self) -> bool:
        """While the scale rests on little, a long block is first followed only to learn it.

        A prompt tracer has time for that only before the first frame is due.
        """
        has_time = not self._is_prompt or self._time is None
        return has_time and 3 * len(self._views.rows) < _ENOUGH_VIEWS

    def _follow(self, frames: Rows) -> Rows:
        block, wants_trial, times = self._block, self._wants_trial, self._clock(frames["time"])
        self._block, self._stamps, self._patches = [], [], 0
        labels = np.zeros(sum(len(frame.blobs) for frame in block), np.int16)
        if named := [label for frame in block for label in frame.labels]:
            labels[:] = [self._labels.setdefault(label, len(self._labels)) for label in named]
        if wants_trial and len(labels):
            self._try_out(block, times)
        rows = self._follower.follow(block, times, labels, self._scene)
        recent = joined(self._recent, rows)
        order = np.lexsort([recent["frame"], recent["body"]])
        recent["lone"][order] = is_lone(recent.take(order), self._scene)
        rows["lone"] = recent["lone"][len(self._recent) :]
        if self._is_prompt:  # its block is too short to travel in
            recent["frame"] -= len(frames)
            self._recent = recent[recent["frame"] >= self._grid.step - self._grid.delay - 1]
        self._views.add(rows)
        self._scene = self._views.fitted(self._scene)
        return rows

    def _try_out(self, block: list[FrameBlobs], times: Numbers) -> None:
        """Follow a block only to learn the scale, and no further than that takes."""
        follower, rows, scene = Follower(self._device), NO_ROWS, self._scene
        for start in range(0, len(block), BLOCK):
            frames = block[start : start + BLOCK]
            labels = np.zeros(sum(len(frame.blobs) for frame in frames), np.int16)
            found = follower.follow(frames, times[start : start + BLOCK + 1], labels, scene)
            found["frame"] += start
            rows = in_order(joined(rows, found), "body")
            views = joined(self._views.rows, stored(rows[is_lone(rows, scene)]))
            if len(views) >= _ENOUGH_VIEWS:
                break
        self._scene = scene._replace(scale=fit_scale(views, scene))

    def _clock(self, times: Numbers) -> Numbers:
        """A block's times, after that of the one before. They always increase."""
        interval, times = self._scene.interval, self._grid.pace * times
        times = np.append(times[0] - interval if self._time is None else self._time, times)
        nudges = 1e-3 * interval * np.arange(len(times))
        times = np.maximum.accumulate(times - nudges) + nudges
        self._time = float(times[-1])
        return np.asarray(times)
