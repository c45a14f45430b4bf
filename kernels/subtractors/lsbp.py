"""LSBP: samples of colour and texture, with a threshold and an update rate for each pixel."""

from typing import NamedTuple

from ..image.colour import load_colour, store_colour
from ..image.labels import label
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    Tiles,
    Unsigned,
    any_lane,
    clamp,
    count_ones,
    f32,
    i32,
    kernel,
    loop,
    random_bits,
    saturating_add,
    u8,
    u16,
    u32,
    unit_interval,
)
from .read_ahead import read_slot_ahead

RADIUS, INTERVAL = range(2)
FIRST_RADIUS = 0.1
LEAST_RADIUS = 0.1
MOST_RADIUS = 254 / 255
"""Of a possible 3. It keeps the colour test alive, and a distance within one byte."""
LEAST_MEAN_DISTANCE = 0.001
UNWRITTEN = 255
# A message is the sender's distance, 1 + the neighbour that it asks to update, and whether the
# sender itself will. Updates wait for the next frame, so that all are made in one pass.
NEIGHBOUR_SHIFT, SELF_UPDATE = 8, 1 << 12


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
    return u16(((bits & 0xFFFF) * count) >> 16)


def write(
    samples: Samples, pixel: Number, slot: Number, colour: Registers, descriptor: Number
) -> None:
    for channel, value in enumerate(colour):
        samples.colours[pixel, slot, channel] = value
    samples.descriptors[pixel, slot] = descriptor


def read(samples: Samples, pixel: Number, slot: Number) -> Registers:
    return tuple(samples.colours[pixel, slot, c] for c in range(samples.colours.shape[2]))


def update(samples: Samples, pixel: Number, post: Exchange, now: Moment) -> None:
    """Store what the pixel last showed: once for itself, and for up to two neighbours that asked.

    Each pixel decides by itself whether to update, but the random slots are the same for all in a
    frame, so that only three of them are written to.
    """
    count = samples.distances.shape[1]
    asked, their_distance = u8(0), u8(0)
    for neighbour in range(9):
        message = post.inbox[pixel + (2 - neighbour // 3) * post.width + (2 - neighbour % 3)]
        if u8(message >> NEIGHBOUR_SHIFT) & 15 == neighbour + 1:
            asked += 1
            their_distance = u8(message)
    own = post.inbox[pixel + post.width + 1]
    colour, descriptor = read(samples, pixel, count), samples.descriptors[pixel, count]
    updates = (
        (own & SELF_UPDATE != 0, u8(own)),
        (asked > 0, their_distance),
        (asked > 1, their_distance),
    )
    for draw, (is_due, distance) in enumerate(updates, 2):
        slot = choice(random_bits(now.seed, now.frame, 0, draw), count)
        if is_due:
            write(samples, pixel, slot, colour, descriptor)
            samples.distances[pixel, slot] = distance


def counter_for(samples: Samples) -> Number:
    """The narrowest type that counts the slots."""
    return u8 if samples.distances.shape[1] < 256 else u16


def mean_distance(samples: Samples, pixel: Number) -> Number:
    """Over the written slots alone, where one channel's whole range is 1."""
    count = samples.distances.shape[1]
    total, unwritten = u32(0) if count > 257 else u16(0), counter_for(samples)(0)
    for slot in loop(count):
        total += total.dtype(samples.distances[pixel, slot])
        unwritten += unwritten.dtype(samples.distances[pixel, slot] == UNWRITTEN)
    total -= total.dtype(unwritten) * UNWRITTEN
    return max(f32(total) / f32(max(count - unwritten, 1)) * (1 / 255), LEAST_MEAN_DISTANCE)


def compare(
    samples: Samples,
    pixel: Number,
    colour: Registers,
    descriptor: Number,
    radius: Number,
    s: Settings,
) -> Number:
    """Whether too few samples match, and the least distance.

    Grey counts as three equal channels.
    """
    limit = u8(radius * 255.0)
    wanted, least = counter_for(samples)(s.min_count), u8(UNWRITTEN - 1)
    for slot in loop(samples.distances.shape[1]):
        read_slot_ahead(samples, pixel, slot)
        sample = read(samples, pixel, slot)
        steps = tuple(max(a, b) - min(a, b) for a, b in zip(colour, sample, strict=True))
        first, second, third = steps * (3 // len(colour))
        distance = saturating_add(saturating_add(first, second), third)
        if any_lane((distance <= limit) & (wanted > 0)):
            unlike = u8(count_ones(samples.descriptors[pixel, slot] ^ descriptor))
            is_match = (distance <= limit) & (unlike < u8(s.lsbp_threshold))
            wanted -= wanted.dtype(is_match & (wanted > 0))
        least = min(least, distance)
    return wanted > 0, least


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
    count, width = samples.distances.shape[1], post.width
    colour, descriptor = load_colour(frames, (0, pixel), u8), descriptors[pixel]
    radius = levels[pixel, RADIUS]
    if learning:
        update(samples, pixel, post, now)
        mean = mean_distance(samples, pixel)
        change = -settings.r_inc_dec if radius > mean * settings.r_scale else settings.r_inc_dec
        radius = levels[pixel, RADIUS] = clamp(radius * (1.0 + change), LEAST_RADIUS, MOST_RADIUS)
    is_foreground, distance = compare(samples, pixel, colour, descriptor, radius, settings)
    mask[pixel] = label(is_foreground)
    if learning:
        interval = (
            levels[pixel, INTERVAL] + (settings.t_inc if is_foreground else -settings.t_dec) / mean
        )
        interval = levels[pixel, INTERVAL] = clamp(interval, settings.t_lower, settings.t_upper)
        chance = 0.0 if is_foreground else now.rate if now.rate > 0 else 1.0 / interval
        own, sent = (random_bits(now.seed, now.frame, pixel, draw) for draw in range(2))
        neighbour = choice(sent, 9)
        column = pixel % width + i32(neighbour % 3) - 1
        sends = (unit_interval(sent) < chance) & (column >= 0) & (column < width)
        message = u16(distance) | (u16(SELF_UPDATE) if unit_interval(own) < chance else 0)
        address = neighbour + 1 << NEIGHBOUR_SHIFT if sends else 0
        post.outbox[pixel + width + 1] = message | address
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


@kernel(axes=1, lanes=64)
def settle_lsbp(pixel: int, samples: Samples, post: Exchange, now: Moment) -> None:
    update(samples, pixel, post, now)
