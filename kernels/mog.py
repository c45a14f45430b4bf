"""MOG: KaewTraKulPong and Bowden's Gaussian mixture (2001).

OpenCV's sum of weights counts a displaced mode twice, and its rank uses the old weight. Both
shape its masks, so both are kept, as is the order of the float operations.
"""

import math
from typing import NamedTuple

from .colour import difference, flushed, load_colour, squared_length
from .labels import label
from .mixture import EPSILON, WEIGHT, empty_modes, load_mode, overwrite, promote, store_mode
from .read_ahead import read_ahead
from .vocabulary import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    Tiles,
    any_lane,
    f32,
    i32,
    kernel,
    sqrt,
    u8,
)

RANK, VARIANCES = 1, 2
MATCH_DEVIATIONS = 2.5
NEW_WEIGHT, NEW_DEVIATION = 0.05, 30.0


class Settings(NamedTuple):
    background_ratio: float
    noise_sigma: float


def outranks(mode: Registers, other: Registers) -> Number:
    return mode[RANK] > other[RANK]


def scan(modes: Registers, colour: Registers) -> Number:
    """The slot that matches or is free, else the last; whether it matches; the weight up to it."""
    means = VARIANCES + len(colour)
    place, matches, searching = 0, False, True
    total = 0.0
    for slot, mode in enumerate(modes):
        if searching:
            place = slot
            total += mode[WEIGHT]
            distance = squared_length(difference(colour, mode[means:]))
            is_free = mode[WEIGHT] < EPSILON
            matches = (distance < MATCH_DEVIATIONS**2 * sum(mode[VARIANCES:means])) & (not is_free)
            searching = not (matches | is_free)
    return place, matches, total


def adapted(mode: Registers, colour: Registers, rate: Number, least_variance: Number) -> Registers:
    means = VARIANCES + len(colour)
    offset = difference(colour, mode[means:])
    variances = tuple(
        max(variance + rate * (step * step - variance), least_variance)
        for variance, step in zip(mode[VARIANCES:means], offset, strict=True)
    )
    mean = (flushed(value + rate * step) for value, step in zip(mode[means:], offset, strict=True))
    weight = mode[WEIGHT]
    return weight + rate * (1.0 - weight), weight / sqrt(sum(variances)), *variances, *mean


def learn(modes: Registers, used: Number, colour: Registers, rate: Number, s: Settings) -> Number:
    """Gives the slot that the colour now has, and the slots in use."""
    place, matches, total = scan(modes, colour)
    rank = NEW_WEIGHT / (NEW_DEVIATION * math.sqrt(len(colour)))
    fresh = NEW_WEIGHT, rank, *(NEW_DEVIATION**2 for _ in colour), *colour
    for slot, mode in enumerate(modes):
        if place == slot:
            total += -mode[WEIGHT] if matches else NEW_WEIGHT - mode[WEIGHT]
            overwrite(mode, adapted(mode, colour, rate, s.noise_sigma**2))
            if any_lane(not matches):
                if not matches:
                    overwrite(mode, fresh)
    used = max(used, place + 1)
    landed = promote(modes, place if matches else 0, outranks)
    for slot, mode in enumerate(modes):
        if matches & (slot >= place):
            total += mode[WEIGHT]
    scale = 1.0 / total
    for mode in modes:
        mode[WEIGHT], mode[RANK] = flushed(mode[WEIGHT] * scale), flushed(mode[RANK] * scale)
    return (landed if matches else place), used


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
    counts: Tiles,
    rates: Array,
    settings: Settings,
    learning: Constant,
) -> None:
    modes = empty_modes(state)
    used = i32(counts[pixel])
    for slot, mode in enumerate(modes):
        if any_lane(slot < used):
            load_mode(state, pixel, slot, mode)
    for t in range(frames.shape[0]):
        read_ahead(frames, t, pixel, ())
        colour = load_colour(frames, (t, pixel), f32)
        if learning:
            place, used = learn(modes, used, colour, rates[t], settings)
            matches = True
        else:
            place, matches, _ = scan(modes, colour)
        masks[t, pixel] = label(
            not (matches & is_background(modes, place, settings.background_ratio))
        )
    if learning:
        counts[pixel] = u8(used)
        for slot, mode in enumerate(modes):
            if any_lane(slot < used):
                store_mode(state, pixel, slot, mode)
