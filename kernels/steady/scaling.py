"""Between frames and the smaller size that `steady` works at. A cell is one working pixel.

Frames are BGR, grey or a decoder's planes. Cells are (T, h, w, 3) luma and chromas, in fixed point.
"""

from typing import NamedTuple

from ..image.colour import load_colour, luma, squared_distance, squared_length
from ..image.sampling import value_at
from ..image.yuv import Matrix, Planes, bgr_of, chromas_at
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    clamp,
    f32,
    i16,
    i32,
    kernel,
    loop,
    rint,
    u8,
    u16,
)

LEVEL = 64
"""One grey level in a cell."""
MIXED = u8(1)
COLOUR_LIKENESS = 100.0


def luma_and_chromas(colour: Registers) -> Registers:
    if len(colour) == 1:
        return colour[0], 0.0, 0.0
    light = luma(colour)
    return light, 0.564 * (colour[0] - light), 0.713 * (colour[2] - light)


def store_cell(cells: Pixels, place: Registers, colour: Registers) -> None:
    for channel, value in enumerate(luma_and_chromas(colour)):
        cells[*place, channel] = i16(rint(value * LEVEL))


def load_cell(cells: Pixels, place: Registers) -> Registers:
    return tuple(value * (1 / LEVEL) for value in load_colour(cells, place, f32))


@kernel(axes=3, lanes=64)
def add_rows(t: int, y: int, byte: int, frames: Array, rows: Array, factor: int) -> None:
    """The first half of shrinking. Past the last row, that row repeats."""
    total = u16(0)
    for row in range(y * factor, (y + 1) * factor):
        total += u16(frames[t, min(row, frames.shape[1] - 1), byte])
    rows[t, y, byte] = total


@kernel(axes=3, lanes=16)
def add_columns(t: int, y: int, x: int, rows: Pixels, cells: Pixels, factor: Constant) -> None:
    columns = (min(x * factor + n, rows.shape[2] - 1) for n in range(factor))
    channels = zip(*(load_colour(rows, (t, y, column), i32) for column in columns), strict=True)
    store_cell(cells, (t, y, x), tuple(f32(sum(values)) * (1 / factor**2) for values in channels))


@kernel(axes=2, lanes=64)
def add_plane_rows(y: int, x: int, planes: Planes, rows: Array, height: int, factor: int) -> None:
    """`rows` is (h, 3, line): the sums of luma, and of the chromas that the same pixels have."""
    totals = [u16(0), u16(0), u16(0)]
    for row in loop(y * factor, (y + 1) * factor):
        totals[0] += u16(planes.luma[min(row, height - 1), x])
    rows[y, 0, x] = totals[0]
    if 2 * x < rows.shape[2]:
        for row in loop(y * factor, (y + 1) * factor):
            for channel, value in enumerate(chromas_at(planes, min(row, height - 1) >> 1, x), 1):
                totals[channel] += u16(value)
        rows[y, 1, x], rows[y, 2, x] = totals[1:]


@kernel(axes=2, lanes=16)
def add_plane_columns(
    y: int, group: int, rows: Array, matrix: Matrix, cells: Pixels, factor: Constant
) -> None:
    """With an odd factor cells go in twos, so that each group begins on a chroma sample."""
    count, last = 1 + factor % 2, rows.shape[2] - 1
    for side in range(count):
        x = count * group + side
        if x < cells.shape[1]:
            offsets = range(side * factor, (side + 1) * factor)
            sums = (
                sum(
                    i32(rows[y, plane, min(count * factor // share * group + n // share, end)])
                    for n in offsets
                )
                for plane, share, end in ((0, 1, last), (1, 2, last >> 1), (2, 2, last >> 1))
            )
            light, u, v = (f32(total) * (1 / factor**2) for total in sums)
            store_cell(cells, (y, x), bgr_of(light, u, v, matrix))


@kernel(axes=3, lanes=32)
def label_corners(t: int, y: int, x: int, labels: Array, corners: Pixels) -> None:
    """The label of the four cells round a corner, or MIXED, for each column that is nearest it."""
    four = tuple(value_at(labels, t, y - dy, x - dx) for dy in range(2) for dx in range(2))
    for column in range(corners.shape[3]):
        corners[t, y, x, column] = four[0] if min(four) == max(four) else MIXED


class Coarse(NamedTuple):
    """What a mask is enlarged from."""

    corners: Array
    labels: Array
    cells: Pixels
    factor: Constant


def corner_label(coarse: Coarse, t: Number, y: Number, x: Number) -> Number:
    half = coarse.factor // 2
    return coarse.corners[t, (y + half) // coarse.factor, x + half]


def likest_label(coarse: Coarse, t: Number, y: Number, x: Number, colour: Registers) -> Number:
    """Along an outline, a pixel takes the label of the near cell that is most like it."""
    _, labels, cells, factor = coarse
    row, column, seen = y + factor // 2, x + factor // 2, luma_and_chromas(colour)
    least, result = float("inf"), u8(0)
    for dy in range(2):
        for dx in range(2):
            cell_y = clamp(row // factor - dy, 0, labels.shape[1] - 1)
            place = t, cell_y, clamp(column // factor - dx, 0, labels.shape[2] - 1)
            way = (
                (f32(n % factor) + 0.5) * (1 / factor) + (d - 1)
                for n, d in ((row, dy), (column, dx))
            )
            cost = squared_distance(seen, load_cell(cells, place))
            cost += COLOUR_LIKENESS * squared_length(way)
            if cost < least:
                least, result = cost, labels[*place]
    return result


@kernel(axes=3, lanes=32)
def enlarge(t: int, y: int, x: int, coarse: Coarse, frames: Pixels, masks: Array) -> None:
    result = corner_label(coarse, t, y, x)
    if result == MIXED:
        result = likest_label(coarse, t, y, x, load_colour(frames, (t, y, x), f32))
    masks[t, y, x] = result


@kernel(axes=2, lanes=32)
def enlarge_by_planes(
    y: int, x: int, t: int, coarse: Coarse, planes: Planes, matrix: Matrix, masks: Array
) -> None:
    result = corner_label(coarse, t, y, x)
    if result == MIXED:
        u, v = chromas_at(planes, y >> 1, x >> 1)
        colour = bgr_of(f32(planes.luma[y, x]), f32(u), f32(v), matrix)
        result = likest_label(coarse, t, y, x, colour)
    masks[t, y, x] = result
