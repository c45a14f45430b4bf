"""YUV 4:2:0 to BGR, in the 16-bit arithmetic that ffmpeg uses on x86, so the bytes are equal."""

from typing import NamedTuple

from ..language import Array, Number, Pixels, clamp, i16, i32, kernel, u8


class Matrix(NamedTuple):
    """Weights in units of 1/8192."""

    black: int
    luma: int
    u_to_blue: int
    u_to_green: int
    v_to_green: int
    v_to_red: int


def weigh(value: Number, weight: Number) -> Number:
    return i16((i32(value << 3) * i32(i16(weight))) >> 16)


@kernel(axes=2, lanes=32)
def planes_to_bgr(
    y: int, x: int, luma: Pixels, us: Array, vs: Array, matrix: Matrix, pairs: Pixels
) -> None:
    """Two pixels side by side share their colour: `luma` is (H, W/2, 2), `pairs` (H, W/2, 6)."""
    u, v = i16(us[y >> 1, x]) - 128, i16(vs[y >> 1, x]) - 128
    green = weigh(u, matrix.u_to_green) + weigh(v, matrix.v_to_green)
    colour = (weigh(u, matrix.u_to_blue), green, weigh(v, matrix.v_to_red))
    lights = [weigh(i16(luma[y, x, side]) - i16(matrix.black), matrix.luma) for side in range(2)]
    for side, light in enumerate(lights):
        for channel in range(3):
            pairs[y, x, 3 * side + channel] = u8(clamp(light + colour[channel], 0, 255))
