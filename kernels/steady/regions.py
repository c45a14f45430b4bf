"""From evidence to a mask, and to each pixel's vote on whether its region deserves to stay."""

from ..image.colour import squared_distance
from ..image.labels import label
from ..image.sampling import AROUND, SIDES, value_at
from ..language import Array, Constant, Number, Registers, atomic_add, clamp, f32, i8, i32, kernel
from .evidence import ONE, SMOOTHED, Comparison, Settings
from .model import (
    ARRIVED,
    BACKGROUND_FLICKER,
    FRAME_TICKS,
    FRAMES_LEARNT,
    MATCHES,
    SCORE,
    STANDS_OUT,
    STILL,
    STILL_ENOUGH,
    TICKS_A_SECOND,
    colour_at,
    field_at,
    has_jumped,
    maturity,
    rate_per_frame,
    read_next_row,
)
from .view import SPECKS

STRONG = 0.6
STRONG_VOTE = 20
WEAK_VOTE = 5.0
"""For each unit of a score that is not strong."""
GRADUAL_VOTE, FAMILIAR_VOTE = -2.0, -12.0
NEIGHBOURS = (
    *((0, 3), (0, -3), (3, 0), (-3, 0)),
    *((4, 4), (4, -4), (-4, 4), (-4, -4)),
    *((0, 9), (0, -9), (9, 0), (-9, 0)),
)
CALM, RESTLESS = 0.015, 0.06
"""Levels of the background's flicker."""
RESTLESS_DISCOUNT = 0.5
FAMILIAR = 0.5
"""A familiar colour is within this share of its own change from a neighbour's background."""
CANDIDATE = -0.05
"""A last score above this was foreground, or would have been but for the vote."""
SPECK_REACH = 4
WEATHER, WEATHER_RATE = 12.0, 0.02
"""With more new pixels of specks than this in the usual frame, they are snow, rain or glitter."""
TIME_LAPSE = 2.0 * TICKS_A_SECOND
"""In frames this far apart whatever moves is new in each, so new specks are no sign of weather."""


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
    view: Array,
    sums: Array,
    compared: Comparison,
    mask: Array,
    votes: Array,
    new_specks: Array,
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
        is_snowing = view[SPECKS] >= WEATHER
        vote = support(
            score, last_score if learning else 1.0, 1.0 if is_snowing else restless, scene
        )
        vote = vote if has_arrived else GRADUAL_VOTE
        is_speck &= has_arrived & (restless == 0)
        if is_speck:
            around = ((y + SPECK_REACH * dy, x + SPECK_REACH * dx) for dy, dx in SIDES)
            is_speck = all(value_at(compared.classes, *place) <= MATCHES for place in around)
        if (restless > 0) & (model[y, STILL, x] < STILL_ENOUGH):
            vote += restless * (FAMILIAR_VOTE - vote) if is_familiar(colour, model, y, x) else 0.0
        if learning & is_speck:
            is_new = all(field_at(model, y + dy, SCORE, x + dx) < CANDIDATE for dy, dx in AROUND)
            atomic_add(new_specks, 0, i32(is_new))
        is_speck &= not is_snowing
    compared.residuals[y, SMOOTHED, x] = score
    mask[0, y, x] = label((score > 0) | is_speck)
    votes[0, y, x] = i8(speck_vote if is_speck else vote)


@kernel(axes=1, lanes=1)
def learn_weather(_: int, new_specks: Array, scene: Array, view: Array) -> None:
    rate = max(rate_per_frame(WEATHER_RATE, scene), 1.0 / (scene[FRAMES_LEARNT] + 5.0))
    specks = f32(new_specks[0]) if scene[FRAME_TICKS] < TIME_LAPSE else 0.0
    view[SPECKS] = max(view[SPECKS] + rate * (specks - view[SPECKS]), 0.001)
    new_specks[0] = 0
