"""CNT, the counter of stable grey levels."""

import math

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.errors import UsageError
from bgcli.kernels.image.colour import draw_colours
from bgcli.kernels.subtractors.cnt import CREDIT, cnt, start_cnt
from bgcli.models.base import Subtractor
from bgcli.models.declarations import require_order
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.options import Options, option


class CntParameters(Options):
    owner = "cnt"

    min_pixel_stability: int = option(
        15, "frames for which a level must last to be background", 1, 65534
    )
    use_history: bool = option(
        True, "remember the longest-lasting level; if false, use only the current one"
    )
    max_pixel_stability: int = option(
        900, "the most frames of stability that a remembered level counts", 2, 65535
    )


class Cnt(Subtractor):
    name = "cnt"
    summary = "Counts how long each grey level lasts. The fastest and smallest; blind to colour."
    warm_up_text = "min_pixel_stability frames"
    restarts_at_rate_one = True
    parameters: CntParameters

    def _check_parameters(self) -> None:
        require_order(self.parameters, "min_pixel_stability", "max_pixel_stability", strict=True)

    def _checked_rate(self, rate: object) -> float | None:
        checked, parameters = super()._checked_rate(rate), self.parameters
        if checked in (None, 0, 1):
            return checked
        if not parameters.use_history:
            raise UsageError("cnt without use_history has no learning rate; give 0 or none")
        if self._most_credit(checked) <= parameters.min_pixel_stability:
            least = (parameters.min_pixel_stability + 1) / parameters.max_pixel_stability
            raise UsageError(
                f"cnt would never find background at a learning rate of {checked:g}; "
                f"give 0, or {math.ceil(least * 1e5) / 1e5:g} or more"
            )
        return checked

    def _most_credit(self, rate: float | None) -> int:
        return int(self.parameters.max_pixel_stability * (rate or 1))

    def _warm_up_frames(self) -> int:
        return int(self.parameters.min_pixel_stability)

    def _layout(self, shape: FrameShape) -> Layout:
        return {
            "counters": Field(np.uint16, (CREDIT + 1,)),
            "colours": Field(np.uint8, (shape.channels,)),
        }

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        parameters, grid = self.parameters, (self.shape.pixels,)
        if not self.frames_learnt:
            self.device.launch(start_cnt, grid, frames[0], self._state, run=0, credit=0)
        rule = "frozen" if rate == 0 else "history" if parameters.use_history else "plain"
        limits = parameters.min_pixel_stability, self._most_credit(rate)
        self.device.launch(cnt, grid, frames, masks, self._state, *limits, rule)

    def _learn_plate(self, plate: DeviceArray) -> None:
        needed, most = self.parameters.min_pixel_stability, self.parameters.max_pixel_stability
        image = plate.reshape(self.shape.pixels, -1)
        run = 0 if self.parameters.use_history else needed
        self.device.launch(start_cnt, (len(image),), image, self._state, run, credit=most)
        self.frames_learnt = most

    def _draw_background(self, image: DeviceArray) -> None:
        self.device.launch(draw_colours, (len(image),), self._state.colours, image)
