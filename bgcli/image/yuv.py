"""Frames as a decoder made them, on a device. They become BGR only for work that needs it."""

import functools
import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.image.colour import BLUE_SHARE, GREEN_SHARE, RED_SHARE
from bgcli.kernels.image.yuv import UNIT, Matrix, Planes, chroma_weights, planes_to_bgr
from bgcli.media import Pixels

# U and then V to blue, green and red, times 65536, for the limited range.
_WEIGHTS = {
    "bt601": ((132201, -25675, 0), (0, -53279, 104597)),
    "bt709": ((138438, -13975, 0), (0, -34925, 117489)),
}


def matrix_for(name: str, full_range: bool, *, grey: bool = False) -> Matrix:
    """With `grey`, each channel gets the colour's BT.601 luma, as in FFmpeg's own grey."""
    weights = np.array(_WEIGHTS[name])
    if grey:
        weights[...] = weights @ [[BLUE_SHARE], [GREEN_SHARE], [RED_SHARE]]
    if full_range:
        weights = (weights * 224 / 255).astype(int)
    black, luma = (0, UNIT) if full_range else (16, (65536 * 255 // 219 + 4) >> 3)
    return Matrix(black, luma, *((weights + 4) >> 3).ravel().tolist())


def converts_as_ffmpeg(width: int) -> bool:
    """Whether `to_bgr` is known to give the bytes that ffmpeg gives on x86-64."""
    return width % 8 == 0


def ffmpeg_rounds_otherwise() -> bool:
    """On other processors, only `to_bgr` gives the same frames, and so the same masks."""
    return platform.machine().lower() not in ("x86_64", "amd64")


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


@dataclass(frozen=True)
class YuvPicture:
    """A 4:2:0 picture on the host, to paint and draw on."""

    packed: Pixels
    """(H * 3 / 2, W): the three planes, one after the other."""
    matrix: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.packed) * 2 // 3, self.packed.shape[1]

    @property
    def planes(self) -> tuple[Pixels, ...]:
        height, width = self.shape
        return self.packed[:height], *self.packed[height:].reshape(2, height // 2, width // 2)


@functools.cache
def yuv_of(colour: tuple[int, int, int], matrix: Matrix) -> tuple[int, ...]:
    """The luma and chromas that `matrix` turns into this BGR colour."""
    weights = np.array([(matrix.luma, *each) for each in chroma_weights(matrix)]) / UNIT
    levels = np.linalg.solve(weights, colour) + np.array([matrix.black, 128, 128])
    return tuple(levels.round().clip(0, 255).astype(int).tolist())
