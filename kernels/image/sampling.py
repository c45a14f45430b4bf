"""Reading a picture at its border and between its pixels.

A plane's last two axes are `y` and `x`. Any axes before them choose a frame or a channel.
"""

from ..language import Array, Number, Registers, clamp, f32, floor, i32

SIDES = ((0, -1), (0, 1), (-1, 0), (1, 0))
AROUND = tuple((dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1))


def clamped(planes: Array, y: Number, x: Number) -> tuple[Number, Number]:
    """The closest row and column inside `planes`."""
    return clamp(y, 0, planes.shape[-2] - 1), clamp(x, 0, planes.shape[-1] - 1)


def value_at(planes: Array, *place: Number) -> Number:
    """`planes[*place]`, with the border repeated."""
    return planes[*place[:-2], *clamped(planes, *place[-2:])]


def colour_at(planes: Array, y: Number, x: Number) -> Registers:
    """The first three planes at one place, with the border repeated."""
    row, column = clamped(planes, y, x)
    return [planes[channel, row, column] for channel in range(3)]


def mix(start: Number, end: Number, share: Number) -> Number:
    return start + (end - start) * share


def bilinear(corners: Registers, down: Number, across: Number) -> Number:
    """Between the upper left, upper right, lower left and lower right values."""
    upper, lower = (corners[n] * (1.0 - across) + corners[n + 1] * across for n in (0, 2))
    return mix(upper, lower, down)


def neighbours(place: Number, ratio: Number, size: Number) -> tuple[Number, Number, Number]:
    """The two source pixels round a target pixel's centre, and the second one's share."""
    centre = max((f32(place) + 0.5) * ratio - 0.5, 0.0)
    first = floor(centre)
    return min(i32(first), size - 1), min(i32(first) + 1, size - 1), centre - first


def project(homography: Array, x: Number, y: Number) -> tuple[Number, Number]:
    """Where a 3x3 homography takes the point (x, y)."""
    u, v, depth = (homography[n, 0] * x + homography[n, 1] * y + homography[n, 2] for n in range(3))
    return u / max(depth, 1e-3), v / max(depth, 1e-3)
