"""Box filters on a mask's foreground. Majority, erosion and dilation differ only in a count."""

from ..language import Array, Constant, atomic_add, clamp, i32, kernel, mirror, u8, u16
from .labels import BACKGROUND, FOREGROUND, SHADOW, label


@kernel(axes=3, lanes=64)
def count_in_columns(
    t: int, y: int, x: int, masks: Array, counts: Array, first: int, size: int
) -> None:
    count = u8(0)
    for row in range(y + first, y + first + size):
        count += u8(masks[t, clamp(row, 0, masks.shape[1] - 1), x] == FOREGROUND)
    counts[t, y, x] = count


@kernel(axes=3, lanes=32)
def threshold_boxes(
    t: int,
    y: int,
    x: int,
    masks: Array,
    counts: Array,
    target: Array,
    first: int,
    size: int,
    needed: int,
    fits_byte: Constant,
) -> None:
    """Foreground is where a box holds `needed` of it. Elsewhere the shadows of `masks` stay."""
    total = u8(0) if fits_byte else u16(0)
    for offset in range(first, first + size):
        total += total.dtype(counts[t, y, clamp(x + offset, 0, masks.shape[2] - 1)])
    rest = SHADOW if masks[t, y, x] == SHADOW else BACKGROUND
    target[t, y, x] = FOREGROUND if total >= total.dtype(needed) else rest


BINOMIAL = (1, 4, 6, 4, 1)


@kernel(axes=3, lanes=64)
def blur_columns(t: int, y: int, x: int, masks: Array, sums: Array) -> None:
    sums[t, y, x] = sum(
        u8(weight) if masks[t, mirror(y + offset, masks.shape[1]), x] == FOREGROUND else 0
        for offset, weight in enumerate(BINOMIAL, -2)
    )


@kernel(axes=3, lanes=64)
def threshold_blur(t: int, y: int, x: int, masks: Array, sums: Array) -> None:
    """Foreground is where the 5x5 binomial blur reaches 128 of 256."""
    taps = tuple(
        sums[t, y, mirror(x + offset, masks.shape[2])] * weight
        for offset, weight in enumerate(BINOMIAL, -2)
    )
    # With the centre on the other side, both sides fit a byte.
    masks[t, y, x] = label(taps[0] + taps[1] + taps[3] + taps[4] >= 128 - taps[2])


COUNTED_ROWS = 16


@kernel(axes=3, lanes=64)
def restrict(t: int, y: int, x: int, masks: Array, watched: Array) -> None:
    masks[t, y, x] &= watched[y, x]


@kernel(axes=3, lanes=32)
def count_foreground(t: int, band: int, x: int, masks: Array, counts: Array) -> None:
    count = u8(0)
    for y in range(band * COUNTED_ROWS, min((band + 1) * COUNTED_ROWS, masks.shape[1])):
        count += u8(masks[t, y, x] == FOREGROUND)
    atomic_add(counts, t, i32(count))
