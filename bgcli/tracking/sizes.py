"""Learns how large a lone thing is at each row of the picture, and tells people apart by that."""

from collections import deque

import numpy as np

from bgcli.image.blobs import Blob

_REMEMBERED, _FEWEST = 400, 8  # views
_SLIGHTEST = 0.35  # of the usual area, which lorries and groups have raised
_UPRIGHT = 0.55  # the most that a walker's width is of their height


class Sizes:
    def __init__(self) -> None:
        self._views: deque[tuple[float, float, float, float]] = deque(maxlen=_REMEMBERED)
        self._unused = 0
        self.is_known = self.is_upright = False
        self.turns = False  # things are seen from above, and so lie at any angle
        self._base, self._slope, self._least = 1.0, 0.0, 1.0
        self.aspect = self.bulk = 0.0  # the usual width over height, and area over height squared

    def add(self, blob: Blob) -> None:
        """A whole view of something that travels."""
        self._views.append((blob.bottom, blob.right - blob.left, blob.bottom - blob.top, blob.area))
        self._unused += 1
        if self._unused >= max(_FEWEST, len(self._views) // 4):
            self._fit()

    def height(self, row: float) -> float:
        """Of the usual thing that stands on a row."""
        return max(self._base + self._slope * row, self._least)

    def area(self, row: float) -> float:
        return self.bulk * self.height(row) ** 2

    def _fit(self) -> None:
        """A line, since that is how perspective goes on flat ground. Outliers are weighed down."""
        rows, widths, heights, areas = np.array(self._views).T
        fitted = np.full(len(rows), np.median(heights))
        for tolerance in 1.0, 0.3, 0.15, 0.15:
            weights = 1 / fitted / (1 + ((heights / fitted - 1) / tolerance) ** 2)
            weights /= weights.sum()
            row, height = weights @ rows, weights @ heights
            spread = weights @ (rows - row) ** 2 + 0.02 * height**2
            slope = max(0.0, weights @ ((rows - row) * (heights - height)) / spread)
            fitted = np.maximum(height + slope * (rows - row), 0.1 * height)
        self._base, self._slope = float(height - slope * row), float(slope)
        self._least, self._unused, self.is_known = float(0.1 * height), 0, True
        # Some of the views are of groups, so take one of the slighter.
        self.aspect, self.bulk = np.quantile(
            [widths / heights, areas / heights**2], 0.35, 1
        ).tolist()
        alike = np.median(np.abs(heights / fitted - 1)) < 0.15
        narrow, wide = np.quantile(widths / heights, [0.2, 0.8]).tolist()
        self.is_upright = bool(alike and 0.2 < self.aspect < _UPRIGHT and wide < 1 and height >= 12)
        self.turns = narrow < 0.8 and wide > 1.25

    def could_be_whole(self, area: float, row: float) -> bool:
        return self.is_known and area > _SLIGHTEST * self.area(row)

    def nearing(self, row: float, to: float) -> float:
        """How much a thing grows on its way from one row to another."""
        return min(max(self.height(to) / self.height(row), 0.7), 1.4)

    def is_one_person(self, blob: Blob) -> bool:
        if not self.is_upright:
            return False
        height = self.height(blob.bottom)
        is_as_tall = 0.85 < (blob.bottom - blob.top) / height < 1.2
        is_slim = blob.right - blob.left < 0.7 * height
        return is_as_tall and is_slim and 0.65 < blob.area / (self.bulk * height**2) < 1.5
