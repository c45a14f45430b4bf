"""How large a lone object is at each row of the picture: one robust fit over those that travel."""

import numpy as np

from bgcli.kernels.tracking.tables import ObjectScale
from bgcli.tracking.tables import (
    NO_ROWS,
    Flags,
    Numbers,
    Rows,
    Runs,
    Scene,
    changes,
    joined,
    lengths,
    norms,
    rise,
    stored,
)

_FEWEST, _KEPT, _SAMPLED, _ANCHORS = 5, 2000, 256, 16  # views
_STEEPEST = 1.5  # a height grows by less than this for each row, unless the camera is on the floor


class Views:
    """The latest lone views."""

    def __init__(self) -> None:
        self.rows, self._has_news = stored(NO_ROWS), False

    def add(self, rows: Rows) -> None:
        if len(lone := rows[rows["lone"]]):
            lone = stored(lone.take(np.lexsort([lone["body"], lone["frame"]])))
            self.rows, self._has_news = joined(self.rows, lone)[-_KEPT:], True

    def fitted(self, scene: Scene) -> Scene:
        """With the scale that they give, if more have come."""
        has_news, self._has_news = self._has_news, False
        return scene._replace(scale=fit_scale(self.rows, scene)) if has_news else scene


def is_lone(rows: Rows, scene: Scene) -> Flags:
    """Whole views of travellers, evenly along their paths. `rows` are in order of body."""
    bodies, side = Runs.of(rows["body"]), np.sqrt(rows["area"])
    stations = np.floor(bodies.accumulate(norms(rows["step"]) / side) / scene.tuning.spread)
    is_station = changes(stations) & (stations > 0)
    # Noise that a body hops along, and drops of rain, must not set the scale.
    jolts = norms(rise(rise(rows["centre"]))) / lengths(rows["box"])
    is_smooth = (
        bodies.mean(np.minimum(jolts, 1) * (bodies.accumulate(np.ones(len(rows))) > 2))
        < scene.tuning.travel
    )
    is_lasting = bodies.sum(scene.frames_in(rows)) * scene.interval > scene.tuning.pause
    is_traveller = scene.travels(rows, bodies) & is_smooth & is_lasting
    return np.asarray(is_traveller[bodies.index] & scene.is_clear(rows) & is_station)


def fit_scale(views: Rows, scene: Scene) -> ObjectScale:
    if len(views) < _FEWEST:
        return ObjectScale()
    # A large object counts for more, or leaves and pigeons would set the scale.
    views = views[views["box"][:, 3].argsort(kind="stable")]
    votes = np.cumsum(views["area"].astype(float) ** 0.75)
    views = views[votes.searchsorted((np.arange(_SAMPLED) + 0.5) / _SAMPLED * votes[-1])]
    left, top, right, feet = views["box"].astype(float).T
    widths, heights, areas = right - left, feet - top, views["area"].astype(float)
    narrow, aspect, wide = np.quantile(widths / heights, [0.2, 0.3, 0.7]).tolist()
    turns = narrow < 0.8 and wide > 1.15
    if turns:  # a box's height then says how the object lies, and not how large it is
        heights = np.sqrt(areas)
    base, slope = _robust_line(feet, heights, 1.5 if scene.subjects else 1.1)
    fitted = np.maximum(base + slope * feet, 1)
    middle = float(np.median(fitted))
    are_alike = np.median(np.abs(heights / fitted - 1)) < 0.15
    is_upright = bool(are_alike and 0.2 < aspect < 0.55 and not turns and middle >= 12)
    bulk = float(np.quantile(areas / heights**2, 0.3))  # some are groups, so take a slighter one
    return ObjectScale(True, is_upright, turns, base, slope, 0.1 * middle, aspect, bulk)


def _robust_line(rows: Numbers, heights: Numbers, margin: float) -> tuple[float, float]:
    """The base and slope of a line, which is how perspective goes on flat ground.

    Of the lines through two views it takes the one that most agree with, and refines that by
    iteratively reweighted least squares.
    """
    anchors = np.linspace(0, len(rows) - 1, _ANCHORS + 2).astype(int)[1:-1]
    one, other = (anchors[each] for each in np.triu_indices(_ANCHORS))
    slopes = (heights[other] - heights[one]) / np.maximum(rows[other] - rows[one], 1)
    lines = heights[one, None] + slopes.clip(0, _STEEPEST)[:, None] * (rows - rows[one, None])
    agreements = _agreement(heights, lines).sum(axis=1)
    best, best_level = agreements.argmax(), np.argmax(agreements * (one == other))
    is_level = agreements[best] < margin * agreements[best_level]
    fitted = lines[best_level if is_level else best]
    for _ in range(3):
        weights = _agreement(heights, fitted) ** 2 / np.maximum(fitted, 1) ** 2
        weights /= weights.sum()
        row, height = np.sum(weights * rows), np.sum(weights * heights)
        spread = np.sum(weights * (rows - row) ** 2) + 0.002 * height**2
        slope = (
            0.0
            if is_level
            else max(0.0, np.sum(weights * (rows - row) * (heights - height)) / spread)
        )
        fitted = height + slope * (rows - row)
    return float(height - slope * row), float(slope)


def _agreement(heights: Numbers, fitted: Numbers) -> Numbers:
    return np.reciprocal(1 + ((heights / np.maximum(fitted, 1) - 1) / 0.2) ** 2)
