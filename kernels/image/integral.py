"""Integral images (Crow, 1984): `table[n, y, x]` is the sum above and left of pixel (y, x).

A table may wrap round. A box's sum is still exact as long as it fits the table's type.
"""

from ..language import Array, Number, Registers, kernel, sum_of_lanes, sum_to_lane, u8, u16


def add_piece(
    planes: Array, table: Array, place: Registers, before: Number, is_top: Number
) -> Number:
    """Fill the table under one vector of a row. `before` and the result are the row's sums."""
    n, y, x = place
    value = u16(planes[place]) if planes.dtype == u8 else table.dtype(planes[place])
    above = 0 if is_top else table[n, y, x + 1]
    table[n, y + 1, x + 1] = above + before + table.dtype(sum_to_lane(value))
    return before + table.dtype(sum_of_lanes(value))


@kernel(axes=3, lanes=64)
def sum_bands(
    n: int, band: int, lane: int, planes: Array, table: Array, rows: int, lanes: int
) -> None:
    """The integral image of each band of `rows` by itself. The last axis is one vector's lanes."""
    top, whole = band * rows, planes.shape[2] // lanes * lanes
    for y in range(top, top + rows):
        total = table.dtype(0)
        if lane == 0:
            table[n, y + 1, 0] = total
        for start in range(0, whole, lanes):
            total = add_piece(planes, table, (n, y, start + lane), total, y == top)
        if whole + lane < planes.shape[2]:
            add_piece(planes, table, (n, y, whole + lane), total, y == top)


@kernel(axes=2, lanes=64)
def join_bands(n: int, x: int, table: Array, rows: int) -> None:
    """Add to each band the last row of the one above it."""
    table[n, 0, x] = 0
    total = table[n, rows, x]
    for top in range(rows, table.shape[1] - 1, rows):
        above = total
        for y in range(top, top + rows):
            total = table[n, y + 1, x] = table[n, y + 1, x] + above


def box_sum(
    table: Array, n: Number, top: Number, left: Number, bottom: Number, right: Number
) -> Number:
    upper = table[n, top, right] - table[n, top, left]
    return table[n, bottom, right] - table[n, bottom, left] - upper
