"""The tables that pass between the tracker's stages, and sums over runs of their rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.kernels.tracking.tables import PARTS, WHOLE, ObjectScale
from bgcli.kernels.tracking.tuning import Tuning

Rows = NDArray[np.void]
Numbers = NDArray[Any]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

FRAME = np.dtype([("number", "i8"), ("time", "f8"), ("share", "f8")])
"""A frame as its source knows it."""

_TRACKED = [
    ("track", "i8"),  # 0 until it is linked
    ("frame", "i8"),  # counted over all that the tracker was given
    ("time", "f8"),  # on the tracker's clock
    ("box", "f4", 4),  # left, top, right and bottom, in cells
    ("area", "f4"),
    ("centre", "f4", 2),
    ("changed", "f4"),  # the share of it whose colour changed, beyond the scene's unrest
    ("label", "i2"),  # of its blob; 0 is none
    ("usual_label", "i2"),  # of its track
    ("view", "i1"),
    ("seen", "?"),  # measured, and not estimated
    ("moving", "?"),
    ("confirmed", "?"),
    ("closed", "?"),  # nothing may continue its track
]
TRACKED = np.dtype(_TRACKED)
"""An object in a frame, as it is stored."""

ROW = np.dtype(
    [
        *_TRACKED,
        ("body", "i8"),  # the filter that followed it, and so its tracklet
        ("parent", "i8"),  # the body from which that broke away
        ("neighbour", "i8"),  # the nearest in the same blob
        ("apart", "f4"),  # from that one, in lengths
        ("waist", "f4"),  # how far the blob narrows between the two; 1 is not at all
        ("trust", "f4"),  # how well the blob bears it out, from 0 to 1
        ("shade", "f4"),  # the mean first channel of its own patches
        ("step", "f4", 2),  # its move since its last step, if that is now more than jitter
        ("colours", "f4", 3 * PARTS),
        ("blur", "f4"),  # these three are its blob's signs
        ("familiar", "f4"),
        ("brighter", "f4"),
        ("lone", "?"),  # a view that tells the scale
    ]
)
"""An object in a frame, with all that the stages need."""
NO_ROWS = np.zeros(0, ROW)


class Scene(NamedTuple):
    """What the stages know besides their tables. Places are in cells, and times in seconds."""

    width: int
    height: int
    interval: float
    gap: float
    """For which a hidden object keeps its track."""
    rest: float
    """The same, for one that faded where it lay."""
    subjects: int | None = None
    scale: ObjectScale = ObjectScale()
    tuning: Tuning = Tuning()

    @property
    def cells(self) -> int:
        return self.width * self.height

    @property
    def slack(self) -> float:
        """A distance that is small for a picture of this size."""
        return self.tuning.slack * max(self.width, self.height)

    def frames_in(self, rows: Rows) -> Numbers:
        """What each of a track's rows counts for: 1, or more where frames were thinned."""
        frames = rise(rows["frame"])
        seconds = np.minimum(rise(rows["time"]) / np.maximum(frames, 1), self.tuning.moment)
        return np.where(
            (frames > 0) & (seconds > 1.6 * self.interval), seconds / self.interval, 1.0
        )

    def cuts(self, boxes: Numbers) -> Flags:
        """Whether the picture's border may hide a part of each."""
        left, top, right, bottom = boxes.T
        is_cut: Flags = (
            (left < 1) | (top < 1) | (right > self.width - 1) | (bottom > self.height - 1)
        )
        return is_cut

    def usual_height(self, boxes: Numbers) -> Numbers:
        """Of an object that stands where each box does."""
        scale = self.scale
        return np.maximum(scale.base + scale.slope * boxes[..., 3], scale.least)

    def stature(self, boxes: Numbers) -> Numbers:
        """Each height over the usual height there."""
        return np.asarray((boxes[..., 3] - boxes[..., 1]) / self.usual_height(boxes))

    def is_clear(self, rows: Rows) -> Flags:
        """Whether each is a view of all of the object, and of nothing else."""
        return np.asarray(np.equal(rows["view"], WHOLE) & ~self.cuts(rows["box"]))

    def least_travel(self, areas: Numbers) -> Numbers:
        tuning = self.tuning
        return np.maximum(tuning.hits * tuning.step / tuning.slight, tuning.travel * np.sqrt(areas))

    def travels(self, rows: Rows, runs: "Runs") -> Flags:
        """Whether each run has gone anywhere, by a first rough test."""
        goes_far = reach_of(rows, runs) >= self.least_travel(runs.mean(rows["area"]))
        return np.greater(runs.sum(has_stepped(rows)), 1) & goes_far

    def bulk(self, rows: Rows) -> Numbers:
        """Each area over the usual area there."""
        return np.asarray(
            np.divide(rows["area"], self.scale.bulk * self.usual_height(rows["box"]) ** 2)
        )


class Runs:
    """The runs of rows that begin where `begins` is true."""

    def __init__(self, begins: Flags) -> None:
        self.begins = begins
        self.first = np.flatnonzero(begins)
        self.sizes = np.diff(self.first, append=len(begins))
        self.last = self.first + self.sizes - 1
        self.index = np.arange(len(self.first)).repeat(self.sizes)
        """The run of each row."""

    @classmethod
    def of(cls, *keys: Numbers) -> "Runs":
        return cls(changes(*keys))

    def __len__(self) -> int:
        return len(self.first)

    def sum(self, values: Numbers) -> Numbers:
        return np.add.reduceat(values, self.first, dtype=float)

    def mean(self, values: Numbers) -> Numbers:
        return self.sum(values) / self.sizes

    def max(self, values: Numbers) -> Numbers:
        return np.maximum.reduceat(values, self.first)

    def min(self, values: Numbers) -> Numbers:
        return np.minimum.reduceat(values, self.first)

    def argmax(self, values: Numbers) -> Indices:
        """The first row of each run that has its largest value."""
        is_best = values == self.max(values)[self.index]
        return self.min(np.where(is_best, np.arange(len(values)), len(values)))

    def accumulate(self, values: Numbers) -> Numbers:
        """The running sum within each run."""
        sums = np.cumsum(values, axis=0, dtype=float)
        return np.asarray(np.subtract(sums, (sums - values)[self.first][self.index]))

    def within(self, times: Numbers, rows: Indices, seconds: float | Numbers) -> Indices:
        """For some rows, the farthest row of the same run within so many seconds, on or back."""
        since = times - times.min(initial=np.inf)
        clock = since + self.index * (since.max(initial=0) + np.abs(seconds).max(initial=0) + 1)
        if np.any(seconds > 0):
            return np.asarray(clock.searchsorted(clock[rows] + seconds + 1e-6, "right") - 1)
        return np.asarray(clock.searchsorted(clock[rows] + seconds - 1e-6))


def changes(*keys: Numbers) -> Flags:
    """Whether each row is the first, or differs from the one before in some key."""
    differs = np.zeros(len(keys[0]), bool)
    differs[:1] = True
    for key in keys:
        differs[1:] |= key[1:] != key[:-1]
    return differs


def rise(values: Numbers) -> Numbers:
    """Since the row before. It is 0 in the first."""
    return np.diff(values, axis=0, prepend=values[:1])


def in_order(rows: Rows, key: str) -> Rows:
    """By a column, and then by frame."""
    return rows.take(by_frame(rows[key], rows).argsort(kind="stable"))


def by_frame(keys: Numbers, rows: Rows) -> Numbers:
    """One key that sorts as these do, and then the frames. That is quicker than two."""
    frames = rows["frame"] - rows["frame"].min(initial=0)
    return np.asarray(keys * (frames.max(initial=0) + 1) + frames)


def copied(rows: Rows) -> Rows:
    """`copy` would go column by column."""
    return joined(rows)


def joined(*tables: Rows) -> Rows:
    """`np.concatenate` would compare and copy their columns one by one."""
    opaque = np.dtype((np.void, tables[0].itemsize))
    return np.concatenate([each.view(opaque) for each in tables]).view(tables[0].dtype)


def lengths(boxes: Numbers) -> Numbers:
    """The longer side of each."""
    return np.asarray(np.maximum(boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1]))


def common_area(one: Numbers, other: Numbers) -> Numbers:
    """Of boxes."""
    sides = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    return np.asarray(np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0))


def around(one: Numbers, other: Numbers) -> Numbers:
    """The boxes that hold both."""
    corners = np.minimum(one[..., :2], other[..., :2]), np.maximum(one[..., 2:], other[..., 2:])
    return np.concatenate(corners, axis=-1)


def norms(vectors: Numbers) -> Numbers:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def ranges(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """For every member of every range: which range it is in, and the member."""
    sizes = np.maximum(stops - starts, 0)
    owners = np.arange(len(sizes)).repeat(sizes)
    return owners, np.arange(len(owners)) + (starts + sizes - sizes.cumsum())[owners]


def roots(count: int, children: Indices, parents: Indices) -> Indices:
    """For each of `count` things, the first of its line of parents."""
    found = np.arange(count)
    found[children] = parents
    while (found != found[found]).any():
        found = found[found]
    return found


def has_stepped(rows: Rows) -> Flags:
    return np.asarray(np.logical_or(*rows["step"].T))


def stored(rows: Rows) -> Rows:
    """Without the columns that only the stages need."""
    return rows[list(TRACKED.names or ())].astype(TRACKED)


def reach_of(rows: Rows, runs: Runs) -> Numbers:
    """Across all the places to which each run's steps took it."""
    places = runs.accumulate(rows["step"])
    return norms(np.maximum(runs.max(places), 0) - np.minimum(runs.min(places), 0))
