"""LSBP, the sample model with a texture descriptor."""

import functools

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.image.motion import Points
from bgcli.kernels.subtractors.lsbp import (
    Exchange,
    Moment,
    lsbp,
    lsbp_background,
    settle_lsbp,
    start_lsbp,
)
from bgcli.kernels.subtractors.lsbp_descriptor import (
    OUTSIDE,
    describe,
    float_grey,
    measure_roughness,
)
from bgcli.models.declarations import require_order
from bgcli.models.frame_checks import FrameShape
from bgcli.models.sample_model import SampleModel, SampleParameters
from bgcli.models.state import Field, Layout
from bgcli.options import option


class LsbpParameters(SampleParameters):
    owner = "lsbp"

    lsbp_radius: int = option(16, "the radius of the descriptor's circle, in pixels", 1, 1024)
    t_lower: float = option(2.0, "the fewest frames between updates", 1, 1e6)
    t_upper: float = option(32.0, "the most frames between updates", 1, 1e6)
    t_inc: float = option(1.0, "how fast that interval grows in foreground", 0, 1e6)
    t_dec: float = option(0.05, "how fast it shrinks in background", 0, 1e6)
    r_scale: float = option(10.0, "the colour threshold's goal, in mean distances", 0, 1e6)
    r_inc_dec: float = option(0.005, "how fast the threshold moves toward it", 0, 0.999)
    lsbp_threshold: int = option(8, "differing bits at which descriptors do not match", 1, 33)
    min_count: int = option(2, "matching samples that make a pixel background", 1, 1023)


class Lsbp(SampleModel):
    name = "lsbp"
    summary = "Stored samples of colour and texture, with clean-up. The slowest."
    moving_fields = ("colours", "descriptors", "distances")
    parameters: LsbpParameters

    def _check_parameters(self) -> None:
        require_order(self.parameters, "t_lower", "t_upper")
        require_order(self.parameters, "min_count", "n_samples")

    def _own_layout(self, shape: FrameShape) -> Layout:
        count = self.parameters.n_samples
        return {
            "colours": Field(np.uint8, (count + 1, shape.channels)),
            "descriptors": Field(np.uint32, (count + 1,)),
            "distances": Field(np.uint8, (count,)),
            "levels": Field(np.float32, (2,)),
            "messages": Field(np.uint16, (2, shape.pixels + 2 * shape.width + 2), tiled=False),
        }

    def _longest_span(self, rate: float | None) -> float:
        return 1

    @functools.cached_property
    def _roughness(self) -> DeviceArray:
        sides = (side + 2 * self.parameters.lsbp_radius for side in self.shape[:2])
        roughness = self.device.empty((1, *sides), np.int16)
        roughness[...] = OUTSIDE
        return roughness

    def _describe(self, frame: DeviceArray) -> DeviceArray:
        launch, grid = self.device.launch, (1, *self.shape[:2])
        grey = self._scratch("grey", grid, np.float32)
        descriptors = self._scratch("descriptors", grid, np.uint32)
        roughness = self._roughness, self.parameters.lsbp_radius
        launch(float_grey, grid, frame.reshape(1, *self.shape), grey)
        launch(measure_roughness, grid, grey, *roughness)
        launch(describe, grid, *roughness, descriptors)
        return descriptors.reshape(-1)

    def _fill_new(self, frame: DeviceArray, origins: DeviceArray) -> None:
        state, interval = self._state, (self.parameters.t_lower + self.parameters.t_upper) / 2
        arguments = frame, self._describe(frame), state, state.levels, origins, interval
        self.device.launch(start_lsbp, (len(frame),), *arguments)

    def _post_and_moment(self, rate: float | None) -> tuple[Exchange, Moment]:
        messages, turn = self._state.messages, self.frames_learnt % 2
        post = Exchange(messages[1 - turn], messages[turn], self.shape.width)
        return post, Moment(self.seed, self.frames_learnt % 2**32, rate or 0)

    def _move_samples(self, homography: Points) -> DeviceArray:
        """Messages are addressed to pixels, so they are delivered before anything moves."""
        post, now = self._post_and_moment(None)
        self.device.launch(settle_lsbp, (self.shape.pixels,), self._state, post, now)
        post.inbox[:] = 0
        return super()._move_samples(homography)

    def _classify(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        state, (post, now) = self._state, self._post_and_moment(rate)
        arguments = frames, self._describe(frames), masks[0], state, state.levels, now, post
        self.device.launch(lsbp, (self.shape.pixels,), *arguments, self.parameters, rate != 0)

    def _draw_background(self, image: DeviceArray) -> None:
        self.device.launch(lsbp_background, (len(image),), self._state, image)
