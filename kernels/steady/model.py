"""What the steps of `steady` share. Pictures are planes, indexed [y, field, x].

Times are counted in ticks of 1/25 second, and rates are for one tick.
"""

from ..image.colour import difference, dot, squared_distance, squared_length
from ..language import Array, Number, Registers, clamp, prefetch

TICKS_A_SECOND = 25.0

# The model's fields. Colours are luma and two chromas, in grey levels.
MEAN = 0
COVARIANCE = 3
"""Six entries, in the order of PAIRS."""
TEXTURE_VARIANCE = 9
RECENT = 10
"""The colour of the last few ticks."""
STILL = 13
"""Ticks since the colour last jumped."""
AGE = 14
"""Frames in a row as foreground."""
ARRIVED = 15
"""1 if the pixel left its background with a jump, as it does for a thing that moves."""
CONFIRMED = 16
"""Ticks as background. Below 0 where the light changed while an object hid it."""
SCORE = 17
"""The last smoothed evidence, which is positive exactly in the foreground."""
FOREGROUND_FLICKER = 18
"""The long-run share of frames in which it was foreground and jumped."""
BACKGROUND_FLICKER = 19
"""The long-run share of frames in which it jumped far and was no object, as leaves do."""
LASTING_LUMA = 20
"""The background's luma over the last half minute."""
FIELDS = 21
PAIRS = ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))

# The scene: what is known of one frame as a whole.
SHIFT_X, SHIFT_Y, SETTLED = range(3)
GAIN, OFFSET, TINT_U, TINT_V = range(3, 7)
FOREGROUND_SHARE = 7
UNIT = 8
"""What a grey level of the fixed thresholds is worth here: under 1 in dim or foggy footage."""
UPSET = 9
"""0, RELIT, SHAKEN or MOVED."""
MOVED_AGO = 10
"""In the frame that finds the camera moved, the frames that this took; else 0."""
IS_CALM = 11
"""0 if the frame as a whole has changed, so that no pixel is quiet."""
FRAMES_LEARNT, USUAL_RATE, FRAME_TICKS, ABSORB_AFTER, PRIOR_FRAMES = range(12, 17)
SCENE_FIELDS = 17
RELIT, SHAKEN, MOVED = 1.0, 2.0, 3.0

# How a pixel compares with its background, by itself.
QUIET, MATCHES, DIFFERS, STANDS_OUT, SHADED = range(5)
"""Most pixels are quiet: still, far from any object, and well within their noise."""
CYCLE = 4
"""Quiet pixels are weighed in full, and learnt, once in this many frames."""
HALO = -0.3
"""A score above this lies beside an object."""

BUSY = 0.6
"""With this share in the foreground, the view itself has changed."""
BLACK = 8.0
"""Added to luma in ratios, since no camera's black is zero light."""
JUMP = 16.0
STILL_ENOUGH = 5.0
MATURE_AFTER = 80.0
"""In frames."""


def field_at(planes: Array, y: Number, field: Number, x: Number) -> Number:
    return planes[clamp(y, 0, planes.shape[0] - 1), field, clamp(x, 0, planes.shape[2] - 1)]


def colour_at(planes: Array, y: Number, x: Number, first: Number = 0) -> Registers:
    return tuple(planes[y, first + channel, x] for channel in range(3))


def gradient(planes: Array, y: Number, x: Number, field: Number = 0) -> Registers:
    """Luma's differences over two pixels, along x and y."""
    across = field_at(planes, y, field, x + 1) - field_at(planes, y, field, x - 1)
    return across, field_at(planes, y + 1, field, x) - field_at(planes, y - 1, field, x)


def has_jumped(colour: Registers, model: Array, y: Number, x: Number, scene: Array) -> Number:
    return squared_distance(colour, colour_at(model, y, x, RECENT)) > (JUMP * scene[UNIT]) ** 2


def has_returned(luma: Number, model: Array, y: Number, x: Number) -> Number:
    """Whether the mean has strayed from the lasting background, and the pixel is back there."""
    return 2.0 * abs(luma - model[y, LASTING_LUMA, x]) + 8.0 < abs(luma - model[y, MEAN, x])


def rate_per_frame(rate: Number, scene: Array) -> Number:
    """The rate for this frame that does what `rate` does in each of its ticks."""
    ticks = scene[FRAME_TICKS]
    return rate * ticks / (1.0 + rate * (ticks - 1.0))


def maturity(scene: Array) -> Number:
    """From 0 to 1, as the model comes to know how its pixels vary."""
    return min((scene[FRAMES_LEARNT] + scene[PRIOR_FRAMES]) * (1 / MATURE_AFTER), 1.0) ** 2


def lit(colour: Registers, light: Registers) -> Registers:
    """`light` is a gain, an offset and two tints."""
    gain, offset, tints = light[0], light[1], light[2:]
    chromas = (gain * colour[n] + tint * (colour[0] + BLACK) for n, tint in enumerate(tints, 1))
    return clamp(gain * colour[0] + offset, 0.0, 255.0), *chromas


def light_of(scene: Array) -> Registers:
    return tuple(scene[field] for field in (GAIN, OFFSET, TINT_U, TINT_V))


def expected_colour(
    colour: Registers, model: Array, y: Number, x: Number, scene: Array
) -> Registers:
    """The background under this frame's light.

    Not everything follows the light (the sky does not, when a cloud hides the sun), so a
    background pixel takes only as much of the change as its colour bears out.
    """
    mean = colour_at(model, y, x)
    changed = lit(mean, light_of(scene))
    back = difference(mean, changed)
    share = clamp(dot(difference(colour, changed), back) / (squared_length(back) + 1.0), 0.0, 1.0)
    share = share if model[y, SCORE, x] < 0 else 0.0
    return tuple(value + share * step for value, step in zip(changed, back, strict=True))


def read_next_row(planes: Array, y: Number, x: Number, fields: Number) -> None:
    """A row of one field is too short for the CPU to guess what follows it."""
    for field in fields:
        prefetch(planes, (y + 1, field, x))
