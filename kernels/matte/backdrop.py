"""The new background: laying the subject over it."""

from ..image.colour import COLOURS, load_colour, store_colour
from ..language import Array, Pixels, kernel, u8, u16


@kernel(axes=2, lanes=16)
def interleave(y: int, x: int, planes: Array, image: Pixels) -> None:
    store_colour(image, (y, x), [planes[channel, y, x] for channel in COLOURS])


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
