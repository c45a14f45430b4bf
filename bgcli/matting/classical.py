"""The matte without weights: an outline and a coarse alpha, then chosen patches at full size."""

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.matte import alpha as matte_alpha
from bgcli.kernels.matte import seeds as matte_seeds
from bgcli.kernels.matte.evidence import Cells
from bgcli.kernels.matte.seeds import Fields
from bgcli.matting.grids import GridFilters, Inpainter, cell_size, packed
from bgcli.matting.outline import Outline
from bgcli.matting.settings import MatteParameters

MOST_CELLS = 200_000
USUAL_CELLS = 480 * 270
ENCLOSED_CELLS = 70
"""A translucent patch with opaque cells all round is, up to this size, an eye or a print."""


class ClassicalMatte:
    def __init__(self, device: Device, shape: tuple[int, int], settings: MatteParameters) -> None:
        self.device, self.shape, self.settings = device, shape, settings
        self.cell = cell_size(*shape, MOST_CELLS)
        self.grid = -(-shape[0] // self.cell), -(-shape[1] // self.cell)
        self.filters = GridFilters(device)
        self.outline = Outline(self.filters, self.grid, settings)
        self.remembered = device.zeros(shape, np.uint8)
        self.subject, self.shade = (
            Inpainter(device, self.grid, 0.0),
            Inpainter(device, self.grid, 1.0),
        )

    def cut_out(self, frame: DeviceArray, plate: DeviceArray, cutout: DeviceArray) -> None:
        """Write the subject's BGRA into `cutout`. `plate` has uncertainty as a fourth channel."""
        launch, filters, cell = self.device.launch, self.filters, self.cell
        behind = filters.shrink("plate", plate, cell)
        cells = Cells(filters.shrink("frame", frame, cell), behind, behind[3])
        fields = self._solve_coarsely(frame, plate, cells)
        errors = filters.scratch("errors", self.grid, np.uint8)
        launch(matte_alpha.estimate_error, self.grid, fields.alpha, errors)
        raw = filters.scratch("raw", self.shape, np.uint8)
        chosen = errors, self._least_error(errors)
        rows_and_cells = self.shape[0], self.grid[1]
        launch(matte_alpha.refine, rows_and_cells, frame, plate, fields, *chosen, cell, raw)
        past = self.outline.rates, cell, self.remembered
        launch(matte_alpha.finish, self.shape, frame, plate, raw, fields, *past, packed(cutout))

    def _solve_coarsely(self, frame: DeviceArray, plate: DeviceArray, cells: Cells) -> Fields:
        launch, filters, grid = self.device.launch, self.filters, self.grid
        subject, shade = self.subject.planes, self.shade.planes
        (alpha, variance, gaps), textures = filters.scratch("coarse", (2, 3, *grid), np.float32)
        scale = max((grid[0] * grid[1] / USUAL_CELLS) ** 0.5, 0.45)
        depth = filters.depth(self.outline.find(cells))
        fields = Fields(depth, subject, shade, alpha, variance, gaps, textures, scale)
        launch(matte_seeds.measure_gaps, grid, frame, plate, cells, fields, self.cell)
        launch(matte_seeds.seed_fields, grid, cells, self.outline.noise, fields)
        self.shade.run()
        self.subject.run()
        launch(matte_alpha.solve_cells, grid, cells, fields)
        solid = filters.scratch("solid", grid, np.uint8)
        launch(matte_seeds.mark_solid, grid, cells, fields, solid)
        filters.fill_small_holes(solid[None], int(ENCLOSED_CELLS * scale**2))
        launch(matte_seeds.seed_again, grid, cells, fields, solid)
        self.subject.run()
        launch(matte_alpha.solve_cells, grid, cells, fields)
        return fields

    def _least_error(self, errors: DeviceArray) -> int:
        """The error, from 0 to 256, from which a patch is refined."""
        if self.settings.refine == "full":
            return 0
        if self.settings.refine == "thresholding":
            return int(self.settings.refine_threshold * 255) + 1
        flat = self.device.download(errors).ravel()
        at_least = np.bincount(flat[flat > 0], minlength=256)[::-1].cumsum()[::-1]
        return max(int(np.count_nonzero(at_least > self.settings.refine_share * flat.size)), 1)
