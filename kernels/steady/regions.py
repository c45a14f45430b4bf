"""From evidence to a mask, and to each pixel's vote on whether its region deserves to stay."""

from ..image.colour import squared_distance
from ..image.labels import label
from ..image.sampling import SIDES, value_at
from ..language import Array, Constant, Number, Registers, clamp, f32, i8, i32, kernel
from .evidence import ONE, SMOOTHED, Comparison, Settings
from .model import (
    ARRIVED,
    BACKGROUND_FLICKER,
    MATCHES,
    SCORE,
    STANDS_OUT,
    STILL,
    STILL_ENOUGH,
    colour_at,
    field_at,
    has_jumped,
    maturity,
    read_next_row,
)

STRONG = 0.6
STRONG_VOTE = 20
WEAK_VOTE = 5.0
"""For each unit of a score that is not strong."""
GRADUAL_VOTE, FAMILIAR_VOTE = -2.0, -18.0
NEIGHBOURS = (
    *((0, 3), (0, -3), (3, 0), (-3, 0)),
    *((4, 4), (4, -4), (-4, 4), (-4, -4)),
    *((0, 9), (0, -9), (9, 0), (-9, 0)),
)
CALM, RESTLESS = 0.015, 0.06
"""Levels of the background's flicker."""
RESTLESS_DISCOUNT = 0.7
FAMILIAR = 0.5
"""A familiar colour is within this share of its own change from a neighbour's background."""
CANDIDATE = -0.05
"""A last score above this was foreground, or would have been but for the vote."""
SPECK_REACH = 4


@kernel(axes=2, lanes=32)
def smooth_columns(y: int, x: int, evidence: Array, sums: Array, tent: Constant) -> None:
    last = evidence.shape[0] - 1
    sums[y, x] = sum(
        evidence[clamp(y + offset, 0, last), x] * weight
        for offset, weight in enumerate(tent, -(len(tent) // 2))
    )


def smoothed(sums: Array, y: Number, x: Number, tent: Constant) -> Number:
    last = sums.shape[1] - 1
    total = sum(
        i32(sums[y, clamp(x + offset, 0, last)]) * weight
        for offset, weight in enumerate(tent, -(len(tent) // 2))
    )
    return f32(total) * (1 / (ONE * sum(tent) ** 2))


def restlessness(model: Array, y: Number, x: Number) -> Number:
    """From 0 where the background round a pixel keeps still, to 1 in leaves and waves."""
    around = (field_at(model, y + 2 * dy, BACKGROUND_FLICKER, x + 2 * dx) for dy, dx in NEIGHBOURS)
    return clamp((sum(around) * (1 / len(NEIGHBOURS)) - CALM) * (1 / (RESTLESS - CALM)), 0.0, 1.0)


def is_familiar(colour: Registers, model: Array, y: Number, x: Number) -> Number:
    """Whether the background close by is far more like this colour, as when a leaf sways over."""
    nearest = min(
        squared_distance(colour, tuple(field_at(model, y + dy, n, x + dx) for n in range(3)))
        for dy, dx in NEIGHBOURS
    )
    return nearest < FAMILIAR**2 * squared_distance(colour, colour_at(model, y, x))


def support(score: Number, last_score: Number, restless: Number, scene: Array) -> Number:
    """In a restless place evidence counts for less, and for nothing if it is only a flash."""
    discount = RESTLESS_DISCOUNT if last_score > CANDIDATE else 1.0
    return (STRONG_VOTE if score > STRONG else WEAK_VOTE * score * maturity(scene)) * (
        1.0 - discount * restless
    )


@kernel(axes=2, lanes=16)
def decide(
    y: int,
    x: int,
    frame: Array,
    model: Array,
    scene: Array,
    sums: Array,
    compared: Comparison,
    mask: Array,
    votes: Array,
    settings: Settings,
    speck_vote: float,
    tent: Constant,
    learning: bool,
) -> None:
    """Evidence that came with a jump or an edge votes for a region. A change that crept in votes
    against it, and so does a restless background's own colour.

    A speck is too small to outlast the smoothing, but stands out by itself in a calm place.
    """
    read_next_row(model, y, x, (SCORE,))
    score, last_score = smoothed(sums, y, x, tent), model[y, SCORE, x]
    if learning:
        score += settings.persistence * 0.5 * (clamp(last_score, -1.0, 1.0) + 1.0)
    is_speck, vote = (compared.classes[y, x] == STANDS_OUT) & (score < STRONG), 0.0
    if (score > 0) | is_speck:
        colour, restless, has_arrived = colour_at(frame, y, x), restlessness(model, y, x), True
        if learning:
            has_arrived = (model[y, ARRIVED, x] > 0) | has_jumped(colour, model, y, x, scene)
        vote = support(score, last_score if learning else 1.0, restless, scene)
        vote = vote if has_arrived else GRADUAL_VOTE
        is_speck &= has_arrived & (restless == 0)
        if is_speck:
            around = ((y + SPECK_REACH * dy, x + SPECK_REACH * dx) for dy, dx in SIDES)
            is_speck = all(value_at(compared.classes, *place) <= MATCHES for place in around)
        if (restless > 0) & (model[y, STILL, x] < STILL_ENOUGH):
            vote += restless * (FAMILIAR_VOTE - vote) if is_familiar(colour, model, y, x) else 0.0
    compared.residuals[y, SMOOTHED, x] = score
    mask[0, y, x] = label((score > 0) | is_speck)
    votes[0, y, x] = i8(speck_vote if is_speck else vote)
