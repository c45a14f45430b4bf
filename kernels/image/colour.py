"""Loading and storing a pixel's channels, and small sums over them."""

from typing import Any

from ..language import Number, Pixels, Registers, Tiles, f32, i32, kernel, to_byte, u32

COLOURS = range(3)
BLUE_SHARE, GREEN_SHARE, RED_SHARE = 0.114, 0.587, 0.299


def load_colour(image: Pixels, place: Any, cast: Any) -> Registers:
    """The channels of `image[*place]`, each as `cast`."""
    return tuple(cast(image[*place, channel]) for channel in range(image.shape[-1]))


def pixel_at(image: Pixels, y: Number, x: Number) -> Registers:
    """Blue, green and red as floats, without a fourth channel."""
    return [f32(image[y, x, channel]) for channel in COLOURS]


def pack(channels: Registers) -> Number:
    """Four bytes as one u32, which is quicker to store and to fetch from anywhere."""
    return sum(u32(value) << 8 * place for place, value in enumerate(channels))


def store_colour(image: Pixels, place: Any, colour: Registers) -> None:
    """Round float channels into `image[*place]`."""
    for channel, value in enumerate(colour):
        image[*place, channel] = to_byte(value)


def luma(colour: Registers) -> Number:
    """BT.601 luma of floats, not rounded."""
    return colour[0] if len(colour) == 1 else dot(colour, (BLUE_SHARE, GREEN_SHARE, RED_SHARE))


def grey_level(colour: Registers) -> Number:
    """BT.601 luma as an i32, in the fixed point that OpenCV uses."""
    if len(colour) == 1:
        return i32(colour[0])
    return (3735 * i32(colour[0]) + 19235 * i32(colour[1]) + 9798 * i32(colour[2]) + 16384) >> 15


def dot(left: Registers, right: Registers) -> Number:
    return sum(a * b for a, b in zip(left, right, strict=True))


def difference(left: Registers, right: Registers) -> Registers:
    return tuple(a - b for a, b in zip(left, right, strict=True))


def squared_length(vector: Registers) -> Number:
    return dot(vector, vector)


def squared_distance(left: Registers, right: Registers) -> Number:
    return squared_length(difference(left, right))


def flushed(value: Number) -> Number:
    """Ends a decay toward zero before it, or its square, is denormal."""
    return value if value > 1e-12 else 0.0


@kernel(axes=1, lanes=32)
def draw_colours(pixel: int, colours: Tiles, image: Pixels) -> None:
    """The image of a state whose first fields are a colour."""
    store_colour(image, (pixel,), (f32(colours[pixel, c]) for c in range(image.shape[1])))
