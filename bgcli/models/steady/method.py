"""Steady, bgcli's own method. docs/steady.md explains it."""

import math

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.image.cleanup import WIDEST_BOX
from bgcli.kernels.steady import pictures
from bgcli.kernels.steady.evidence import BINS, COLOURFUL_CLARITY
from bgcli.kernels.steady.learning import TRUSTED_AFTER, start
from bgcli.kernels.steady.model import FIELDS
from bgcli.models.base import Subtractor
from bgcli.models.declarations import DETECT_SHADOWS, LONGEST_HISTORY, SHADOW_VALUE, history
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.models.steady.chain import CYCLE, Chain
from bgcli.parameters import Parameter

LARGEST_FACTOR = 32


class Steady(Subtractor):
    name = "steady"
    summary = "The most accurate. Follows light and shake, learns shadows, and keeps what stops."
    declared = (
        Parameter(
            "threshold", 3.4, "deviations at which a colour differs; lower finds more", 0.5, 100
        ),
        history(50),
        Parameter(
            "absorb_after",
            3000,
            "frames after which a still object becomes background",
            1,
            LONGEST_HISTORY,
        ),
        Parameter(
            "working_size",
            360,
            "larger frames are shrunk to about this many pixels squared; raise it for tiny objects",
            16,
            16384,
        ),
        Parameter("stabilize", True, "undo the shake of the camera"),
        Parameter("follow_light", True, "follow sudden changes of exposure and light"),
        Parameter("texture_weight", 0.5, "the say of texture, where colour has 1", 0, 4),
        Parameter(
            "persistence", 0.3, "how much foreground favours foreground in the next frame", 0, 0.9
        ),
        Parameter(
            "min_support",
            8,
            "pixels of strong, sudden change that a region needs, at 320x240",
            0,
            10**6,
        ),
        Parameter("closing", 5, "the side of a closing, at 320x240", 0, WIDEST_BOX),
        Parameter("largest_hole", 0.004, "fill holes below this share of the frame", 0, 0.499),
        Parameter("clear_ghosts", True, "absorb still regions whose outline is only in the model"),
        DETECT_SHADOWS,
        SHADOW_VALUE,
    )

    def _factor(self, shape: FrameShape) -> int:
        """How many pixels along each side make one working pixel."""
        ratio = math.sqrt(shape.pixels) / self.parameters.working_size
        return int(min(max(round(ratio), 1), LARGEST_FACTOR))

    def _layout(self, shape: FrameShape) -> Layout:
        height, width = (-(-side // self._factor(shape)) for side in shape[:2])
        return {
            "model": Field(np.float32, (height, FIELDS, width), tiled=False),
            "shades": Field(np.float32, (COLOURFUL_CLARITY + 1, BINS), tiled=False),
            "picture": Field(np.uint16, (shape.height, shape.channels, shape.width), tiled=False),
        }

    def _allocate(self) -> None:
        super()._allocate()
        self._chain = Chain(self.device, self.parameters, self._state.model, self._state.shades)

    def _longest_span(self, rate: float | None) -> float:
        return 1

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        device, chain, learnt = self.device, self._chain, self.frames_learnt
        frame, mask = frames.reshape(self.shape), masks.reshape(self.shape[:2])
        self._take_in(frame, rate)
        if not learnt:
            device.launch(start, chain.grid, chain.frame, chain.model, confirmed=0)
        chain.run(None if rate == 0 else learnt)
        self._give_out(frame, mask)
        if rate != 0 and learnt % CYCLE == 0:
            picture = self._state.picture, self._factor(self.shape), not learnt
            device.launch(pictures.learn_picture, mask.shape, frame, mask, chain.scene, *picture)

    def _take_in(self, frame: DeviceArray, rate: float | None) -> None:
        chain, factor, rows = self._chain, self._factor(self.shape), frame
        if factor > 1:
            rows = self._scratch("rows", (chain.grid[0], *frame.shape[1:]), np.uint16)
            flat, flat_rows = (each.reshape(len(each), -1) for each in (frame, rows))
            self.device.launch(pictures.add_rows, flat_rows.shape, flat, flat_rows, factor)
        clock = self.frames_learnt, rate or 1 / self.parameters.history
        self.device.launch(
            pictures.to_planes, chain.grid, rows, chain.frame, chain.scene, *clock, factor
        )

    def _give_out(self, frame: DeviceArray, mask: DeviceArray) -> None:
        chain, factor, launch = self._chain, self._factor(self.shape), self.device.launch
        if factor == 1:
            launch(pictures.shift_back, mask.shape, chain.labels, chain.scene, mask)
            return
        corners = self._scratch("corners", [side + 1 for side in chain.grid], np.uint8)
        wide = self._scratch("wide", (len(corners), mask.shape[1]), np.uint8)
        launch(pictures.join_corners, corners.shape, chain.labels, corners)
        launch(pictures.widen_corners, wide.shape, corners, chain.scene, wide, factor)
        sources = wide, chain.labels, chain.steadied, frame, chain.scene
        launch(pictures.enlarge, mask.shape, *sources, mask, factor)

    def _learn_plate(self, plate: DeviceArray) -> None:
        chain = self._chain
        self._rehearse(plate)
        self.device.launch(start, chain.grid, chain.frame, chain.model, confirmed=TRUSTED_AFTER)
        self.frames_learnt = self.parameters.history

    def _draw_background(self, image: DeviceArray) -> None:
        picture = self._state.picture, image.reshape(self.shape)
        self.device.launch(pictures.draw_picture, self.shape[:2], *picture)
