"""The launches that find what the camera did to a frame: its shake, its light and any upset."""

from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.steady import light, shake, view

SHIFT_ROUNDS = 4
LEAST_CELLS = 16
"""Along each side. A smaller frame has too little in it to find a shift."""


class Camera:
    def __init__(
        self,
        device: Device,
        parameters: Any,
        frame: DeviceArray,
        model: DeviceArray,
        scene: DeviceArray,
    ) -> None:
        self._device, self._follows_light = device, parameters.follow_light
        self._frame, self._model, self._scene = frame, model, scene
        self._grid = frame.shape[0], frame.shape[2]
        self._stabilizes = parameters.stabilize and min(self._grid) >= LEAST_CELLS * shake.CELL
        self.unsteadied = device.zeros(frame.shape, np.float32) if self._stabilizes else frame

    def examine(self, memory: DeviceArray, *, is_learning: bool, is_thorough: bool) -> None:
        """Steady the frame, and fill the scene. `memory` is the view's."""
        self.undo_shake()
        launch, grid = self._device.launch, (light.PATCHES,)
        patches = self._device.zeros((light.PATCH_FIELDS, *grid), np.float32)
        sums = self._device.zeros((light.ROUNDS, light.FIT_SUMS), np.int64)
        tallies = self._device.zeros((view.TALLIES,), np.int32)
        launch(light.sample_patches, grid, self._frame, self._model, patches)
        rounds = light.ROUNDS if self._follows_light else 0
        for done in range(rounds):
            launch(light.fit_light, grid, patches, sums, sums[done], done)
        launch(view.survey, grid, patches, sums, tallies, rounds)
        # In a smaller picture patches repeat each other, and one edge would pass for many.
        has_room = self._grid[0] >= light.PATCH_ROWS and self._grid[1] >= light.PATCH_COLUMNS
        switches = is_learning, is_thorough, has_room
        launch(view.judge_view, (1,), sums, tallies, self._scene, memory, rounds, *switches)

    def undo_shake(self) -> None:
        if not self._stabilizes:
            return
        launch, zeros = self._device.launch, self._device.zeros
        (height, width), scene, pair = self._grid, self._scene, (self._frame, self._model)
        shape = height // shake.CELL, width // shake.CELL
        cells = [zeros(shape, np.int16) for _ in range(2)]
        for planes, small in zip(pair, cells, strict=True):
            launch(shake.sum_cells, shape, planes, small)
        costs, sums = zeros((2, shake.CANDIDATES), np.int32), zeros((shake.SLOPE_SUMS,), np.int64)
        best = zeros((3,), np.float32)
        rows, columns = (side - 2 * shake.REACH - 1 for side in shape)
        step = min(max(rows // shake.SEARCH_ROWS, 1), shake.SEARCH_ROW_STEP)
        launch(shake.rate_shifts, (shake.CANDIDATES, rows // step, columns), *cells, costs, step)
        launch(shake.choose_shift, (1,), costs, scene)
        for turn in range(SHIFT_ROUNDS):
            launch(shake.sum_slopes, (height // shake.FIT_ROW_STEP, width), *pair, scene, sums)
            launch(shake.refine_shift, (1,), sums, best, scene, turn)
        launch(shake.set_aside, self._grid, self._frame, scene, self.unsteadied)
        launch(shake.undo_shift, self._grid, self.unsteadied, self._model, scene, self._frame)
