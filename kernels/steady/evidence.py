"""How much each pixel speaks for an object (above 0) or for the background (below 0).

Colour and texture are each measured against the pixel's own variation. The scene also learns
which changes of colour let the background's texture show through: those are shadow, or light.
"""

from typing import NamedTuple

from ..image.colour import difference, dot, flushed, squared_length
from ..image.labels import label
from ..language import (
    Array,
    Constant,
    Number,
    Registers,
    atomic_add,
    clamp,
    f32,
    i8,
    i16,
    i32,
    kernel,
    rint,
    sqrt,
)
from .model import (
    ARRIVED,
    BLACK,
    COVARIANCE,
    GAIN,
    SCORE,
    TEXTURE_VARIANCE,
    colour_at,
    expected_colour,
    gradient,
    has_jumped,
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

# Shadows are counted in bins of the share of light that is left, and of the change in chroma.
LIGHT_BINS, CHROMA_BINS, CHROMA_STEP = 16, 9, 3.0
BINS = 2 * LIGHT_BINS * CHROMA_BINS**2
SHOWN, POSSIBLE, CLARITY, COLOURFUL_CLARITY = range(4)
BANDS = 16
COLOURFUL = 10.0
COUNT_ONE = 256.0
FLAT = 30.0
"""Squared slopes below this say little about texture."""
SHADOW_MEMORY = 0.99
PRIOR_WEIGHT = 20.0
# The share of the texture that must show: more in deep dark and in light, where objects often are.
SHADOW_CLARITY = 0.18
DARK_CLARITY = 0.5
BRIGHT_CLARITY = 0.25
SHADOW_STEEPNESS = 4.0
SHADOW_EVIDENCE = -0.6

ONE = 128
"""Evidence is smoothed in fixed point."""
STRONG = 0.6
STRONG_VOTE, GRADUAL_VOTE = 20, -2
COLOUR_MISS, TEXTURE_MISS, TEXTURE_CHANGE, SMOOTHED = range(4)
NOTES = 4


class Settings(NamedTuple):
    threshold: float
    texture_weight: float
    persistence: float
    detect_shadows: bool


class Findings(NamedTuple):
    notes: Array
    """Planes of the squared misses in variances, the squared change of slope, and the score."""
    evidence: Array
    looks: Array
    """(H, W) u8: 0 like the background, or else UNLIKE or SHADED."""


UNLIKE, SHADED = 1, 2


def colour_miss(offset: Registers, spread: Registers) -> Number:
    """The squared Mahalanobis length, through the adjugate of the covariance."""
    a, b, c, d, e, f = spread
    y, u, v = offset
    first = d * f - e * e, c * e - b * f, b * e - c * d
    mixed = first[1] * y * u + first[2] * y * v + (b * c - a * e) * u * v
    squares = first[0] * y * y + (a * f - c * c) * u * u + (a * d - b * b) * v * v
    return max(squares + 2.0 * mixed, 0.0) / max(dot((a, b, c), first), 1.0)


def shadow_bin(colour: Registers, expected: Registers, light: Number) -> Number:
    place = clamp(
        i32((light if light < 1 else 2.0 - 1.0 / light) * LIGHT_BINS), 0, 2 * LIGHT_BINS - 1
    )
    for channel in 1, 2:
        steps = i32(rint((colour[channel] - light * expected[channel]) * (1 / CHROMA_STEP)))
        place = place * CHROMA_BINS + clamp(steps + CHROMA_BINS // 2, 0, CHROMA_BINS - 1)
    return place


@kernel(axes=2, lanes=16)
def weigh(
    y: int,
    x: int,
    frame: Array,
    model: Array,
    scene: Array,
    shades: Array,
    found: Findings,
    settings: Settings,
    ballots: Array,
) -> None:
    read_next_row(model, y, x, (*range(1, TEXTURE_VARIANCE + 1), SCORE))
    read_next_row(frame, y, x, (1, 2))
    colour = colour_at(frame, y, x)
    expected = expected_colour(colour, model, y, x, scene)
    slope = gradient(frame, y, x)
    known_slope = tuple(each * scene[GAIN] for each in gradient(model, y, x))
    edge = squared_length(known_slope)
    spread = [model[y, COVARIANCE + entry, x] for entry in range(6)]
    spread[0] += LUMA_NOISE**2 + (LIGHT_NOISE * expected[0]) ** 2 + JITTER**2 * edge
    spread[3] += CHROMA_NOISE**2
    spread[5] += CHROMA_NOISE**2
    miss = colour_miss(difference(colour, expected), spread)
    is_unlike = miss > settings.threshold**2

    light = (colour[0] + BLACK) / (expected[0] + BLACK)
    dimmed_slope = tuple(each * min(light, 1.0) for each in known_slope)
    change = squared_length(difference(slope, dimmed_slope))
    texture_miss = change / (model[y, TEXTURE_VARIANCE, x] + SLOPE_NOISE**2 + SLOPE_SHARE**2 * edge)
    evidence = min(sqrt(miss) * (1.0 / settings.threshold) - 1.0, MOST_EVIDENCE)
    texture = min(sqrt(texture_miss) * (1 / TEXTURE_DEVIATIONS) - 0.5, MOST_EVIDENCE)
    evidence += settings.texture_weight * texture

    look, place, shown, possible = i32(is_unlike), -1, 0.0, 0.0
    if settings.detect_shadows & is_unlike:
        place = shadow_bin(colour, expected, light)
        # In a shadow these two have the same mean; on an object the first one's is 0.
        weight = COUNT_ONE / (squared_length(slope) + squared_length(dimmed_slope) + FLAT)
        shown, possible = dot(slope, dimmed_slope) * weight, squared_length(dimmed_slope) * weight
        needed = (
            SHADOW_CLARITY
            + DARK_CLARITY * max(0.5 - light, 0.0)
            + (BRIGHT_CLARITY if light > 1 else 0.0)
        )
        row = COLOURFUL_CLARITY if squared_length(expected[1:]) > COLOURFUL**2 else CLARITY
        doubt = (needed - shades[row, place]) * SHADOW_STEEPNESS
        evidence = min(evidence, max(doubt, SHADOW_EVIDENCE))
        look = SHADED if (doubt < 0) & (light < 1) else UNLIKE
        ballots[y, 1, x], ballots[y, 2, x] = i16(shown), i16(possible)
    ballots[y, 0, x] = i16(place)
    found.evidence[y, x] = i16(evidence * ONE)
    found.looks[y, x] = found.looks.dtype(look)
    for note, value in enumerate((miss, texture_miss, change)):
        found.notes[y, note, x] = value


@kernel(axes=3, lanes=32, local_atomics=True)
def count_shades(band: int, row: int, x: int, ballots: Array, counts: Array) -> None:
    """Each band of rows has counts of its own, so that threads do not contend for a bin."""
    y = band * ((ballots.shape[0] + BANDS - 1) // BANDS) + row
    if y < ballots.shape[0]:
        place = ballots[y, 0, x]
        if place >= 0:
            for tally in SHOWN, POSSIBLE:
                atomic_add(counts, (band, tally, place), i32(ballots[y, 1 + tally, x]))


@kernel(axes=1, lanes=16)
def learn_shades(place: int, counts: Array, shades: Array) -> None:
    """Until the scene says otherwise, a mild darkening that keeps a hue is a shadow.

    Grey has no hue to keep: there the same darkening may well be an animal on a pale floor.
    """
    sums = [0.0, 0.0]
    for tally in SHOWN, POSSIBLE:
        count = sum(counts[band, tally, place] for band in range(BANDS))
        total = shades[tally, place] * SHADOW_MEMORY + f32(count) * (1 / COUNT_ONE)
        shades[tally, place] = sums[tally] = flushed(total)
        for band in range(BANDS):
            counts[band, tally, place] = 0
    light = f32(place // CHROMA_BINS**2) * (1 / LIGHT_BINS)
    u, v = (abs(each % CHROMA_BINS - CHROMA_BINS // 2) for each in (place // CHROMA_BINS, place))
    prior = clamp((light - 0.55) * 4.0, 0.0, 0.5) if (max(u, v) < 2) & (light < 1) else 0.0
    for row, guess in (CLARITY, 0.0), (COLOURFUL_CLARITY, prior):
        shades[row, place] = (sums[SHOWN] + guess * PRIOR_WEIGHT) / (sums[POSSIBLE] + PRIOR_WEIGHT)


@kernel(axes=2, lanes=32)
def smooth_columns(y: int, x: int, evidence: Array, sums: Array, tent: Constant) -> None:
    last = evidence.shape[0] - 1
    sums[y, x] = sum(
        evidence[clamp(y + offset, 0, last), x] * weight
        for offset, weight in enumerate(tent, -(len(tent) // 2))
    )


@kernel(axes=2, lanes=32)
def decide(
    y: int,
    x: int,
    frame: Array,
    model: Array,
    sums: Array,
    notes: Array,
    mask: Array,
    votes: Array,
    settings: Settings,
    tent: Constant,
    learning: Constant,
) -> None:
    """Threshold the smoothed evidence, and vote on whether each region deserves to stay.

    Strong evidence that came with a jump votes for it; a change that crept in votes against.
    """
    last = sums.shape[1] - 1
    total = sum(
        i32(sums[y, clamp(x + offset, 0, last)]) * weight
        for offset, weight in enumerate(tent, -(len(tent) // 2))
    )
    score = f32(total) * (1 / (ONE * sum(tent) ** 2))
    has_arrived = True
    if learning:
        score += settings.persistence * 0.5 * (clamp(model[y, SCORE, x], -1.0, 1.0) + 1.0)
        if score > 0:
            has_arrived = (model[y, ARRIVED, x] > 0) | has_jumped(
                colour_at(frame, y, x), model, y, x
            )
    notes[y, SMOOTHED, x] = score
    mask[0, y, x] = label(score > 0)
    votes[0, y, x] = (i8(STRONG_VOTE) if score > STRONG else 0) if has_arrived else GRADUAL_VOTE
