"""The keyframes at a coarse scale, aligned and under one exposure, and masks of their size."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import DeviceArray
from bgcli.image.blobs import BlobFinder
from bgcli.kernels.matte import scene as matte_scene
from bgcli.matting.grids import GridCut, GridFilters

Floats = NDArray[np.float32]
Truths = NDArray[np.bool_]

TOLERANCES = 9.0, 24.0
DIFFERS = 1.5
"""The misfit from which a cell shows another thing."""


class AlignedFrames:
    """Masks are host arrays, (h, w) or (T, h, w); pictures stay on the device."""

    def __init__(self, filters: GridFilters, frames: Floats, valid: Truths, counts: Floats) -> None:
        """`frames` is (T, 3, h, w), and `counts` says how long each of them lasted."""
        self.filters, self.device = filters, filters.device
        self.frames, self.valid = self.device.upload(frames), valid
        self.grid: tuple[int, int] = frames.shape[2:]
        self.cut = GridCut(self.device, self.grid)
        self.durations = (counts / counts.sum())[:, None, None]
        steps = np.linalg.norm(np.diff(frames[..., ::4, ::4], axis=0), axis=1)
        noise = np.median(steps) if steps.size else 0.0
        self.tolerance = float(np.clip(3 * noise, *TOLERANCES))

    def mode(self, weights: Floats) -> DeviceArray:
        """The picture of each cell's most supported colour."""
        mode = self.device.empty((3, *self.grid), np.float32)
        given = self.device.upload(weights.astype(np.float32))
        reach = DIFFERS * self.tolerance
        self.device.launch(matte_scene.find_mode, self.grid, self.frames, given, reach, mode)
        return mode

    def misfits(self, scene: DeviceArray) -> Floats:
        """Each frame's distance from `scene`; up to 1 is noise."""
        launch, misfits = self.device.launch, self.device.empty(self.valid.shape, np.float32)
        for frame, misfit in zip(self.frames, misfits, strict=True):
            launch(matte_scene.measure_misfit, self.grid, frame, scene, self.tolerance, misfit)
        return np.where(self.valid, self.device.download(misfits), 0)

    def cells(self, share: float) -> int:
        return int(share * self.grid[0] * self.grid[1])

    def regions(self, mask: Truths) -> Iterator[Truths]:
        """Each connected region by itself."""
        for x, y, width, height, area in BlobFinder(self.device).boxes(self.upload(mask)):
            box, region = np.s_[y : y + height, x : x + width], np.zeros_like(mask)
            region[box] = self.filtered(mask[box], remove_small=area)
            yield region

    def upload(self, truths: Truths) -> DeviceArray:
        return self.device.upload(truths * np.uint8(255))

    def filtered(self, truths: Truths, **steps: int) -> Truths:
        """After the named methods of `GridFilters`, in order, each with its size."""
        masks = self.upload(truths).reshape(-1, *truths.shape[-2:])
        for name, size in steps.items():
            getattr(self.filters, name)(masks, size)
        return self.device.download(masks).reshape(truths.shape) > 0
