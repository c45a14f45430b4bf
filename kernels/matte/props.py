"""Tells things beside a person, such as a pet or a product, from changes of the room itself.

A thing brings an outline of its own. A screen that changes ends at edges that the plate has too,
and a patch of light fades out.
"""

from ..image.colour import difference, dot
from ..image.sampling import SIDES, colour_at, value_at
from ..language import Array, Number, Registers, i8, kernel, u8
from .evidence import Cells

NO_PERSON = 0.05
LEAST_STEP, NOISY_STEP = 20.0, 8.0
LEAST_NEW = 0.3
"""The share of an edge's power that the plate's edge must leave unexplained."""
VOTE_FOR_OUTLINE = 2


def steps_at(picture: Array, y: Number, x: Number) -> Registers:
    across = difference(colour_at(picture, y, x + 2), colour_at(picture, y, x - 2))
    return *across, *difference(colour_at(picture, y + 2, x), colour_at(picture, y - 2, x))


@kernel(axes=2, lanes=16)
def weigh_props(y: int, x: int, cells: Cells, mask: Array, props: Array, votes: Array) -> None:
    """Mark what is kept and is no person. Its cells that border on the background vote."""
    is_prop = mask[y, x] != 0 and cells.person[y, x] < NO_PERSON
    vote = i8(0)
    if is_prop and any(value_at(mask, y + dy, x + dx) == 0 for dy, dx in SIDES):
        own, known = steps_at(cells.frame, y, x), steps_at(cells.plate, y, x)
        power = dot(own, own)
        explained = max(dot(own, known), 0.0) ** 2 / (dot(known, known) + NOISY_STEP**2)
        is_new = power - explained > max(LEAST_NEW * power, LEAST_STEP**2)
        vote = i8(VOTE_FOR_OUTLINE) if is_new else -1
    props[y, x] = u8(255) if is_prop else 0
    votes[y, x] = vote


@kernel(axes=2, lanes=16)
def keep_props(y: int, x: int, person: Array, props: Array, mask: Array) -> None:
    mask[y, x] = props[y, x] if person[y, x] < NO_PERSON else mask[y, x]
