"""Local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002, doi:10.1109/TPAMI.2002.1017623)
and their completed form (Guo, Zhang and Zhang, 2010, doi:10.1109/TIP.2010.2044957).

Each result is smaller than `grey` by the circle's reach on every side.
"""

from typing import NamedTuple

from ..language import (
    Array,
    Constant,
    Number,
    Registers,
    atomic_add,
    count_ones,
    f32,
    f64,
    i64,
    kernel,
    trailing_zeros,
    u32,
)

CONTRAST_UNIT = 256
"""Contrast is summed in whole 256ths of a grey level, so that order cannot matter."""


class Circle(NamedTuple):
    reach: Constant
    taps: Constant
    """The (row, column) offset of each pixel that is read."""
    points: Constant
    """For each point, pairs of a weight and the taps that have it."""


def differences(grey: Array, t: Number, y: Number, x: Number, circle: Circle) -> Registers:
    """Each point minus the centre. Subtracting before interpolating keeps flat areas at zero,
    and adding taps of equal weight first keeps a tie a tie whichever way the image is turned."""
    real = f64 if grey.dtype == f64 else f32
    row, column = y + circle.reach, x + circle.reach
    centre = real(grey[t, row, column])
    steps = tuple(real(grey[t, row + down, column + right]) - centre for down, right in circle.taps)
    return tuple(
        sum(weight * sum(steps[tap] for tap in taps) for weight, taps in point)
        for point in circle.points
    )


def pack(bits: Registers) -> Number:
    return sum(u32(1 << place) if bit else 0 for place, bit in enumerate(bits))


def rotate(code: Number, places: int, points: int) -> Number:
    return ((code << places) | (code >> (points - places))) & ((1 << points) - 1)


def is_uniform(code: Number, points: int) -> Number:
    return count_ones(code ^ rotate(code, 1, points)) <= 2


def least_rotation(code: Number, points: int) -> Number:
    least = code
    for places in range(1, points):
        least = min(least, rotate(code, places, points))
    return least


def riu2(code: Number, points: int) -> Number:
    return count_ones(code) if is_uniform(code, points) else points + 1


def u2(code: Number, points: int) -> Number:
    """Labels go by the length of the run of ones, then by its place, as in scikit-image."""
    ones = count_ones(code)
    start = trailing_zeros(code & ~rotate(code, 1, points))
    label = (ones - 1) * points + 1 + (points - start if start > 0 else 0)
    label = 0 if ones == 0 else points * (points - 1) + 1 if ones == points else label
    return label if is_uniform(code, points) else points * (points - 1) + 2


def variance(samples: Registers) -> Number:
    mean = sum(samples) * (1 / len(samples))
    return sum((sample - mean) ** 2 for sample in samples) * (1 / len(samples))


@kernel(axes=3, lanes=16)
def label_patterns(
    t: int, y: int, x: int, grey: Array, codes: Array, circle: Circle, method: Constant
) -> None:
    samples = differences(grey, t, y, x, circle)
    code = variance(samples) if method == "var" else pack(sample >= 0 for sample in samples)
    if method == "ri":
        code = least_rotation(code, len(samples))
    elif method == "u2":
        code = u2(code, len(samples))
    elif method == "riu2":
        code = riu2(code, len(samples))
    codes[t, y, x] = codes.dtype(code)


@kernel(axes=3, lanes=16)
def add_contrast(t: int, y: int, x: int, grey: Array, totals: Array, circle: Circle) -> None:
    contrast = sum(abs(sample) for sample in differences(grey, t, y, x, circle))
    atomic_add(totals, (t,), i64(contrast * CONTRAST_UNIT))


@kernel(axes=3, lanes=16)
def label_completed(
    t: int, y: int, x: int, grey: Array, codes: Array, circle: Circle, means: Array
) -> None:
    """Join sign, magnitude and centre. `means[t]` is the mean |difference| and the mean grey."""
    samples = differences(grey, t, y, x, circle)
    points, typical = len(samples), means[t, 0]
    sign = riu2(pack(sample >= 0 for sample in samples), points)
    magnitude = riu2(pack(abs(sample) >= typical for sample in samples), points)
    bright = f32(grey[t, y + circle.reach, x + circle.reach]) >= means[t, 1]
    codes[t, y, x] = codes.dtype((sign * (points + 2) + magnitude) * 2 + u32(bright))
