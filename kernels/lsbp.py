"""LSBP: samples of colour and texture, with a threshold and an update rate for each pixel."""

from typing import NamedTuple

from .colour import load_colour, store_colour
from .labels import label
from .read_ahead import read_ahead
from .vocabulary import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    Tiles,
    Unsigned,
    clamp,
    count_ones,
    f32,
    i16,
    i32,
    kernel,
    loop,
    random_bits,
    u8,
    u16,
    u32,
    unit_interval,
)

RADIUS, INTERVAL = range(2)
FIRST_RADIUS = 0.1
LEAST_RADIUS = 0.1
LEAST_MEAN_DISTANCE = 0.001
# A message holds the sender's distance and, above it, 1 + the neighbour that it is for.
DISTANCE_BITS = 10
UNWRITTEN = 2**DISTANCE_BITS - 1


class Samples(NamedTuple):
    colours: Tiles
    descriptors: Tiles
    """Like `colours`, these have one more slot at the end, for the last frame."""
    distances: Tiles


class Settings(NamedTuple):
    t_lower: float
    t_upper: float
    t_inc: float
    t_dec: float
    r_scale: float
    r_inc_dec: float
    lsbp_threshold: int
    min_count: int


class Moment(NamedTuple):
    seed: Unsigned
    frame: Unsigned
    rate: float
    """The chance of an update, or 0 for each pixel's own."""


class Exchange(NamedTuple):
    """Planes of messages, with a spare row and pixel at each end."""

    inbox: Array
    outbox: Array
    width: int


def choice(bits: Number, count: Number) -> Number:
    return i32(((bits & 0xFFFF) * count) >> 16)


def write(
    samples: Samples, pixel: Number, slot: Number, colour: Registers, descriptor: Number
) -> None:
    for channel, value in enumerate(colour):
        samples.colours[pixel, slot, channel] = value
    samples.descriptors[pixel, slot] = descriptor


def read(samples: Samples, pixel: Number, slot: Number) -> Registers:
    return tuple(samples.colours[pixel, slot, c] for c in range(samples.colours.shape[2]))


def receive(samples: Samples, pixel: Number, post: Exchange, now: Moment) -> None:
    """For each neighbour that asked in the last frame, store what this pixel showed then."""
    count = samples.distances.shape[1]
    asked, distance = i16(0), u16(0)
    for neighbour in range(9):
        message = post.inbox[pixel + (2 - neighbour // 3) * post.width + (2 - neighbour % 3)]
        if message >> DISTANCE_BITS == neighbour + 1:
            asked += 1
            distance = message & UNWRITTEN
    colour, descriptor = read(samples, pixel, count), samples.descriptors[pixel, count]
    while asked > 0:
        slot = choice(random_bits(now.seed, now.frame, pixel, 2 + i32(asked)), count)
        write(samples, pixel, slot, colour, descriptor)
        samples.distances[pixel, slot] = distance
        asked -= 1


def mean_distance(samples: Samples, pixel: Number) -> Number:
    """Over the written slots alone, in units of the whole range of one channel."""
    total, written = 0, i16(0)
    for slot in loop(samples.distances.shape[1]):
        distance = samples.distances[pixel, slot]
        total += i32(distance if distance != UNWRITTEN else 0)
        written += i16(distance != UNWRITTEN)
    return max(f32(total) / f32(max(written, 1)) * (1 / 255), LEAST_MEAN_DISTANCE)


def compare(
    samples: Samples,
    pixel: Number,
    colour: Registers,
    descriptor: Number,
    radius: Number,
    s: Settings,
) -> Number:
    """The samples that match, and the least distance. Grey counts as three equal channels."""
    limit = i16(min(radius * 255.0, 765.0))
    matches, least = i16(0), i16(765)
    for slot in loop(samples.distances.shape[1]):
        sample = read(samples, pixel, slot)
        steps = (max(a, b) - min(a, b) for a, b in zip(colour, sample, strict=True))
        distance = sum(i16(step) for step in steps) * (3 // len(colour))
        unlike = count_ones(samples.descriptors[pixel, slot] ^ descriptor)
        matches += i16((distance <= limit) & (unlike < u32(s.lsbp_threshold)))
        least = min(least, distance)
    return matches, u16(least)


@kernel(axes=1, lanes=64)
def lsbp(
    pixel: int,
    frames: Pixels,
    descriptors: Array,
    mask: Array,
    samples: Samples,
    levels: Tiles,
    now: Moment,
    post: Exchange,
    settings: Settings,
    learning: Constant,
) -> None:
    """One frame, since neighbours exchange messages after each."""
    read_ahead(frames, 0, pixel, samples)
    count, width = samples.distances.shape[1], post.width
    colour, descriptor = load_colour(frames, (0, pixel), u8), descriptors[pixel]
    radius = levels[pixel, RADIUS]
    if learning:
        receive(samples, pixel, post, now)
        mean = mean_distance(samples, pixel)
        change = -settings.r_inc_dec if radius > mean * settings.r_scale else settings.r_inc_dec
        radius = levels[pixel, RADIUS] = max(radius * (1.0 + change), LEAST_RADIUS)
    matches, distance = compare(samples, pixel, colour, descriptor, radius, settings)
    is_foreground = matches < i16(settings.min_count)
    mask[pixel] = label(is_foreground)
    if learning:
        interval = (
            levels[pixel, INTERVAL] + (settings.t_inc if is_foreground else -settings.t_dec) / mean
        )
        interval = levels[pixel, INTERVAL] = clamp(interval, settings.t_lower, settings.t_upper)
        chance = 0.0 if is_foreground else now.rate if now.rate > 0 else 1.0 / interval
        own, sent = (random_bits(now.seed, now.frame, pixel, draw) for draw in range(2))
        if unit_interval(own) < chance:
            slot = choice(own, count)
            write(samples, pixel, slot, colour, descriptor)
            samples.distances[pixel, slot] = distance
        neighbour = choice(sent, 9)
        column = pixel % width + neighbour % 3 - 1
        sends = (unit_interval(sent) < chance) & (column >= 0) & (column < width)
        post.outbox[pixel + width + 1] = (
            u16(neighbour + 1) << DISTANCE_BITS | distance if sends else 0
        )
        write(samples, pixel, count, colour, descriptor)


@kernel(axes=1, lanes=32)
def start_lsbp(
    pixel: int,
    image: Pixels,
    descriptors: Array,
    samples: Samples,
    levels: Tiles,
    origins: Array,
    interval: float,
) -> None:
    """Fill the samples of each pixel whose origin is negative from `image`."""
    if origins[pixel] < 0:
        colour = load_colour(image, (pixel,), u8)
        for slot in loop(samples.colours.shape[1]):
            write(samples, pixel, slot, colour, descriptors[pixel])
        for slot in loop(samples.distances.shape[1]):
            samples.distances[pixel, slot] = UNWRITTEN
        levels[pixel, RADIUS], levels[pixel, INTERVAL] = FIRST_RADIUS, interval


@kernel(axes=1, lanes=32)
def lsbp_background(pixel: int, samples: Samples, image: Pixels) -> None:
    count = samples.distances.shape[1]
    total = [0 for _ in range(image.shape[1])]
    for slot in loop(count):
        for channel, value in enumerate(read(samples, pixel, slot)):
            total[channel] += i32(value)
    store_colour(image, (pixel,), (f32(value) / count for value in total))
