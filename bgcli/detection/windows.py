"""A recogniser's window: its cells, the box features in it, and patches cut to fit it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bgcli.detection.rectangles import integrate
from bgcli.detection.three_region import SIGNS, place_regions
from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels.haar.boosted_boxes import (
    DIRECTIONS,
    FIRST_GRADIENT,
    GREY,
    Features,
    Window,
    measure_patches,
    pool_cells,
)

Patches = NDArray[np.uint8]
SMALLEST_SIDE = 4
LARGEST_SIDE = 256  # the sum of squares of a larger window would not fit 32 bits
LARGEST_CELL = 4
PATCHES_AT_A_TIME = 512


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    cell: int
    gradients: bool
    mirror: bool = False
    """Whether a mirror image is of the same class."""

    @property
    def window(self) -> Window:
        rows, columns = self.height // self.cell, self.width // self.cell
        planes = FIRST_GRADIENT + len(DIRECTIONS) * self.gradients
        return Window(planes, rows, columns, rows * columns * self.cell**2)

    @property
    def stride(self) -> int:
        """The usual pixels from one window to the next."""
        return max(round(min(self.width, self.height) / 10 / self.cell), 1) * self.cell

    def tables(
        self,
        device: Device,
        scratch: Scratch,
        grey: DeviceArray,
        cells: tuple[int, int],
        corner: tuple[int, int] = (0, 0),
    ) -> DeviceArray:
        """The integral image of each plane of each image, over `cells` rows and columns."""
        count, planes = len(grey), self.window.planes
        pooled = scratch("cells", (count, planes, *cells), np.int32)
        device.launch(pool_cells, (count, *cells), grey, pooled, self.cell, self.gradients, *corner)
        table = scratch("table", (count * planes, cells[0] + 1, cells[1] + 1), np.int32)
        return integrate(device, pooled.reshape(-1, *cells), table)

    def measure(self, device: Device, patches: Patches, features: Features) -> NDArray[np.float32]:
        """Every feature of every patch."""
        window, scratch = self.window, Scratch(device)
        on_device = Features(*map(device.upload, features))
        parts = 1 if device.name == "cpu" else 256  # a card needs many threads

        def work(grey: DeviceArray, values: DeviceArray) -> None:
            table = self.tables(device, scratch, grey, (window.rows, window.columns))
            grid = (len(grey), parts)
            device.launch(measure_patches, grid, table, window, on_device, values, parts)

        shape = (len(features.boxes),)
        return np.asarray(device.map_batches(work, patches, shape, np.float32, PATCHES_AT_A_TIME))

    def cut(self, image: NDArray[Any], box: Sequence[float] | None = None) -> Patches:
        """A grey image, or its (x, y, width, height) box, stretched to the window's size."""
        if box is None and image.shape == (self.height, self.width):
            return eight_bit(image)
        x, y, width, height = (0, 0, *image.shape[::-1]) if box is None else box
        left, top = math.floor(x), math.floor(y)
        rows = np.arange(top, math.ceil(y + height)).clip(0, image.shape[0] - 1)
        columns = np.arange(left, math.ceil(x + width)).clip(0, image.shape[1] - 1)
        part = Image.fromarray(eight_bit(image.take(rows, 0).take(columns, 1)))
        exact = (x - left, y - top, x - left + width, y - top + height)
        return np.asarray(part.resize((self.width, self.height), Image.Resampling.BILINEAR, exact))


def eight_bit(image: NDArray[Any]) -> Patches:
    """The top eight bits that are in use, since many 16-bit files hold 10 or 12."""
    if image.dtype == np.uint8:
        return image
    patches: Patches = (image >> max(int(image.max()).bit_length() - 8, 0)).astype(np.uint8)
    return patches


def draw_triples(layout: Layout, count: int, random: np.random.Generator) -> Features:
    """Features x3 + x2 - 2·x1 of three equal boxes near each other, in any planes."""
    window = layout.window
    extent = np.array([window.rows, window.columns])
    largest = np.maximum(np.minimum(extent * 2 // 3, round(math.sqrt(extent.prod()) / 2.5)), 1)
    sides = random.integers(1, largest + 1, (count, 1, 2))
    first = random.integers(0, extent - sides + 1)
    moves = random.integers(-sides - 1, sides + 2, (count, 3, 2)) * [[0], [1], [1]]
    corners = (first + moves).clip(0, extent - sides)
    planes = np.full((count, 3), GREY)
    if layout.gradients:
        gradients = random.integers(FIRST_GRADIENT, window.planes, (count, 3))
        sort = random.integers(0, 4, (count, 1))  # grey, one direction, or a mixture of them
        planes = np.where(sort == 0, GREY, np.where(sort == 1, gradients[:, :1], gradients))
    boxes = np.dstack([planes, corners, corners + sides])
    weights = np.tile(SIGNS, (count, 1))
    if layout.gradients:
        weights[(planes[:, 0] != GREY) & (random.random(count) < 0.15)] = 1.0
    return Features(boxes.astype(np.int32), weights.astype(np.float32))


def draw_projections(
    layout: Layout, count: int, settings: Any, random: np.random.Generator
) -> Features:
    """A sparse Gaussian projection: each row holds a few of the three-region features."""
    window, terms, box = layout.window, settings.terms, settings.box
    regions, places = place_regions((window.rows, window.columns), settings.region, box)
    corners = (regions + random.integers(0, places, (count, terms, 3, 2))).reshape(count, -1, 2)
    boxes = np.dstack([np.full(corners.shape[:2], GREY), corners, corners + box])
    weights = random.standard_normal((count, terms, 1)) * SIGNS
    return Features(boxes.astype(np.int32), weights.reshape(count, -1).astype(np.float32))
