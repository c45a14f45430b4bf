"""Smaller copies of 8-bit grey images, for a search at several scales."""

from ..language import Array, clamp, f32, floor, i32, kernel, to_byte, u8, u16, u32


@kernel(axes=3, lanes=32)
def halve_grey(t: int, y: int, x: int, source: Array, target: Array) -> None:
    total = sum(u16(source[t, 2 * y + row, 2 * x + column]) for row in (0, 1) for column in (0, 1))
    target[t, y, x] = u8((total + 2) >> 2)


def neighbours(place: int, ratio: float, size: int) -> tuple[int, int, float]:
    """The two source pixels round a target pixel's centre, and the second one's share."""
    centre = max((f32(place) + 0.5) * ratio - 0.5, 0.0)
    first = floor(centre)
    return min(i32(first), size - 1), min(i32(first) + 1, size - 1), centre - first


@kernel(axes=3, lanes=32)
def resample_rows(t: int, y: int, x: int, source: Array, pairs: Array, ratio: float) -> None:
    """Each result also holds its right-hand neighbour, which halves the scattered reads below."""
    upper, lower, share = neighbours(y, ratio, source.shape[1])
    weight = u16(share * 256.0)
    left, right = (
        u16(source[t, upper, column]) * (256 - weight) + u16(source[t, lower, column]) * weight
        for column in (x, clamp(x + 1, 0, source.shape[2] - 1))
    )
    pairs[t, y, x] = u32(left) | u32(right) << 16


@kernel(axes=3, lanes=16)
def resample_columns(t: int, y: int, x: int, pairs: Array, target: Array, ratio: float) -> None:
    first, _, share = neighbours(x, ratio, pairs.shape[2])
    pair = pairs[t, y, first]
    left, right = f32(i32(pair & 0xFFFF)), f32(i32(pair >> 16))
    target[t, y, x] = to_byte((left + (right - left) * share) * (1 / 256))
