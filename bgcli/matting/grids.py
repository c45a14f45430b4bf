"""Operations on the coarse pictures that both the matte and the automatic plate use."""

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.devices.base import Step
from bgcli.image.cleanup import MaskFilters
from bgcli.kernels.image.resize import BOX, halve, shrink
from bgcli.kernels.matte import cut as matte_cut
from bgcli.kernels.matte.distance import measure_columns, measure_depth
from bgcli.kernels.matte.inpainting import pull

SWEEPS = 2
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


class GridFilters(MaskFilters):
    """A result stays valid until the next one of its name."""

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.scratch = Scratch(device)

    def shrink(self, name: str, image: DeviceArray, cell: int) -> DeviceArray:
        """(H, W, C) bytes as (C, H / cell, W / cell) floats."""
        height, width, channels = image.shape
        grid = -(-height // cell), -(-width // cell)
        planes = self.scratch(f"{name} {cell}", (channels, *grid), np.float32)
        if cell <= 4:  # lanes that lie further apart load one by one
            self.device.launch(shrink, grid, image, planes, cell)
        else:
            finer = self.shrink(name, image, cell // 2)
            self.device.launch(halve, planes.shape, finer, planes, BOX)
        return planes

    def depth(self, mask: DeviceArray) -> DeviceArray:
        """The squared distance to the border of `mask`: positive inside, negative outside."""
        steps = self.scratch("steps", mask.shape, np.int8)
        squares = self.scratch("depth", mask.shape, np.int16)
        self.device.launch(measure_columns, mask.shape, mask, steps)
        self.device.launch(measure_depth, mask.shape, steps, squares)
        return squares


class Inpainter:
    """Turns `planes`, three weighted colours and their weight, into colours without gaps."""

    def __init__(self, device: Device, grid: tuple[int, int], fallback: float) -> None:
        """`fallback` is the level of a picture that has no weight at all."""
        steps: list[Step] = []
        launch = device.recorder(steps).launch
        self.planes = device.zeros((4, *grid), np.float32)
        levels = [self.planes]
        while levels[-1].size > 4:
            _, height, width = levels[-1].shape
            levels.append(device.empty((4, -(-height // 2), -(-width // 2)), np.float32))
            launch(halve, levels[-1].shape, *levels[-2:], BOX)
        coarse = device.upload(np.full((4, 1, 1), fallback, np.float32))
        for level, fine in reversed(list(enumerate(levels))):
            trust = 1e12 if fine.size == 4 else TRUST * 2.0**level
            launch(pull, (fine.shape[1], coarse.shape[2]), fine, coarse, trust)
            coarse = fine
        self.run = device.plan(steps)


class GridCut:
    """Finds the mask that gathers the most `evidence` for the least cost of its borders."""

    def __init__(self, device: Device, grid: tuple[int, int]) -> None:
        steps: list[Step] = []
        launch, turned = device.recorder(steps).launch, grid[::-1]
        self.evidence, self.below, self.beside, total, vertical = device.empty(
            (5, *grid), np.float32
        )
        own, bonds, turned_total, horizontal = device.empty((4, *turned), np.float32)
        self._mask = device.zeros(grid, np.uint8)
        launch(matte_cut.transpose, turned, self.evidence, own)
        launch(matte_cut.transpose, turned, self.beside, bonds)
        for sweep in range(SWEEPS):
            if sweep:
                launch(matte_cut.add_transposed, turned, own, vertical, turned_total, DAMPING)
            heard = turned_total if sweep else own
            launch(matte_cut.sweep_columns, turned[1:], heard, bonds, horizontal)
            launch(matte_cut.add_transposed, grid, self.evidence, horizontal, total, DAMPING)
            launch(matte_cut.sweep_columns, grid[1:], total, self.below, vertical)
        launch(matte_cut.add_transposed, grid, self.evidence, horizontal, total, 1.0)
        launch(matte_cut.decide, grid, total, vertical, self._mask)
        self._plan = device.plan(steps)

    def run(self) -> DeviceArray:
        """The mask, in an array that is used again."""
        self._plan()
        return self._mask
