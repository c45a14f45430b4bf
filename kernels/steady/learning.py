"""How `steady` learns, from the final mask."""

from ..image.colour import difference, squared_length
from ..image.labels import BACKGROUND
from ..image.sampling import SIDES, value_at
from ..language import Array, Constant, Number, Registers, clamp, f32, kernel, sqrt
from .evidence import COLOUR_MISS, RESIDUALS, SMOOTHED, TEXTURE_CHANGE, TEXTURE_MISS, Comparison
from .ghosts import TRUSTED_AFTER
from .model import (
    ABSORB_AFTER,
    AGE,
    ARRIVED,
    BACKGROUND_FLICKER,
    CONFIRMED,
    COVARIANCE,
    FIELDS,
    FOREGROUND_FLICKER,
    FOREGROUND_SHARE,
    FRAME_TICKS,
    FRAMES_LEARNT,
    LASTING_LUMA,
    MATCHES,
    MEAN,
    MOVED,
    PAIRS,
    PRIOR_FRAMES,
    RECENT,
    RELIT,
    SCORE,
    SHADED,
    STILL,
    STILL_ENOUGH,
    TEXTURE_VARIANCE,
    UNIT,
    UPSET,
    USUAL_RATE,
    colour_at,
    expected_colour,
    gradient,
    has_jumped,
    has_returned,
    rate_per_frame,
    read_next_row,
)

FIRST_DEVIATION = 4.0
LONGEST_MISS = 9.0
"""In variances. Longer misses are shortened to this before they are learnt."""
# Shares of the rates for background beside an object, and for foreground that keeps changing,
# which may be water that the model does not know yet.
HALO, HALO_SHARE = -0.3, 0.25
RESTLESS_SPREAD_SHARE = 0.15
RECENT_RATE = 0.3
LASTING_RATE = 0.001
RETURN_RATE = 0.5
FORGETTING = 0.9
"""The share of its variances that a pixel drops when its background is replaced."""
SPREAD_PACE = 0.25
"""Variances are learnt at this share of the colours' rate."""
HEAD_START = 3.0
"""The first frame counts as this many, so that the next few do not smear what moves."""
FLICKER_HEAD_START = 20.0
FLICKER_RATE = 0.003
BUSY_ROAD = 0.3
WATER = 0.5
"""Between these two levels of flicker, foreground comes to be learnt like background."""
WIDE_JUMP = 20.0
TREMBLE = 0.7
STRAY_REACH, STRAY_WEIGHT = 3, 30.0
"""A lone pixel that differs, as in glitter or snow, counts as this many jumps."""
NEW_EDGE_CONTRAST = 0.2
NEW_EDGE, NEW_EDGE_SHARE = 3.0, 0.1
"""An edge of this many deviations may be the front of a slow thing, and is learnt this slowly."""
BUSY, BUSY_PATIENCE = 0.6, 100.0
"""With this share in the foreground the view itself has changed, and is learnt this soon."""


def set_background(model: Array, y: Number, x: Number, colour: Registers, trust: Number) -> None:
    for channel, value in enumerate(colour):
        model[y, MEAN + channel, x] = model[y, RECENT + channel, x] = value
    model[y, LASTING_LUMA, x] = colour[0]
    model[y, SCORE, x], model[y, CONFIRMED, x] = -1.0, trust


@kernel(axes=2, lanes=16)
def start(y: int, x: int, frame: Array, model: Array, confirmed: float) -> None:
    set_background(model, y, x, colour_at(frame, y, x), confirmed)
    model[y, COVARIANCE, x] = FIRST_DEVIATION**2


def shortening(miss: Number) -> Number:
    return LONGEST_MISS / max(miss, LONGEST_MISS)


def approach(
    model: Array, y: Number, field: Number, x: Number, aim: Number, rate: Number
) -> Number:
    old = model[y, field, x]
    new = old + rate * (aim - old)
    new = model[y, field, x] = new if abs(new) > 1e-6 else 0.0
    return new


def learn_spread(
    model: Array, y: Number, x: Number, residuals: Array, offset: Number, rate: Number
) -> None:
    kept = shortening(residuals[y, COLOUR_MISS, x])
    for entry, (one, other) in enumerate(PAIRS, COVARIANCE):
        approach(model, y, entry, x, kept * offset[one] * offset[other], rate)
    change = residuals[y, TEXTURE_CHANGE, x] * shortening(residuals[y, TEXTURE_MISS, x])
    approach(model, y, TEXTURE_VARIANCE, x, change, rate)


def tidy(value: Number) -> Number:
    """Rounds to 2**-12, so that a colour which decays toward 0 gets there."""
    return value + 3072.0 - 3072.0


def keep_time(
    model: Array, y: Number, x: Number, is_foreground: Number, jumped: Number, scene: Array
) -> Number:
    """Gives whether the pixel is still, and whether it has been foreground for too long."""
    ticks, is_busy = scene[FRAME_TICKS], scene[FOREGROUND_SHARE] > BUSY
    still = min(model[y, STILL, x] + min(ticks, 0.5 * STILL_ENOUGH), STILL_ENOUGH)
    still = model[y, STILL, x] = 0.0 if jumped else still
    age = model[y, AGE, x] = model[y, AGE, x] + 1.0 if is_foreground | is_busy else 0.0
    confirmed = min(model[y, CONFIRMED, x] + (0.0 if is_foreground else ticks), TRUSTED_AFTER)
    is_new_view = is_busy & (age * ticks > BUSY_PATIENCE)
    model[y, CONFIRMED, x] = 0.0 if is_new_view else confirmed
    return still == STILL_ENOUGH, is_new_view | (age > scene[ABSORB_AFTER])


def is_stray(compared: Comparison, y: Number, x: Number) -> Number:
    """Whether a pixel speaks for an object all by itself."""
    is_alone = (compared.evidence[y, x] > 0) & (compared.residuals[y, SMOOTHED, x] < 0)
    if is_alone:
        around = ((y + STRAY_REACH * dy, x + STRAY_REACH * dx) for dy, dx in SIDES)
        is_alone = all(value_at(compared.classes, *place) == MATCHES for place in around)
    return is_alone


def learn_habits(
    model: Array,
    y: Number,
    x: Number,
    scene: Array,
    compared: Comparison,
    luma: Number,
    jumped_far: Number,
) -> None:
    """How much the background flickers, and what it has long been. Called every other frame."""
    kind, learnt = compared.classes[y, x], scene[FRAMES_LEARNT] + HEAD_START
    is_plain = (kind == MATCHES) & (model[y, ARRIVED, x] == 0)
    rate = 2.0 * max(FLICKER_RATE, 1.0 / learnt)
    if jumped_far & (kind != MATCHES) & (kind != SHADED):
        approach(
            model, y, BACKGROUND_FLICKER, x, STRAY_WEIGHT, rate * f32(is_stray(compared, y, x))
        )
    approach(model, y, BACKGROUND_FLICKER, x, f32(jumped_far), rate if is_plain else 0.0)
    rate = 2.0 * max(rate_per_frame(LASTING_RATE, scene), 1.0 / (learnt + scene[PRIOR_FRAMES]))
    approach(model, y, LASTING_LUMA, x, luma, rate if is_plain else 0.0)


def share_of_rates(
    model: Array,
    y: Number,
    x: Number,
    scene: Array,
    score: Number,
    is_foreground: Number,
    jumped: Number,
) -> Number:
    rate = min(rate_per_frame(FLICKER_RATE, scene), 1 / FLICKER_HEAD_START / 2)
    rate = max(rate, 1.0 / (scene[FRAMES_LEARNT] + FLICKER_HEAD_START))
    flicker = approach(model, y, FOREGROUND_FLICKER, x, f32(is_foreground & jumped), rate)
    as_water = clamp((flicker - BUSY_ROAD) * (1 / (WATER - BUSY_ROAD)), 0.0, 1.0)
    return max(as_water, 0.0 if is_foreground else 1.0 if score < HALO else HALO_SHARE)


def learn_colour(
    model: Array,
    y: Number,
    x: Number,
    scene: Array,
    colour: Registers,
    mean: Registers,
    jumped: Number,
) -> None:
    recent_rate = rate_per_frame(RECENT_RATE, scene)
    for channel, value in enumerate(colour):
        model[y, MEAN + channel, x] = tidy(mean[channel])
        recent = model[y, RECENT + channel, x]
        model[y, RECENT + channel, x] = (
            value if jumped else recent + recent_rate * tidy(value - recent)
        )


@kernel(axes=2, lanes=16)
def learn(
    y: int,
    x: int,
    frame: Array,
    unsteadied: Array,
    model: Array,
    scene: Array,
    compared: Comparison,
    mask: Array,
    objects: Array,
    with_spread: Constant,
) -> None:
    """`objects` is `mask` without its ghosts. What is absorbed leaves the mask at once.

    In an upset only what was foreground before can be so now, and the rest is taken as it comes.
    """
    often = (0, 1, 2, *range(RECENT, BACKGROUND_FLICKER))
    read_next_row(model, y, x, range(FIELDS) if with_spread else often)
    read_next_row(frame, y, x, range(3))
    read_next_row(compared.residuals, y, x, range(RESIDUALS))
    upset, residuals, kind = scene[UPSET], compared.residuals, compared.classes[y, x]
    is_upset = (upset == MOVED) | ((upset > 0) & (model[y, SCORE, x] < 0))
    colour, score = colour_at(frame, y, x), residuals[y, SMOOTHED, x]
    is_foreground = (mask[0, y, x] != BACKGROUND) & (not is_upset)
    jumped = has_jumped(colour, model, y, x, scene) & (not is_upset)
    is_light = (kind != MATCHES) & (compared.evidence[y, x] < 0)
    has_new_edge = residuals[y, TEXTURE_MISS, x] > NEW_EDGE**2
    has_new_edge &= residuals[y, TEXTURE_CHANGE, x] > (NEW_EDGE_CONTRAST * colour[0]) ** 2
    is_still, is_overdue = keep_time(model, y, x, is_foreground, jumped, scene)
    absorbs = is_foreground & is_still & (is_overdue | (objects[0, y, x] == BACKGROUND))

    share = share_of_rates(model, y, x, scene, score, is_foreground, jumped) * f32(not is_upset)
    share = min(share, NEW_EDGE_SHARE) if has_new_edge & (not (is_foreground | jumped)) else share
    usual, early = (
        scene[USUAL_RATE],
        1.0 / (scene[FRAMES_LEARNT] + scene[PRIOR_FRAMES] + HEAD_START),
    )
    rate = (
        1.0
        if absorbs
        else max(usual, early) * share * sqrt(shortening(residuals[y, COLOUR_MISS, x]))
    )
    expected = expected_colour(colour, model, y, x, scene)
    offset = difference(colour, expected)
    if with_spread & is_light & (not (is_foreground | is_upset)):
        rate = RETURN_RATE if has_returned(colour[0], model, y, x) else rate
    mean = tuple(value + rate * step for value, step in zip(expected, offset, strict=True))
    learn_colour(model, y, x, scene, colour, mean, jumped)
    if with_spread:  # in every other frame, so at twice the rate
        rate = min(2.0 * max(SPREAD_PACE * usual, early), 0.5)
        rate *= max(share, RESTLESS_SPREAD_SHARE if is_foreground & jumped else 0.0)
        learn_spread(model, y, x, residuals, offset, rate)
        if (model[y, SCORE, x] < HALO) & (not (is_foreground | is_upset)):
            jumped_far = jumped & (squared_length(offset) > WIDE_JUMP**2 * scene[UNIT])
            if jumped_far:  # a trembling camera makes edges jump too
                jumped_far = squared_length(offset) > TREMBLE**2 * squared_length(
                    gradient(model, y, x)
                )
            learn_habits(model, y, x, scene, compared, expected[0], jumped_far)

    differs = (is_foreground | (kind != MATCHES)) & (not is_upset)
    model[y, ARRIVED, x] = f32(differs & (jumped | has_new_edge | (model[y, ARRIVED, x] > 0)))
    model[y, SCORE, x] = max(score, 0.01) if is_foreground else min(score, -0.01)
    if absorbs:
        mask[0, y, x] = BACKGROUND
        for entry in range(COVARIANCE, TEXTURE_VARIANCE + 1):
            approach(model, y, entry, x, 0.0, FORGETTING)
    if is_upset:
        mask[0, y, x] = BACKGROUND
        if upset == RELIT:
            set_background(model, y, x, colour, 0.0)
        if upset == MOVED:
            set_background(model, y, x, colour_at(unsteadied, y, x), 0.0)
