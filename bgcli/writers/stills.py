"""Single frames, kept as the decoder made them until one is wanted as a picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from bgcli.devices import Device
from bgcli.image.yuv import matrix_for
from bgcli.kernels.image.yuv import UNIT, Matrix, chroma_weights
from bgcli.media import Batch, Pixels, VideoInfo

Size = tuple[int, int]
Edges = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture."""


class Still(NamedTuple):
    arrays: list[Pixels]
    """The three planes if there is a `matrix`, or else one BGR or grey frame."""
    matrix: Matrix | None = None

    def image(self, size: Size, part: Edges = (0, 0, 1, 1)) -> Image.Image:
        """A part of it in RGB. It is shrunk first, so that few pixels are converted."""
        layers = [_resized(Image.fromarray(each), size, part) for each in self.arrays]
        if matrix := self.matrix:
            rows = [
                (matrix.luma, u, v, -matrix.luma * matrix.black - 128 * (u + v))
                for u, v in reversed(chroma_weights(matrix))
            ]
            weights = tuple(weight / UNIT for row in rows for weight in row)
            return Image.merge("RGB", layers).convert("RGB", weights)
        return Image.merge("RGB", layers[0].convert("RGB").split()[::-1])


def _resized(image: Image.Image, size: Size, part: Edges) -> Image.Image:
    left, top, right, bottom = (
        edge * side for edge, side in zip(part, image.size * 2, strict=True)
    )
    is_enlarged = size[0] > 2 * (right - left)
    method = Image.Resampling.BICUBIC if is_enlarged else Image.Resampling.BILINEAR
    return image.resize(size, method, (left, top, right, bottom), reducing_gap=1.0)


def still_of(batch: Batch, index: int, info: VideoInfo, device: Device) -> Still:
    """It holds on to no other frame of the batch."""
    if not batch.planes:
        return Still([batch.frames[index].copy()])
    planes, (height, width) = batch.planes[index], info.frame_shape[:2]
    luma, u, v = planes[:3]
    if not planes.is_on_host:
        luma, chromas = device.download(luma), device.download(u)
        u, v = chromas[:, ::2], chromas[:, 1::2]
    halves = [each[: height // 2, : width // 2] for each in (u, v)]
    return Still([luma[:height, :width], *halves], matrix_for(planes.matrix, planes.full_range))


def median_of(stills: Sequence[Still]) -> Still:
    by_plane = zip(*(still.arrays for still in stills), strict=True)
    return Still([_median(arrays) for arrays in by_plane], stills[0].matrix)


def _median(arrays: Sequence[Pixels]) -> Pixels:
    """Half of a bubble sort on whole arrays, which is some 30 times as quick as np.median."""
    left = list(arrays)
    for _ in range(len(arrays) // 2 + 1):
        largest = left.pop()
        for index, array in enumerate(left):
            left[index], largest = np.minimum(array, largest), np.maximum(array, largest)
    return largest


def shown_size(info: VideoInfo, longest: int) -> Size:
    """That of the frames with square pixels, and with no side over `longest`."""
    height, stored_width = info.frame_shape[:2]
    width = stored_width * float(info.aspect)
    factor = min(1, longest / max(width, height))
    return max(1, round(width * factor)), max(1, round(height * factor))
