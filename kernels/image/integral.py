"""Integral images (Crow, 1984): `table[n, y, x]` is the sum above and left of pixel (y, x).

A table may wrap round. A box's sum is still exact as long as it fits the table's type.
"""

from ..language import Array, Number, kernel


@kernel(axes=2, lanes=1)
def sum_along_rows(n: int, y: int, planes: Array, table: Array) -> None:
    total = table.dtype(0)
    table[n, y + 1, 0] = total
    for x in range(planes.shape[2]):
        total += table.dtype(planes[n, y, x])
        table[n, y + 1, x + 1] = total


@kernel(axes=2, lanes=64)
def sum_down_columns(n: int, x: int, table: Array) -> None:
    total = table.dtype(0)
    table[n, 0, x] = total
    for y in range(1, table.shape[1]):
        total += table[n, y, x]
        table[n, y, x] = total


def box_sum(
    table: Array, n: Number, top: Number, left: Number, bottom: Number, right: Number
) -> Number:
    upper = table[n, top, right] - table[n, top, left]
    return table[n, bottom, right] - table[n, bottom, left] - upper
