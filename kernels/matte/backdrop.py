"""The new background: fitting it, blurring the old one, and laying the subject over it."""

from ..image.colour import load_colour, store_colour
from ..image.pyramid import neighbours
from ..language import Array, Pixels, f32, kernel, to_byte, u8, u16
from .planes import COLOURS, mix, near, pixel_at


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


@kernel(axes=3, lanes=16)
def blur_down(plane: int, y: int, x: int, source: Array, taps: Array, target: Array) -> None:
    total = 0.0
    for tap in range(taps.shape[0]):
        row, _ = near(source, y + tap - taps.shape[0] // 2, x)
        total += taps[tap] * source[plane, row, x]
    target[plane, y, x] = total


@kernel(axes=2, lanes=16)
def blur_across(y: int, x: int, source: Array, taps: Array, target: Pixels) -> None:
    for channel in COLOURS:
        total = 0.0
        for tap in range(taps.shape[0]):
            _, column = near(source, y, x + (tap - taps.shape[0] // 2))
            total += taps[tap] * source[channel, y, column]
        target[y, x, channel] = to_byte(total)


@kernel(axes=2, lanes=32)
def composite(y: int, x: int, cutout: Pixels, backdrop: Pixels, target: Pixels) -> None:
    # All loads come first: one that follows a store of single channels waits for it.
    over, under = load_colour(cutout, (y, x), u16), load_colour(backdrop, (y, x), u16)
    for channel in COLOURS:
        total = over[channel] * over[3] + under[channel] * (255 - over[3])
        target[y, x, channel] = u8((total + 127) // 255)


@kernel(axes=2, lanes=64)
def take_alpha(y: int, x: int, cutout: Pixels, alphas: Array) -> None:
    alphas[y, x] = cutout[y, x, 3]
