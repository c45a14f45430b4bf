"""Fits the plate to a frame: its place, its exposure and its white balance."""

from ..image.colour import COLOURS, pack
from ..image.sampling import bilinear, project
from ..language import (
    Array,
    Number,
    Pixels,
    atomic_add,
    clamp,
    f32,
    i32,
    i64,
    kernel,
    to_byte,
    u8,
    u32,
)

CLIPPED = 252
"""From this level up, the true brightness is unknown."""
GREEN = 1
UNKNOWN = 255
"""The uncertainty of a pixel that the plate does not cover."""
SUMS = 6
"""Of each channel's inliers: count, plate, frame, their squares, and |misfit|."""


@kernel(axes=2, lanes=16)
def widen(y: int, x: int, image: Pixels, target: Array) -> None:
    target[y, x] = pack([image[y, x, channel] for channel in COLOURS])


@kernel(axes=2, lanes=16)
def warp(y: int, x: int, source: Array, homography: Array, target: Array) -> None:
    """Resample packed pixels of blue, green, red and uncertainty."""
    u, v = project(homography, f32(x), f32(y))
    last_row, last_column = source.shape[0] - 1, source.shape[1] - 1
    across, down = clamp(u, 0.0, f32(last_column)), clamp(v, 0.0, f32(last_row))
    left, top = i32(across), i32(down)
    right, bottom = min(left + 1, last_column), min(top + 1, last_row)
    corners = source[top, left], source[top, right], source[bottom, left], source[bottom, right]
    packed = u32(UNKNOWN << 24) if abs(u - across) + abs(v - down) > 0.5 else u32(0)
    for shift in (0, 8, 16, 24):
        levels = [f32(u8(corner >> shift)) for corner in corners]
        packed |= u32(to_byte(bilinear(levels, down - f32(top), across - f32(left)))) << shift
    target[y, x] = packed


@kernel(axes=2, lanes=1)
def sample_pairs(y: int, x: int, frame: Pixels, plate: Pixels, step: int, pairs: Array) -> None:
    """Every `step`th pixel: planes 0 to 3 are the plate's, and 4 to 6 the frame's."""
    row, column = y * step + step // 2, x * step + step // 2
    for channel in range(4):
        pairs[channel, y, x] = plate[row, column, channel]
    for channel in COLOURS:
        pairs[4 + channel, y, x] = frame[row, column, channel]


@kernel(axes=1, lanes=1)
def find_edges(n: int, plate: Pixels, side: int, columns: int, edges: Array) -> None:
    """The row, column and steepness of the steepest place in each square of the plate.

    Even squares seek an upright edge and odd ones a level one, as each shows only one motion.
    """
    top, left = n // columns * side + 1, n % columns * side + 1
    row, column, steepest = 0, 0, 0
    for y in range(top, min(top + side, plate.shape[0] - 1), 2):
        for x in range(left, min(left + side, plate.shape[1] - 1), 2):
            across = i32(plate[y, x + 1, GREEN]) - i32(plate[y, x - 1, GREEN])
            down = i32(plate[y + 1, x, GREEN]) - i32(plate[y - 1, x, GREEN])
            slope = abs(across) if n % 2 == 0 else abs(down)
            if slope > steepest and plate[y, x, 3] == 0:
                row, column, steepest = y, x, slope
    edges[0, n], edges[1, n], edges[2, n] = row, column, steepest


@kernel(axes=1, lanes=1)
def measure_slips(
    n: int, frame: Pixels, plate: Pixels, light: Array, edges: Array, slips: Array
) -> None:
    """About how many pixels each edge of the plate is from its place in the frame."""
    y, x = edges[0, n], edges[1, n]
    expected = min(f32(plate[y, x, GREEN]) * light[0, GREEN] + light[1, GREEN], 255.0)
    slope = max(f32(edges[2, n]) * light[0, GREEN] * 0.5, 1.0)
    slips[n] = abs(f32(frame[y, x, GREEN]) - expected) / slope


@kernel(axes=2, lanes=16)
def sum_inliers(_: int, x: int, pairs: Array, light: Array, tolerance: float, sums: Array) -> None:
    """The sums for a straight-line fit, over samples that `light` explains within `tolerance`."""
    totals = [0 for _ in range(3 * SUMS)]
    explained = 0
    for y in range(pairs.shape[1]):
        plate = [i32(pairs[channel, y, x]) for channel in COLOURS]
        frame = [i32(pairs[4 + channel, y, x]) for channel in COLOURS]
        misfits = [
            abs(clamp(f32(plate[c]) * light[0, c] + light[1, c], 0.0, 255.0) - f32(frame[c]))
            for c in COLOURS
        ]
        fits = max(misfits) < tolerance and pairs[3, y, x] == 0
        explained += i32(fits)
        for channel in COLOURS:
            b, i = plate[channel], frame[channel]
            counts = fits and max(b, i) < CLIPPED and min(b, i) > 255 - CLIPPED
            terms = 1, b, i, b * b, i * i, i32(misfits[channel] * 16.0)
            for place, term in enumerate(terms):
                totals[channel * SUMS + place] += term if counts else 0
    for place, total in enumerate((*totals, explained)):
        atomic_add(sums, (place,), i64(total))


def relit(plate: Pixels, frame: Pixels, light: Array, y: int, x: int, channel: int) -> Number:
    value = plate[y, x, channel]
    level = to_byte(f32(value) * light[0, channel] + light[1, channel])
    return max(level, frame[y, x, channel]) if value >= CLIPPED else level


@kernel(axes=2, lanes=16)
def relight(y: int, x: int, plate: Pixels, frame: Pixels, light: Array, lit: Array) -> None:
    """The plate under the frame's exposure. `light` is a gain and an offset for each channel."""
    lit[y, x] = pack([*(relit(plate, frame, light, y, x, c) for c in COLOURS), plate[y, x, 3]])
