"""Operations on the coarse pictures that both the matte and the automatic plate use."""

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels import matte_cut, matte_planes
from bgcli.models.cleanup import MaskFilters

SWEEPS = 3
DAMPING = 0.6
"""Evidence that goes round a loop of the grid would otherwise count again and again."""
TRUST = 2.5
"""A cell needs 1 / TRUST of full weight to keep its own colour, and half as much each level up."""


def cell_size(height: int, width: int, cells: int) -> int:
    """The smallest of 2, 4, 8 and 16 that leaves at most `cells` cells."""
    return next((size for size in (2, 4, 8) if height * width <= cells * size**2), 16)


def packed(image: DeviceArray) -> DeviceArray:
    """(H, W, 4) bytes as (H, W) words."""
    return image.view(np.uint32).reshape(image.shape[:2])


class Filters(MaskFilters):
    def dilate(self, masks: DeviceArray, side: int) -> None:
        self._boxes(masks, side, 1)


class Planes:
    """Results that are named by the caller stay valid until that name is used again."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.scratch = Scratch(device)
        self.filters = Filters(device)

    def shrink(self, name: str, image: DeviceArray, cell: int) -> DeviceArray:
        """(H, W, C) bytes as (C, H / cell, W / cell) floats."""
        height, width, channels = image.shape
        grid = -(-height // cell), -(-width // cell)
        planes = self.scratch(name, (channels, *grid), np.float32)
        self.device.launch(matte_planes.shrink, grid, image, planes, cell)
        return planes

    def fill(self, planes: DeviceArray, fallback: float, level: int = 0) -> None:
        """Turn three weighted planes and their weight into colours, filling gaps from around."""
        _, height, width = planes.shape
        shape = 4, -(-height // 2), -(-width // 2)
        coarse = self.scratch(f"level {level}", shape, np.float32)
        if height * width == 1:
            with self.device.current():
                coarse.fill(fallback)
            trust = 1e9
        else:
            self.device.launch(matte_planes.push, shape, planes, coarse)
            self.fill(coarse, fallback, level + 1)
            trust = TRUST * 2.0**level
        self.device.launch(matte_planes.pull, (height, shape[2]), planes, coarse, trust)

    def depth(self, mask: DeviceArray) -> DeviceArray:
        """The squared distance to the border of `mask`: positive inside, negative outside."""
        steps = self.scratch("steps", mask.shape, np.int8)
        squares = self.scratch("depth", mask.shape, np.int16)
        self.device.launch(matte_planes.measure_columns, mask.shape, mask, steps)
        self.device.launch(matte_planes.measure_depth, mask.shape, steps, squares)
        return squares

    def cut(self, evidence: DeviceArray, below: DeviceArray, beside: DeviceArray) -> DeviceArray:
        """The mask that gathers the most evidence for the least cost of its borders."""
        launch, upright = self.device.launch, evidence.shape
        turned = upright[::-1]
        total, vertical = self.scratch("upright", (2, *upright), np.float32)
        own, bonds, turned_total, horizontal = self.scratch("turned", (4, *turned), np.float32)
        launch(matte_cut.transpose, turned, evidence, own)
        launch(matte_cut.transpose, turned, beside, bonds)
        for sweep in range(SWEEPS):
            if sweep:
                launch(matte_cut.add_transposed, turned, own, vertical, turned_total, DAMPING)
            launch(
                matte_cut.sweep_columns,
                turned[1:],
                turned_total if sweep else own,
                bonds,
                horizontal,
            )
            launch(matte_cut.add_transposed, upright, evidence, horizontal, total, DAMPING)
            launch(matte_cut.sweep_columns, upright[1:], total, below, vertical)
        mask = self.scratch("cut", upright, np.uint8)
        launch(matte_cut.add_transposed, upright, evidence, horizontal, total, 1.0)
        launch(matte_cut.decide, upright, total, vertical, mask)
        return mask
