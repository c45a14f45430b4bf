"""Fits several bodies to the patches of one blob, by expectation maximisation."""

from ..language import Number, Pixels
from .parts import local, part
from .regions import hypot
from .tables import (
    ACROSS,
    ALONG,
    AREA,
    AXIS_X,
    AXIS_Y,
    CLAIM,
    CLAIMED,
    CLAIMED_X,
    CLAIMED_Y,
    DENSITY,
    FAR,
    MEMBERS,
    PART_COLOURS,
    PARTS,
    PATCH_AREA,
    PATCH_COLOUR,
    PATCH_X,
    PATCH_Y,
    POOLED,
    SHARE,
    SHARPNESS_ACROSS,
    SHARPNESS_ALONG,
    STATE,
    TRUST,
    VISIBLE,
    ZOOM,
    Frame,
    ObjectScale,
    Work,
    X,
    Y,
)
from .tuning import Tuning

_ROUNDS = 2  # and twice as many for bodies that turn


def claim_patch(work: Work, patch: Number, tuning: Tuning) -> None:
    """The expectation step: share a patch among the parts of all the bodies."""
    bodies, pool = work.bodies, work.pool
    x, y = pool[patch, PATCH_X], pool[patch, PATCH_Y]
    colour = [pool[patch, PATCH_COLOUR + channel] for channel in range(3)]
    sensitivity = 1.0 / tuning.tint**2
    total, strongest, owner, least_tint = 0.0, 0.0, work.members[0], FAR
    for member in range(work.counts[MEMBERS]):
        body = work.members[member]
        along, across = local(bodies, body, x, y)
        shrink, own = 1.0 / bodies[body, ZOOM], 0.0
        for index in range(PARTS):
            lengthwise = (along * shrink - bodies[body, part(index, ALONG)]) ** 2
            crosswise = (across * shrink - bodies[body, part(index, ACROSS)]) ** 2
            far = 1.0 + lengthwise * bodies[body, part(index, SHARPNESS_ALONG)]
            far = min(far + crosswise * bodies[body, part(index, SHARPNESS_ACROSS)], 1e3)
            tint = 1.0 + sensitivity * sum(
                (colour[c] - bodies[body, PART_COLOURS + 3 * index + c]) ** 2 for c in range(3)
            )
            claim = bodies[body, part(index, DENSITY)] / (far**2 * tint) ** 2
            bodies[body, part(index, CLAIM)] = claim
            own, least_tint = own + claim, min(least_tint, tint)
        total += own
        if own > strongest:
            strongest, owner = own, body
    work.owners[patch] = owner
    # The ground between the bodies, which has the colour of none, counts for little.
    weight = pool[patch, PATCH_AREA] / (least_tint * (total + tuning.outlier))
    for member in range(work.counts[MEMBERS]):
        body = work.members[member]
        for index in range(PARTS):
            claim = bodies[body, part(index, CLAIM)] * weight + 1e-9
            for field, value in (CLAIMED, 1.0), (CLAIMED_X, x), (CLAIMED_Y, y):
                bodies[body, part(index, field)] += claim * value


def place_body(bodies: Pixels, body: Number, scale: ObjectScale, tuning: Tuning) -> None:
    """The maximisation step. A body is trusted as far as it shows, so a hidden one coasts."""
    area, zoom, indices = bodies[body, STATE + AREA], bodies[body, ZOOM], range(PARTS)
    claimed = [bodies[body, part(index, CLAIMED)] for index in indices]
    weights = [min(claimed[n], area * bodies[body, part(n, SHARE)]) for n in indices]
    total = sum(weights)
    xs, ys = (
        [bodies[body, part(n, field)] / claimed[n] for n in indices]
        for field in (CLAIMED_X, CLAIMED_Y)
    )
    alongs, acrosses = (
        [zoom * bodies[body, part(n, field)] for n in indices] for field in (ALONG, ACROSS)
    )
    x, y, along, across = (
        sum(weights[n] * values[n] for n in indices) / total
        for values in (xs, ys, alongs, acrosses)
    )
    axis_x, axis_y = bodies[body, AXIS_X], bodies[body, AXIS_Y]
    if scale.turns:
        stiffness = tuning.stiffness * total * sum(alongs[n] ** 2 for n in indices) / PARTS + 1e-6
        axis_x, axis_y = stiffness * axis_x, stiffness * axis_y
        for n in indices:
            arm_along, arm_across = alongs[n] - along, acrosses[n] - across
            axis_x += weights[n] * ((xs[n] - x) * arm_along + (ys[n] - y) * arm_across)
            axis_y += weights[n] * ((ys[n] - y) * arm_along - (xs[n] - x) * arm_across)
        size = max(hypot(axis_x, axis_y), 1e-12)
        axis_x, axis_y = axis_x / size, axis_y / size
        bodies[body, AXIS_X], bodies[body, AXIS_Y] = axis_x, axis_y
    trust = min(1.0, tuning.slight**2 * min(total / area, bodies[body, VISIBLE])) ** 2
    found = (X, x - along * axis_x + across * axis_y), (Y, y - along * axis_y - across * axis_x)
    for field, place in found:
        expected = bodies[body, STATE + field]
        bodies[body, field] = expected + trust * (place - expected)
    bodies[body, TRUST] = trust


def fit_bodies(frame: Frame) -> None:
    """Move the centres in the members' rows to cover the patches, each over its own colours."""
    work = frame.work
    for _ in range(2 * _ROUNDS if frame.scale.turns else _ROUNDS):
        for member in range(work.counts[MEMBERS]):
            for index in range(PARTS):
                for field in CLAIMED, CLAIMED_X, CLAIMED_Y:
                    work.bodies[work.members[member], part(index, field)] = 0.0
        for patch in range(work.counts[POOLED]):
            claim_patch(work, patch, frame.tuning)
        for member in range(work.counts[MEMBERS]):
            place_body(work.bodies, work.members[member], frame.scale, frame.tuning)
