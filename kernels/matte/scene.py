"""Builds the empty scene from a stack of frames, `[frame, channel, y, x]` at the coarse scale."""

from ..image.colour import COLOURS, squared_distance
from ..image.sampling import SIDES, colour_at, value_at
from ..language import Array, Number, Pixels, Registers, clamp, f32, kernel, loop, sqrt
from .evidence import colour_index, contrast_at
from .inpainting import WEIGHT

PER_CONTRAST = 0.12
UNBREAKABLE = 50.0


def colour_of(stack: Array, frame: Number, y: Number, x: Number) -> Registers:
    return [stack[frame, channel, y, x] for channel in COLOURS]


@kernel(axes=2, lanes=16)
def find_mode(y: int, x: int, stack: Array, weights: Array, tolerance: float, mode: Array) -> None:
    """The colour that has the most weight close to it."""
    best, colour = -1.0, [0.0, 0.0, 0.0]
    for candidate in range(stack.shape[0]):
        own = colour_of(stack, candidate, y, x)
        support, totals = 0.0, [0.0, 0.0, 0.0]
        for other in range(stack.shape[0]):
            seen = colour_of(stack, other, y, x)
            apart = squared_distance(own, seen) / tolerance**2
            # A wall repeats itself exactly; a plain coat that moves does so only roughly.
            closeness = max(1.0 - apart, 0.0) / (1.0 + 12.0 * apart)
            weight = weights[other, y, x] * closeness
            support += weight
            for channel in COLOURS:
                totals[channel] += weight * seen[channel]
        if support > best and weights[candidate, y, x] > 0.0:
            best = support
            for channel in COLOURS:
                colour[channel] = totals[channel] / support
    for channel in COLOURS:
        mode[channel, y, x] = colour[channel]


def allowed_variance(scene: Array, noise: Number, y: Number, x: Number) -> Number:
    return noise**2 + (PER_CONTRAST * contrast_at(scene, y, x)) ** 2


@kernel(axes=2, lanes=16)
def measure_misfit(y: int, x: int, frame: Array, scene: Array, noise: float, misfit: Array) -> None:
    """The distance from the scene; up to 1 is what noise and a trembling edge can do."""
    allowed = allowed_variance(scene, noise, y, x)
    misfit[y, x] = sqrt(squared_distance(colour_at(frame, y, x), colour_at(scene, y, x)) / allowed)


def edge_at(picture: Array, y: Number, x: Number) -> Number:
    total = 0.0
    for direction in loop(4):
        dy, dx = direction // 3 - 1, direction % 3 - 1
        ends = colour_at(picture, y + dy, x + dx), colour_at(picture, y - dy, x - dx)
        total += squared_distance(*ends)
    return sqrt(total)


@kernel(axes=2, lanes=16)
def weigh_ghosts(
    y: int,
    x: int,
    frame: Array,
    scene: Array,
    differs: Array,
    evidence: Array,
    below: Array,
    beside: Array,
) -> None:
    """Where a frame differs from the scene, the one with an edge round the patch holds the thing.

    The evidence, on the patch's rim, is for the scene holding it. Bonds make a patch vote as one.
    """
    inside = differs[y, x] != 0
    vote = 0.0 if inside else -1.0
    if inside and any(value_at(differs, y + dy, x + dx) == 0 for dy, dx in SIDES):
        own, scenes = edge_at(frame, y, x), edge_at(scene, y, x)
        vote = (scenes - own) / (scenes + own + 20.0) - 0.1
    evidence[y, x] = vote
    below[y, x] = UNBREAKABLE if inside and value_at(differs, y + 1, x) != 0 else 0.0
    beside[y, x] = UNBREAKABLE if inside and value_at(differs, y, x + 1) != 0 else 0.0


@kernel(axes=2, lanes=16)
def weigh_presence(
    y: int,
    x: int,
    frame: Array,
    misfit: Array,
    unknown: Array,
    votes: Array,
    evidence: Array,
) -> None:
    """Evidence of the subject: by difference where the scene is known, and elsewhere by colour."""
    found = clamp(misfit[y, x] - 1.5, -1.0, 2.0)
    if unknown[y, x] != 0:
        found = votes[colour_index(colour_at(frame, y, x))]
    evidence[y, x] = found


@kernel(axes=2, lanes=16)
def add_frame(
    y: int, x: int, frame: Pixels, light: Array, weights: Array, cell: int, sums: Array
) -> None:
    """Add a frame, with its exposure undone, by the weight of each pixel's cell."""
    weight = weights[y // cell, x]
    if weight > 0.0:
        for channel in COLOURS:
            level = (f32(frame[y, x, channel]) - light[1, channel]) / light[0, channel]
            sums[channel, y, x] += weight * min(level, 255.0)
        sums[WEIGHT, y, x] += weight
