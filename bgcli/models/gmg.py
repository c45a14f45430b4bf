"""GMG, the histogram of quantised colours."""

import itertools
import math

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.errors import UsageError
from bgcli.image.cleanup import WIDEST_BOX, require_odd
from bgcli.kernels.image.colour import draw_colours
from bgcli.kernels.subtractors.gmg import STAMP_BASE, Quantiser, gmg
from bgcli.kernels.subtractors.stamps import STAMP_PERIOD
from bgcli.models.base import SLOWEST_RATE, Subtractor
from bgcli.models.declarations import LONGEST_HISTORY, require_order
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.options import Options, option

PLATE_NOISE = 4
"""A plate is learnt this much brighter and darker too, or noise would cross a level's edge."""


class GmgParameters(Options):
    owner = "gmg"

    initialization_frames: int = option(
        120, "frames of training, whose masks are empty", 0, LONGEST_HISTORY
    )
    decision_threshold: float = option(
        0.8, "the probability above which a pixel is foreground", 0.001, 0.999
    )
    max_features: int = option(64, "the most colours for each pixel", 1, STAMP_BASE - 1)
    default_learning_rate: float = option(0.025, "the automatic learning rate", SLOWEST_RATE, 1)
    quantization_levels: int = option(16, "levels of each channel", 1, 255)
    background_prior: float = option(0.8, "the prior probability of background", 0.001, 0.999)
    smoothing_radius: int = option(
        7, "the median filter's side, as in OpenCV: odd, or 0 for none", 0, WIDEST_BOX
    )
    update_background_model: bool = option(True, "go on learning after the training")
    min_val: int = option(0, "the value at which the lowest level starts", 0, 254)
    max_val: int = option(255, "the value that has the highest level", 1, 255)
    probability_opening: int = option(
        0, "the side of an opening of the probability image", 0, WIDEST_BOX
    )
    probability_closing: int = option(0, "the side of a closing that follows it", 0, WIDEST_BOX)
    selective_update: bool = option(
        False, "learn only background pixels; ghosts may then stay, so use a plate"
    )


class Gmg(Subtractor):
    name = "gmg"
    summary = "Colour histograms with a median filter. Solid shapes; soon absorbs what stops."
    warm_up_text = "initialization_frames frames, at least 1"
    parameters: GmgParameters

    def _check_parameters(self) -> None:
        require_order(self.parameters, "min_val", "max_val", strict=True)
        require_odd("smoothing_radius", self.parameters.smoothing_radius)

    def _checked_rate(self, rate: object) -> float | None:
        checked = super()._checked_rate(rate)
        if checked and not self.parameters.update_background_model:
            raise UsageError("gmg without update_background_model has no learning rate; give none")
        return checked

    def _warm_up_frames(self) -> int:
        return max(int(self.parameters.initialization_frames), 1)

    def _layout(self, shape: FrameShape) -> Layout:
        slots = (self.parameters.max_features,)
        colours = (self.parameters.quantization_levels + 1) ** shape.channels
        key_type = np.uint16 if colours <= 2**16 else np.uint32
        return {
            "keys": Field(key_type, slots),
            "last_key": Field(key_type),
            "places": Field(np.int16, (3,)),
            "weights": Field(np.float32, slots),
            "stamps": Field(np.uint16, slots),
            "summary": Field(np.float32, (shape.channels + 3,)),
        }

    def _longest_span(self, rate: float | None) -> float:
        if rate == 0:
            return math.inf
        training = self._warm_up_frames() - self.frames_learnt
        if training <= 0 and self.parameters.selective_update:
            return 1
        until_step = STAMP_PERIOD - self.frames_learnt % STAMP_PERIOD
        return min(training, until_step) if training > 0 else until_step

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        parameters = self.parameters
        if rate != 0 and self.frames_learnt < self._warm_up_frames():
            self._train(frames, masks)
            return
        rates = [rate or parameters.default_learning_rate] * len(frames)
        learns = rate != 0 and parameters.update_background_model
        selective = learns and parameters.selective_update
        self._launch(frames, masks, rates, "both" if learns and not selective else "classify")
        # Flat morphology commutes with a threshold, so this is that of the probability image.
        pictures = masks.reshape(-1, *self.shape[:2])
        self._filters.open(pictures, parameters.probability_opening)
        self._filters.close(pictures, parameters.probability_closing)
        self._filters.median(pictures, parameters.smoothing_radius)
        if selective:
            self._launch(frames, masks, rates, "learn")

    def _train(self, frames: DeviceArray, masks: DeviceArray) -> None:
        rates = [1 / (self.frames_learnt + n + 1) for n in range(len(frames))]
        self._launch(frames, masks, rates, "both", training=True)

    def _launch(
        self,
        frames: DeviceArray,
        masks: DeviceArray,
        rates: list[float],
        task: str,
        training: bool = False,
    ) -> None:
        parameters = self.parameters
        levels, span = parameters.quantization_levels, parameters.max_val - parameters.min_val
        quantiser = Quantiser(parameters.min_val, -(-(levels << 16) // span), levels)
        odds = parameters.decision_threshold * parameters.background_prior
        against = (1 - parameters.decision_threshold) * (1 - parameters.background_prior)
        least_weight = 0 if training else against / (against + odds)
        stamp = 0 if task == "classify" else self._stamp_now(self._state.stamps)
        table = self.device.upload(np.array(rates, np.float32))
        arguments = frames, masks, self._state, quantiser, table, least_weight, stamp, task
        self.device.launch(gmg, (self.shape.pixels,), *arguments)

    def _learn_plate(self, plate: DeviceArray) -> None:
        colours = self.device.download(plate).reshape(1, self.shape.pixels, -1).astype(np.int16)
        mask = self.device.empty(colours.shape[:2], np.uint8)
        for offset in itertools.product((-PLATE_NOISE, PLATE_NOISE), repeat=self.shape.channels):
            noisy = (colours + np.array(offset, np.int16)).clip(0, 255).astype(np.uint8)
            self._train(self.device.upload(noisy), mask)
            self.frames_learnt += 1
        self.frames_learnt = max(self.frames_learnt, self._warm_up_frames())

    def _draw_background(self, image: DeviceArray) -> None:
        self.device.launch(draw_colours, (len(image),), self._state.summary, image)
