"""The camera's motion between two frames: tracked points, and a robust homography through them."""

import math

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels.image.intensity import to_grey
from bgcli.kernels.image.motion import track_points
from bgcli.kernels.image.resize import BINOMIAL, halve

Points = NDArray[np.float64]

CLOSEST_POINTS = 16
MOST_POINTS = 400
LEAST_POINTS = 12
SMALLEST_LEVEL = 24
TRIALS = 96
"""With 45% of the points astray, one trial in 11 is clean, so all miss once in 10,000 fits."""
LARGEST_MEDIAN_MISS = 0.005
"""As a share of the frame's longer side. Past it, the frames show different things."""


class CameraMotion:
    def __init__(self, device: Device, scratch: Scratch) -> None:
        self.device = device
        self._scratch = scratch

    def between(
        self, frame: DeviceArray, other: DeviceArray, ignored: NDArray[np.uint8] | None = None
    ) -> Points | None:
        """The 3x3 map from (x, y) in `frame` to `other`, or None if no fit holds.

        Both are (1, H, W, channels) uint8 on the device. No point is tracked where the (H, W) host
        array `ignored` is not 0.
        """
        _, height, width, _ = frame.shape
        spacing = max(CLOSEST_POINTS, math.isqrt(height * width // MOST_POINTS))
        rows, columns = np.mgrid[spacing // 2 : height : spacing, spacing // 2 : width : spacing]
        if ignored is not None:
            rows, columns = (each[ignored[rows, columns] == 0] for each in (rows, columns))
        points = np.stack([columns.ravel(), rows.ravel()], axis=1).astype(np.float32)
        if len(points) < LEAST_POINTS:
            return None
        tracks = self._track(points, self._pyramid(frame, "from"), self._pyramid(other, "to"))
        found = tracks[:, 2] > 0
        starts = points[found].astype(np.float64)
        return fit_homography(starts, starts + tracks[found, :2], max(height, width))

    def _pyramid(self, frame: DeviceArray, name: str) -> list[DeviceArray]:
        levels = [self._scratch(name, frame.shape[:3], np.float32)]
        self.device.launch(to_grey, levels[0].shape, frame, levels[0], 0)
        while min(levels[-1].shape[1:]) >= 2 * SMALLEST_LEVEL:
            shape = [(side + 1) // 2 for side in levels[-1].shape]
            levels.append(self._scratch(f"{name} {len(levels)}", shape, np.float32))
            self.device.launch(halve, shape, levels[-2], levels[-1], BINOMIAL)
        return [level[0] for level in levels]

    def _track(
        self, points: NDArray[np.float32], sources: list[DeviceArray], targets: list[DeviceArray]
    ) -> NDArray[np.float32]:
        """Each point's shift in x and y, and whether it can be trusted."""
        device = self.device
        places, tracks = device.upload(points), device.zeros((len(points), 3), np.float32)
        for level in reversed(range(len(sources))):
            pair = sources[level], targets[level]
            device.launch(track_points, (len(points),), *pair, places, tracks, 0.5**level)
        return device.download(tracks)


def fit_homography(starts: Points, ends: Points, size: float) -> Points | None:
    """Least median of squares over random sets of four points, then a refit on the inliers."""
    if len(starts) < LEAST_POINTS:
        return None
    starts, ends = starts / size, ends / size
    picks = np.random.default_rng(0).integers(len(starts), size=(TRIALS, 4))
    misses = _squared_misses(_solve(starts[picks], ends[picks]), starts, ends)
    best = misses[np.argmin(np.median(misses, axis=1))]
    for _ in range(2):
        inliers = best <= max(9 * np.median(best), (0.05 / size) ** 2)
        homography = _solve(starts[None, inliers], ends[None, inliers])
        best = _squared_misses(homography, starts, ends)[0]
    keeps_area = 0.5 < np.linalg.det(homography[0]) < 2
    if not keeps_area or np.median(best) > max(LARGEST_MEDIAN_MISS, 1 / size) ** 2:
        return None
    scale = np.array([size, size, 1])
    return np.asarray(homography[0] * scale[:, None] / scale)


def _solve(starts: Points, ends: Points) -> Points:
    """A least-squares homography for each set of points, as its departure from no motion."""
    (x, y), (u, v) = np.moveaxis(starts, -1, 0), np.moveaxis(ends, -1, 0)
    one, zero = np.ones_like(x), np.zeros_like(x)
    across = np.stack([x, y, one, zero, zero, zero, -u * x, -u * y], axis=-1)
    down = np.stack([zero, zero, zero, x, y, one, -v * x, -v * y], axis=-1)
    system = np.concatenate([across, down], axis=1)
    shifts = np.concatenate([u - x, v - y], axis=1)[..., None]
    # The small ridge keeps points on one line from making the system singular.
    normal = system.mT @ system + 1e-10 * np.eye(8)
    departure = np.linalg.solve(normal, system.mT @ shifts)[..., 0]
    return np.asarray(np.pad(departure, ((0, 0), (0, 1))).reshape(-1, 3, 3) + np.eye(3))


def _squared_misses(homographies: Points, starts: Points, ends: Points) -> Points:
    mapped = homographies[..., :2] @ starts.T + homographies[..., 2:]
    misses = mapped[:, :2] / np.maximum(mapped[:, 2:], 1e-6) - ends.T
    return np.asarray((misses**2).sum(axis=1))
