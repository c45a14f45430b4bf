"""The chain of kernels that takes `steady` from a batch's cells to their labels."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.devices.base import Step
from bgcli.image.cleanup import MaskFilters
from bgcli.kernels.steady import (
    evidence,
    ghosts,
    learning,
    opening,
    pictures,
    regions,
    shadows,
    signs,
)
from bgcli.kernels.steady.model import CYCLE, SCENE_FIELDS
from bgcli.models.state import State
from bgcli.models.steady.camera import Camera

USUAL_AREA = 320 * 240
"""In smaller pictures, filters shrink too."""
MOST_PLANS = 16
"""One is kept for each length of batch and turn of the cycle, which vary in a live run."""


class Chain:
    """Working arrays, and the launches over them, each sequence prepared only once."""

    def __init__(self, device: Device, parameters: Any, state: State) -> None:
        self.parameters = parameters
        self.model, self.shadow_table, self.view = state.model, state.shadows, state.view
        self.grid = height, width = self.model.shape[0], self.model.shape[2]
        self._scale = min(math.sqrt(height * width / USUAL_AREA), 1)
        self.tent = (1, 2, 3, 2, 1) if self._scale > 0.6 else (1, 2, 1)
        self._single_plans: dict[object, Step] = {}
        self._steps: list[Step] = []
        self._sequences: dict[int | None, list[Step]] = {}
        self._plans: dict[tuple[range, int | None, bool], Step] = {}
        self._direct = device
        self.device = device.recorder(self._steps)
        self.filters = MaskFilters(self.device)
        zeros = device.zeros
        self.scene = zeros((SCENE_FIELDS,), np.float32)
        self.frame = zeros((height, 3, width), np.float32)
        self.camera = Camera(self.device, parameters, self.frame, self.model, self.scene)
        self.compared = evidence.Comparison(
            residuals=zeros((height, evidence.RESIDUALS, width), np.float32),
            evidence=zeros(self.grid, np.int16),
            classes=zeros(self.grid, np.uint8),
            shadow_samples=zeros(self.frame.shape, np.int16),
        )
        self.moves, self._moves_taken = zeros((2 + pictures.MOVES_KEPT,), np.int64), 0
        self.deviations = zeros(self.frame.shape, np.float32)
        self.sums = zeros(self.grid, np.int16)
        self._shadow_counts = zeros((shadows.BANDS, 2, shadows.BINS), np.int32)
        self._frozen_view = zeros(self.view.shape, np.float32)
        self.mask, self.objects = (zeros((1, *self.grid), np.uint8) for _ in range(2))
        self.votes, self.steadied_labels = (
            zeros((1, *self.grid), np.int8),
            zeros(self.grid, np.uint8),
        )
        self._steadied_signs = zeros(self.grid, np.uint8)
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

    def run(
        self, span: range, learnt: int, clock: pictures.Clock, *, with_signs: bool = False
    ) -> None:
        """Fill a span of `labels` and `scenes` from `cells`, and learn unless the rate is 0."""
        key = span, learnt % CYCLE if clock.rate else None, with_signs
        if key not in self._plans:
            if len(self._plans) == MOST_PLANS:
                del self._plans[next(iter(self._plans))]
            self._plans[key] = self._plan(*key)
        self._direct.launch(pictures.set_clock, (1,), self.scene, learnt, clock)
        self._plans[key]()

    def take_moves(self, log: NDArray[np.int64] | None) -> list[int]:
        frames, count, *ring = (self._direct.download(self.moves) if log is None else log).tolist()
        new, self._moves_taken = range(self._moves_taken, count)[-len(ring) :], count
        return [frames - 1 - ring[move % len(ring)] for move in new]

    def _make_room(self, count: int) -> None:
        self.cells = self.device.empty((count, *self.grid, 3), np.int16)
        self.labels, self.signs = (
            self.device.empty((count, *self.grid), np.uint8) for _ in range(2)
        )
        self.scenes = self.device.empty((count, SCENE_FIELDS), np.float32)
        self._plans.clear()

    def _plan(self, span: range, first_turn: int | None, with_signs: bool) -> Step:
        steps: list[Step] = []
        launch, grid, scene = self._direct.recorder(steps).launch, self.grid, self.scene
        for t in span:
            turn = None if first_turn is None else (first_turn + t - span.start) % CYCLE
            launch(pictures.load_frame, grid, self.cells[t], self.frame)
            steps += self._sequence(turn)
            launch(pictures.shift_back, grid, self.steadied_labels, scene, self.labels[t])
            if with_signs:
                given = self.frame, self.model, scene, self._view_in(turn), self.mask[0]
                launch(signs.mark_signs, grid, *given, self._steadied_signs)
                launch(pictures.shift_back, grid, self._steadied_signs, scene, self.signs[t])
            records = self.scenes[t], self.moves, float(turn is not None)
            launch(pictures.end_frame, scene.shape, scene, *records)
        return self._direct.plan(steps)

    def _view_in(self, turn: int | None) -> DeviceArray:
        return self._frozen_view if turn is None else self.view

    def _sequence(self, turn: int | None) -> list[Step]:
        """The launches from `frame` to `steadied_labels`."""
        if turn not in self._sequences:
            self._record(turn)
            self._sequences[turn] = self._steps.copy()
            self._steps.clear()
        return self._sequences[turn]

    def _record(self, turn: int | None) -> None:
        self._find_regions(turn)
        if turn is not None:
            self._learn(turn)
        labels = (
            self.compared.classes,
            self.scene,
            self.steadied_labels,
            self.parameters.shadow_value,
        )
        self.device.launch(pictures.to_labels, self.grid, self.mask[0], *labels)

    def weigh(self, turn: int | None, parameters: Any) -> None:
        """Record the launches from `frame` to `compared`."""
        is_learning, is_thorough = turn is not None, not turn
        self.camera.examine(self._view_in(turn), is_learning=is_learning, is_thorough=is_thorough)
        given = self.frame, self.model, self.scene, self.shadow_table, self.compared
        self.device.launch(evidence.weigh, self.grid, *given, parameters, is_thorough)

    def _find_regions(self, turn: int | None) -> None:
        launch, grid, parameters = self.device.launch, self.grid, self.parameters
        given, compared = (self.frame, self.model, self.scene), self.compared
        is_learning, scale, tent = turn is not None, self._scale, self.tent
        self.weigh(turn, parameters)
        launch(regions.smooth_columns, grid, compared.evidence, self.sums, tent)
        needed = math.ceil(parameters.min_support * scale) * regions.STRONG_VOTE
        speck_vote = min(needed / 2, 127)  # so a speck takes two pixels
        results = compared, self.mask, self.votes
        launch(
            regions.decide,
            grid,
            *given,
            self.sums,
            *results,
            parameters,
            speck_vote,
            tent,
            is_learning,
        )
        if parameters.min_support:
            self.filters.remove_outvoted(self.mask, self.votes, needed)
        self.filters.close(self.mask, math.ceil(parameters.closing * scale))
        self.filters.fill_small_holes(self.mask, int(parameters.largest_hole * grid[0] * grid[1]))

    def _learn(self, turn: int) -> None:
        launch, grid, model, objects = self.device.launch, self.grid, self.model, self.mask
        bands = shadows.BANDS, -(-grid[0] // (shadows.BANDS * shadows.ROW_STEP)), grid[1]
        launch(
            shadows.count_samples,
            bands,
            self.compared.shadow_samples,
            self._shadow_counts,
            bands[1],
        )
        launch(
            shadows.learn_table, (shadows.BINS,), self._shadow_counts, self.shadow_table, self.scene
        )
        if turn == 1 and self.parameters.clear_ghosts:
            objects = self.objects
            launch(ghosts.vote_on_ghosts, grid, self.frame, model, self.mask, objects, self.votes)
            self.filters.remove_outvoted(objects, self.votes, 0)
        given = self.frame, self.camera.unsteadied, model, self.scene, self.compared
        launch(learning.learn, grid, *given, self.mask, objects, turn)

    def steady(self, cells: DeviceArray, result: DeviceArray, *, relights: bool) -> None:
        """Undo one picture's shift from the model, and its change of light."""
        examine = partial(self.camera.examine, is_learning=False, is_thorough=True)
        self.run_on(cells, "steady", partial(examine, self._frozen_view))
        self._direct.launch(
            opening.store_frame, self.grid, self.frame, self.scene, result, relights
        )

    def run_on(self, cells: DeviceArray, key: object, record: Callable[[], None]) -> None:
        """Load one picture, and run the launches that `record` makes on first use."""
        if key not in self._single_plans:
            record()
            self._single_plans[key] = self._direct.plan(self._steps.copy())
            self._steps.clear()
        self._direct.launch(pictures.load_frame, self.grid, cells, self.frame)
        self._single_plans[key]()
