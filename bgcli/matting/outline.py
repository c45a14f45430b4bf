"""Decides, cell by cell, what is subject and what is background."""

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.matte import evidence as kernels
from bgcli.kernels.matte.evidence import Cells, Noise, Prior, Thresholds
from bgcli.kernels.matte.props import keep_props, weigh_props
from bgcli.matting.grids import GridCut, GridFilters
from bgcli.matting.settings import MatteParameters

THRESHOLD = 5.6
SHADOWS = 0.6, 1.035
"""The light that a shadow leaves, from the darkest to the brightest."""
CAMOUFLAGE, COMMON_COLOUR = 0.96, 0.02
"""The largest discount, and the share of the subject at which a colour gets half of it."""
LEAST_NOISE, LEAST_PER_CONTRAST = 2.1, 0.047
"""Compression and light that the subject reflects disturb more than the usual cell shows."""
SLOWEST = 0.08
"""The share of each new frame in the matte of a still picture."""
NOBODY, SOMEBODY = Prior(0.0, 0.0, 0.0, 0.0, 0.0, 0.0), Prior(0.5, 0.3, 0.1, 4.0, 0.75, 0.35)
LARGEST_HOLE = 0.02
NOISE_SAMPLES = 3000
SPECK_OF_SUBJECT = 0.02
SPECK_OF_FRAME = 0.0003


class Outline:
    def __init__(
        self, filters: GridFilters, grid: tuple[int, int], settings: MatteParameters
    ) -> None:
        self.filters, self.device, self.grid = filters, filters.device, grid
        self.settings, self.cut = settings, GridCut(self.device, grid)
        shadows = SHADOWS if settings.shadows else (1.0, 1.0)
        self.thresholds = Thresholds(THRESHOLD / settings.sensitivity, *shadows)
        self.before = self.device.zeros((3, *grid), np.float32)
        self.remembered = self.device.zeros(grid, np.float32)
        self.rates = self.device.zeros(grid, np.float32)
        """How much of the newest frame each cell takes."""
        self.mask = self.device.zeros(grid, np.uint8)
        self.noise = Noise(LEAST_NOISE, LEAST_PER_CONTRAST)
        self.slowest = 1.0

    def find(self, cells: Cells, uses_network: bool) -> DeviceArray:
        launch, grid = self.device.launch, self.grid
        evidence, below, beside = self.cut.evidence, self.cut.below, self.cut.beside
        changes = self.filters.scratch("changes", grid, np.float32)
        launch(kernels.measure_change, grid, cells.frame, self.before, changes)
        self.noise, flicker = self._measure_noise(cells, changes)
        pace = 2.3 * flicker, self.slowest
        launch(kernels.follow_frame, grid, cells.frame, changes, *pace, self.rates, self.before)
        self.slowest = SLOWEST if self.settings.steady else 1.0
        votes = self.filters.scratch("votes", grid, np.int8)
        rules = self.noise, self.thresholds, SOMEBODY if uses_network else NOBODY
        launch(kernels.weigh_difference, grid, cells, *rules, evidence, votes)
        launch(kernels.smooth_evidence, grid, evidence, self.remembered, self.mask, self.rates)
        launch(kernels.weigh_borders, grid, cells.frame, cells.plate, below, beside)
        if not uses_network:
            self._discount_camouflage(cells)
        mask = self.cut.run()
        if uses_network:
            self._drop_room(cells, mask, votes)
        self._keep_large_regions(mask)
        return self.mask

    def _measure_noise(self, cells: Cells, changes: DeviceArray) -> tuple[Noise, float]:
        """The noise against the plate, and that from frame to frame."""
        height, width = self.grid
        step = min(max(round((height * width / NOISE_SAMPLES) ** 0.5), 2), height, width)
        samples = self.filters.scratch("noise", (4, height // step, width // step), np.float32)
        self.device.launch(kernels.sample_noise, samples.shape[1:], cells, changes, step, samples)
        distance, contrast, uncertainty, change = self.device.download(samples).reshape(4, -1)
        # Samples of the subject are left out by their size, so it may fill most of the picture.
        flat = _typical(
            distance[(uncertainty == 0) & (contrast <= np.median(contrast))], LEAST_NOISE, 8
        )
        edges = (uncertainty == 0) & (contrast > 8 * flat)
        excess = np.sqrt(np.maximum(distance[edges] ** 2 - flat**2, 0)) / contrast[edges]
        noise = Noise(flat, _typical(excess, LEAST_PER_CONTRAST, 0.15))
        return noise, _typical(change, 0.7, 8)

    def _discount_camouflage(self, cells: Cells) -> None:
        draft = self.cut.run()
        discounts = self._discounts(cells.frame, draft)
        self.filters.fill_small_holes(draft[None], int(LARGEST_HOLE * draft.size))
        self.device.launch(
            kernels.discount_camouflage, self.grid, cells.frame, discounts, draft, self.cut.evidence
        )

    def _discounts(self, frame: DeviceArray, mask: DeviceArray) -> DeviceArray:
        """For each colour, what a match with the plate is worth: little if the subject wears it."""
        counts = count_colours(self.device, frame, mask)
        shares = counts / (counts.sum() + 1)
        discounts = 1 - CAMOUFLAGE * shares / (shares + COMMON_COLOUR)
        return self.device.upload(discounts.astype(np.float32))

    def _drop_room(self, cells: Cells, mask: DeviceArray, votes: DeviceArray) -> None:
        """Erase the people who are part of the plate, and the things that have no outline."""
        self.filters.remove_outvoted(mask[None], votes[None], 0)
        props = self.filters.scratch("props", self.grid, np.uint8)
        self.device.launch(weigh_props, self.grid, cells, mask, props, votes)
        self.filters.remove_outvoted(props[None], votes[None], 0)
        self.device.launch(keep_props, self.grid, cells.person, props, mask)

    def _keep_large_regions(self, mask: DeviceArray) -> None:
        area = np.count_nonzero(self.device.download(mask))
        least = max(area * SPECK_OF_SUBJECT, mask.size * SPECK_OF_FRAME)
        self.filters.remove_small(mask[None], int(least))
        self.mask = mask


def count_colours(device: Device, frame: DeviceArray, mask: DeviceArray) -> NDArray[np.int32]:
    """How often each colour occurs well inside `mask`."""
    counts = device.zeros((kernels.LEVELS**3,), np.int32)
    grid = 1, mask.shape[0] // 2, mask.shape[1] // 2
    device.launch(kernels.count_colours, grid, frame, mask, counts)
    return device.download(counts)


def _typical(values: NDArray[np.float32], least: float, most: float) -> float:
    """The root mean square of the cluster of small values, within bounds."""
    if values.size < 16:
        return least
    typical = float(np.partition(values, values.size // 6)[values.size // 6]) * 2
    for _ in range(3):
        typical = min(max(typical, least), most)
        close = values[values < 3 * typical]
        typical = float(np.sqrt(np.square(close).sum() / max(close.size, 1)))
    return min(max(typical, least), most)
