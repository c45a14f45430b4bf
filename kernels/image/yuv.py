"""A decoder's 8-bit YUV 4:2:0 planes, and their colours as BGR."""

from typing import NamedTuple

from ..language import Array, Constant, Number, Pixels, Registers, clamp, f32, i16, i32, kernel, u8

UNIT = 8192


class Planes(NamedTuple):
    """One frame. Rows may be longer than the picture."""

    luma: Array
    u: Array
    v: Array
    chroma_step: Constant
    """1, or 2 where `u` and `v` are one plane in which they alternate."""


class Matrix(NamedTuple):
    """The level of black, and weights in parts of UNIT."""

    black: int
    luma: int
    u_to_blue: int
    u_to_green: int
    u_to_red: int
    v_to_blue: int
    v_to_green: int
    v_to_red: int


def chroma_weights(matrix: Matrix) -> Registers:
    """Those of U and V, for each of blue, green and red."""
    return tuple(zip(matrix[2:5], matrix[5:], strict=True))


def chromas_at(planes: Planes, y: Number, x: Number) -> Registers:
    step = planes.chroma_step
    return planes.u[y, step * x], planes.v[y, step * x + (step - 1)]


def bgr_of(luma: Number, u: Number, v: Number, matrix: Matrix) -> Registers:
    """From floats to floats."""
    light, u, v = (luma - f32(matrix.black)) * f32(matrix.luma), u - 128.0, v - 128.0
    tints = (u * f32(of_u) + v * f32(of_v) for of_u, of_v in chroma_weights(matrix))
    return tuple(clamp((light + tint) * (1 / UNIT), 0.0, 255.0) for tint in tints)


def weigh(value: Number, weight: Number) -> Number:
    return i16((i32(value << 3) * i32(i16(weight))) >> 16)


@kernel(axes=2, lanes=32)
def planes_to_bgr(y: int, x: int, planes: Planes, matrix: Matrix, pairs: Pixels) -> None:
    """In the 16-bit arithmetic that ffmpeg uses on x86, so that the bytes are equal.

    Two pixels side by side share their chromas, so `pairs` is (H, W/2, 6).
    """
    u, v = (i16(each) - 128 for each in chromas_at(planes, y >> 1, x))
    tints = tuple(weigh(u, of_u) + weigh(v, of_v) for of_u, of_v in chroma_weights(matrix))
    lumas = tuple(i16(planes.luma[y, 2 * x + side]) - i16(matrix.black) for side in range(2))
    for side, luma in enumerate(lumas):
        light = weigh(luma, matrix.luma)
        for channel, tint in enumerate(tints):
            pairs[y, x, 3 * side + channel] = u8(clamp(light + tint, 0, 255))
