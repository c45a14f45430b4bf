"""A first background, from pictures that lie ahead in a file."""

from ..image.colour import squared_distance, squared_length
from ..language import Array, Number, Pixels, Registers, clamp, f32, i16, kernel, loop, rint, sqrt
from .ghosts import TRUSTED_AFTER
from .learning import set_background
from .light import NO_CHANGE
from .model import (
    AGE,
    BLACK,
    COVARIANCE,
    LASTING_LUMA,
    MEAN,
    PAIRS,
    TEXTURE_VARIANCE,
    colour_at,
    field_at,
    light_of,
)
from .scaling import LEVEL, load_cell

LUMA_BITS = 14
LIKENESS = 6.0
CORE_SHARE, CORES = 0.2, 10.0
"""The background is what lies within so many times the spread of this share of the pictures."""
STEP_SHARE, STEP_SCALE = 0.2, 2.5
"""This quantile of the steps between pictures, times this, is the deviation of what flutters."""
LEAST_FLUTTER = 5.0
CHROMA_REACH, CHROMA_SHARE = 10.0, 0.2
"""Waves and leaves stray in chroma by these levels, plus this share of how far their luma does."""
ANOTHER_COLOUR, LEAST_VARIANCE = 3.0, 4.0
"""In deviations, and squared grey levels."""
LUMA, SLOPE, STEP = range(3)
"""The planes of `deviations`."""
POOL_ROWS, POOL_COLUMNS, POOL_STEP = (-2, 0, 2), 13, 12


@kernel(axes=2, lanes=16)
def store_frame(y: int, x: int, frame: Array, scene: Array, cells: Pixels, relights: bool) -> None:
    """If it `relights`, as the frame would be in the model's light."""
    pairs = zip(light_of(scene), NO_CHANGE, strict=True)
    gain, offset, tint_u, tint_v = tuple(each if relights else same for each, same in pairs)
    luma = clamp((frame[y, 0, x] - offset) / gain, 0.0, 255.0)
    chromas = (
        clamp((frame[y, n, x] - tint * (luma + BLACK)) / gain, -127.0, 127.0)
        for n, tint in ((1, tint_u), (2, tint_v))
    )
    for channel, value in enumerate((luma, *chromas)):
        cells[y, x, channel] = i16(rint(value * LEVEL))


def commonest_colour(pictures: Pixels, y: Number, x: Number) -> Registers:
    """That of the picture which most others are close to, with its luma as it is stored."""
    most, luma, u, v = -1.0, i16(0), 0.0, 0.0
    for n in range(0, pictures.shape[0], 3):
        here, support = load_cell(pictures, (n, y, x)), 0.0
        for other in range(0, pictures.shape[0], 2):
            distance = squared_distance(here, load_cell(pictures, (other, y, x)))
            support += 1.0 / (distance + LIKENESS**2) if other != n else 0.0
        if support > most:
            most, luma, u, v = support, pictures[n, y, x, 0], here[1], here[2]
    return luma, u, v


def quantile(
    values: Number, pictures: Pixels, y: Number, x: Number, luma: Number, share: Number
) -> Number:
    """Of `values(pictures, n, y, x, luma)` over the pictures, found bit by bit."""
    found, bit = i16(0), i16(1 << LUMA_BITS - 1)
    for _ in loop(LUMA_BITS):
        below = 0.0
        for n in range(pictures.shape[0]):
            below += f32(values(pictures, n, y, x, luma) < found + bit)
        found += bit if below <= share * f32(pictures.shape[0]) else 0
        bit >>= 1
    return f32(found) * (1 / LEVEL)


def distance_from(pictures: Pixels, n: Number, y: Number, x: Number, luma: Number) -> Number:
    return abs(pictures[n, y, x, 0] - luma)


def step_before(pictures: Pixels, n: Number, y: Number, x: Number, _: Number) -> Number:
    return abs(pictures[n, y, x, 0] - pictures[max(n - 1, 0), y, x, 0])


def slope_in(pictures: Pixels, n: Number, y: Number, x: Number) -> Registers:
    last_y, last_x = pictures.shape[1] - 1, pictures.shape[2] - 1
    across = pictures[n, y, min(x + 1, last_x), 0] - pictures[n, y, max(x - 1, 0), 0]
    down = pictures[n, min(y + 1, last_y), x, 0] - pictures[n, max(y - 1, 0), x, 0]
    return f32(across) * (1 / LEVEL), f32(down) * (1 / LEVEL)


@kernel(axes=2, lanes=16)
def start_from_mode(y: int, x: int, pictures: Pixels, model: Array, deviations: Array) -> None:
    """The mean and spread of the pictures whose colour lies near the commonest."""
    mode, mode_u, mode_v = commonest_colour(pictures, y, x)
    core = quantile(distance_from, pictures, y, x, mode, CORE_SHARE)
    centre, reach = f32(mode) * (1 / LEVEL), core * CORES + 2.0
    count, sums, products, slopes = 0.0, [0.0 for _ in range(5)], [0.0 for _ in PAIRS], 0.0
    for n in range(pictures.shape[0]):
        luma, u, v = load_cell(pictures, (n, y, x))
        away, hue = abs(luma - centre), abs(u - mode_u) + abs(v - mode_v)
        if (away <= reach) & (hue <= CHROMA_REACH + CHROMA_SHARE * away):
            values = luma - centre, u, v, *slope_in(pictures, n, y, x)
            count, slopes = count + 1.0, slopes + squared_length(values[3:])
            for place, value in enumerate(values):
                sums[place] += value
            for entry, (one, other) in enumerate(PAIRS):
                products[entry] += values[one] * values[other]
    mean = [total / count for total in sums]
    for entry, (one, other) in enumerate(PAIRS):
        model[y, COVARIANCE + entry, x] = products[entry] / count - mean[one] * mean[other]
    deviations[y, LUMA, x] = sqrt(max(model[y, COVARIANCE, x], 0.0))
    deviations[y, SLOPE, x] = sqrt(max(slopes / count - squared_length(mean[3:]), 0.0))
    deviations[y, STEP, x] = STEP_SCALE * quantile(step_before, pictures, y, x, mode, STEP_SHARE)
    set_background(model, y, x, (centre + mean[0], mean[1], mean[2]), 0.0)


def pooled_variance(deviations: Array, y: Number, field: Number, x: Number) -> Number:
    """From a harmonic mean, which heeds the quiet places."""
    inverses = 0.0
    for column in loop(POOL_COLUMNS):
        for dy in POOL_ROWS:
            dx = (column - POOL_COLUMNS // 2) * POOL_STEP
            inverses += 1.0 / (field_at(deviations, y + dy, field, x + dx) + 1.0)
    return (len(POOL_ROWS) * POOL_COLUMNS / inverses - 1.0) ** 2


@kernel(axes=2, lanes=16)
def pool_spreads(y: int, x: int, deviations: Array, model: Array) -> None:
    """Waves vary alike all along a row. Where one spot varies more, a slow thing has passed,
    unless it also changes from each picture to the next.
    """
    pooled, step = pooled_variance(deviations, y, LUMA, x), deviations[y, STEP, x]
    share = min(pooled / (deviations[y, LUMA, x] ** 2 + 0.01), 1.0)
    for entry in range(1, len(PAIRS)):
        model[y, COVARIANCE + entry, x] = model[y, COVARIANCE + entry, x] * share
    fluttering = step**2 - LEAST_FLUTTER**2
    model[y, COVARIANCE, x] = max(pooled, fluttering)
    own = min(deviations[y, SLOPE, x] ** 2, 4.0 * fluttering)
    model[y, TEXTURE_VARIANCE, x] = max(pooled_variance(deviations, y, SLOPE, x), own)


@kernel(axes=2, lanes=16)
def adopt(y: int, x: int, pictures: Pixels, sources: Array, side: int, model: Array) -> None:
    """Where no picture of the empty scene has the commonest colour, that is a subject's."""
    known, nearest, sums = colour_at(model, y, x), 1e9, [0.0 for _ in range(3)]
    for n in range(sources.shape[0]):
        colour = load_cell(pictures, (max(sources[n, y // side, x // side], 0), y, x))
        nearest = min(nearest, squared_distance(colour, known))
        for channel in range(3):
            sums[channel] += colour[channel]
    is_another = nearest > ANOTHER_COLOUR**2 * (model[y, COVARIANCE, x] + LEAST_VARIANCE)
    if is_another & (sources[0, y // side, x // side] >= 0):
        mean = tuple(total / f32(sources.shape[0]) for total in sums)
        set_background(model, y, x, mean, TRUSTED_AFTER)
        for entry in range(1, len(PAIRS)):
            model[y, COVARIANCE + entry, x] = 0.0


@kernel(axes=2, lanes=16)
def begin(y: int, x: int, model: Array) -> None:
    """Drops what the model remembers of frames that are still to come."""
    model[y, AGE, x], model[y, LASTING_LUMA, x] = 0.0, model[y, MEAN, x]
