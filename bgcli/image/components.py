"""Connected regions of masks that lie on a device."""

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels.image import components
from bgcli.kernels.image.components import (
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
