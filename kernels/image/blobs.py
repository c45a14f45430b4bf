"""A compact description of connected regions: a box, and sums over a coarse grid of patches.

Every sum is of integers, so the order in which threads arrive cannot show.
"""

from typing import NamedTuple

from ..language import (
    Array,
    Number,
    Pixels,
    atomic_add,
    atomic_max,
    f32,
    i16,
    i32,
    i64,
    kernel,
    sqrt,
    u8,
)
from .components import Runs, extent, number_of, root_of
from .signs import BRIGHTER, FAMILIAR, MOST_BLUR, ON_RIM

# The columns of a blob. Left and top are negated, so that all four edges are maxima.
LEFT, TOP, RIGHT, BOTTOM, FRAME, CELLS, FIRST_PATCH = range(7)
RIM_CELLS, BLUR, FAMILIAR_CELLS, BRIGHTER_CELLS = range(7, 11)
BLOB_FIELDS = 11
FAR = 2**16
# The columns of a patch. Three channels start at COLOUR.
AREA, SUM_X, SUM_Y, CHANGED, COLOUR = range(5)
PATCH_FIELDS = 7
BANDS = 4
"""A grid's rows are a multiple of this, so that the tracker can slice a blob evenly."""
PATCHES = 192
"""About the most in a grid."""


class Tables(NamedTuple):
    used: Array
    """(2,) i64: the blobs and patches that there are, whether or not there was room for them."""
    blobs: Pixels
    patches: Pixels


@kernel(axes=2, lanes=32)
def mark_changes(
    y: int, x: int, colours: Pixels, anchors: Pixels, step: int, changed: Array
) -> None:
    """A cell changes when it has moved a step from where it last did, at whatever frame rate."""
    channels = range(colours.shape[3])
    anchor = [i16(anchors[y, x, channel]) for channel in channels]
    for t in range(colours.shape[0]):
        colour = [i16(colours[t, y, x, channel]) for channel in channels]
        moved = any(abs(colour[channel] - anchor[channel]) > i16(step) for channel in channels)
        changed[t, y, x] = u8(255) if moved else 0
        for channel in channels:
            anchor[channel] = colour[channel] if moved else anchor[channel]
    for channel in channels:
        anchors[y, x, channel] = anchors.dtype(anchor[channel])


@kernel(axes=2, lanes=1)
def number_blobs(t: int, x: int, runs: Runs, least_area: int, tables: Tables) -> None:
    """A root's total changes from its area to its row among the blobs, or to -1 for none."""
    for run in range(runs.counts[t, x]):
        number = run * runs.counts.shape[1] + x
        if number_of(runs.parents[t, number]) == number:
            area, row = runs.totals[t, number], -1
            if area >= least_area:
                place = i32(atomic_add(tables.used, 0, i64(1)))
                if place < tables.blobs.shape[0]:
                    row = place
                    tables.blobs[row, FRAME] = i64(t)
                    tables.blobs[row, CELLS] = i64(area)
            runs.totals[t, number] = row


def blob_of(runs: Runs, t: Number, run: Number, x: Number) -> Number:
    return runs.totals[t, root_of(runs, t, run * runs.counts.shape[1] + x)]


@kernel(axes=2, lanes=1, local_atomics=True)
def bound_blobs(t: int, x: int, runs: Runs, tables: Tables) -> None:
    for run in range(runs.counts[t, x]):
        blob = blob_of(runs, t, run, x)
        if blob >= 0:
            top, end = extent(runs, t, run, x)
            for column, bound in (LEFT, FAR - x), (TOP, FAR - top), (RIGHT, x + 1), (BOTTOM, end):
                atomic_max(tables.blobs, (blob, column), i64(bound))


@kernel(axes=2, lanes=1, local_atomics=True)
def add_signs(t: int, x: int, runs: Runs, signs: Array, height: int, tables: Tables) -> None:
    """`signs` may be coarser than the masks, which have this `height`."""
    column = x * signs.shape[2] // runs.counts.shape[1]
    for run in range(runs.counts[t, x]):
        blob = blob_of(runs, t, run, x)
        if blob >= 0:
            top, end = extent(runs, t, run, x)
            sums = [0 for _ in range(4)]
            for y in range(top, end):
                row = y if height == signs.shape[1] else y * signs.shape[1] // height
                found = i32(signs[t, row, column])
                for place, bits in enumerate((ON_RIM, MOST_BLUR, FAMILIAR, BRIGHTER)):
                    sums[place] += (found & bits) // (bits & -bits)
            for field, amount in enumerate(sums, RIM_CELLS):
                atomic_add(tables.blobs, (blob, field), i64(amount))


def grid_of(blobs: Pixels, blob: Number) -> Number:
    """A blob's left, top, width and height, and the columns and rows of its patches."""
    left, top = FAR - i32(blobs[blob, LEFT]), FAR - i32(blobs[blob, TOP])
    width, height = i32(blobs[blob, RIGHT]) - left, i32(blobs[blob, BOTTOM]) - top
    side = max(2, i32(sqrt(f32(width * height // PATCHES))) + 1)
    rows = BANDS * max(1, (height // side + BANDS // 2) // BANDS)
    return left, top, width, height, (width + side - 1) // side, rows


@kernel(axes=1, lanes=1)
def allot_patches(blob: int, tables: Tables) -> None:
    if tables.blobs[blob, CELLS] > 0:
        _, _, _, _, columns, rows = grid_of(tables.blobs, blob)
        tables.blobs[blob, FIRST_PATCH] = atomic_add(tables.used, 1, i64(columns * rows))


@kernel(axes=2, lanes=1, local_atomics=True)
def fill_patches(
    t: int, x: int, runs: Runs, colours: Pixels, changed: Array, tables: Tables
) -> None:
    channels = range(colours.shape[3])
    for run in range(runs.counts[t, x]):
        blob = blob_of(runs, t, run, x)
        if (blob >= 0) & (tables.used[1] <= i64(tables.patches.shape[0])):
            left, top, width, height, columns, rows = grid_of(tables.blobs, blob)
            first = i32(tables.blobs[blob, FIRST_PATCH])
            column = (x - left) * columns // width
            start, end = extent(runs, t, run, x)
            while start < end:
                row = (start - top) * rows // height
                stop = min(end, top + ((row + 1) * height + rows - 1) // rows)
                sums = [0 for _ in range(1 + len(channels))]
                for y in range(start, stop):
                    sums[0] += i32(changed[t, y, x] & 1)
                    for channel in channels:
                        sums[1 + channel] += i32(colours[t, y, x, channel])
                length = stop - start
                amounts = length, length * x, length * (start + stop - 1) // 2, *sums
                for field, amount in enumerate(amounts):
                    atomic_add(tables.patches, (first + row * columns + column, field), i64(amount))
                start = stop
