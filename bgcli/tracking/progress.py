"""Whether a track is getting anywhere, and whether it stirs."""

import math
from typing import NamedTuple

from bgcli.image.blobs import Blob
from bgcli.tracking.boxes import Box, overhang

_STEP = 1.5  # cells; less is the mask's jitter
_PATIENCE = 8.0  # seconds between the steps of one journey
_PAUSE = 0.8
_DIRECT = 0.6  # the least part of its path that a journey gains
_STIR_MEMORY = 1.0  # seconds
_STIR_LIMIT, _STIRRING = 0.04, 0.09  # one jolt, such as a key frame, is never enough


class Journey(NamedTuple):
    steps: int = 0  # each took it farther from where it set out
    distance: float = 0.0
    seconds: float = 0.0
    path: float = 0.0


class Progress:
    def __init__(self, blob: Blob, time: float) -> None:
        self.steps = 0  # of the present journey
        self.longest = Journey()
        self.stepped = time
        self.pace = 0.0  # seconds between its last two steps
        self.is_steady = False  # whether the last followed on from the one before
        self.path = 0.0  # in all its life
        self.stirred = 0.0  # seconds in all
        self._began = self._gained = self._time = time
        self._distance = self._path = self._stir = 0.0
        self._has_changed = False  # since its last step
        self._origin = self._foothold = blob.edges
        self._range = blob.x, blob.y, blob.x, blob.y

    @property
    def reach(self) -> float:
        """Across all the places where it has been."""
        left, top, right, bottom = self._range
        return math.hypot(right - left, bottom - top)

    def set_out(self) -> None:
        """It begins as a part of something that moves."""
        self.steps = 1

    def is_under_way(self, time: float) -> bool:
        return self.steps > 0 and time - self._gained < 0.5

    def step(self, box: Box, time: float, size: float, *, is_cut: bool) -> bool:
        """Whether it has taken one. A box that `is_cut` by the border shows only one end move."""
        # A ghost that wears away changes its box, but none of its colours.
        give = 0.5 if is_cut else 0.25 if self._has_changed else 0.0
        stride = _displacement(self._foothold, box, give)
        if stride < _STEP + 0.01 * size:
            return False
        # After a pause, only a small step is creeping. A large one is a jump, as in a clock.
        patience = min(_PATIENCE, 3 + 3 * self.pace) if stride < 2 * _STEP else _PAUSE
        if time - self._gained > max(patience, 2.5 * (time - self._time)):
            self.steps = 0
        if not self.steps:
            self._origin, self._began = self._foothold, self._time
            self._distance = self._path = 0.0
        self.is_steady = self.steps > 0 and time - self.stepped <= max(_PAUSE, 3 * self.pace)
        self.pace, self.stepped = time - self.stepped, time
        self._foothold, self._has_changed = box, False
        self._path += stride
        self.path += stride
        x, y, (left, top, right, bottom) = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, self._range
        self._range = min(left, x), min(top, y), max(right, x), max(bottom, y)
        if (distance := _displacement(self._origin, box, give)) > self._distance + stride / 3:
            self.steps, self._distance, self._gained = self.steps + 1, distance, time
            if distance > max(self.longest.distance, _DIRECT * self._path):
                self.longest = Journey(self.steps, distance, time - self._began, self._path)
        return True

    def look(self, blob: Blob, unrest: float) -> float:
        """The share of it that has changed, beyond what has in the scene."""
        self._has_changed |= blob.changed > 3 * unrest * blob.area
        return (blob.changed - 1) / blob.area - 3 * unrest

    def stirs(self, change: float, time: float, *, is_own: bool) -> bool:
        elapsed, self._time = time - self._time, time
        self._stir *= max(0.7, 1 - elapsed / _STIR_MEMORY)
        if change <= 0:
            return False
        self._stir = min(self._stir + min(change, _STIR_LIMIT), 2 * _STIRRING)
        if self._stir < _STIRRING:
            return False
        self.stirred += elapsed * is_own
        return True


def _displacement(old: Box, new: Box, give: float) -> float:
    """An end that moves by itself moves the box by `give` of that."""
    left, top, right, bottom = new[0] - old[0], new[1] - old[1], new[2] - old[2], new[3] - old[3]
    rigid = 1 - 2 * give
    across = rigid * overhang(left, right) + give * (left + right)
    return math.hypot(across, rigid * overhang(top, bottom) + give * (top + bottom))
