"""Large frames cross the pipe as the decoder made them, at half the size, and become BGR here."""

import platform
from functools import partial

from bgcli.devices import Device
from bgcli.kernels.image.yuv import Matrix, planes_to_bgr
from bgcli.media import Pixels
from bgcli.media.reading.decoder import FromPlanes
from bgcli.media.reading.probe import Stream

SMALLEST = 1280 * 720  # pixels; below this the launch costs what the pipe saves
# U to blue, U to green, V to green and V to red, times 65536, for the limited range.
_WEIGHTS = {
    "bt601": (132201, -25675, -53279, 104597),
    "bt709": (138438, -13975, -34925, 117489),
}
_MATRICES = {"bt709": "bt709"} | dict.fromkeys(("unknown", "bt470bg", "smpte170m"), "bt601")


def matrix_for(name: str, full_range: bool) -> Matrix:
    weights = _WEIGHTS[name]
    if full_range:
        return Matrix(0, 8192, *((int(weight * 224 / 255) + 4) >> 3 for weight in weights))
    return Matrix(16, ((65536 * 255 // 219) + 4) >> 3, *((weight + 4) >> 3 for weight in weights))


def plane_converter(cpu: Device, stream: Stream) -> FromPlanes | None:
    """None unless the result is known to equal ffmpeg's own."""
    width, height = stream.upright_size
    if (
        platform.machine() != "x86_64"
        or stream.pixel_format not in ("yuv420p", "yuvj420p")
        or stream.matrix not in _MATRICES
        or width % 8
        or height % 2
        or width * height < SMALLEST
    ):
        return None
    return partial(convert, cpu, matrix_for(_MATRICES[stream.matrix], stream.full_range))


def convert(cpu: Device, matrix: Matrix, planes: Pixels, frame: Pixels) -> None:
    height, width = frame.shape[:2]
    grid = (height, width // 2)
    luma = planes[: height * width].reshape(*grid, 2)
    us, vs = planes[height * width :].reshape(2, height // 2, width // 2)
    cpu.launch(planes_to_bgr, grid, luma, us, vs, matrix, frame.reshape(*grid, 6))
