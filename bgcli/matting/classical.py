"""The matte without weights: an outline and a coarse alpha, then chosen patches at full size."""

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.matte import alpha as matte_alpha
from bgcli.kernels.matte import seeds as matte_seeds
from bgcli.kernels.matte.evidence import Cells
from bgcli.kernels.matte.seeds import Fields
from bgcli.matting.grids import GridFilters, Inpainter, cell_size, packed
from bgcli.matting.outline import Outline
from bgcli.matting.person import Detection, draw_people
from bgcli.matting.settings import MatteParameters

MOST_CELLS = 200_000
USUAL_CELLS = 480 * 270
UNKNOWN_MOTION = 0.35
ENCLOSED_CELLS = 70
"""A translucent patch with opaque cells all round is, up to this size, an eye or a print."""


class ClassicalMatte:
    def __init__(
        self,
        device: Device,
        shape: tuple[int, int],
        settings: MatteParameters,
        motion: Detection | None,
    ) -> None:
        self.device, self.shape, self.settings = device, shape, settings
        self.cell = cell_size(*shape, MOST_CELLS)
        self.grid = -(-shape[0] // self.cell), -(-shape[1] // self.cell)
        self.filters = GridFilters(device)
        self.outline = Outline(self.filters, self.grid, settings)
        self.motion = device.empty(self.grid, np.float32)
        if motion and motion.mask.any():
            draw_people(device, [motion], self.motion, self.cell)
        else:
            self.motion.fill(UNKNOWN_MOTION)
        self.remembered = device.zeros(shape, np.uint8)
        self.subject, self.shade = (
            Inpainter(device, self.grid, 0.0),
            Inpainter(device, self.grid, 1.0),
        )

    def cut_out(
        self,
        frame: DeviceArray,
        plate: DeviceArray,
        cutout: DeviceArray,
        people: list[Detection],
        *,
        has_plate: bool,
        is_new_plate: bool,
    ) -> None:
        """Write the subject's BGRA into `cutout`. `plate` has uncertainty as a fourth channel."""
        launch, filters, cell = self.device.launch, self.filters, self.cell
        if is_new_plate:
            self._behind = filters.shrink("plate", plate, cell)
        behind = self._behind
        person = filters.scratch("person", self.grid, np.float32)
        draw_people(self.device, people, person, cell)
        cells = Cells(filters.shrink("frame", frame, cell), behind, behind[3], person, self.motion)
        fields = self._solve_coarsely(frame, plate, cells, bool(people) or not has_plate)
        errors = filters.scratch("errors", self.grid, np.uint8)
        launch(matte_alpha.estimate_error, self.grid, fields.alpha, errors)
        by_cells = filters.scratch("raw", (self.shape[0], self.grid[1], cell), np.uint8)
        launch(matte_alpha.enlarge, by_cells.shape[:2], fields.alpha, by_cells)
        raw = by_cells.reshape(self.shape[0], -1)
        chosen = errors, self._least_error(errors)
        launch(matte_alpha.refine, by_cells.shape[:2], frame, plate, fields, *chosen, cell, raw)
        past = self.outline.rates, cell, self.remembered
        launch(matte_alpha.finish, self.shape, frame, plate, raw, fields, *past, packed(cutout))

    def draw_background(self, plate: DeviceArray) -> DeviceArray:
        """What the last frame seemed to show behind the subject, without fine detail."""
        picture = self.filters.scratch("background", (*self.shape, 4), np.uint8)
        shade = self.shade.planes
        self.device.launch(
            matte_alpha.draw_shaded, self.shape, plate, shade, self.cell, packed(picture)
        )
        return picture

    def _solve_coarsely(
        self, frame: DeviceArray, plate: DeviceArray, cells: Cells, uses_network: bool
    ) -> Fields:
        launch, filters, grid = self.device.launch, self.filters, self.grid
        subject, shade = self.subject.planes, self.shade.planes
        (alpha, variance, gaps), textures = filters.scratch("coarse", (2, 3, *grid), np.float32)
        scale = max((grid[0] * grid[1] / USUAL_CELLS) ** 0.5, 0.45)
        depth = filters.depth(self.outline.find(cells, uses_network))
        fields = Fields(depth, subject, shade, alpha, variance, gaps, textures, scale)
        launch(matte_seeds.measure_gaps, grid, frame, plate, cells, fields, self.cell)
        launch(matte_seeds.seed_fields, grid, cells, self.outline.noise, fields)
        self.shade.run()
        if uses_network:
            launch(matte_seeds.measure_clutter, grid, cells, self.outline.noise, fields)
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
        """The error from which a patch is refined. One without any could only get worse."""
        if self.settings.refine == "full":
            return 1
        if self.settings.refine == "thresholding":
            return int(self.settings.refine_threshold * 255) + 1
        flat = self.device.download(errors).ravel()
        at_least = np.bincount(flat[flat > 0], minlength=256)[::-1].cumsum()[::-1]
        return max(int(np.count_nonzero(at_least > self.settings.refine_share * flat.size)), 1)
