"""Smaller and larger copies of pictures.

Interpolation along `x` reads lane by lane, so it is done on whichever picture has fewer rows:
`resample_*` shrink rows first, and `stretch_*` enlarge columns first.
"""

from ..language import Array, Constant, Pixels, clamp, f32, i32, kernel, loop, to_byte, u8, u16, u32
from .colour import pixel_at, store_colour
from .sampling import mix, neighbours, value_at

# Offsets and their weights, along each axis.
BOX = (0, 1), (1, 1)
BINOMIAL = (-1, 1), (0, 2), (1, 1)


@kernel(axes=3, lanes=32)
def halve(n: int, y: int, x: int, source: Array, target: Array, taps: Constant) -> None:
    """Halve planes of floats or bytes."""
    wide = f32 if source.dtype == f32 else u16
    weight = sum(share for _, share in taps) ** 2
    total = sum(
        wide(value_at(source, n, 2 * y + dy, 2 * x + dx)) * (down * across)
        for dy, down in taps
        for dx, across in taps
    )
    target[n, y, x] = total * (1 / weight) if wide == f32 else u8((total + weight // 2) // weight)


@kernel(axes=2, lanes=16)
def shrink(y: int, x: int, image: Pixels, planes: Array, cell: Constant) -> None:
    """The mean of each square of `cell` pixels."""
    totals = [u16(0) for _ in range(image.shape[2])]
    for down in loop(cell):
        row = min(y * cell + down, image.shape[0] - 1)
        for across in range(cell):
            column = min(x * cell + across, image.shape[1] - 1)
            for channel in range(image.shape[2]):
                totals[channel] += u16(image[row, column, channel])
    for channel, total in enumerate(totals):
        planes[channel, y, x] = f32(total) * (1 / cell**2)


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
    target[t, y, x] = to_byte(mix(left, right, share) * (1 / 256))


@kernel(axes=2, lanes=16)
def stretch_across(y: int, x: int, source: Pixels, target: Pixels, skip: int, ratio: float) -> None:
    """Resample rows, leaving out the first `skip` columns of the result."""
    left, right, share = neighbours(x + skip, ratio, source.shape[1])
    pairs = zip(pixel_at(source, y, left), pixel_at(source, y, right), strict=True)
    store_colour(target, (y, x), [mix(*pair, share) for pair in pairs])


@kernel(axes=2, lanes=32)
def stretch_down(y: int, x: int, source: Array, target: Array, skip: int, ratio: float) -> None:
    upper, lower, share = neighbours(y + skip, ratio, source.shape[0])
    target[y, x] = to_byte(mix(f32(source[upper, x]), f32(source[lower, x]), share))
