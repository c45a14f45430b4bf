"""Clean-up of masks: what a user asks for, and the filters that do it on a device."""

from dataclasses import dataclass

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.errors import UsageError
from bgcli.image.components import Regions
from bgcli.kernels.image import morphology
from bgcli.options import Option

WIDEST_BOX = 255
_DECLARED = (
    Option("median", 0, "side of the majority filter", 0, WIDEST_BOX),
    Option("open", 0, "side of the opening", 0, WIDEST_BOX),
    Option("close", 0, "side of the closing", 0, WIDEST_BOX),
    Option("min_area", 0, "pixels in the smallest region that is kept", 0, 2**31 - 1),
)


@dataclass(frozen=True)
class CleanUp:
    """Steps that follow any method, in this order. Sides are in pixels; 0 leaves a step out."""

    median: int = 0
    open: int = 0
    close: int = 0
    min_area: int = 0

    def __post_init__(self) -> None:
        for parameter in _DECLARED:
            object.__setattr__(self, parameter.name, parameter.check(getattr(self, parameter.name)))
        require_odd("median", self.median)

    @property
    def has_filters(self) -> bool:
        return max(self.median, self.open, self.close) > 1


def require_odd(name: str, side: int) -> None:
    if side and side % 2 == 0:
        raise UsageError(f"{name} must be odd, or 0 for none, got {side}")


class MaskFilters(Regions):
    """Square filters, in place on (T, H, W) masks. Borders are replicated."""

    def clean(self, masks: DeviceArray, steps: CleanUp) -> None:
        self.median(masks, steps.median)
        self.open(masks, steps.open)
        self.close(masks, steps.close)
        self.remove_small(masks, steps.min_area)

    def median(self, masks: DeviceArray, side: int) -> None:
        self._boxes(masks, side, side * side // 2 + 1)

    def open(self, masks: DeviceArray, side: int) -> None:
        self._boxes(masks, side, side * side, 1)

    def close(self, masks: DeviceArray, side: int) -> None:
        self._boxes(masks, side, 1, side * side)

    def dilate(self, masks: DeviceArray, side: int) -> None:
        self._boxes(masks, side, 1)

    def smooth(self, masks: DeviceArray) -> None:
        """Round off outlines with a 5x5 binomial blur."""
        sums = self._scratch("columns", masks.shape, np.uint8)
        self.device.launch(morphology.blur_columns, masks.shape, masks, sums)
        self.device.launch(morphology.threshold_blur, masks.shape, masks, sums)

    def restrict(self, masks: DeviceArray, watched: DeviceArray) -> None:
        """Clear what is 0 in an (H, W) picture of 0s and 255s."""
        self.device.launch(morphology.restrict, masks.shape, masks, watched)

    def count_foreground(self, masks: DeviceArray) -> DeviceArray:
        counts = self.device.zeros((len(masks),), np.int32)
        grid = len(masks), -(-masks.shape[1] // morphology.COUNTED_ROWS), masks.shape[2]
        self.device.launch(morphology.count_foreground, grid, masks, counts)
        return counts

    def _boxes(self, masks: DeviceArray, side: int, *counts_needed: int) -> None:
        """One or two passes, each of which keeps the pixels whose box holds enough foreground."""
        if side <= 1:
            return
        grid, launch = masks.shape, self.device.launch
        counts = self._scratch("columns", grid, np.uint8)
        halfway = [self._scratch("halfway", grid, np.uint8) for _ in counts_needed[1:]]
        stages = [masks, *halfway, masks]
        for turn, needed in enumerate(counts_needed):
            # An even box has no centre; reflecting it for the second pass keeps shapes in place.
            box = -((side - turn) // 2), side
            launch(morphology.count_in_columns, grid, stages[turn], counts, *box)
            arguments = masks, counts, stages[turn + 1], *box, needed
            launch(morphology.threshold_boxes, grid, *arguments, fits_byte=side * side < 256)
