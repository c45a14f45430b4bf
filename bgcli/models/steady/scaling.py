"""Shrinks frames to `steady`'s working size, and enlarges its labels to masks."""

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.image.yuv import YuvFrames
from bgcli.kernels.steady import scaling
from bgcli.models.segmentation import Cells, Frames


class Scaler:
    def __init__(self, device: Device, factor: int) -> None:
        """`factor` pixels along each side make one cell."""
        self.device, self.factor = device, factor
        self._scratch = Scratch(device)

    def shrink(self, frames: Frames, cells: DeviceArray) -> None:
        launch, factor, grid = self.device.launch, self.factor, cells.shape[:3]
        if isinstance(frames, Cells):
            cells[...] = frames.values
            return
        if isinstance(frames, YuvFrames):
            rows = self._scratch("rows", (grid[1], 4, frames.width // 2 + 1), np.uint16)
            groups = grid[1], -(-grid[2] // (1 + factor % 2))
            for planes, own in zip(frames.planes, cells, strict=True):
                launch(scaling.add_plane_rows, rows.shape[::2], planes, rows, frames, factor)
                launch(scaling.add_plane_columns, groups, rows, frames.matrix, own, factor)
            return
        rows = frames
        if factor > 1:
            rows = self._scratch("rows", (*grid[:2], *frames.shape[2:]), np.uint16)
            flat, flat_rows = (each.reshape(*each.shape[:2], -1) for each in (frames, rows))
            launch(scaling.add_rows, flat_rows.shape, flat, flat_rows, factor)
        launch(scaling.add_columns, grid, rows, cells, factor)

    def enlarge(
        self, labels: DeviceArray, cells: DeviceArray, frames: Frames, masks: DeviceArray
    ) -> None:
        launch, (count, height, width) = self.device.launch, labels.shape
        if self.factor == 1:
            masks[...] = labels
            return
        corners = self._scratch("corners", (count, height + 1, width + 1, self.factor), np.uint8)
        grid, widened = corners.shape[:3], corners.reshape(count, height + 1, -1)
        launch(scaling.label_corners, grid, labels, corners)
        launch(scaling.fill_masks, (*grid[:2], masks.shape[2]), widened, masks, self.factor)
        coarse = scaling.Coarse(corners, labels, cells)
        if not isinstance(frames, YuvFrames):
            launch(scaling.refine_outlines, grid, coarse, frames, masks)
            return
        for t, planes in enumerate(frames.planes):
            sources = coarse, planes, frames.matrix
            launch(scaling.refine_outlines_by_planes, grid[1:], t, *sources, masks)
