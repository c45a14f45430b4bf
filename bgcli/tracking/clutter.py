"""Learns where blobs keep appearing and come to nothing: leaves, water, rain, a flickering lamp."""

import math

import numpy as np

from bgcli.tracking.boxes import Bounds

_SQUARES = 16  # along the longer side
_SIZES = 14  # classes of area, each three times the last
_MEMORY = 20.0  # seconds


class Clutter:
    def __init__(self, bounds: Bounds) -> None:
        self._side = max(bounds) / _SQUARES
        self._counts = np.zeros((_SIZES, _SQUARES + 1, _SQUARES + 1))
        self._faded = -math.inf

    def add(
        self, x: float, y: float, area: float, time: float, *, everywhere: bool = False
    ) -> None:
        """It counts against things nearby that are not much larger. Rain falls `everywhere`."""
        self._fade(time)
        size, row, column = self._place(x, y, area)
        self._counts[: size + 2, max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] += 1
        if everywhere:
            self._counts[: size + 2] += 0.15

    def level(self, x: float, y: float, area: float, time: float) -> float:
        """About how many such blobs have lately come to nothing here."""
        self._fade(time)
        return float(self._counts[self._place(x, y, area)])

    def _place(self, x: float, y: float, area: float) -> tuple[int, int, int]:
        row, column = (min(max(int(value / self._side), 0), _SQUARES) for value in (y, x))
        return min(int(math.log(max(area, 1), 3)), _SIZES - 1), row, column

    def _fade(self, time: float) -> None:
        if time - self._faded >= 1:
            self._counts *= math.exp((self._faded - time) / _MEMORY)
            self._faded = time
