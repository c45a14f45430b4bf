"""Where and when blobs come to nothing: leaves, water, rain, a flickering lamp."""

import numpy as np

from bgcli.tracking.tables import Flags, Indices, Numbers, Rows, Scene, rise

_SQUARES, _SIZES = 16, 14  # along the longer side; classes of area, each three times the last
_NEARBY = np.indices((3, 3, 3)).reshape(3, -1)


class Clutter:
    """Each failure counts against what is near it in place and time, and not much larger."""

    def __init__(
        self, rows: Rows, areas: Numbers, failures: Flags, rain: Flags, scene: Scene
    ) -> None:
        """`areas` are of each row's track. The failures that are `rain` count everywhere."""
        self._rows, self._areas, self._scene = rows, areas, scene
        spans = np.unique(self._spans(rows["time"]))
        self._times = spans, np.cumsum(np.minimum(rise(spans), 3))  # an idle hour takes no room
        at = np.flatnonzero(failures)
        times, ys, xs, sizes = self._places(at)
        sizes, count = np.minimum(sizes + 1, _SIZES - 1), self._times[1][-1] + 3
        self._counts = np.zeros((count, _SQUARES + 3, _SQUARES + 3, _SIZES), np.float32)
        np.add.at(self._counts, (times + 1, ys + 1, xs + 1, sizes), 1)
        self._rain = np.zeros((count, _SIZES))
        np.add.at(self._rain, (times[rain[at]] + 1, sizes[rain[at]]), scene.tuning.rain)

    def level(self, at: Indices) -> Numbers:
        """About how many failures there are around these rows."""
        *corners, sizes = self._places(at)
        times, ys, xs = np.array(corners)[..., None] + _NEARBY[:, None]
        counts = self._counts[times, ys, xs].sum(axis=1) + self._rain[times[:, ::9]].sum(axis=1)
        return np.asarray(np.sum(counts * (np.arange(_SIZES) >= sizes[:, None]), axis=1))

    def _spans(self, times: Numbers) -> Indices:
        return np.floor(times * (3 / self._scene.tuning.memory)).astype(np.intp)

    def _places(self, at: Indices) -> tuple[Indices, Indices, Indices, Indices]:
        (spans, places), side = self._times, max(self._scene.width, self._scene.height) / _SQUARES
        times = places[spans.searchsorted(self._spans(self._rows["time"][at]))]
        xs, ys = (self._rows["centre"][at] / side).astype(np.intp).clip(0, _SQUARES).T
        sizes = (np.log(np.maximum(self._areas[at], 1)) / np.log(3)).astype(np.intp)
        return times, ys, xs, np.minimum(sizes, _SIZES - 1)
