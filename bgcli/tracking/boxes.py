"""Boxes, in cells."""

from typing import NamedTuple

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


class Bounds(NamedTuple):
    width: int
    height: int

    @property
    def slack(self) -> float:
        """A distance that is small for a picture of this size."""
        return 0.03 * max(self)

    def cuts(self, box: Box) -> bool:
        return box[0] < 1 or box[1] < 1 or box[2] > self.width - 1 or box[3] > self.height - 1


def overhang(low: float, high: float) -> float:
    """How far an interval has surely moved, given how far its two ends did."""
    if low > 0 and high > 0:
        return low if low < high else high
    if low < 0 and high < 0:
        return low if low > high else high
    return 0.0
