"""What the Gaussian mixtures share.

A mode is a row of floats that begins with its weight and ends with its mean colour.
"""

from ..image.colour import store_colour
from ..language import Pixels, Registers, Tiles, kernel

WEIGHT = 0
EPSILON = 2.0**-23


def overwrite(mode: Registers, values: Registers) -> None:
    for field, value in enumerate(values):
        mode[field] = value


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
