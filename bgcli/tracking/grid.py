"""How the model's cells lie on the source, and what the tracker makes of that."""

import math
from typing import NamedTuple

from bgcli.kernels.tracking.tuning import Tuning
from bgcli.tracking.tables import Scene

TUNING = Tuning()
_LONGEST_INTERVAL = 0.5  # seconds on the tracker's clock; a time lapse is tracked as if sped up
_DELAY = 4.0  # seconds
_FEWEST_HELD, _MOST_HELD = 5, 120  # frames
_MOST_HELD_PIXELS = 2**29  # an overlay must hold the pictures for as long


class Grid(NamedTuple):
    width: int  # of the source
    height: int
    across: float  # pixels along a cell
    down: float
    interval: float  # seconds from frame to frame

    @property
    def cells(self) -> tuple[int, int]:
        return math.ceil(self.width / self.across - 1e-6), math.ceil(self.height / self.down - 1e-6)

    @property
    def delay(self) -> int:
        """How many frames a tracker without hindsight holds back."""
        most = min(_MOST_HELD, _MOST_HELD_PIXELS // (self.width * self.height))
        return max(_FEWEST_HELD, min(round(_DELAY / self.interval), most))

    @property
    def step(self) -> int:
        """How many of those it takes at a time."""
        return max(1, self.delay // 4)

    @property
    def pace(self) -> float:
        """Of the tracker's clock."""
        return min(1.0, _LONGEST_INTERVAL / self.interval)

    def scene(self, subjects: int | None, gap: float | None = None) -> Scene:
        """`gap` is `--track-gap`."""
        pace, interval = self.pace, self.interval
        gap, rest = (max(TUNING.gap, 2 * interval), TUNING.rest) if gap is None else (gap, gap)
        return Scene(
            *self.cells, pace * interval, pace * gap, pace * max(gap, rest), subjects, tuning=TUNING
        )
