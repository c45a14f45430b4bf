"""The local SVD binary pattern of Guo, Xu and Qiang (CVPR Workshops 2016)."""

import math

from ..image.colour import dot, load_colour, luma
from ..image.sampling import value_at
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    clamp,
    f32,
    i16,
    kernel,
    sqrt,
    u16,
    u32,
)

POINTS = 32
ONE = 8000
"""Roughness is stored in fixed point; it is at most 2."""
DIFFERENT = round(0.05 * ONE)
OUTSIDE = -2 * ONE - 1
"""Fills the margin round the roughness, and is further from any than a real one can be."""


def circle_point(point: int, radius: int) -> tuple[int, int]:
    """The (column, row) offset of one of the descriptor's bits."""
    angle = 2 * math.pi * point / POINTS
    return int(radius * math.cos(angle)), int(radius * math.sin(angle))


@kernel(axes=3, lanes=32)
def float_grey(t: int, y: int, x: int, frames: Pixels, grey: Array) -> None:
    grey[t, y, x] = luma(load_colour(frames, (t, y, x), f32))


def cross(a: Registers, b: Registers) -> Registers:
    return tuple(a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3))


def roughness(rows: Registers) -> Number:
    """(s2 + s3) / s1 for the singular values of a 3x3 patch.

    The sums of squares of its entries, of its 2x2 minors and of its determinant are the
    coefficients of a cubic whose roots are the squares of s1, s2 and s3.
    """
    minors = tuple(cross(rows[n - 2], rows[n - 1]) for n in range(3))
    entries = sum(dot(row, row) for row in rows)
    scale = 1.0 / max(entries, 1e-3)
    pairs = sum(dot(minor, minor) for minor in minors) * scale * scale
    product = dot(rows[0], minors[0]) ** 2 * scale * scale * scale
    # With the roots scaled to sum to 1, the largest is near 1 in a picture: one Newton step.
    top = 0.5 + sqrt(max(0.25 - pairs + 2.0 * product, 0.0))
    top -= (((top - 1.0) * top + pairs) * top - product) / max((3.0 * top - 2.0) * top + pairs, 0.1)
    inverse = 1.0 / clamp(top, 1 / 3, 1.0)
    low_product = product * inverse
    low_sum = max(pairs - low_product, 0.0) * inverse
    return sqrt((low_sum + 2.0 * sqrt(low_product)) * inverse)


@kernel(axes=3, lanes=32)
def measure_roughness(t: int, y: int, x: int, grey: Array, rough: Array, margin: int) -> None:
    bottom, right = grey.shape[1] - 1, grey.shape[2] - 1
    rows = [[value_at(grey, t, y + dy, x + dx) for dx in (-1, 0, 1)] for dy in (-1, 0, 1)]
    is_corner = ((y == 0) | (y == bottom)) & ((x == 0) | (x == right))
    rough[t, y + margin, x + margin] = 0 if is_corner else i16(min(roughness(rows), 2.0) * ONE)


@kernel(axes=3, lanes=64)
def describe(t: int, y: int, x: int, rough: Array, radius: Constant, descriptors: Array) -> None:
    """Bit n says whether point n lies in the image and differs from the centre."""
    centre = rough[t, y + radius, x + radius]
    halves = [u16(0), u16(0)]
    for point in range(POINTS - 1, -1, -1):
        column, row = circle_point(point, radius)
        gap = abs(rough[t, y + radius + row, x + radius + column] - centre)
        differs = (gap > DIFFERENT) & (gap <= 2 * ONE)
        halves[point // 16] = halves[point // 16] * 2 + u16(differs)
    descriptors[t, y, x] = u32(halves[0]) | u32(halves[1]) << 16
