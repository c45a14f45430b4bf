"""GSOC: Samsonov's sample model (2017), with blink suppression and exchange between neighbours.

Colours are fixed point with 7 fraction bits. That halves the state and doubles the lanes.
"""

from typing import Any, NamedTuple

from ..image.colour import difference, flushed, load_colour, squared_length, store_colour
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
    f32,
    floor,
    i16,
    i32,
    kernel,
    loop,
    random_bits,
    saturating_add,
    trailing_zeros,
    u16,
    u32,
    unit_interval,
)
from .read_ahead import read_ahead, read_slot_ahead
from .stamps import least_so_far, oldest_slot

ONE = 128
NO_MESSAGE = -1
MEAN_DISTANCE, BLINKING, WAS_FOREGROUND = range(3)
FIRST_MEAN_DISTANCE = 0.005


class Samples(NamedTuple):
    colours: Tiles
    stamps: Tiles
    hits: Tiles


class Settings(NamedTuple):
    replace_rate: float
    hits_threshold: int
    alpha: float
    beta: float
    blinking_suppression_decay: float
    blinking_suppression_multiplier: float


class Moment(NamedTuple):
    """The launch's first frame."""

    seed: Unsigned
    frame: Unsigned
    stamp: int
    rate: float


class Exchange(NamedTuple):
    """Messages are colours, in planes of pixels with a spare row at each end."""

    inbox: Array
    outbox: Array
    receive: bool
    send_rate: float
    """The chance to send after the launch's last frame, or less than 0 if nothing is due."""
    width: int


def fixed_colour(image: Pixels, place: Number) -> Registers:
    return tuple(value * ONE for value in load_colour(image, place, i16))


def coarse_square(step: Number) -> Number:
    """The square in whole grey levels, up to 128 of them: two vector instructions."""
    doubled = i32(saturating_add(step, step))
    return u16((doubled * doubled) >> 16)


def nearest_slot(samples: Samples, pixel: Number, colour: Registers, fetches: Number) -> Number:
    winner, least = i16(0), u16(65535)
    for slot in loop(samples.colours.shape[1]):
        if fetches:
            read_slot_ahead(samples, pixel, slot)
        sample = tuple(samples.colours[pixel, slot, c] for c in range(len(colour)))
        distance = sum(coarse_square(step) for step in difference(colour, sample))
        winner, least = least_so_far(winner, least, slot, distance)
    return winner


def slots_named(slot: Number) -> Number:
    """A bit for each slot, modulo 32, that some lane names. Neighbours name few different ones."""
    return any_lane(u32(1) << u32(slot))


def visit(
    samples: Samples, pixel: Number, slot: Number, named: Number, move: Any, sample: Registers
) -> None:
    """`move` a sample from or to each lane's own slot, a whole vector at a time."""
    while named != 0:
        for each in loop(i32(trailing_zeros(named)), samples.hits.shape[1], 32):
            if slot == i16(each):
                move(samples, pixel, each, sample)
        named &= named - 1


def read(samples: Samples, pixel: Number, slot: Number, sample: Registers) -> None:
    """Fill a list with the colour, and then the hits."""
    for channel in range(len(sample) - 1):
        sample[channel] = samples.colours[pixel, slot, channel]
    sample[-1] = samples.hits[pixel, slot]


def write(samples: Samples, pixel: Number, slot: Number, sample: Registers) -> None:
    """`sample` is a colour, its stamp and its hits."""
    colour, stamp, hits = sample
    for channel, value in enumerate(colour):
        samples.colours[pixel, slot, channel] = value
    samples.stamps[pixel, slot], samples.hits[pixel, slot] = u16(stamp), u16(hits)


def insert(samples: Samples, pixel: Number, sample: Registers) -> None:
    oldest = oldest_slot(samples.stamps, pixel)
    visit(samples, pixel, oldest, slots_named(oldest), write, sample)


def receive(samples: Samples, pixel: Number, post: Exchange, stamp: Number, hits: Number) -> None:
    width = post.width
    column = pixel % width
    for side in loop(4):  # above, left, right, below
        offset = -width if side == 0 else -1 if side == 1 else 1 if side == 2 else width
        exists = ((side != 1) | (column > 0)) & ((side != 2) | (column < width - 1))
        sender = pixel + width + offset
        colour = tuple(post.inbox[c, sender] for c in range(samples.colours.shape[2]))
        if exists & (colour[0] != NO_MESSAGE):
            insert(samples, pixel, (colour, stamp, hits))


@kernel(axes=1, lanes=64)
def gsoc(
    pixel: int,
    frames: Pixels,
    masks: Array,
    samples: Samples,
    levels: Tiles,
    now: Moment,
    post: Exchange,
    settings: Settings,
    learning: Constant,
) -> None:
    channels, trusted = frames.shape[2], settings.hits_threshold + 1
    if learning and post.receive:
        receive(samples, pixel, post, now.stamp - 1, trusted)
    mean_distance, blinking = levels[pixel, MEAN_DISTANCE], levels[pixel, BLINKING]
    was_foreground = levels[pixel, WAS_FOREGROUND] > 0
    for t in range(frames.shape[0]):
        is_alone = frames.shape[0] == 1  # then the search itself must hide the wait for memory
        if not is_alone:
            read_ahead(frames, t, pixel, (*samples, levels) if learning else samples[:1])
        colour = fixed_colour(frames, (t, pixel))
        winner = nearest_slot(samples, pixel, colour, is_alone)
        named, found = slots_named(winner), [*colour, u16(0)]
        visit(samples, pixel, winner, named, read, found)
        nearest, hits = found[:-1], found[-1]
        offset = tuple(f32(step) for step in difference(colour, nearest))
        # Grey counts as three equal channels.
        distance = squared_length(offset) * (3 / channels / (255 * ONE) ** 2)
        if learning:
            mean_distance = flushed(mean_distance * (1.0 - now.rate) + now.rate * distance)
        is_foreground = distance > settings.alpha * mean_distance + settings.beta
        masks[t, pixel] = label(is_foreground)
        if learning:
            frame, stamp = now.frame + u32(t), now.stamp + t
            bits = random_bits(now.seed, frame, pixel, 0)
            # Rounding at random lets a slow rate move a colour by less than its last bit.
            dither = f32(i32(bits & 255)) * (1 / 256)
            learnt = tuple(
                value + i16(floor(step * now.rate + dither))
                for value, step in zip(nearest, offset, strict=True)
            )
            hits = min(hits + 1, u16(trusted))
            winner = -1 if is_foreground else winner
            visit(samples, pixel, winner, named, write, (learnt, stamp, hits))
            chance = unit_interval(bits)
            if (post.send_rate >= 0) & (t == frames.shape[0] - 1):
                sends = (winner >= 0) & (hits == u16(trusted)) & (chance < post.send_rate)
                for channel, value in enumerate(learnt):
                    post.outbox[channel, pixel + post.width] = value if sends else NO_MESSAGE
            if is_foreground & (chance < settings.replace_rate):
                insert(samples, pixel, (colour, stamp, 0))
            decay = settings.blinking_suppression_decay
            blinking += f32(is_foreground != was_foreground)
            was_foreground = is_foreground
            blink_rate = blinking * (settings.blinking_suppression_multiplier * (1.0 - decay))
            blinking = flushed(blinking * decay)
            if unit_interval(random_bits(now.seed, frame, pixel, 1)) < blink_rate:
                insert(samples, pixel, (colour, stamp + 1, 0))
    if learning:
        levels[pixel, MEAN_DISTANCE], levels[pixel, BLINKING] = mean_distance, blinking
        levels[pixel, WAS_FOREGROUND] = f32(was_foreground)


@kernel(axes=1, lanes=32)
def start_gsoc(pixel: int, image: Pixels, samples: Samples, levels: Tiles, origins: Array) -> None:
    """Fill the samples of each pixel whose origin is negative from `image`."""
    if origins[pixel] < 0:
        colour = fixed_colour(image, (pixel,))
        for slot in loop(samples.colours.shape[1]):
            write(samples, pixel, slot, (colour, 0, 0))
        levels[pixel, MEAN_DISTANCE] = FIRST_MEAN_DISTANCE


@kernel(axes=1, lanes=32)
def gsoc_background(pixel: int, samples: Samples, image: Pixels, hits_threshold: int) -> None:
    """The mean of the trusted samples, or of all where none is."""
    most = u16(0)
    for slot in loop(samples.hits.shape[1]):
        most = max(most, samples.hits[pixel, slot])
    needed = u16(hits_threshold + 1) if most > u16(hits_threshold) else 0
    count = 0
    total = [0 for _ in range(image.shape[1])]
    for slot in loop(samples.hits.shape[1]):
        if samples.hits[pixel, slot] >= needed:
            count += ONE
            for channel in range(len(total)):
                total[channel] += i32(samples.colours[pixel, slot, channel])
    store_colour(image, (pixel,), (f32(value) / f32(count) for value in total))
