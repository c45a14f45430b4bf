"""MOG: KaewTraKulPong and Bowden's Gaussian mixture (2001).

OpenCV's sum of weights counts a displaced mode twice, and its rank uses the old weight. Both
shape its masks, so both are kept, as is the order of the float operations. Only weights and ranks
are held in registers: most pixels match their first mode, and never read the others' Gaussians.
"""

import math
from typing import NamedTuple

from ..image.colour import difference, flushed, load_colour, squared_length
from ..image.labels import label
from ..language import (
    TILE,
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    Tiles,
    any_lane,
    f32,
    kernel,
    prefetch,
    sqrt,
)
from .mixture import EPSILON, WEIGHT, overwrite
from .read_ahead import read_ahead

RANK, VARIANCES = 1, 2
MATCH_DEVIATIONS = 2.5
NEW_WEIGHT, NEW_DEVIATION = 0.05, 30.0


class Settings(NamedTuple):
    background_ratio: float
    noise_sigma: float


def gaussian_of(state: Tiles, pixel: Number, slot: Number) -> Registers:
    """The variances, then the mean."""
    return tuple(state[pixel, slot, field] for field in range(VARIANCES, state.shape[2]))


def set_gaussian(state: Tiles, pixel: Number, slot: Number, values: Registers) -> None:
    for field, value in enumerate(values, VARIANCES):
        state[pixel, slot, field] = value


def scan(state: Tiles, pixel: Number, modes: Registers, colour: Registers) -> Number:
    """The slot that matches or is free, else the last; whether it matches; the weight up to it."""
    place, matches, searching = 0, False, True
    total = 0.0
    for slot, mode in enumerate(modes):
        if any_lane(searching):
            gaussian = gaussian_of(state, pixel, slot)
            distance = squared_length(difference(colour, gaussian[len(colour) :]))
            is_near = distance < MATCH_DEVIATIONS**2 * sum(gaussian[: len(colour)])
            is_free = mode[WEIGHT] < EPSILON
            if searching:
                place, matches = slot, is_near & (not is_free)
                total += mode[WEIGHT]
                searching = not (is_near | is_free)
    return place, matches, total


def adapted(
    weight: Number, gaussian: Registers, colour: Registers, rate: Number, s: Settings
) -> Registers:
    mean = gaussian[len(colour) :]
    offset = difference(colour, mean)
    variances = tuple(
        max(variance + rate * (step * step - variance), s.noise_sigma**2)
        for variance, step in zip(gaussian, offset, strict=False)
    )
    moved = (flushed(value + rate * step) for value, step in zip(mean, offset, strict=True))
    return weight + rate * (1.0 - weight), weight / sqrt(sum(variances)), *variances, *moved


def promote(state: Tiles, pixel: Number, modes: Registers, place: Number) -> Number:
    """Swap the mode at `place` toward slot 0 while it outranks the one before; gives its place."""
    for slot in range(len(modes) - 1, 0, -1):
        if (place == slot) & (modes[slot][RANK] > modes[slot - 1][RANK]):
            upper, lower = ((*modes[n], *gaussian_of(state, pixel, n)) for n in (slot - 1, slot))
            for target, values in (slot - 1, lower), (slot, upper):
                overwrite(modes[target], values[:VARIANCES])
                set_gaussian(state, pixel, target, values[VARIANCES:])
            place = slot - 1
    return place


def learn(
    state: Tiles, pixel: Number, modes: Registers, colour: Registers, rate: Number, s: Settings
) -> Number:
    """Gives the slot that the colour now has."""
    place, matches, total = scan(state, pixel, modes, colour)
    rank = NEW_WEIGHT / (NEW_DEVIATION * math.sqrt(len(colour)))
    fresh = NEW_WEIGHT, rank, *(NEW_DEVIATION**2 for _ in colour), *colour
    for slot, mode in enumerate(modes):
        if place == slot:
            total += -mode[WEIGHT] if matches else NEW_WEIGHT - mode[WEIGHT]
            learnt = adapted(mode[WEIGHT], gaussian_of(state, pixel, slot), colour, rate, s)
            values = tuple(a if matches else b for a, b in zip(learnt, fresh, strict=True))
            overwrite(mode, values[:VARIANCES])
            set_gaussian(state, pixel, slot, values[VARIANCES:])
    landed = place
    if matches & (place > 0):
        landed = promote(state, pixel, modes, place)
    for slot, mode in enumerate(modes):
        if matches & (slot >= place):
            total += mode[WEIGHT]
    scale = 1.0 / total
    for mode in modes:
        overwrite(mode, (flushed(value * scale) for value in mode))
    return landed


def is_background(modes: Registers, place: Number, ratio: Number) -> Number:
    """Whether the weight passes `ratio` somewhere, and not before `place`."""
    total, is_behind = 0.0, False
    for slot, mode in enumerate(modes):
        total += mode[WEIGHT]
        is_behind |= (total > ratio) & (slot < place)
    return (total > ratio) & (not is_behind)


@kernel(axes=1, lanes=16)
def mog(
    pixel: int,
    frames: Pixels,
    masks: Array,
    state: Tiles,
    rates: Array,
    settings: Settings,
    learning: Constant,
) -> None:
    slots, fields = state.shape[1:]
    modes = tuple([state[pixel, slot, WEIGHT], state[pixel, slot, RANK]] for slot in range(slots))
    for slot in range(slots):
        for field in range(VARIANCES if slot else fields):
            prefetch(state, (pixel + TILE, slot, field))
    for t in range(frames.shape[0]):
        read_ahead(frames, t, pixel, ())
        colour = load_colour(frames, (t, pixel), f32)
        if learning:
            place, matches = learn(state, pixel, modes, colour, rates[t], settings), True
        else:
            place, matches, _ = scan(state, pixel, modes, colour)
        masks[t, pixel] = label(
            not (matches & is_background(modes, place, settings.background_ratio))
        )
    if learning:
        for slot, mode in enumerate(modes):
            state[pixel, slot, WEIGHT], state[pixel, slot, RANK] = mode
