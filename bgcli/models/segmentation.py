"""What a job gives a model, and what it gets back. All of it lies on the model's device."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import DeviceArray
from bgcli.image.yuv import YuvFrames


@dataclass(frozen=True)
class Cells:
    """Frames that the model has shrunk before."""

    values: DeviceArray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> "Cells":
        return Cells(self.values[part])


Frames: TypeAlias = "DeviceArray | YuvFrames | Cells"
"""(T, H, W, channels) uint8, a decoder's planes, or their cells."""


class Segmentation(NamedTuple):
    """It holds until the model's next call. A cell is one pixel at the model's working size."""

    labels: DeviceArray
    """(T, h, w) masks of the cells. Records are made from these."""
    colours: DeviceArray
    """(T, h, w, channels) integers, in the model's own colour space."""
    masks: DeviceArray | None
    """(T, H, W), at least if they were asked for."""
    factor: int = 1
    """Pixels along a cell's side. The last row and column of cells may reach past the frame."""
    level: int = 1
    """One grey level in `colours`."""
    move_log: DeviceArray | None = None
    """For `camera_moves`, from a model that notices them."""
    signs: DeviceArray | None = None
    """(T, rows, columns) as in `kernels.image.signs`, from a model that `gives_signs` and can."""

    def copy(self) -> "Segmentation":
        """One that outlasts the model's next call."""
        signs = None if self.signs is None else self.signs.copy()
        return self._replace(labels=self.labels.copy(), colours=self.colours.copy(), signs=signs)

    def fill(self, part: slice, source: "Segmentation") -> None:
        self.labels[part], self.colours[part] = source.labels, source.colours
        if self.masks is not None:
            self.masks[part] = source.masks
        if self.signs is not None:
            self.signs[part] = source.signs


def watched_cells(watched: NDArray[np.uint8], factor: int) -> NDArray[np.uint8]:
    """A cell is watched if the pixel at its middle is."""
    middles = [np.minimum(np.arange(0, n, factor) + factor // 2, n - 1) for n in watched.shape]
    cells = watched[np.ix_(*middles)]
    if not cells.any():  # a region that is thinner than a cell
        cells[*(place // factor for place in watched.nonzero())] = 255
    return cells
