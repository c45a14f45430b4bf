"""What the Gaussian mixtures share: modes that are held in registers and kept in order.

A mode is a list of floats that begins with its weight and ends with its mean colour.
"""

from .colour import store_colour
from .vocabulary import Number, Pixels, Registers, Tiles, kernel

WEIGHT = 0
EPSILON = 2.0**-23


def empty_modes(state: Tiles) -> Registers:
    return tuple([0.0 for _ in range(state.shape[2])] for _ in range(state.shape[1]))


def load_mode(state: Tiles, pixel: Number, slot: Number, mode: Registers) -> None:
    for field in range(len(mode)):
        mode[field] = state[pixel, slot, field]


def store_mode(state: Tiles, pixel: Number, slot: Number, mode: Registers) -> None:
    for field, value in enumerate(mode):
        state[pixel, slot, field] = value


def overwrite(mode: Registers, values: Registers) -> None:
    for field, value in enumerate(values):
        mode[field] = value


def promote(modes: Registers, place: Number, outranks: Number) -> Number:
    """Swap the mode at `place` toward slot 0 while it outranks the one before; gives its place."""
    if place > 0:
        for slot in range(len(modes) - 1, 0, -1):
            if (place == slot) & outranks(modes[slot], modes[slot - 1]):
                displaced = tuple(modes[slot - 1])
                overwrite(modes[slot - 1], modes[slot])
                overwrite(modes[slot], displaced)
                place = slot - 1
    return place


@kernel(axes=1, lanes=16)
def mixture_background(pixel: int, state: Tiles, image: Pixels, background_ratio: float) -> None:
    """The weighted mean of the modes that count as background."""
    channels, fields = image.shape[1], state.shape[2]
    total = 0.0
    colour = [0.0 for _ in range(channels)]
    for slot in range(state.shape[1]):
        if total <= background_ratio:
            weight = state[pixel, slot, WEIGHT]
            total += weight
            for channel in range(channels):
                colour[channel] += weight * state[pixel, slot, fields - channels + channel]
    scale = 1.0 / total if total > EPSILON else 0.0
    store_colour(image, (pixel,), (value * scale for value in colour))
