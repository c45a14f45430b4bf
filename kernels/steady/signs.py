"""Marks what speaks against a foreground pixel's being part of a thing on the ground.

Light, glare and whatever is close to the lens have no sharp outline of their own. What sways has
only the colours that were there already.
"""

from ..image.colour import dot, squared_distance, squared_length
from ..image.labels import BACKGROUND
from ..image.sampling import SIDES, value_at
from ..image.signs import BRIGHTER, FAMILIAR, MOST_BLUR, ON_RIM
from ..language import Array, Number, clamp, i32, kernel, rint, sqrt, u8
from .evidence import largest_change_around
from .model import BLACK, MEAN, TEXTURE_VARIANCE, UNIT, colour_at, gradient
from .regions import is_familiar
from .view import LIGHT_DRIFT

RIM = 3
"""In pixels."""
LEAST_EDGE, EDGE_DEVIATIONS, KNOWN_EDGE_SHARE = 10.0, 2.0, 0.5
"""A new edge is clear of these grey levels, of the place's noise, and of the old edge."""
LIGHT_MARGIN = 1.3
BLURRED, SHARP = 0.15, 0.6
"""The share of the change nearby that comes within two pixels."""
CHANGING_LIGHT = 0.004
"""At this drift an edge counts for half, since new light casts new shadows."""


def sharpness(
    frame: Array, model: Array, y: Number, channel: Number, x: Number, unit: Number
) -> Number:
    """Of the edge that is left when the background's own is taken off, under any light."""
    slope, known = gradient(frame, y, x, channel), gradient(model, y, x, channel)
    light = (frame[y, 0, x] + BLACK * unit) / (model[y, MEAN, x] + BLACK * unit)
    most, edge = LIGHT_MARGIN * max(light, 1.0), squared_length(known)
    shown = clamp(dot(slope, known) / (edge + 0.001), 0.0, most)
    new = squared_distance(slope, tuple(shown * each for each in known))
    noise = LEAST_EDGE**2 * unit + EDGE_DEVIATIONS**2 * model[y, TEXTURE_VARIANCE, x]
    here = (frame[y, channel, x] - model[y, MEAN + channel, x]) ** 2
    change = sqrt(max(here, largest_change_around(frame, model, y, channel, x, RIM))) + 1.0
    share = clamp((sqrt(new) / change - BLURRED) * (1 / (SHARP - BLURRED)), 0.0, 1.0)
    return share if new > noise + (KNOWN_EDGE_SHARE * most) ** 2 * edge else 0.0


@kernel(axes=2, lanes=16)
def mark_signs(
    y: int, x: int, frame: Array, model: Array, scene: Array, view: Array, mask: Array, signs: Array
) -> None:
    found = 0
    if mask[y, x] != BACKGROUND:
        found = BRIGHTER if frame[y, 0, x] > model[y, MEAN, x] else 0
        found += FAMILIAR if is_familiar(colour_at(frame, y, x), model, y, x) else 0
        if any(value_at(mask, y + RIM * dy, x + RIM * dx) == BACKGROUND for dy, dx in SIDES):
            sharp = max(sharpness(frame, model, y, n, x, scene[UNIT]) for n in range(3))
            sharp /= 1.0 + abs(view[LIGHT_DRIFT]) * (1 / CHANGING_LIGHT)
            found += ON_RIM + i32(rint((1.0 - sharp) * MOST_BLUR))
    signs[y, x] = u8(found)
