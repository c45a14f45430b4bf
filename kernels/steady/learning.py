"""How `steady` learns, from the final mask."""

from ..image.colour import difference, squared_length
from ..image.labels import BACKGROUND
from ..image.sampling import SIDES, value_at
from ..language import Array, Number, Registers, any_lane, clamp, f32, kernel, sqrt
from .evidence import (
    COLOUR_MISS,
    EDGE,
    SMOOTHED,
    TEXTURE_CHANGE,
    TEXTURE_MISS,
    Comparison,
)
from .ghosts import TRUSTED_AFTER
from .model import (
    ABSORB_AFTER,
    AGE,
    ARRIVED,
    BACKGROUND_FLICKER,
    BUSY,
    CONFIRMED,
    COVARIANCE,
    CYCLE,
    FOREGROUND_FLICKER,
    FOREGROUND_SHARE,
    FRAME_TICKS,
    FRAMES_LEARNT,
    HALO,
    IS_CALM,
    LASTING_LUMA,
    MATCHES,
    MEAN,
    MOVED,
    PAIRS,
    PRIOR_FRAMES,
    QUIET,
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
    has_jumped,
    has_returned,
    rate_per_frame,
    read_next_row,
)
from .shake import unsteadied_colour

FIRST_DEVIATION = 4.0
LONGEST_MISS = 9.0
"""In variances. Longer misses are shortened to this before they are learnt."""
# Shares of the rates for background beside an object, and for foreground that keeps changing,
# which may be water that the model does not know yet.
HALO_SHARE = 0.25
RESTLESS_SPREAD_SHARE = 0.15
RECENT_RATE = 0.3
LASTING_RATE = 0.001
STALE_RATE = 0.5
"""For a change of light on a background that is known to be out of date."""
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
BUSY_PATIENCE = 100.0
"""Ticks after which a busy view is learnt."""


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


def put(model: Array, y: Number, field: Number, x: Number, value: Number, weight: Number) -> Number:
    """With no weight the old value is stored again, which a CPU does sooner than skip a lane."""
    value = model[y, field, x] = value if weight > 0 else model[y, field, x]
    return value


def approach(
    model: Array, y: Number, field: Number, x: Number, aim: Number, rate: Number
) -> Number:
    new = model[y, field, x] + rate * (aim - model[y, field, x])
    return put(model, y, field, x, new if abs(new) > 1e-6 else 0.0, rate)


def learn_spread(
    model: Array, y: Number, x: Number, offset: Registers, residuals: Registers, rate: Number
) -> None:
    colour_miss, texture_miss, change = residuals
    kept = shortening(colour_miss)
    for entry, (one, other) in enumerate(PAIRS, COVARIANCE):
        approach(model, y, entry, x, kept * offset[one] * offset[other], rate)
    approach(model, y, TEXTURE_VARIANCE, x, change * shortening(texture_miss), rate)


def tidy(value: Number) -> Number:
    """Rounds to 2**-12, so that a colour which decays toward 0 gets there."""
    return value + 3072.0 - 3072.0


def keep_time(
    model: Array,
    y: Number,
    x: Number,
    is_foreground: Number,
    jumped: Number,
    scene: Array,
    frames: Number,
) -> Number:
    """Gives whether the pixel is still, and whether it has been foreground for too long."""
    ticks, is_busy = scene[FRAME_TICKS], scene[FOREGROUND_SHARE] > BUSY
    still = min(model[y, STILL, x] + min(ticks, 0.5 * STILL_ENOUGH), STILL_ENOUGH)
    still = put(model, y, STILL, x, 0.0 if jumped else still, frames)
    age = put(model, y, AGE, x, model[y, AGE, x] + 1.0 if is_foreground | is_busy else 0.0, frames)
    confirmed = min(
        model[y, CONFIRMED, x] + (0.0 if is_foreground else ticks * frames), TRUSTED_AFTER
    )
    is_new_view = is_busy & (age * ticks > BUSY_PATIENCE)
    put(model, y, CONFIRMED, x, 0.0 if is_new_view else confirmed, frames)
    return still == STILL_ENOUGH, is_new_view | (age > scene[ABSORB_AFTER])


def is_stray(compared: Comparison, y: Number, x: Number) -> Number:
    """Whether a pixel speaks for an object all by itself."""
    is_alone = (compared.evidence[y, x] > 0) & (compared.residuals[y, SMOOTHED, x] < 0)
    if is_alone:
        around = ((y + STRAY_REACH * dy, x + STRAY_REACH * dx) for dy, dx in SIDES)
        is_alone = all(value_at(compared.classes, *place) <= MATCHES for place in around)
    return is_alone


def learn_habits(
    model: Array,
    y: Number,
    x: Number,
    scene: Array,
    compared: Comparison,
    luma: Number,
    jump: Number,
    frames: Number,
) -> None:
    """How much the background flickers, and what it has long been. `jump` is squared."""
    kind, learnt = compared.classes[y, x], scene[FRAMES_LEARNT] + HEAD_START
    rate, jumped_far = (
        min(frames * max(FLICKER_RATE, 1.0 / learnt), 1.0),
        jump > WIDE_JUMP**2 * scene[UNIT],
    )
    is_plain, aim = (kind <= MATCHES) & (model[y, ARRIVED, x] == 0), 0.0
    counts = is_plain
    if jumped_far:  # a trembling camera makes edges jump too
        aim = f32(jump > TREMBLE**2 * compared.residuals[y, EDGE, x])
        if (aim > 0) & (kind > MATCHES) & (kind != SHADED):
            aim, counts = STRAY_WEIGHT, is_stray(compared, y, x)
    approach(model, y, BACKGROUND_FLICKER, x, aim, rate if counts else 0.0)
    is_new = model[y, CONFIRMED, x] < TRUSTED_AFTER
    early = 1.0 / (learnt + scene[PRIOR_FRAMES]) if is_new else 0.0
    rate = frames * max(rate_per_frame(LASTING_RATE, scene), early)
    approach(model, y, LASTING_LUMA, x, luma, min(rate, 1.0) if is_plain else 0.0)


def share_of_rates(
    model: Array,
    y: Number,
    x: Number,
    scene: Array,
    score: Number,
    is_foreground: Number,
    jumped: Number,
    frames: Number,
) -> Number:
    rate = min(rate_per_frame(FLICKER_RATE, scene), 1 / FLICKER_HEAD_START / 2)
    rate = max(rate, 1.0 / (scene[FRAMES_LEARNT] + FLICKER_HEAD_START))
    flicker = approach(model, y, FOREGROUND_FLICKER, x, f32(is_foreground & jumped), rate * frames)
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
    frames: Number,
) -> None:
    recent_rate = min(rate_per_frame(RECENT_RATE, scene) * frames, 1.0)
    for channel, value in enumerate(colour):
        put(model, y, MEAN + channel, x, tidy(mean[channel]), frames)
        recent = model[y, RECENT + channel, x]
        recent = value if jumped else recent + recent_rate * tidy(value - recent)
        put(model, y, RECENT + channel, x, recent, frames)


def learn_pixel(
    y: Number,
    x: Number,
    frame: Array,
    model: Array,
    scene: Array,
    compared: Comparison,
    mask: Array,
    objects: Array,
    frames: Number,
    turn: Number,
) -> None:
    """This frame stands for so many `frames`. With none, nothing changes."""
    residuals, kind, colour = compared.residuals, compared.classes[y, x], colour_at(frame, y, x)
    is_measured = (kind != QUIET) | (turn == 0)
    colour_miss, texture_miss, change = (
        residuals[y, field, x] if is_measured else 0.0
        for field in (COLOUR_MISS, TEXTURE_MISS, TEXTURE_CHANGE)
    )
    score, is_foreground = residuals[y, SMOOTHED, x], mask[0, y, x] != BACKGROUND
    jumped = has_jumped(colour, model, y, x, scene)
    has_new_edge = (texture_miss > NEW_EDGE**2) & (change > (NEW_EDGE_CONTRAST * colour[0]) ** 2)
    has_new_edge &= scene[IS_CALM] > 0
    is_still, is_overdue = keep_time(model, y, x, is_foreground, jumped, scene, frames)
    absorbs = is_foreground & is_still & (is_overdue | (objects[0, y, x] == BACKGROUND))

    share = share_of_rates(model, y, x, scene, score, is_foreground, jumped, frames)
    share = min(share, NEW_EDGE_SHARE) if has_new_edge & (not (is_foreground | jumped)) else share
    usual = scene[USUAL_RATE]
    early = 1.0 / (scene[FRAMES_LEARNT] + scene[PRIOR_FRAMES] + HEAD_START)
    rate = min(max(usual, early) * frames, max(usual, 0.5)) * share * sqrt(shortening(colour_miss))
    if (kind > MATCHES) & (compared.evidence[y, x] < 0) & (not is_foreground):
        is_stale = (model[y, CONFIRMED, x] < 0) | has_returned(colour[0], model, y, x)
        rate = STALE_RATE if is_stale else rate
    expected = expected_colour(colour, model, y, x, scene)
    offset, rate = difference(colour, expected), 1.0 if absorbs else rate
    mean = tuple(value + rate * step for value, step in zip(expected, offset, strict=True))
    learn_colour(model, y, x, scene, colour, mean, jumped, frames)
    if turn % 2 == 0:
        read_next_row(model, y, x, (*range(COVARIANCE, RECENT), BACKGROUND_FLICKER, LASTING_LUMA))
        pair = max(frames, 2.0) if is_measured & (frames > 0) else 0.0
        rate = min(pair * max(SPREAD_PACE * usual, early), 0.5)
        rate *= max(share, RESTLESS_SPREAD_SHARE if is_foreground & jumped else 0.0)
        learn_spread(model, y, x, offset, (colour_miss, texture_miss, change), rate)
        is_apart = (model[y, SCORE, x] < HALO) & (not is_foreground)
        jump = squared_length(offset) if jumped & is_measured & is_apart else 0.0
        learn_habits(model, y, x, scene, compared, expected[0], jump, pair if is_apart else 0.0)

    differs = is_foreground | (kind > MATCHES)
    has_arrived = differs & (jumped | has_new_edge | (model[y, ARRIVED, x] > 0))
    put(model, y, ARRIVED, x, f32(has_arrived), frames)
    put(model, y, SCORE, x, max(score, 0.01) if is_foreground else min(score, -0.01), frames)
    if absorbs:
        mask[0, y, x] = BACKGROUND
        is_new = model[y, CONFIRMED, x] < TRUSTED_AFTER
        put(model, y, LASTING_LUMA, x, colour[0], f32(is_new))
        for entry in range(COVARIANCE, TEXTURE_VARIANCE + 1):
            approach(model, y, entry, x, 0.0, FORGETTING)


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
    turn: int,
) -> None:
    """`objects` is `mask` without its ghosts. What is absorbed leaves the mask at once.

    In an upset only what was foreground before can be so now, and the rest is taken as it comes.
    """
    upset, is_upset = scene[UPSET], False
    if upset > 0:
        is_upset = (upset == MOVED) | (model[y, SCORE, x] < 0)
        if upset == RELIT:
            model[y, CONFIRMED, x] = -TRUSTED_AFTER
        if is_upset:
            mask[0, y, x], model[y, ARRIVED, x] = BACKGROUND, 0.0
            if upset == RELIT:
                set_background(model, y, x, colour_at(frame, y, x), 0.0)
            if upset == MOVED:
                set_background(model, y, x, unsteadied_colour(frame, unsteadied, y, x, scene), 0.0)
    is_idle = (compared.classes[y, x] == QUIET) & (mask[0, y, x] == BACKGROUND)
    is_idle &= compared.residuals[y, SMOOTHED, x] < HALO
    frames = 0.0 if is_upset else (float(CYCLE) if turn == 0 else 0.0) if is_idle else 1.0
    if any_lane(frames > 0):
        read_next_row(model, y, x, (0, 1, 2, *range(RECENT, BACKGROUND_FLICKER)))
        read_next_row(frame, y, x, range(3))
        read_next_row(compared.residuals, y, x, range(SMOOTHED))
        learn_pixel(y, x, frame, model, scene, compared, mask, objects, frames, turn)
