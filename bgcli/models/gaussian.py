"""One running Gaussian for each pixel."""

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.kernels.image.colour import draw_colours
from bgcli.kernels.subtractors.gaussian import gaussian
from bgcli.models.base import Subtractor
from bgcli.models.declarations import LONGEST_HISTORY, rates_of_span, remembering, require_order
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.options import Options, option


class GaussianParameters(Options):
    owner = "gaussian"

    history: int = remembering(100)
    var_threshold: float = option(
        9.0, "squared deviations within which a pixel is background", 0.01, 1e6
    )
    var_init: float = option(100.0, "a channel's variance at the start", 0.001, 1e6)
    var_min: float = option(25.0, "the least variance", 0.001, 1e6)
    var_max: float = option(400.0, "the greatest variance", 0.001, 1e6)
    absorb_after: int = option(
        150, "frames of foreground after which a pixel starts anew", 1, LONGEST_HISTORY
    )


class Gaussian(Subtractor):
    name = "gaussian"
    summary = "One Gaussian for each pixel, learnt from background alone. Simple; for calm scenes."
    warm_up_text = "1 frame"
    parameters: GaussianParameters

    def _check_parameters(self) -> None:
        require_order(self.parameters, "var_min", "var_max")

    def _warm_up_frames(self) -> int:
        return 1

    def _layout(self, shape: FrameShape) -> Layout:
        return {"gaussians": Field(np.float32, (shape.channels + 2,))}

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        rates = rates_of_span(
            self.frames_learnt, len(frames), rate, self.parameters.history, pace=1
        )
        table = self.device.upload(np.array(rates, np.float32))
        arguments = frames, masks, self._state.gaussians, table, self.parameters
        self.device.launch(gaussian, (self.shape.pixels,), *arguments, learning=rate != 0)

    def _learn_plate(self, plate: DeviceArray) -> None:
        self._rehearse(plate)
        self.frames_learnt = self.parameters.history

    def _draw_background(self, image: DeviceArray) -> None:
        self.device.launch(draw_colours, (len(image),), self._state.gaussians, image)
