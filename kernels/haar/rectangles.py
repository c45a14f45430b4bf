"""Haar-like features: the classic rectangles (Viola and Jones, 2001, doi:10.1109/CVPR.2001.990517)
and three-region features, x3 + x2 - 2·x1.

A pattern is a tuple of rows, with the sign of each of its equal rectangles.
"""

from ..image.integral import box_sum
from ..language import Array, Constant, Number, kernel


def signed_rectangles(
    table: Array, t: Number, y: Number, x: Number, height: Number, width: Number, pattern: Constant
) -> Number:
    """Neighbouring rectangles share corners, so each corner is read once, with its net weight."""
    total = table.dtype(0)
    for row in range(len(pattern) + 1):
        for column in range(len(pattern[0]) + 1):
            weight = sum(
                pattern[row - up][column - back] * (1 if up == back else -1)
                for up in (0, 1)
                for back in (0, 1)
                if 0 <= row - up < len(pattern) and 0 <= column - back < len(pattern[0])
            )
            place = x + width * column if column else x
            total += table[t, y + height * row, place] * weight
    return total


@kernel(axes=3, lanes=16)
def rectangles_of_one_size(
    t: int, y: int, x: int, table: Array, features: Array, pattern: Constant, high: int, wide: int
) -> None:
    features[t, y, x] = signed_rectangles(table, t, y, x, high, wide, pattern)


@kernel(axes=4, lanes=16)
def rectangles_of_all_sizes(
    t: int, y: int, x: int, size: int, table: Array, features: Array, pattern: Constant, at: Array
) -> None:
    """The features whose corner is (y, x) go by height and then width, from `at[y, x]` on."""
    heights = (table.shape[1] - 1 - y) // len(pattern)
    widths = (table.shape[2] - 1 - x) // len(pattern[0])
    if size < widths:
        for turn in range(heights):
            value = signed_rectangles(table, t, y, x, turn + 1, size + 1, pattern)
            features[t, at[y, x] + turn * widths + size] = value


@kernel(axes=4, lanes=16)
def slide_boxes(
    t: int, region: int, y: int, x: int, table: Array, corners: Array, side: int, sums: Array
) -> None:
    top, left = y + corners[region, 0], x + corners[region, 1]
    sums[t, region, y, x] = sums.dtype(box_sum(table, t, top, left, top + side, left + side))


@kernel(axes=4, lanes=16)
def three_region_features(
    t: int, first: int, second: int, third: int, sums: Array, features: Array
) -> None:
    features[t, first, second, third] = (
        sums[t, 2, third] + sums[t, 1, second] - 2 * sums[t, 0, first]
    )
