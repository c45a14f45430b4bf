"""Connected regions of masks that lie on a device."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels.image import components
from bgcli.kernels.image.components import (
    AREA,
    BOTTOM,
    FAR,
    LEFT,
    RIGHT,
    SUM_X,
    SUM_Y,
    TOP,
    WORD,
    Runs,
)
from bgcli.kernels.image.labels import BACKGROUND, FOREGROUND


class Regions:
    """Works in place on (T, H, W) masks. A region is 8-connected, and made of 255s."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._scratch = Scratch(device)

    def remove_small(self, masks: DeviceArray, least_area: int) -> None:
        self._paint_small(masks, least_area, holes=False)

    def fill_small_holes(self, masks: DeviceArray, least_area: int) -> None:
        """Holes that touch the border count too."""
        self._paint_small(masks, least_area, holes=True)

    def remove_outvoted(self, masks: DeviceArray, votes: DeviceArray, least: int) -> None:
        """Erase the regions whose pixels' int8 votes sum to less than `least`."""
        runs = self._connect(masks, holes=False)
        self.device.launch(components.add_votes, runs.counts.shape, runs, votes)
        self.device.launch(
            components.paint_small, runs.counts.shape, runs, masks, least, BACKGROUND
        )

    def describe(self, masks: DeviceArray) -> list[NDArray[np.float64]]:
        """For each mask, rows of x, y, width, height, area, centre_x, centre_y, from the top."""
        device = self.device
        runs = self._connect(masks, holes=False)
        on_device = device.zeros((len(masks),), np.int32)
        device.launch(components.number_regions, runs.counts.shape, runs, on_device)
        counts = device.download(on_device)
        statistics = device.zeros((len(masks), int(counts.max(initial=1)), SUM_Y + 1), np.int64)
        device.launch(components.describe_regions, runs.counts.shape, runs, statistics)
        return [
            _as_boxes(found[:count])
            for found, count in zip(device.download(statistics), counts, strict=True)
        ]

    def _paint_small(self, masks: DeviceArray, least_area: int, *, holes: bool) -> None:
        if least_area > 1:
            runs = self._connect(masks, holes=holes)
            value = FOREGROUND if holes else BACKGROUND
            grid = runs.counts.shape
            self.device.launch(components.add_areas, grid, runs)
            self.device.launch(components.paint_small, grid, runs, masks, least_area, value)

    def _connect(self, masks: DeviceArray, *, holes: bool) -> Runs:
        count, height, width = masks.shape
        most_runs = (height + 1) // 2
        words = self._scratch("words", (count, height // WORD + 1, width), np.uint32)
        runs = Runs(
            self._scratch("counts", (count, width), np.int32),
            self._scratch("edges", (count, 2 * most_runs, width), np.uint16),
            self._scratch("parents", (count, most_runs * width), np.int32),
            self._scratch("totals", (count, most_runs * width), np.int32),
        )
        self.device.launch(components.pack_columns, words.shape, masks, words, holes)
        self.device.launch(components.find_runs, (count, width), words, runs)
        self.device.launch(components.join_columns, (count, width - 1), runs)
        return runs


def in_pixels(boxes: NDArray[np.float64], factor: int, size: Sequence[int]) -> NDArray[np.float64]:
    """From cells to the pixels of a frame with this height and width."""
    corners = boxes[:, :2] * factor
    sides = np.minimum(boxes[:, 2:4] * factor, np.array(size[::-1]) - corners)
    centres = (boxes[:, 5:] + 0.5) * factor - 0.5
    return np.column_stack([corners, sides, boxes[:, 4] * factor**2, centres])


def _as_boxes(statistics: NDArray[np.int64]) -> NDArray[np.float64]:
    column = statistics.T
    x, y, area = FAR - column[LEFT], FAR - column[TOP], column[AREA]
    sizes = column[RIGHT] - x, column[BOTTOM] - y, area
    rest = [*sizes, column[SUM_X] / area, column[SUM_Y] / area]
    # A card numbers the regions in no fixed order.
    return np.stack([x, y, *rest], axis=1)[np.lexsort([*rest, x, y])]
