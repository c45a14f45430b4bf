"""What the two kinds of stored classifier have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, Scratch
from bgcli.errors import UsageError
from bgcli.features.arrays import as_images, grey_of
from bgcli.features.rectangles import WHOLE_TYPES
from bgcli.storage import Target


class Classifier(ABC):
    """Names images, or boxes in a frame. Use one from one thread at a time."""

    classes: list[str]
    least_side = 1
    """A box is widened to this."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._scratch = Scratch(device)

    @abstractmethod
    def classify_grey(self, images: Sequence[NDArray[Any]]) -> list[str]:
        """The class of each (H, W) uint8 or uint16 host image, whatever its size."""

    @abstractmethod
    def save(self, target: Target) -> None: ...

    def check_fits(self, size: tuple[int, ...], name: object) -> None:  # noqa: B027
        """Refuse an image of this height and width, if it is too small to classify."""

    def classify(self, image: Any) -> str:
        """The class of one (H, W) grey or (H, W, 3) BGR image."""
        return self.classify_grey([self._grey(self._one_frame(image, "image"))])[0]

    def label(self, frame: Any, boxes: Any) -> list[str]:
        """The class of each (x, y, width, height) row of `boxes`, in a grey or BGR frame."""
        pixels = self._one_frame(frame, "frame")
        places = np.asarray(boxes)
        if not places.size:
            return []
        if places.shape[1:] != (4,) or places.dtype.kind not in "uif":
            raise UsageError(f"boxes must be (N, 4) numbers, got {places.dtype} {places.shape}")
        crops = []
        for x, y, width, height in places.tolist():
            rows, columns = (
                self._span(y, height, len(pixels)),
                self._span(x, width, pixels.shape[1]),
            )
            if rows is None or columns is None:
                raise UsageError(
                    f"boxes must cover part of the {pixels.shape[1]}x{pixels.shape[0]} frame, "
                    f"got {[x, y, width, height]}"
                )
            crops.append(self._grey(pixels[rows, columns]))
        return self.classify_grey(crops)

    def _span(self, start: float, length: float, size: int) -> slice | None:
        if not (0 < length < 2**31 and -length < start < size):
            return None
        first, last = max(int(start), 0), min(int(np.ceil(start + length)), size)
        if (missing := self.least_side - (last - first)) > 0:
            first = max(min(first - missing // 2, size - self.least_side), 0)
            last = first + self.least_side
        return slice(first, last)

    def _one_frame(self, frame: Any, name: str) -> Any:
        images = as_images(frame, self.device, name, WHOLE_TYPES)
        if not images.single:
            raise UsageError(f"{name} must have shape (H, W) or (H, W, 3), got {np.shape(frame)}")
        return images.frames[0]

    def _grey(self, pixels: Any) -> NDArray[Any]:
        grey = grey_of(self.device, self._scratch, self.device.upload(pixels[None]))
        return np.array(self.device.download(grey[0]))
