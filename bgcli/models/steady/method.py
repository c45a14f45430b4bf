"""Steady, bgcli's own method. docs/steady.md explains it."""

import math

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.image.cleanup import WIDEST_BOX
from bgcli.kernels.steady import pictures
from bgcli.kernels.steady.evidence import BINS, COLOURFUL_CLARITY
from bgcli.kernels.steady.learning import TRUSTED_AFTER
from bgcli.kernels.steady.model import FIELDS
from bgcli.kernels.steady.scaling import LEVEL
from bgcli.models.base import Subtractor
from bgcli.models.declarations import LONGEST_HISTORY, ShadowParameters, remembering
from bgcli.models.frame_checks import FrameShape
from bgcli.models.segmentation import Frames, Segmentation
from bgcli.models.state import Field, Layout
from bgcli.models.steady.chain import CYCLE, Chain
from bgcli.models.steady.scaling import Scaler
from bgcli.options import option

LARGEST_FACTOR = 32


class SteadyParameters(ShadowParameters):
    owner = "steady"

    threshold: float = option(
        3.4, "deviations at which a colour differs; lower finds more", 0.5, 100
    )
    history: int = remembering(50)
    absorb_after: int = option(
        3000, "frames after which a still object becomes background", 1, LONGEST_HISTORY
    )
    working_size: int = option(
        360,
        "larger frames are shrunk to about this many pixels squared; raise it for tiny objects",
        16,
        16384,
    )
    stabilize: bool = option(True, "undo the shake of the camera")
    follow_light: bool = option(True, "follow sudden changes of exposure and light")
    texture_weight: float = option(0.5, "the say of texture, where colour has 1", 0, 4)
    persistence: float = option(
        0.3, "how much foreground favours foreground in the next frame", 0, 0.9
    )
    min_support: int = option(
        8, "pixels of strong, sudden change that a region needs, at 320x240", 0, 10**6
    )
    closing: int = option(5, "the side of a closing, at 320x240", 0, WIDEST_BOX)
    largest_hole: float = option(0.004, "fill holes below this share of the frame", 0, 0.499)
    clear_ghosts: bool = option(True, "absorb still regions whose outline is only in the model")


class Steady(Subtractor):
    name = "steady"
    summary = "The most accurate. Follows light and shake, learns shadows, and keeps what stops."
    parameters: SteadyParameters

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
        self._scaler = Scaler(self.device, self._factor(self.shape))

    def takes_planes(self) -> bool:
        return self.cell_size() > 1

    def cell_size(self) -> int:
        """The sides of clean-up filters count the frame's pixels, so they need whole masks."""
        return 1 if self.clean_up.has_filters else self._scaler.factor

    def segment(self, frames: Frames, rate: float | None, *, with_masks: bool) -> Segmentation:
        if self.cell_size() == 1:
            return super().segment(frames, rate, with_masks=with_masks)
        if rate == 0 and not self.frames_learnt:
            self._learn_plate(frames[:1])
        count, factor, masks = len(frames), self._scaler.factor, None
        if with_masks or self.keeps_background:
            masks = self._new_masks(count)
        labels = self._label(frames, masks, rate)
        self.frames_learnt += 0 if rate == 0 else count
        self._filters.remove_small(labels, -(-self.clean_up.min_area // factor**2))
        if with_masks:
            self._filters.clean(masks, self.clean_up)
        return Segmentation(labels, self._chain.cells[:count], masks, factor, LEVEL)

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        self._label(frames.reshape(-1, *self.shape), masks.reshape(-1, *self.shape[:2]), rate)

    def _label(self, frames: Frames, masks: DeviceArray | None, rate: float | None) -> DeviceArray:
        chain, count = self._chain, len(frames)
        cells = chain.cells_for(count)
        self._scaler.shrink(frames, cells)
        if not self.frames_learnt:
            chain.start(confirmed=0)
        chain.run(count, self.frames_learnt, 1 / self.parameters.history if rate is None else rate)
        if masks is not None:
            self._scaler.enlarge(chain.labels[:count], cells, frames, masks)
            if rate != 0 and self.keeps_background:
                self._learn_picture(frames, masks)
        return chain.labels[:count]

    def _learn_picture(self, frames: Frames, masks: DeviceArray) -> None:
        for t in range(-self.frames_learnt % CYCLE, len(frames), CYCLE):
            sources = self._as_pixels(frames[t : t + 1])[0], masks[t], self._chain.scenes[t]
            picture = self._state.picture, self._scaler.factor, self.frames_learnt + t == 0
            self.device.launch(pictures.learn_picture, masks.shape[1:], *sources, *picture)

    def _learn_plate(self, plate: Frames) -> None:
        self._label(plate, self.device.empty((1, *self.shape[:2]), np.uint8), None)
        self._chain.start(confirmed=TRUSTED_AFTER)
        self.frames_learnt = self.parameters.history

    def _draw_background(self, image: DeviceArray) -> None:
        picture = self._state.picture, image.reshape(self.shape)
        self.device.launch(pictures.draw_picture, self.shape[:2], *picture)
