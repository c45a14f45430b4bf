"""What the steps of `steady` share. Pictures are planes, indexed [y, field, x]."""

from ..image.colour import difference, dot, squared_length
from ..language import Array, Number, Registers, clamp, prefetch

# The model's fields. Colours are luma and two chromas, in grey levels.
MEAN = 0
COVARIANCE = 3
"""Six entries, in the order of PAIRS."""
TEXTURE_VARIANCE = 9
RECENT = 10
"""The colour of the last few frames."""
STILL = 13
"""Frames since the colour last jumped."""
AGE = 14
"""Frames in a row as foreground."""
ARRIVED = 15
"""1 if the pixel left its background with a jump, as it does for a thing that moves."""
CONFIRMED = 16
"""Frames as background."""
SCORE = 17
"""The last smoothed evidence, which is positive exactly in the foreground."""
UNREST = 18
"""The long-run share of frames in which it was foreground and jumped."""
FIELDS = 19
PAIRS = ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))

# What is known of the frame as a whole.
SHIFT_X, SHIFT_Y, SETTLED = range(3)
GAIN, OFFSET, TINT_U, TINT_V, BUSY_SHARE = range(3, 8)
FRAMES_LEARNT, USUAL_RATE = range(8, 10)
SCENE_FIELDS = 10

BLACK = 8.0
"""Added to luma in ratios, since no camera's black is zero light."""
JUMP = 16.0


def at(planes: Array, y: Number, field: Number, x: Number) -> Number:
    return planes[clamp(y, 0, planes.shape[0] - 1), field, clamp(x, 0, planes.shape[2] - 1)]


def colour_at(planes: Array, y: Number, x: Number, first: Number = 0) -> Registers:
    return tuple(planes[y, first + channel, x] for channel in range(3))


def gradient(planes: Array, y: Number, x: Number) -> Registers:
    """Luma's differences over two pixels, along x and y."""
    across = at(planes, y, 0, x + 1) - at(planes, y, 0, x - 1)
    return across, at(planes, y + 1, 0, x) - at(planes, y - 1, 0, x)


def has_jumped(colour: Registers, model: Array, y: Number, x: Number) -> Number:
    return squared_length(difference(colour, colour_at(model, y, x, RECENT))) > JUMP**2


def expected_colour(
    colour: Registers, model: Array, y: Number, x: Number, scene: Array
) -> Registers:
    """The background under this frame's light.

    Not everything follows the light (the sky does not, when a cloud hides the sun), so a
    background pixel takes only as much of the change as its colour bears out.
    """
    mean = colour_at(model, y, x)
    gain, light = scene[GAIN], mean[0] + BLACK
    lit = (
        clamp(gain * mean[0] + scene[OFFSET], 0.0, 255.0),
        gain * mean[1] + scene[TINT_U] * light,
        gain * mean[2] + scene[TINT_V] * light,
    )
    back = difference(mean, lit)
    share = clamp(dot(difference(colour, lit), back) / (squared_length(back) + 1.0), 0.0, 1.0)
    share = share if model[y, SCORE, x] < 0 else 0.0
    return tuple(value + share * step for value, step in zip(lit, back, strict=True))


def read_next_row(planes: Array, y: Number, x: Number, fields: Number) -> None:
    """A row of one field is too short for the CPU to guess what follows it."""
    for field in fields:
        prefetch(planes, (y + 1, field, x))
