"""The matte without weights: an outline and a coarse alpha, then chosen patches at full size."""

from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.matte import alpha as matte_alpha
from bgcli.kernels.matte import seeds as matte_seeds
from bgcli.kernels.matte.evidence import Cells
from bgcli.kernels.matte.seeds import Fields
from bgcli.matting.outline import Outline
from bgcli.matting.planes import Fill, Planes, cell_size, packed

MOST_CELLS = 200_000
USUAL_CELLS = 480 * 270
ENCLOSED_CELLS = 70
"""A translucent patch with opaque cells all round is, up to this size, an eye or a print."""


class ClassicalMatte:
    def __init__(self, device: Device, shape: tuple[int, int], settings: Any) -> None:
        self.device, self.shape, self.settings = device, shape, settings
        self.cell = cell_size(*shape, MOST_CELLS)
        self.grid = -(-shape[0] // self.cell), -(-shape[1] // self.cell)
        self.planes = Planes(device)
        self.outline = Outline(self.planes, self.grid, settings)
        self.remembered = device.zeros(shape, np.uint8)
        self.subject, self.shade = Fill(device, self.grid, 0.0), Fill(device, self.grid, 1.0)

    def cut_out(self, frame: DeviceArray, plate: DeviceArray, cutout: DeviceArray) -> None:
        """Write the subject's BGRA into `cutout`. The fourth channel of `plate` is its doubt."""
        launch, planes, cell = self.device.launch, self.planes, self.cell
        behind = planes.shrink("plate", plate, cell)
        cells = Cells(planes.shrink("frame", frame, cell), behind, behind[3])
        fields = self._solve_coarsely(frame, plate, cells)
        errors = planes.scratch("errors", self.grid, np.uint8)
        launch(matte_alpha.estimate_error, self.grid, fields.alpha, errors)
        raw = planes.scratch("raw", self.shape, np.uint8)
        chosen = errors, self._least_error(errors)
        rows_and_cells = self.shape[0], self.grid[1]
        launch(matte_alpha.refine, rows_and_cells, frame, plate, fields, *chosen, cell, raw)
        past = self.outline.rates, cell, self.remembered
        launch(matte_alpha.finish, self.shape, frame, plate, raw, fields, *past, packed(cutout))

    def _solve_coarsely(self, frame: DeviceArray, plate: DeviceArray, cells: Cells) -> Fields:
        launch, planes, grid = self.device.launch, self.planes, self.grid
        subject, shade = self.subject.planes, self.shade.planes
        (alpha, variance, gaps), textures = planes.scratch("coarse", (2, 3, *grid), np.float32)
        scale = max((grid[0] * grid[1] / USUAL_CELLS) ** 0.5, 0.45)
        depth = planes.depth(self.outline.find(cells))
        fields = Fields(depth, subject, shade, alpha, variance, gaps, textures, scale)
        launch(matte_seeds.measure_gaps, grid, frame, plate, cells, fields, self.cell)
        launch(matte_seeds.seed_fields, grid, cells, self.outline.noise, fields)
        self.shade.run()
        self.subject.run()
        launch(matte_alpha.solve_cells, grid, cells, fields)
        solid = planes.scratch("solid", grid, np.uint8)
        launch(matte_seeds.mark_solid, grid, cells, fields, solid)
        planes.fill_small_holes(solid[None], int(ENCLOSED_CELLS * scale**2))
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
