"""KNN, the nearest samples at three time scales."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import DeviceArray
from bgcli.errors import UsageError
from bgcli.kernels.subtractors.knn import RINGS, knn, knn_background, start_knn
from bgcli.models.base import Subtractor
from bgcli.models.declarations import (
    LARGEST_SQUARED_DISTANCE,
    DimmingParameters,
    rates_of_span,
    remembering,
)
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.options import option


def ring_periods(rate: float, samples: int) -> list[int]:
    """Frames between updates of each ring, so that they span 30%, 30% and 30% of the weight."""
    short, middle, long = (int(math.log(left) / math.log1p(-rate)) for left in (0.7, 0.4, 0.1))
    spans = [short + 1, middle - short, long - middle]
    return [span // samples + 1 for span in spans]


class KnnParameters(DimmingParameters):
    owner = "knn"

    history: int = remembering(500)
    dist2_threshold: float = option(
        400.0, "the squared distance within which a sample is near", 0.01, LARGEST_SQUARED_DISTANCE
    )
    n_samples: int = option(7, "samples in each of the short-, mid- and long-term memories", 1, 85)
    knn_samples: int = option(2, "near samples that make a pixel background", 1, 255)


class Knn(Subtractor):
    name = "knn"
    summary = "Nearest stored samples. Copes with leaves and flicker; soon absorbs what stops."
    warm_up_text = "2 x knn_samples frames"
    restarts_at_rate_one = True
    parameters: KnnParameters

    def _check_parameters(self) -> None:
        needed, held = self.parameters.knn_samples, RINGS * self.parameters.n_samples
        if needed > held:
            raise UsageError(f"knn_samples must be at most 3 x n_samples ({held}), got {needed}")

    def _warm_up_frames(self) -> int:
        return 2 * int(self.parameters.knn_samples)

    def _layout(self, shape: FrameShape) -> Layout:
        return {
            "samples": Field(np.uint8, (RINGS * self.parameters.n_samples, shape.channels + 1)),
            "cursors": Field(np.uint8, (RINGS,)),
            "clocks": Field(np.int32, (RINGS, 3), tiled=False, on_host=True),
        }

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        if rate == 0 and self.frames_learnt < self._warm_up_frames():
            # Nothing is trusted yet, so freezing settles for the first frame.
            self._learn_plate(self.device.upload(self.background()))
        device, state = self.device, self._state
        schedule = self._advance_clocks(len(frames), rate) if rate != 0 else state.clocks[None]
        far = math.ceil(self.parameters.dist2_threshold)
        limit = np.array([far], np.uint16 if far < 2**16 else np.int32)
        arguments = frames, masks, state.samples, state.cursors, device.upload(schedule), self.seed
        device.launch(
            knn, (self.shape.pixels,), *arguments, device.upload(limit), self.parameters, rate != 0
        )

    def _advance_clocks(self, count: int, rate: float | None) -> NDArray[Any]:
        """Each frame's clock, period and round for each ring."""
        parameters, clocks = self.parameters, self._state.clocks.tolist()
        rates = rates_of_span(self.frames_learnt, count, rate, parameters.history, pace=2)
        schedule = []
        for learnt, each in enumerate(rates, self.frames_learnt + 1):
            schedule.append(clocks)
            # Until the warm-up is over every frame is stored, however slow the rate.
            warming = learnt < self._warm_up_frames()
            periods = [1] * RINGS if warming else ring_periods(each, parameters.n_samples)
            clocks = [
                [clock + 1, period, turn] if clock + 1 < due else [0, due, (turn + 1) % 2**31]
                for (clock, period, turn), due in zip(clocks, periods, strict=True)
            ]
        self._state.clocks[:] = clocks
        return np.array(schedule, np.int32)

    def _learn_plate(self, plate: DeviceArray) -> None:
        image = plate.reshape(self.shape.pixels, -1)
        self.device.launch(start_knn, (len(image),), image, self._state.samples)
        self.frames_learnt = max(self.parameters.history, self._warm_up_frames())

    def _draw_background(self, image: DeviceArray) -> None:
        self.device.launch(knn_background, (len(image),), self._state.samples, image)
