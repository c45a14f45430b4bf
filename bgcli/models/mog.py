"""MOG, the Gaussian mixture with a variance for each channel."""

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.kernels.subtractors.mixture import mixture_background
from bgcli.kernels.subtractors.mog import NEW_DEVIATION, VARIANCES, mog
from bgcli.models.base import Subtractor
from bgcli.models.declarations import rates_of_span, remembering
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.options import Options, option


class MogParameters(Options):
    owner = "mog"

    history: int = remembering(200)
    n_mixtures: int = option(5, "the most modes for each pixel", 1, 8)
    background_ratio: float = option(
        0.7, "the weight of the modes that count as background", 0.01, 0.999
    )
    noise_sigma: float = option(15.0, "the least deviation of a channel", 0.01, 255)


class Mog(Subtractor):
    name = "mog"
    summary = "Gaussian mixture. Little noise, but misses objects of low contrast."
    restarts_at_rate_one = True
    parameters: MogParameters

    def _layout(self, shape: FrameShape) -> Layout:
        modes = Field(np.float32, (self.parameters.n_mixtures, VARIANCES + 2 * shape.channels))
        return {"modes": modes}

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        parameters, state = self.parameters, self._state
        rates = rates_of_span(self.frames_learnt, len(frames), rate, parameters.history, pace=1)
        table = self.device.upload(np.array(rates, np.float32))
        arguments = frames, masks, state.modes, table, parameters
        self.device.launch(mog, (self.shape.pixels,), *arguments, learning=rate != 0)

    def _learn_plate(self, plate: DeviceArray) -> None:
        self._rehearse(plate)
        # Seen again at this rate, the plate's variance falls from a new mode's to the least.
        settling = 1 - min(self.parameters.noise_sigma / NEW_DEVIATION, 0.99) ** 2
        self._rehearse(plate, settling)
        self.frames_learnt = self.parameters.history

    def _draw_background(self, image: DeviceArray) -> None:
        ratio = self.parameters.background_ratio
        self.device.launch(mixture_background, (len(image),), self._state.modes, image, ratio)
