"""Scores tracks with the CLEAR MOT measures and the identity measures.

They are defined by Bernardin and Stiefelhagen (2008) and by Ristani and others (2016).
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bgcli.tracking.assignment import assign

Floats = NDArray[np.float64]
Boxes = Mapping[int, Mapping[int, tuple[float, ...]]]
"""For each frame and track: x, y, width, height, centre x and centre y."""


@dataclass(frozen=True)
class TrackScore:
    mota: float | None
    idf1: float | None
    precision: float | None
    recall: float | None
    misses: int
    false_positives: int
    switches: int
    tracks: int
    true_tracks: int


def score_tracks(found: Boxes, truth: Boxes, *, iou: float, within: float | None) -> TrackScore:
    """Boxes match if they overlap by `iou`, or else if their centres are `within` a distance."""
    latest: dict[int, int] = {}
    together = Counter[tuple[int, int]]()
    matches = switches = 0
    for frame in sorted(found.keys() & truth.keys()):
        true_tracks, tracks = list(truth[frame]), list(found[frame])
        boxes = np.array([*truth[frame].values()]), np.array([*found[frame].values()])
        costs = _overlap_costs(*boxes, iou) if within is None else _distance_costs(*boxes, within)
        together.update((true_tracks[i], tracks[j]) for i, j in np.argwhere(np.isfinite(costs)))
        columns = {track: column for column, track in enumerate(tracks)}
        for row, true_track in enumerate(true_tracks):  # a match holds for as long as it can
            column = columns.get(latest[true_track]) if true_track in latest else None
            if column is not None and np.isfinite(costs[row, column]):
                costs[row] = costs[:, column] = np.inf
                matches += 1
        for row, column in assign(costs):
            matches += 1
            switches += latest.get(true_tracks[row], tracks[column]) != tracks[column]
            latest[true_tracks[row]] = tracks[column]
    given, wanted = (sum(map(len, each.values())) for each in (found, truth))
    errors = given + wanted - 2 * matches + switches
    return TrackScore(
        mota=1 - errors / wanted if wanted else None,
        idf1=2 * _identified(together) / (given + wanted) if given + wanted else None,
        precision=matches / given if given else None,
        recall=matches / wanted if wanted else None,
        misses=wanted - matches,
        false_positives=given - matches,
        switches=switches,
        tracks=len(set[int]().union(*found.values())),
        true_tracks=len(set[int]().union(*truth.values())),
    )


def _overlap_costs(truth: Floats, found: Floats, least: float) -> Floats:
    truth = truth[:, None]
    ends = np.minimum(truth[..., :2] + truth[..., 2:4], found[:, :2] + found[:, 2:4])
    common = (ends - np.maximum(truth[..., :2], found[:, :2])).clip(0).prod(axis=2)
    either = truth[..., 2:4].prod(axis=2) + found[:, 2:4].prod(axis=1) - common
    overlaps = common / np.maximum(either, 1e-12)
    return np.where(overlaps >= least, 1 - overlaps, np.inf)


def _distance_costs(truth: Floats, found: Floats, most: float) -> Floats:
    squares = ((truth[:, None, 4:] - found[:, 4:]) ** 2).sum(axis=2)
    return np.where(squares <= most**2, squares, np.inf)


def _identified(together: Counter[tuple[int, int]]) -> int:
    """The most boxes that match when each true track keeps to one track."""
    if not together:
        return 0
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in np.array([*together]).T)
    frames = np.zeros((rows.max() + 1, columns.max() + 1))
    frames[rows, columns] = [*together.values()]
    return int(sum(frames[pair] for pair in assign(-frames)))
