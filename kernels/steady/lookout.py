"""What is new in a sample of a quiet stretch. It takes less than a mask would need."""

from ..image.colour import squared_distance
from ..language import Array, Constant, atomic_add, f32, i16, i32, kernel, sqrt
from .evidence import MOST_EVIDENCE, ONE
from .model import HALO, JUMP, RECENT, SCORE, UNIT, colour_at, light_of, lit
from .regions import is_familiar, restlessness, smoothed

NOTICED = -0.5
"""A smoothed score. Foreground begins at 0, and a cell that matches has about -1.2."""
NOTHING = -1.25
AMONG_LEAVES = 0.5
"""By so much more must a cell differ there."""
BLOCK = 4
"""Cells along each side."""


@kernel(axes=2, lanes=16)
def weigh_news(
    y: int, x: int, frame: Array, model: Array, scene: Array, watched: Array, evidence: Array
) -> None:
    """What was foreground already is news only if it has changed, or gone.

    Among leaves it takes more, and their own colours are no news.
    """
    news, colour = f32(evidence[y, x]) * (1 / ONE), colour_at(frame, y, x)
    was_there = model[y, SCORE, x] > HALO
    if was_there | (news > NOTICED):
        restless = restlessness(model, y, x)
        if was_there:
            recent = colour_at(model, y, x, RECENT)
            relit = lit(recent, light_of(scene))
            change = min(squared_distance(colour, recent), squared_distance(colour, relit))
            changed = min(sqrt(change) / (JUMP * scene[UNIT]) + NOTHING, MOST_EVIDENCE)
            news = changed + restless * (min(news, changed) - changed)
        if restless > 0:
            discount = news - NOTHING if is_familiar(colour, model, y, x) else AMONG_LEAVES
            news -= restless * discount
    evidence[y, x] = i16((news if watched[y, x] > 0 else NOTHING) * ONE)


@kernel(axes=2, lanes=16)
def add_news(y: int, x: int, sums: Array, blocks: Array, tent: Constant) -> None:
    excess = min(smoothed(sums, y, x, tent) - NOTICED, 1.0 - NOTICED)
    if excess > 0:
        atomic_add(blocks, (y // BLOCK, x // BLOCK), i32(excess * f32(ONE)))
