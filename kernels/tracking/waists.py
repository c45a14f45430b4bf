"""Finds where a body that is too large for one object is narrowest."""

import math

from ..language import Number, Registers, clamp, f32, i32, loop, sqrt
from .tables import FAR, PATCH_AREA, PATCH_X, PATCH_Y, POOLED, Work

BINS = 13
_DIRECTIONS = 8
_TURN = math.cos(math.pi / _DIRECTIONS), math.sin(math.pi / _DIRECTIONS)


def position(work: Work, patch: Number, across: Number, down: Number) -> Number:
    return across * work.pool[patch, PATCH_X] + down * work.pool[patch, PATCH_Y]


def waist_along(
    work: Work,
    bodies: Registers,
    across: Number,
    down: Number,
    floor: Number,
) -> Number:
    """The least thickness, as a share of the slighter bulge on either side, and its place.

    It is of the patches that some bodies own, and that lie above the row `floor`.
    """
    profile, low, high, side = work.profile, FAR, -FAR, 1.0
    for patch in range(work.counts[POOLED]):
        if any(work.owners[patch] == body for body in bodies):
            place = position(work, patch, across, down)
            low, high = min(low, place), max(high, place)
            side = max(side, work.pool[patch, PATCH_AREA])
    # A bin is no finer than the patches, or their grid would show as waists.
    width = max((high - low) / (BINS - 3), sqrt(side))
    for index in loop(BINS):
        profile[index] = 0.0
    for patch in range(work.counts[POOLED]):
        if any(work.owners[patch] == body for body in bodies):
            place = (position(work, patch, across, down) - low) / width + 1.0
            index = clamp(i32(place + 0.5), 1, BINS - 2)
            off, area = place - f32(index), work.pool[patch, PATCH_AREA]
            area = area if work.pool[patch, PATCH_Y] < floor else 0.0
            profile[index - 1] += area * 0.5 * (0.5 - off) ** 2  # a quadratic B-spline
            profile[index] += area * (0.75 - off**2)
            profile[index + 1] += area * 0.5 * (0.5 + off) ** 2
    narrowest, cut, before = 1.0, 0.0, 1e-6
    for index in loop(BINS):
        before, after = max(before, profile[index]), 1e-6
        for later in range(index, BINS):
            after = max(after, profile[later])
        waist = (profile[index] + 1e-6) / min(before, after)
        if waist < narrowest:
            narrowest, cut = waist, low + f32(index - 1) * width
    return narrowest, cut


def cut_at_waist(work: Work, body: Number, other: Number, shoulders: Number) -> Number:
    """Give `other` the patches on one side of the narrowest waist, and say how narrow it is.

    Walkers abreast have none, so the gap between what lies above their `shoulders` counts too.
    """
    across, down = 1.0, 0.0
    narrowest, best_across, best_down, best_cut = 1.0, 1.0, 0.0, FAR
    for turn in range(_DIRECTIONS + (1 if shoulders > 0.0 else 0)):
        floor = FAR if turn < _DIRECTIONS else shoulders
        waist, cut = waist_along(work, (body,), across, down, floor)
        if waist < narrowest:
            narrowest, best_across, best_down, best_cut = waist, across, down, cut
        across, down = across * _TURN[0] - down * _TURN[1], down * _TURN[0] + across * _TURN[1]
    for patch in range(work.counts[POOLED]):
        if work.owners[patch] == body and position(work, patch, best_across, best_down) > best_cut:
            work.owners[patch] = other
    return narrowest
