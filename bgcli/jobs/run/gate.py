"""Decides from samples which stretches need decoding, and learns what woke it for nothing."""

import math
from collections import deque
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.media.reading.reader import Answer
from bgcli.tracking.grid import TUNING, Grid
from bgcli.tracking.linker import Linker
from bgcli.tracking.tables import common_area
from bgcli.tracking.tracer import Frame, Tracer, Tracklets

Blocks = NDArray[np.float32]

# News is averaged over squares of two sizes. Each has its side and an excuse's reach, in blocks.
_SCALES = (2, 3), (6, 5)
_LEAST_NEWS = np.array([0.08, 0.03], np.float32)[:, None, None]
_ONCE, _AGAIN = 0.75, 1.25  # what is excused, for the most that came to nothing and the second most
_VAST = 0.3  # of the larger square; to excuse more would hide a visitor
_PLAIN = 0.85  # of it; such a thing is large and clear
_HALF_LIFE = 60.0  # seconds, of an excuse
_LINGER = 1.0  # seconds without motion on both sides of a sample that came to nothing
_JUDGED = 5.0  # seconds of frames in which motion is looked for
_SHORTEST_WAKE = 1.5  # seconds
_GRACE = 6.0  # seconds of motion, after which samples become rarer and frames are thinned
_CLOSE_LOOKS, _MOST_FALSE_ALARMS = 3, 15  # in a row
_LONGEST_BLIND = 30.0  # seconds


class Look(NamedTuple):
    since: float
    time: float
    news: Blocks
    """For each scale."""


class Excuses:
    """For each place and scale, how much news lately came to nothing near it.

    Only a change that recurs, such as a clock's or a tree's, excuses one as large as itself.
    """

    def __init__(self) -> None:
        self._most = self._second = np.zeros((len(_SCALES), 1, 1), np.float32)
        self._time = -math.inf

    def add(self, look: Look) -> None:
        kept = np.float32(0.5 ** ((look.time - self._time) / _HALF_LIFE))
        self._time, near = look.time, look.news.copy()
        for news, (_, reach) in zip(near, _SCALES, strict=True) if near.any() else ():
            news[...] = _over_squares(np.maximum, news, 2 * reach + 1)
        near *= near[-1] <= _VAST
        self._second = np.maximum(kept * self._second, np.minimum(kept * self._most, near))
        self._most = np.maximum(kept * self._most, near)

    def cover(self, look: Look) -> bool:
        excused = _LEAST_NEWS + _ONCE * self._most + _AGAIN * self._second
        return bool((look.news <= excused).all())


class Gate:
    def __init__(self, grid: Grid) -> None:
        self._grid, self._excuses = grid, Excuses()
        self._recent = deque[Frame]()
        self._unjudged: list[Look] = []
        self._busy_since: float | None = None
        self._is_plain = False  # enough to be followed in fewer frames
        self._has_slept = False
        self._false_alarms = 0  # in a row
        self.now = -math.inf
        """The time of the model's latest frame."""

    def note(self, frames: Iterable[Frame]) -> None:
        self._recent.extend(frames)
        self.now = self._recent[-1][1]
        while self._recent[0][1] < self.now - _JUDGED:
            self._recent.popleft()

    def answer(self, time: float, blocks: Blocks) -> Answer:
        """To the news in the next sample."""
        now, look = self.now, Look(self.now, time, _at_each_scale(blocks))
        size = float(look.news[-1].max())
        moved = now if size > _PLAIN or self._stirs(look) else self._last_motion()
        self._unjudged = [each for each in self._unjudged if each.since > moved + _LINGER]
        self._learn(now - _LINGER)
        rest = max(now + _SHORTEST_WAKE - time, 0.0)
        if moved > now - _LINGER:
            self._busy_since = now if self._busy_since is None else self._busy_since
            blind = min((now - self._busy_since - _GRACE) / 2, _LONGEST_BLIND)
            self._is_plain |= size > _PLAIN or blind > 0 or not self._has_slept
            self._false_alarms *= size <= _PLAIN
            return Answer(max(rest, blind), closely=not self._is_plain)
        self._busy_since, self._is_plain = None, False
        if self._excuses.cover(look):
            self._learn(now)
            self._unjudged, self._false_alarms, self.now = [look], 0, time
            self._has_slept = True
            self._recent.clear()
            return Answer(None)
        self._unjudged.append(look)
        self._false_alarms += 1
        if self._false_alarms % _MOST_FALSE_ALARMS == 0:  # it would cost more than it saves
            self._unjudged.clear()
            return Answer(_LONGEST_BLIND)
        return Answer(rest, closely=self._false_alarms <= _CLOSE_LOOKS)

    def _learn(self, until: float) -> None:
        while self._unjudged and self._unjudged[0].time <= until:
            self._excuses.add(self._unjudged.pop(0))

    def _stirs(self, look: Look) -> bool:
        """Whether there is news on a large, solid thing. A few seconds cannot clear a sitter."""
        if not self._recent:
            return False
        blobs, cells, news = self._recent[-1][3].blobs, self._grid.cells, look.news[0]
        boxes, areas = blobs[:, :4], blobs[:, 4]
        is_thing = areas > TUNING.large * math.prod(cells)
        is_thing &= areas > TUNING.solid * common_area(boxes, boxes)
        corners = boxes[is_thing] * np.tile(np.divide(news.shape[::-1], cells), 2)
        return any(
            (news[top : bottom + 1, left : right + 1] > _LEAST_NEWS[0]).any()
            for left, top, right, bottom in corners.astype(int).tolist()
        )

    def _last_motion(self) -> float:
        """By the tracker's verdict on the recent frames alone."""
        if len(self._recent) < 2 or not any(len(blobs.blobs) for *_, blobs in self._recent):
            return -math.inf
        tracer = Tracer(self._grid, None)
        linker = Linker(self._grid, self._grid.scene(None), is_prompt=False)
        found = []
        for block in *tracer.add(self._recent), tracer.flush():
            assert isinstance(block, Tracklets)
            found.append(linker.add(block))
        rows = [each.chunk.rows for each in (*found, linker.flush()) if each]
        times = (each["time"][each["confirmed"] & each["moving"]] for each in rows)
        return max(float(each.max(initial=-math.inf)) for each in times) / self._grid.pace


def _at_each_scale(blocks: Blocks) -> Blocks:
    return np.stack([_over_squares(np.add, blocks, side) / side**2 for side, _ in _SCALES])


def _over_squares(combine: np.ufunc, blocks: Blocks, side: int) -> Blocks:
    """Round each block. SciPy's filters take longer to import than a short run spends on them."""
    (height, width), padded = blocks.shape, np.pad(blocks, (side // 2, (side - 1) // 2))
    rows = reduce(combine, (padded[top : top + height] for top in range(side)))
    return np.asarray(reduce(combine, (rows[:, left : left + width] for left in range(side))))
