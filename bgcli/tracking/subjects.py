"""What the stages need when it is known how many objects there are, and that they stay in view."""

import numpy as np

from bgcli.tracking.assignment import match
from bgcli.tracking.segments import Segments
from bgcli.tracking.tables import (
    Flags,
    Numbers,
    Rows,
    Runs,
    Scene,
    around,
    common_area,
    has_stepped,
    lengths,
    ranges,
)


def rewards_of(rows: Rows, segments: Segments, scene: Scene, spots: Rows) -> Numbers:
    """What a subject's track earns by each segment: most if it is lively, and like the others."""
    runs, tuning = segments.runs, scene.tuning
    is_lively = (rows["changed"] > tuning.still) | has_stepped(rows)
    weights = np.where(is_lively, 1, tuning.speck / 2) * rows["trust"] * scene.interval
    weights *= np.where(segments.travels, 1, tuning.spread)[runs.index]
    area, cut = runs.mean(rows["area"]), runs.mean(scene.cuts(rows["box"]))
    votes = runs.sum(weights) * (1.01 - cut) * np.sqrt(area)
    size = area / _median(area, votes)
    tint = (rows["shade"] - _median(runs.mean(rows["shade"]), votes)) / segments.colour_noise
    weights *= (1 + 1 / (1 + (tint / tuning.hits) ** 2)) / 2  # a reflection or a shadow is paler
    seconds, likeness = runs.sum(weights), np.minimum(1, tuning.jump * np.minimum(size, 1 / size))
    is_intruder = (size > tuning.jump) & (cut > 0)  # as an arm is, which reaches in
    is_sliver = _is_sliver(rows, runs, area, spots[: scene.subjects], scene)
    is_void = is_intruder | (is_sliver & ~segments.travels)
    return np.where(
        is_void | (segments.heads.rows["track"] > 0), 0, tuning.reward * seconds * likeness
    )


def _median(values: Numbers, weights: Numbers) -> float:
    order = values.argsort(kind="stable")
    sums = np.cumsum(weights[order])
    return float(values[order[sums.searchsorted(sums[-1] / 2)]])


def _is_sliver(rows: Rows, runs: Runs, area: Numbers, spots: Rows, scene: Scene) -> Flags:
    """Whether each is only the fringe of a far larger spot, which turns where it sits."""
    range_ = np.hstack([runs.min(rows["box"][:, :2]), runs.max(rows["box"][:, 2:])])
    is_sliver = np.zeros(len(runs), bool)
    for spot in spots[spots["area"] * scene.tuning.minor > area.min()]:
        reach = spot["box"] + lengths(spot["box"]) / 2 * np.array([-1, -1, 1, 1])
        is_inside = np.all(around(range_, reach) == reach, axis=1)
        is_sliver |= is_inside & (area < scene.tuning.minor * spot["area"])
    return is_sliver


def place_starts(rows: Rows, scene: Scene, since: int, spots: Rows) -> Rows:
    """A subject that was background shows first as a sliver, which gives way to its spot.

    That is for tracks that begin at frame `since` or later. `rows` stay in order of track.
    """
    tracks, bulk, tuning = Runs.of(rows["track"]), scene.bulk(rows), scene.tuning
    ample = tracks.argmax(bulk * tuning.similar >= tracks.mean(bulk)[tracks.index])
    late = np.flatnonzero((rows["frame"][tracks.first] >= since) & (ample > tracks.first))
    overlaps = common_area(rows["box"][ample[late], None], spots["box"])
    sizes = np.log(spots["area"] / rows["area"][ample[late], None])
    own, spot = np.nonzero((overlaps > 0) & (np.abs(sizes) < -np.log(tuning.minor)))
    is_chosen = match(own, spot, overlaps[own, spot])
    late, spots = late[own[is_chosen]], spots[spot[is_chosen]]
    owners, slivers = ranges(tracks.first[late], ample[late])
    is_on_spot = common_area(rows["box"][slivers], spots["box"][owners]) > 0
    placed = rows.copy()
    for column in "box", "area", "centre", "view", "seen":
        placed[column][slivers[is_on_spot]] = spots[column][owners[is_on_spot]]
    return placed


def unclaimed(spots: Rows, first_boxes: Numbers) -> Rows:
    """The spots where no subject's track began. One that never moved may be the first of them."""
    return spots[~common_area(first_boxes[:, None], spots["box"]).any(axis=0)]
