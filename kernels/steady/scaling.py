"""Between frames and the smaller size that `steady` works at. A cell is one working pixel.

Frames are BGR, grey or a decoder's planes. Cells are (T, h, w, 3) luma and chromas, in fixed point.
"""

from typing import Any, NamedTuple

from ..image.colour import load_colour, luma, squared_distance, squared_length
from ..image.sampling import clamped, value_at
from ..image.yuv import Matrix, Planes, bgr_of, chromas_at
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    f32,
    i16,
    i32,
    kernel,
    loop,
    prefetch,
    rint,
    u8,
    u16,
)

LEVEL = 64
"""One grey level in a cell."""
MIXED = u8(1)
COLOUR_LIKENESS = 100.0
CORNER_CELLS = (0, 0), (0, 1), (1, 0), (1, 1)


def luma_and_chromas(colour: Registers) -> Registers:
    if len(colour) == 1:
        return colour[0], 0.0, 0.0
    light = luma(colour)
    return light, 0.564 * (colour[0] - light), 0.713 * (colour[2] - light)


def blue_green_red(colour: Registers) -> Registers:
    light, blue, red = colour[0], colour[0] + colour[1] / 0.564, colour[0] + colour[2] / 0.713
    return blue, (light - 0.114 * blue - 0.299 * red) / 0.587, red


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


class Size(NamedTuple):
    height: int
    width: int


@kernel(axes=2, lanes=32)
def add_plane_rows(y: int, x: int, planes: Planes, rows: Array, size: Size, factor: int) -> None:
    """Sums down a cell of the left and the right luma, of U and of V.

    `rows` is (h, 4, W / 2 + 1). Its last column repeats the frame's, for cells that reach past it.
    """
    totals = [u16(0) for _ in range(4)]
    for row in loop(y * factor, (y + 1) * factor):
        inside, ahead = min(row, size.height - 1), row + factor
        prefetch(planes.luma, (ahead, 2 * x))
        for chroma in planes.u, planes.v:
            prefetch(chroma, (ahead >> 1, planes.chroma_step * x))
        lumas = (planes.luma[inside, min(2 * x + side, size.width - 1)] for side in range(2))
        chromas = chromas_at(planes, inside >> 1, min(x, size.width // 2 - 1))
        for plane, value in enumerate((*lumas, *chromas)):
            totals[plane] += u16(value)
    for plane, total in enumerate(totals):
        rows[y, plane, x] = total


def mean_of(rows: Array, y: Number, first: Number, columns: range, planes: Registers) -> Number:
    """Over a square cell. `planes` hold the even columns and the odd ones."""
    samples = tuple((planes[column % 2], column // 2) for column in columns)
    total = sum(
        i32(rows[y, plane, min(first + offset, rows.shape[2] - 1)]) * samples.count((plane, offset))
        for plane, offset in sorted(set(samples))
    )
    return f32(total) * (1 / len(columns) ** 2)


@kernel(axes=2, lanes=16)
def add_plane_columns(
    y: int, group: int, rows: Array, matrix: Matrix, cells: Pixels, factor: Constant
) -> None:
    """With an odd factor cells go in twos, so that each group begins on a chroma sample."""
    count = 1 + factor % 2
    for side in range(count):
        place = y, count * factor // 2 * group, range(side * factor, (side + 1) * factor)
        light, u, v = (mean_of(rows, *place, planes) for planes in ((0, 1), (2, 2), (3, 3)))
        if count * group + side < cells.shape[1]:
            store_cell(cells, (y, count * group + side), bgr_of(light, u, v, matrix))


@kernel(axes=3, lanes=32)
def label_corners(t: int, y: int, x: int, labels: Array, corners: Pixels) -> None:
    """The label of the four cells round a corner, or MIXED, for each column that is nearest it."""
    four = tuple(value_at(labels, t, y - dy, x - dx) for dy, dx in CORNER_CELLS)
    for column in range(corners.shape[3]):
        corners[t, y, x, column] = four[0] if min(four) == max(four) else MIXED


@kernel(axes=3, lanes=64, narrow_lanes=64)
def fill_masks(t: int, corner: int, x: int, corners: Array, masks: Array, factor: int) -> None:
    label = corners[t, corner, x + factor // 2]
    for y in loop(*nearest_pixels(corner, factor, masks.shape[1])):
        masks[t, y, x] = label


def nearest_pixels(corner: Number, factor: Number, size: Number) -> tuple[Number, Number]:
    """The range of rows, or of columns, that are nearest a corner."""
    first = corner * factor - factor // 2
    return max(first, 0), min(first + factor, size)


class Coarse(NamedTuple):
    """What a mask is enlarged from."""

    corners: Pixels
    labels: Array
    cells: Pixels


def refine_corner(
    coarse: Coarse, t: Number, y: Number, x: Number, masks: Array, colour_at: Any, source: Any
) -> None:
    """Along an outline, a pixel takes the label of the near cell that is most like it."""
    corners, labels, cells = coarse
    factor = corners.shape[3]
    if corners[t, y, x, 0] == MIXED:
        places = tuple((t, *clamped(labels, y - dy, x - dx)) for dy, dx in CORNER_CELLS)
        known = tuple((load_cell(cells, place), labels[*place]) for place in places)
        for row in loop(*nearest_pixels(y, factor, masks.shape[1])):
            for column in loop(*nearest_pixels(x, factor, masks.shape[2])):
                seen = luma_and_chromas(colour_at(source, t, row, column))
                down, across = (
                    (f32(pixel - corner * factor + factor // 2) + 0.5) * (1 / factor) - 1.0
                    for pixel, corner in ((row, y), (column, x))
                )
                least, result = float("inf"), u8(0)
                for (dy, dx), (colour, label) in zip(CORNER_CELLS, known, strict=True):
                    cost = squared_distance(seen, colour)
                    cost += COLOUR_LIKENESS * squared_length((down + dy, across + dx))
                    least, result = min(cost, least), label if cost < least else result
                masks[t, row, column] = result


def colour_in_frames(frames: Pixels, t: Number, y: Number, x: Number) -> Registers:
    return load_colour(frames, (t, y, x), f32)


def colour_in_planes(source: tuple[Planes, Matrix], t: Number, y: Number, x: Number) -> Registers:
    planes, matrix = source
    u, v = chromas_at(planes, y >> 1, x >> 1)
    return bgr_of(f32(planes.luma[y, x]), f32(u), f32(v), matrix)


@kernel(axes=3, lanes=1)
def refine_outlines(t: int, y: int, x: int, coarse: Coarse, frames: Pixels, masks: Array) -> None:
    refine_corner(coarse, t, y, x, masks, colour_in_frames, frames)


@kernel(axes=2, lanes=1)
def refine_outlines_by_planes(
    y: int, x: int, t: int, coarse: Coarse, planes: Planes, matrix: Matrix, masks: Array
) -> None:
    refine_corner(coarse, t, y, x, masks, colour_in_planes, (planes, matrix))
