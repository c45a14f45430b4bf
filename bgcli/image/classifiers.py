"""What the two kinds of stored classifier have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, Scratch
from bgcli.errors import UsageError
from bgcli.image.arrays import WHOLE_TYPES, as_images, grey_of
from bgcli.storage import Target


class Classifier(ABC):
    """Names images, or boxes in a frame. Use one from one thread at a time."""

    classes: list[str]

    def __init__(self, device: Device) -> None:
        self.device = device
        self._scratch = Scratch(device)

    @abstractmethod
    def classify_grey(self, images: Sequence[NDArray[Any]]) -> list[str]:
        """The class of each (H, W) uint8 or uint16 host image, whatever its size."""

    @abstractmethod
    def label_grey(self, frame: NDArray[Any], boxes: NDArray[np.int64]) -> list[str]:
        """The class of each of at least one box, which lies inside the grey host frame."""

    @abstractmethod
    def save(self, target: Target) -> None: ...

    def check_fits(self, size: tuple[int, ...], name: object) -> None:  # noqa: B027
        """Refuse an image of this height and width, if it is too small to classify."""

    def classify(self, image: Any) -> str:
        """The class of one (H, W) grey or (H, W, 3) BGR image."""
        return self.classify_grey([self._grey(image, "image")])[0]

    def label(self, frame: Any, boxes: Any) -> list[str]:
        """The class of each (x, y, width, height) row of `boxes`, in a grey or BGR frame."""
        grey, places = self._grey(frame, "frame"), np.asarray(boxes)
        if not places.size:
            return []
        if places.shape[1:] != (4,) or places.dtype.kind not in "uif":
            raise UsageError(f"boxes must be (N, 4) numbers, got {places.dtype} {places.shape}")
        corners, size = places[:, :2].astype(float), grey.shape[::-1]
        starts, ends = corners.clip(0, size), (corners + places[:, 2:]).clip(0, size)
        if not (covers := (ends > starts).all(axis=1)).all():
            raise UsageError(
                f"boxes must cover part of the {size[0]}x{size[1]} frame, "
                f"got {places[~covers][0].tolist()}"
            )
        inside = np.hstack([np.floor(starts), np.ceil(ends) - np.floor(starts)])
        return self.label_grey(grey, inside.astype(np.int64))

    def _grey(self, image: Any, name: str) -> NDArray[Any]:
        images = as_images(image, self.device, name, WHOLE_TYPES)
        if not images.single:
            raise UsageError(f"{name} must have shape (H, W) or (H, W, 3), got {np.shape(image)}")
        grey = grey_of(self.device, self._scratch, self.device.upload(images.frames))
        return self.device.download(grey[0])
