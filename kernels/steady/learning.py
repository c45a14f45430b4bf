"""How `steady` learns: from the final mask, and with a vote on whether a region is a ghost."""

from ..image.colour import difference, flushed
from ..image.labels import BACKGROUND
from ..language import Array, Constant, Number, clamp, f32, i8, kernel, sqrt
from .evidence import COLOUR_MISS, NOTES, SMOOTHED, TEXTURE_CHANGE, TEXTURE_MISS, Findings
from .model import (
    AGE,
    ARRIVED,
    BUSY_SHARE,
    CONFIRMED,
    COVARIANCE,
    FIELDS,
    FRAMES_LEARNT,
    MEAN,
    PAIRS,
    RECENT,
    SCORE,
    STILL,
    TEXTURE_VARIANCE,
    UNREST,
    USUAL_RATE,
    colour_at,
    expected_colour,
    has_jumped,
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
SPREAD_PACE = 0.25
"""Variances are learnt at this share of the colours' rate."""
HEAD_START = 3.0
"""The first frame counts as this many, so that the next few do not smear what moves."""
UNREST_HEAD_START = 20.0
UNREST_RATE = 0.003
BUSY_ROAD = 0.3
WATER = 0.5
"""Between these two levels of unrest, foreground comes to be learnt like background."""

OUTLINE_REACH = 3
TRUSTED_AFTER = 50.0
# How much of the model's edge an object's outline must have, in a new and a trusted background.
NEW_EDGE_SHARE = 1.1
TRUSTED_EDGE_SHARE = 0.6
MOVING_VOTE = 0.5
VOTE_ONE = 25.0
STILL_ENOUGH = 5.0
BUSY, BUSY_PATIENCE = 0.6, 100.0
"""With this share in the foreground the view itself has changed, and is learnt this soon."""


@kernel(axes=2, lanes=16)
def start(y: int, x: int, frame: Array, model: Array, confirmed: float) -> None:
    for channel, value in enumerate(colour_at(frame, y, x)):
        model[y, MEAN + channel, x] = model[y, RECENT + channel, x] = value
    model[y, COVARIANCE, x] = FIRST_DEVIATION**2
    model[y, SCORE, x], model[y, CONFIRMED, x] = -1.0, confirmed


def step_between(planes: Array, here: Number, there: Number) -> Number:
    return sum(
        abs(step) for step in difference(colour_at(planes, *here), colour_at(planes, *there))
    )


@kernel(axes=2, lanes=16)
def vote_on_ghosts(
    y: int, x: int, frame: Array, model: Array, mask: Array, objects: Array, votes: Array
) -> None:
    """An object moves, or has its outline in the frame. A ghost has its outline in the model."""
    vote = 0.0
    if mask[0, y, x] != BACKGROUND:
        share = NEW_EDGE_SHARE if model[y, CONFIRMED, x] < TRUSTED_AFTER else TRUSTED_EDGE_SHARE
        for dy, dx in (0, 1), (0, -1), (1, 0), (-1, 0):
            row = clamp(y + OUTLINE_REACH * dy, 0, frame.shape[0] - 1)
            outside = row, clamp(x + OUTLINE_REACH * dx, 0, frame.shape[2] - 1)
            if mask[0, *outside] == BACKGROUND:
                seen, known = (step_between(each, (y, x), outside) for each in (frame, model))
                vote += (seen - share * known) / (seen + known + 10.0)
        if model[y, STILL, x] < 2:
            vote = max(vote, 0.0) + MOVING_VOTE
    objects[0, y, x] = mask[0, y, x]
    votes[0, y, x] = i8(clamp(vote * VOTE_ONE, -127.0, 127.0))


def shortening(miss: Number) -> Number:
    return LONGEST_MISS / max(miss, LONGEST_MISS)


def learn_spread(
    model: Array, y: Number, x: Number, notes: Array, offset: Number, rate: Number
) -> None:
    kept = shortening(notes[y, COLOUR_MISS, x])
    for entry, (one, other) in enumerate(PAIRS, COVARIANCE):
        old = model[y, entry, x]
        new = old + rate * (kept * offset[one] * offset[other] - old)
        model[y, entry, x] = new if abs(new) > 1e-6 else 0.0
    change = notes[y, TEXTURE_CHANGE, x] * shortening(notes[y, TEXTURE_MISS, x])
    old = model[y, TEXTURE_VARIANCE, x]
    model[y, TEXTURE_VARIANCE, x] = flushed(old + rate * (change - old))


def tidy(value: Number) -> Number:
    """Rounds to 2**-12, so that a colour which decays toward 0 gets there."""
    return value + 3072.0 - 3072.0


def learn_unrest(model: Array, y: Number, x: Number, is_restless: Number, learnt: Number) -> Number:
    """Gives the share of the rates that the pixel gets even as foreground."""
    unrest = model[y, UNREST, x]
    unrest += max(1.0 / (learnt + UNREST_HEAD_START), UNREST_RATE) * (f32(is_restless) - unrest)
    model[y, UNREST, x] = flushed(unrest)
    return clamp((unrest - BUSY_ROAD) * (1 / (WATER - BUSY_ROAD)), 0.0, 1.0)


def keep_time(
    model: Array,
    y: Number,
    x: Number,
    is_foreground: Number,
    jumped: Number,
    is_busy: Number,
    absorb_after: Number,
) -> Number:
    """Gives whether the pixel is still, and whether it has been foreground for too long."""
    still = model[y, STILL, x] = 0.0 if jumped else min(model[y, STILL, x] + 1.0, STILL_ENOUGH)
    age = model[y, AGE, x] = model[y, AGE, x] + 1.0 if is_foreground | is_busy else 0.0
    confirmed = min(model[y, CONFIRMED, x] + f32(not is_foreground), TRUSTED_AFTER)
    is_new_view = is_busy & (age > BUSY_PATIENCE)
    model[y, CONFIRMED, x] = 0.0 if is_new_view else confirmed
    return still == STILL_ENOUGH, is_new_view | (age > absorb_after)


@kernel(axes=2, lanes=16)
def learn(
    y: int,
    x: int,
    frame: Array,
    model: Array,
    scene: Array,
    found: Findings,
    mask: Array,
    objects: Array,
    absorb_after: float,
    with_spread: Constant,
) -> None:
    """`objects` is `mask` without its ghosts. What is absorbed leaves the mask at once."""
    read_next_row(model, y, x, range(FIELDS) if with_spread else (0, 1, 2, *range(RECENT, FIELDS)))
    read_next_row(frame, y, x, range(3))
    read_next_row(found.notes, y, x, range(NOTES))
    colour, score = colour_at(frame, y, x), found.notes[y, SMOOTHED, x]
    is_foreground, jumped = mask[0, y, x] != BACKGROUND, has_jumped(colour, model, y, x)
    is_busy = scene[BUSY_SHARE] > BUSY
    is_still, is_overdue = keep_time(model, y, x, is_foreground, jumped, is_busy, absorb_after)
    absorbs = is_foreground & is_still & (is_overdue | (objects[0, y, x] == BACKGROUND))

    learnt, usual = scene[FRAMES_LEARNT], scene[USUAL_RATE]
    early = 1.0 / (learnt + HEAD_START)
    share = learn_unrest(model, y, x, is_foreground & jumped, learnt)
    share = max(share, 0.0 if is_foreground else 1.0 if score < HALO else HALO_SHARE)
    rate = max(usual, early) * share * sqrt(shortening(found.notes[y, COLOUR_MISS, x]))
    rate = 1.0 if absorbs else rate
    mean = expected_colour(colour, model, y, x, scene)
    offset = difference(colour, mean)
    for channel, value in enumerate(colour):
        model[y, MEAN + channel, x] = tidy(mean[channel] + rate * offset[channel])
        recent = model[y, RECENT + channel, x]
        model[y, RECENT + channel, x] = (
            value if jumped else recent + RECENT_RATE * tidy(value - recent)
        )
    if with_spread:  # in every other frame, so at twice the rate
        rate = min(2.0 * max(SPREAD_PACE * usual, early), 0.5)
        rate *= max(share, RESTLESS_SPREAD_SHARE if is_foreground & jumped else 0.0)
        learn_spread(model, y, x, found.notes, offset, rate)

    differs = is_foreground | (found.looks[y, x] != 0)
    model[y, ARRIVED, x] = f32(differs & (jumped | (model[y, ARRIVED, x] > 0)))
    model[y, SCORE, x] = max(score, 0.01) if is_foreground else min(score, -0.01)
    if absorbs:
        mask[0, y, x] = BACKGROUND
