"""Tells an object from a ghost: the place where a thing that the model holds has left."""

from ..image.colour import difference
from ..image.labels import BACKGROUND
from ..language import Array, Number, clamp, i8, kernel, loop
from .model import CONFIRMED, STILL, colour_at, has_returned

OUTLINE_REACH = 3
TRUSTED_AFTER = 50.0
# How much of the model's edge an object's outline must have, in a new and a trusted background.
NEW_EDGE_SHARE = 1.1
TRUSTED_EDGE_SHARE = 0.6
MOVING_VOTE = 0.5
RETURNED_FOR, RETURNED_AGAINST = 0.05, 3.0
"""Weights where the lasting background is back: there a little outline in the model is enough."""
VOTE_ONE = 25.0


def step_between(planes: Array, here: Number, there: Number) -> Number:
    return sum(
        abs(step) for step in difference(colour_at(planes, *here), colour_at(planes, *there))
    )


def outline_vote(
    frame: Array, model: Array, mask: Array, y: Number, x: Number, share: Number
) -> Number:
    """An object has its outline in the frame, and a ghost has its outline in the model."""
    vote = 0.0
    for side in loop(4):  # left, right, above, below
        reach = OUTLINE_REACH * (2 * (side % 2) - 1)
        row = clamp(y + (0 if side < 2 else reach), 0, frame.shape[0] - 1)
        outside = row, clamp(x + (reach if side < 2 else 0), 0, frame.shape[2] - 1)
        if mask[0, *outside] == BACKGROUND:
            seen, known = (step_between(each, (y, x), outside) for each in (frame, model))
            vote += (seen - share * known) / (seen + known + 10.0)
    return vote


@kernel(axes=2, lanes=16)
def vote_on_ghosts(
    y: int, x: int, frame: Array, model: Array, mask: Array, objects: Array, votes: Array
) -> None:
    """What moves is an object, whatever its outline."""
    vote = 0.0
    if mask[0, y, x] != BACKGROUND:
        share = NEW_EDGE_SHARE if model[y, CONFIRMED, x] < TRUSTED_AFTER else TRUSTED_EDGE_SHARE
        vote = outline_vote(frame, model, mask, y, x, share)
        if has_returned(frame[y, 0, x], model, y, x):
            vote *= RETURNED_AGAINST if vote < 0 else RETURNED_FOR
        if model[y, STILL, x] < 2:
            vote = max(vote, 0.0) + MOVING_VOTE
    objects[0, y, x] = mask[0, y, x]
    votes[0, y, x] = i8(clamp(vote * VOTE_ONE, -127.0, 127.0))
