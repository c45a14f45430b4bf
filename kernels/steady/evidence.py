"""How much each pixel speaks for an object (above 0) or for the background (below 0).

Colour and texture are each measured against the pixel's own variation.
"""

from typing import NamedTuple

from ..image.colour import difference, dot, squared_distance, squared_length
from ..image.sampling import SIDES
from ..language import Array, Constant, Number, Registers, any_lane, i16, kernel, sqrt, u8
from . import shadows
from .model import (
    BLACK,
    COVARIANCE,
    DIFFERS,
    GAIN,
    HALO,
    IS_CALM,
    MATCHES,
    MEAN,
    QUIET,
    SCORE,
    SHADED,
    SHIFT_X,
    SHIFT_Y,
    STANDS_OUT,
    STILL,
    STILL_ENOUGH,
    TEXTURE_VARIANCE,
    UNIT,
    colour_at,
    expected_colour,
    field_at,
    gradient,
    maturity,
    read_next_row,
)

# Noise that every pixel is allowed, in grey levels, or as a share of its light or its edges.
LUMA_NOISE = 3.0
CHROMA_NOISE = 2.5
LIGHT_NOISE = 0.03
JITTER = 0.15
SLOPE_NOISE = 5.0
SLOPE_SHARE = 0.3
TEXTURE_DEVIATIONS = 2.5
MOST_EVIDENCE = 1.5
SHADOW_EVIDENCE = -0.6
DARKEST_SHADOW = 0.15
"""Of the light. The sky and the walls light even a hard shadow better than this."""
WAVERING_DOUBT = 0.3
"""Against a shadow where the texture is never the same twice, as on water."""
SHAKE = 2.0
"""In pixels."""
RIM_STEP = 0.9
"""On a shadow's rim, the light further in is under this share."""
GLARE, GLARE_DOUBT = 1.5, 0.5
"""Brighter light washes texture out, so a tinted one is also judged as at this gain."""
LEDGE, LEDGE_STEEPNESS, LEDGE_BLACK = 0.15, 10.0, 20.0
"""Glare spreads toward the camera, and makes no level edge of this share of the luma."""
LEARNT_SHARE = 0.8
"""Of the learnt variances. Some of what they hold came from objects."""
CALM_SLOPE, CALM_TEXTURE = 10.0, 1.0
"""Texture has this much more say where the background's slope varies by less than that."""
STANDING_OUT, STANDING_OUT_LEVELS = 1.9, 30.0
"""In thresholds, and in grey levels."""
QUIET_SHARE, QUIET_TEXTURE = 0.35, -0.7
"""A quiet pixel is within this share of the threshold, and usually has this from its texture."""
GLOW, GLOW_REACH = 0.3, 2
"""A change of under this share of one close by is only its blur or glow."""

ONE = 128
"""Evidence is smoothed in fixed point."""
COLOUR_MISS, TEXTURE_MISS, TEXTURE_CHANGE, EDGE, SMOOTHED = range(5)
RESIDUALS = 5


class Settings(NamedTuple):
    threshold: float
    texture_weight: float
    persistence: float
    detect_shadows: bool


class Comparison(NamedTuple):
    """A frame, set against the model."""

    residuals: Array
    """Planes: squared misses in variances, the squared change of slope and slope, and the score."""
    evidence: Array
    classes: Array
    """(H, W) u8: from QUIET to SHADED."""
    shadow_samples: Array
    """Planes of each pixel's bin in the table of shadows, or -1, and what it adds there."""


def colour_miss(offset: Registers, spread: Registers) -> Number:
    """The squared Mahalanobis length, through the adjugate of the covariance."""
    a, b, c, d, e, f = spread
    y, u, v = offset
    first = d * f - e * e, c * e - b * f, b * e - c * d
    mixed = first[1] * y * u + first[2] * y * v + (b * c - a * e) * u * v
    squares = first[0] * y * y + (a * f - c * c) * u * u + (a * d - b * b) * v * v
    return max(squares + 2.0 * mixed, 0.0) / max(dot((a, b, c), first), 1.0)


def luma_noise(luma: Number, unit: Number) -> Number:
    """As a variance. The light of fog is on no surface, so no shadow or lamp changes it."""
    return (LUMA_NOISE * unit) ** 2 + (LIGHT_NOISE * unit**2 * luma) ** 2


def largest_change_around(
    frame: Array, model: Array, y: Number, channel: Number, x: Number, reach: Constant
) -> Number:
    """Squared."""
    places = ((y + reach * dy, channel, x + reach * dx) for dy, dx in SIDES)
    return max((field_at(frame, *place) - field_at(model, *place)) ** 2 for place in places)


def depth_of_shade(
    frame: Array, model: Array, y: Number, x: Number, light: Number, unit: Number
) -> Number:
    """The share of light that is left, or on a rim, that which is left further in.

    A penumbra has an edge of its own that hides the ground's texture, so it goes with its umbra.
    """
    places = ((y + GLOW_REACH * dy, 0, x + GLOW_REACH * dx) for dy, dx in SIDES)
    darkest = min(
        (field_at(frame, *place) + BLACK * unit) / (field_at(model, *place) + BLACK * unit)
        for place in places
    )
    return darkest if (light < 1) & (darkest < RIM_STEP * light) else light


def opacity_of_glare(
    table: Array, place: Number, expected: Registers, light: Number, ledge: Number
) -> Number:
    """`ledge` is the new level edge, as a share of the luma."""
    as_milder = shadows.opacity(table, shadows.in_light(place, min(light, GLARE)), expected, light)
    opacity = min(shadows.opacity(table, place, expected, light), as_milder + GLARE_DOUBT)
    return max(opacity, (ledge - LEDGE) * LEDGE_STEEPNESS)


def weigh_fully(
    y: Number,
    x: Number,
    frame: Array,
    model: Array,
    scene: Array,
    shadow_table: Array,
    result: Comparison,
    settings: Settings,
) -> Registers:
    """Gives the evidence, the class and the bin of shadows, and fills in the rest of `result`."""
    read_next_row(model, y, x, range(COVARIANCE + 1, TEXTURE_VARIANCE + 1))
    colour, unit = colour_at(frame, y, x), scene[UNIT]
    expected = expected_colour(colour, model, y, x, scene)
    slope = gradient(frame, y, x)
    known_slope = tuple(each * scene[GAIN] for each in gradient(model, y, x))
    edge = squared_length(known_slope)
    spread = [model[y, COVARIANCE + entry, x] * LEARNT_SHARE for entry in range(6)]
    spread[0] += luma_noise(expected[0], unit) + JITTER**2 * edge
    spread[3] += CHROMA_NOISE**2 * unit
    spread[5] += CHROMA_NOISE**2 * unit
    miss = colour_miss(difference(colour, expected), spread)

    light = (colour[0] + BLACK * unit) / (expected[0] + BLACK * unit)
    dimmed_slope = tuple(each * min(light, 1.0) for each in known_slope)
    change = squared_distance(slope, dimmed_slope)
    wavering = model[y, TEXTURE_VARIANCE, x]
    texture_miss = change / (wavering + (SLOPE_NOISE * unit) ** 2 + SLOPE_SHARE**2 * edge)
    evidence = min(sqrt(miss) * (1.0 / settings.threshold) - 1.0, MOST_EVIDENCE)
    texture = min(sqrt(texture_miss) * (1 / TEXTURE_DEVIATIONS) - 0.5, MOST_EVIDENCE)
    unsteady = min(wavering * (1 / CALM_SLOPE**2), 1.0)
    calm = (1.0 - unsteady) * maturity(scene)
    evidence += settings.texture_weight * texture * (1.0 + CALM_TEXTURE * calm)

    kind, place, shown, possible = MATCHES, -1, 0.0, 0.0
    if miss > settings.threshold**2:
        kind, distance = DIFFERS, squared_distance(colour, expected)
        if settings.detect_shadows & (light > DARKEST_SHADOW):
            place, opacity = shadows.bin_of(colour, expected, light), 0.0
            if (light > 1) & shadows.is_tinted(place):
                ledge = abs(slope[1]) - GLARE * light * sqrt(edge)
                ledge *= (1.0 - unsteady) / (colour[0] + LEDGE_BLACK * unit)
                opacity = opacity_of_glare(shadow_table, place, expected, light, ledge)
            else:
                depth = depth_of_shade(frame, model, y, x, light, unit) if unsteady < 1 else light
                deeper = shadows.in_light(place, depth)
                opacity = shadows.opacity(shadow_table, deeper, expected, light)
                opacity += WAVERING_DOUBT * unsteady if light < 1 else 0.0
                opacity = opacity if depth > DARKEST_SHADOW else MOST_EVIDENCE
            evidence = min(evidence, max(opacity, SHADOW_EVIDENCE))
            kind = SHADED if (opacity < 0) & (light < 1) else DIFFERS
            if y % shadows.ROW_STEP == 0:
                shown, possible = shadows.texture_sample(slope, colour, model, y, x, unit)
                # An edge that shake has put beside its place looks like texture in the shade.
                is_shaken = squared_length((scene[SHIFT_X], scene[SHIFT_Y])) > SHAKE**2
                shown *= 1.0 - unsteady if is_shaken & (light < 1) else 1.0
        is_far = (miss > (STANDING_OUT * settings.threshold) ** 2) & (
            distance > STANDING_OUT_LEVELS**2
        )
        kind = STANDS_OUT if is_far & (evidence > 0) else kind
        if distance < GLOW**2 * largest_change_around(frame, model, y, 0, x, GLOW_REACH):
            kind, evidence = MATCHES, min(evidence, 0.0)
    result.shadow_samples[y, 1, x], result.shadow_samples[y, 2, x] = i16(shown), i16(possible)
    for field, value in enumerate((miss, texture_miss, change, edge)):
        result.residuals[y, field, x] = value
    return evidence, kind, place


@kernel(axes=2, lanes=16)
def weigh(
    y: int,
    x: int,
    frame: Array,
    model: Array,
    scene: Array,
    shadow_table: Array,
    result: Comparison,
    settings: Settings,
    is_thorough: bool,
) -> None:
    """Unless the frame `is_thorough`, a quiet pixel gets only an estimate of its evidence."""
    read_next_row(model, y, x, (*range(1, COVARIANCE + 1), STILL, SCORE))
    read_next_row(frame, y, x, (1, 2))
    luma, u, v = difference(colour_at(frame, y, x), colour_at(model, y, x))
    variance = luma_noise(model[y, MEAN, x], scene[UNIT]) + model[y, COVARIANCE, x] * LEARNT_SHARE
    rough_miss = luma**2 / variance + (u**2 + v**2) * (1.0 / (CHROMA_NOISE**2 * scene[UNIT]))
    is_quiet = (rough_miss < (QUIET_SHARE * settings.threshold) ** 2) & (scene[IS_CALM] > 0)
    is_quiet &= (model[y, SCORE, x] < HALO) & (model[y, STILL, x] == STILL_ENOUGH)
    evidence = (
        sqrt(rough_miss) * (1.0 / settings.threshold)
        - 1.0
        + QUIET_TEXTURE * settings.texture_weight
    )
    kind, place = QUIET, -1
    # All lanes take the branch together, since a CPU is slow to store only some of them.
    if any_lane(is_thorough | (not is_quiet)):
        full, kind, place = weigh_fully(y, x, frame, model, scene, shadow_table, result, settings)
        evidence = full if is_thorough | (not is_quiet) else evidence
    result.shadow_samples[y, 0, x] = i16(-1 if is_quiet else place)
    result.evidence[y, x] = i16(evidence * ONE)
    result.classes[y, x] = u8(QUIET if is_quiet else kind)
