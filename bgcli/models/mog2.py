"""MOG2, the adaptive Gaussian mixture."""

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.kernels.subtractors.mixture import mixture_background
from bgcli.kernels.subtractors.mog2 import MEAN, mog2
from bgcli.models.base import Subtractor
from bgcli.models.declarations import DimmingParameters, rates_of_span, remembering, require_order
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.options import option


class Mog2Parameters(DimmingParameters):
    owner = "mog2"

    history: int = remembering(500)
    var_threshold: float = option(
        16.0, "squared deviations within which a pixel is background", 0.01, 1e6
    )
    n_mixtures: int = option(5, "the most modes for each pixel", 1, 16)
    background_ratio: float = option(
        0.9, "the weight of the modes that count as background", 0.01, 1
    )
    var_threshold_gen: float = option(
        9.0, "squared deviations within which a mode is updated", 0.01, 1e6
    )
    var_init: float = option(15.0, "the variance of a new mode", 0.001, 1e6)
    var_min: float = option(4.0, "the least variance", 0.001, 1e6)
    var_max: float = option(75.0, "the greatest variance", 0.001, 1e6)
    complexity_reduction_threshold: float = option(
        0.05, "how fast unused modes are dropped", 0, 0.5
    )


class Mog2(Subtractor):
    name = "mog2"
    summary = "Adaptive Gaussian mixture. Fast and sensitive; soon absorbs what stops."
    warm_up_text = "1 frame"
    restarts_at_rate_one = True
    parameters: Mog2Parameters

    def _check_parameters(self) -> None:
        require_order(self.parameters, "var_min", "var_max")

    def _warm_up_frames(self) -> int:
        return 1

    def _layout(self, shape: FrameShape) -> Layout:
        modes = Field(np.float32, (self.parameters.n_mixtures, MEAN + shape.channels))
        return {"modes": modes, "counts": Field(np.uint8)}

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        parameters, state = self.parameters, self._state
        prior = float(np.float32(parameters.complexity_reduction_threshold))
        rates = rates_of_span(self.frames_learnt, len(frames), rate, parameters.history, pace=2)
        table = self.device.upload(np.array([(each, each * prior) for each in rates], np.float32))
        arguments = frames, masks, state.modes, state.counts, table, parameters
        self.device.launch(mog2, (self.shape.pixels,), *arguments, learning=rate != 0)

    def _learn_plate(self, plate: DeviceArray) -> None:
        self._rehearse(plate)
        self.frames_learnt = self.parameters.history

    def _draw_background(self, image: DeviceArray) -> None:
        ratio = self.parameters.background_ratio
        self.device.launch(mixture_background, (len(image),), self._state.modes, image, ratio)
