"""Frames as a decoder made them, on a device. They become BGR only for work that needs it."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.image.yuv import UNIT, Matrix, Planes, planes_to_bgr

# U to blue, U to green, V to green and V to red, times 65536, for the limited range.
_WEIGHTS = {
    "bt601": (132201, -25675, -53279, 104597),
    "bt709": (138438, -13975, -34925, 117489),
}


def matrix_for(name: str, full_range: bool, *, grey: bool = False) -> Matrix:
    weights = (0, 0, 0, 0) if grey else _WEIGHTS[name]
    if full_range:
        return Matrix(0, UNIT, *((int(weight * 224 / 255) + 4) >> 3 for weight in weights))
    return Matrix(16, ((65536 * 255 // 219) + 4) >> 3, *((weight + 4) >> 3 for weight in weights))


def converts_as_ffmpeg(width: int) -> bool:
    """Whether `to_bgr` is known to give the bytes that ffmpeg gives here."""
    return platform.machine().lower() in ("x86_64", "amd64") and width % 8 == 0


@dataclass(frozen=True)
class YuvFrames:
    planes: Sequence[Planes]
    matrix: Matrix
    height: int
    width: int

    def __len__(self) -> int:
        return len(self.planes)

    def __getitem__(self, part: slice) -> Self:
        return replace(self, planes=self.planes[part])

    def to_bgr(self, device: Device, frames: DeviceArray | None = None) -> DeviceArray:
        """(T, H, W, 3) pixels, in `frames` if that is given."""
        if frames is None:
            frames = device.empty((len(self), self.height, self.width, 3), np.uint8)
        grid = self.height, self.width // 2
        for planes, frame in zip(self.planes, frames, strict=True):
            device.launch(planes_to_bgr, grid, planes, self.matrix, frame.reshape(*grid, 6))
        return frames
