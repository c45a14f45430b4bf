"""The chain of kernels that takes `steady` from a batch's cells to their labels."""

import math
from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.devices.base import Step
from bgcli.image.cleanup import MaskFilters
from bgcli.kernels.steady import camera, evidence, learning, pictures
from bgcli.kernels.steady.model import SCENE_FIELDS

USUAL_AREA = 320 * 240
"""In smaller pictures, filters shrink too."""
SHIFT_ROUNDS = 4
LEAST_CELLS = 16
"""Along each side. A smaller frame has too little in it to find a shift."""
CYCLE = 4
"""Ghosts are sought once in this many frames, and variances are learnt twice."""
MOST_PLANS = 16
"""One is kept for each length of batch and turn of the cycle, which vary in a live run."""


class Chain:
    """Working arrays, and the launches over them, each sequence prepared only once."""

    def __init__(
        self, device: Device, parameters: Any, model: DeviceArray, shades: DeviceArray
    ) -> None:
        self.parameters, self.model, self.shades = parameters, model, shades
        self.grid = height, width = model.shape[0], model.shape[2]
        self._steps: list[Step] = []
        self._sequences: dict[int | None, list[Step]] = {}
        self._plans: dict[tuple[int, int | None], Step] = {}
        self._direct = device
        self.device = device.recorder(self._steps)
        self.filters = MaskFilters(self.device)
        zeros = device.zeros
        self.scene = zeros((SCENE_FIELDS,), np.float32)
        self.frame = zeros((height, 3, width), np.float32)
        self.stabilizes = parameters.stabilize and min(self.grid) >= LEAST_CELLS * camera.CELL
        self.steadied = zeros(self.frame.shape, np.float32) if self.stabilizes else self.frame
        self.found = evidence.Findings(
            notes=zeros((height, evidence.NOTES, width), np.float32),
            evidence=zeros(self.grid, np.int16),
            looks=zeros(self.grid, np.uint8),
        )
        self.sums, self.ballots = zeros(self.grid, np.int16), zeros(self.frame.shape, np.int16)
        self.mask, self.objects = (zeros((1, *self.grid), np.uint8) for _ in range(2))
        self.votes, self.steadied_labels = (
            zeros((1, *self.grid), np.int8),
            zeros(self.grid, np.uint8),
        )
        self._make_room(1)

    def cells_for(self, count: int) -> DeviceArray:
        """Where to put the next batch."""
        if count > len(self.cells):
            self._make_room(count)
        return self.cells[:count]

    def start(self, confirmed: float) -> None:
        """Make the batch's first frame the model."""
        launch = self._direct.launch
        launch(pictures.load_frame, self.grid, self.cells[0], self.frame)
        launch(learning.start, self.grid, self.frame, self.model, confirmed)

    def run(self, count: int, learnt: int, rate: float) -> None:
        """Fill `labels` and `scenes` from `cells`, and learn from them unless `rate` is 0."""
        key = count, learnt % CYCLE if rate else None
        if key not in self._plans:
            if len(self._plans) == MOST_PLANS:
                del self._plans[next(iter(self._plans))]
            self._plans[key] = self._plan(*key)
        self._direct.launch(pictures.set_clock, (1,), self.scene, learnt, rate)
        self._plans[key]()

    def _make_room(self, count: int) -> None:
        self.cells = self.device.empty((count, *self.grid, 3), np.int16)
        self.labels = self.device.empty((count, *self.grid), np.uint8)
        self.scenes = self.device.empty((count, SCENE_FIELDS), np.float32)
        self._plans.clear()

    def _plan(self, count: int, first_turn: int | None) -> Step:
        steps: list[Step] = []
        launch, grid, scene = self._direct.recorder(steps).launch, self.grid, self.scene
        for t in range(count):
            turn = None if first_turn is None else (first_turn + t) % CYCLE
            launch(pictures.load_frame, grid, self.cells[t], self.frame)
            steps += self._sequence(turn)
            launch(pictures.shift_back, grid, self.steadied_labels, scene, self.labels[t])
            launch(pictures.end_frame, scene.shape, scene, self.scenes[t], float(turn is not None))
        return self._direct.plan(steps)

    def _sequence(self, turn: int | None) -> list[Step]:
        """The launches from `frame` to `steadied_labels`."""
        if turn not in self._sequences:
            self._record(turn)
            self._sequences[turn] = self._steps.copy()
            self._steps.clear()
        return self._sequences[turn]

    def _record(self, turn: int | None) -> None:
        if self.stabilizes:
            self._undo_shake()
        self._fit_light()
        self._find_regions(is_learning=turn is not None)
        if turn is not None:
            self._learn(turn)
        labels = self.mask[0], self.found.looks, self.steadied_labels, self.parameters.shadow_value
        self.device.launch(pictures.to_labels, self.grid, *labels)

    def _undo_shake(self) -> None:
        launch, zeros = self.device.launch, self.device.zeros
        (height, width), scene = self.grid, self.scene
        shape = height // camera.CELL, width // camera.CELL
        cells = [zeros(shape, np.int16) for _ in range(2)]
        for planes, small in zip((self.frame, self.model), cells, strict=True):
            launch(camera.sum_cells, shape, planes, small)
        costs, sums = zeros((camera.CANDIDATES,), np.int32), zeros((camera.SLOPE_SUMS,), np.int64)
        best = zeros((3,), np.float32)
        rows, columns = (side - 2 * camera.REACH - 1 for side in shape)
        grid = camera.CANDIDATES, rows // camera.SEARCH_ROW_STEP, columns
        launch(camera.rate_shifts, grid, *cells, costs)
        launch(camera.choose_shift, (1,), costs, scene)
        for turn in range(SHIFT_ROUNDS):
            fitted = height // camera.FIT_ROW_STEP, width
            launch(camera.sum_slopes, fitted, self.frame, self.model, scene, sums)
            launch(camera.refine_shift, (1,), sums, best, scene, turn)
        launch(camera.undo_shift, self.grid, self.frame, self.model, scene, self.steadied)

    def _fit_light(self) -> None:
        count = camera.PATCH_ROWS * camera.PATCH_COLUMNS
        patches = self.device.zeros((count, 7), np.float32)
        self.device.launch(camera.sample_patches, (count,), self.steadied, self.model, patches)
        self.device.launch(
            camera.fit_light, (1,), patches, self.scene, self.parameters.follow_light
        )

    def _find_regions(self, *, is_learning: bool) -> None:
        launch, grid, parameters, found = self.device.launch, self.grid, self.parameters, self.found
        pair = self.steadied, self.model
        launch(
            evidence.weigh, grid, *pair, self.scene, self.shades, found, parameters, self.ballots
        )
        scale = min(math.sqrt(grid[0] * grid[1] / USUAL_AREA), 1)
        tent = (1, 2, 3, 2, 1) if scale > 0.6 else (1, 2, 1)
        launch(evidence.smooth_columns, grid, found.evidence, self.sums, tent)
        results = found.notes, self.mask, self.votes
        launch(evidence.decide, grid, *pair, self.sums, *results, parameters, tent, is_learning)
        if parameters.min_support:
            needed = math.ceil(parameters.min_support * scale) * evidence.STRONG_VOTE
            self.filters.remove_outvoted(self.mask, self.votes, needed)
        self.filters.close(self.mask, math.ceil(parameters.closing * scale))
        self.filters.fill_small_holes(self.mask, int(parameters.largest_hole * grid[0] * grid[1]))

    def _learn(self, turn: int) -> None:
        launch, grid, parameters = self.device.launch, self.grid, self.parameters
        pair, objects = (self.steadied, self.model), self.mask
        counts = self.device.zeros((evidence.BANDS, 2, evidence.BINS), np.int32)
        bands = evidence.BANDS, -(-grid[0] // evidence.BANDS), grid[1]
        launch(evidence.count_shades, bands, self.ballots, counts)
        launch(evidence.learn_shades, (evidence.BINS,), counts, self.shades)
        if turn == 1 and parameters.clear_ghosts:
            objects = self.objects
            launch(learning.vote_on_ghosts, grid, *pair, self.mask, objects, self.votes)
            self.filters.remove_outvoted(objects, self.votes, 0)
        masks = self.mask, objects, parameters.absorb_after
        launch(learning.learn, grid, *pair, self.scene, self.found, *masks, turn % 2 == 0)
