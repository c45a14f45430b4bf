"""What a model accepts as a frame, and how a frame's shape is put into words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bgcli.devices import Device
from bgcli.errors import UsageError

LONGEST_SIDE = 16384


class FrameShape(NamedTuple):
    height: int
    width: int
    channels: int

    @classmethod
    def of(cls, shape: Sequence[int], argument: str) -> "FrameShape":
        if len(shape) < 2 or tuple(shape[2:]) not in ((), (1,), (3,)):
            raise UsageError(
                f"{argument} must be (H, W, 3) BGR or (H, W) grey, got shape {tuple(shape)}"
            )
        found = cls(int(shape[0]), int(shape[1]), 3 if tuple(shape[2:]) == (3,) else 1)
        if min(found) < 1 or max(found) > LONGEST_SIDE:
            raise UsageError(f"{argument} is {found}; each side must be 1 to {LONGEST_SIDE} pixels")
        return found

    @property
    def pixels(self) -> int:
        return self.height * self.width

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {'colour' if self.channels == 3 else 'grey'}"


def check_array(array: Any, argument: str, device: Device) -> None:
    if not isinstance(array, np.ndarray | device.xp.ndarray):
        kinds = "NumPy" if device.name == "cpu" else "NumPy or CuPy"
        got = f"{type(array).__module__}.{type(array).__name__}".removeprefix("builtins.")
        raise UsageError(f"{argument} must be a {kinds} array on {device.name}, got {got}")
    if array.dtype != np.uint8:
        raise UsageError(f"{argument} must be uint8, got {array.dtype}")
