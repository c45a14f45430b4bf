"""GSOC, the sample model with blink suppression."""

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.kernels.subtractors.gsoc import (
    NO_MESSAGE,
    Exchange,
    Moment,
    gsoc,
    gsoc_background,
    start_gsoc,
)
from bgcli.models.frame_checks import FrameShape
from bgcli.models.sample_model import SampleModel, SampleParameters
from bgcli.models.state import Field, Layout
from bgcli.options import option

AUTOMATIC_RATE = 0.1


class GsocParameters(SampleParameters):
    owner = "gsoc"

    replace_rate: float = option(0.003, "the chance that a foreground colour is stored", 0, 1)
    propagation_rate: float = option(0.01, "the chance that a trusted sample spreads", 0, 1)
    hits_threshold: int = option(32, "matches after which a sample is trusted", 0, 65533)
    alpha: float = option(0.01, "the threshold's share of the mean squared distance", 0, 1000)
    beta: float = option(0.0022, "the threshold's constant part, for colours in 0..1", 0, 3)
    blinking_suppression_decay: float = option(
        0.1, "what remains of a blink after a frame", 0, 0.999
    )
    blinking_suppression_multiplier: float = option(
        0.1, "how fast blinking pixels are learnt", 0, 1000
    )


class Gsoc(SampleModel):
    name = "gsoc"
    summary = "Stored samples with clean-up. Good on water and leaves; poor when the light changes."
    moving_fields = ("colours", "stamps", "hits")
    parameters: GsocParameters

    @property
    def _exchange_period(self) -> int:
        """Exchanging seldom, at a higher rate, lets pixels run alone for several frames."""
        rate = self.parameters.propagation_rate
        return (
            1 if self.parameters.mc else next(n for n in (8, 4, 2, 1) if n * rate <= 0.25 or n == 1)
        )

    def _own_layout(self, shape: FrameShape) -> Layout:
        count = self.parameters.n_samples
        planes = 2, shape.channels, shape.pixels + 2 * shape.width
        return {
            "colours": Field(np.int16, (count, shape.channels)),
            "stamps": Field(np.uint16, (count,)),
            "hits": Field(np.uint16, (count,)),
            "levels": Field(np.float32, (3,)),
            "messages": Field(np.int16, planes, tiled=False),
        }

    def _longest_span(self, rate: float | None) -> float:
        period = self._exchange_period
        return min(period - self.frames_learnt % period, super()._longest_span(rate))

    def _fill_new(self, frame: DeviceArray, origins: DeviceArray) -> None:
        state = self._state
        if not self.frames_learnt:
            state.messages[:] = NO_MESSAGE
        self.device.launch(start_gsoc, (len(frame),), frame, state, state.levels, origins)

    def _classify(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        state, period, learning = self._state, self._exchange_period, rate != 0
        turn, within = divmod(self.frames_learnt, period)
        sends = within + len(frames) == period
        post = Exchange(
            inbox=state.messages[1 - turn % 2],
            outbox=state.messages[turn % 2],
            receive=within == 0,
            send_rate=self.parameters.propagation_rate * period if sends else -1,
            width=self.shape.width,
        )
        stamp = self._stamp_now(state.stamps) if learning else 0
        now = Moment(self.seed, self.frames_learnt % 2**32, stamp, rate or AUTOMATIC_RATE)
        arguments = frames, masks, state, state.levels, now, post, self.parameters, learning
        self.device.launch(gsoc, (self.shape.pixels,), *arguments)

    def _draw_background(self, image: DeviceArray) -> None:
        threshold = self.parameters.hits_threshold
        self.device.launch(gsoc_background, (len(image),), self._state, image, threshold)
