"""KNN: Zivkovic and van der Heijden's nearest samples, kept at three time scales (2006).

The samples are three rings, short to long. A sample is its channels and a flag: trusted or not.
"""

from typing import NamedTuple

from ..image.colour import dot, load_colour, squared_length
from ..image.labels import BACKGROUND, FOREGROUND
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
    i16,
    i32,
    kernel,
    loop,
    random_bits,
    saturating_add,
    u8,
    u16,
    unit_interval,
)
from .read_ahead import read_ahead

RINGS = 3
CLOCK, PERIOD, ROUND = range(3)


class Settings(NamedTuple):
    dist2_threshold: float
    knn_samples: int
    detect_shadows: bool
    shadow_value: int
    shadow_threshold: float


def is_near(
    samples: Tiles, pixel: Number, slot: Number, colour: Registers, limit: Number
) -> Number:
    squares = tuple(
        u16((i16(samples[pixel, slot, channel]) - i16(value)) ** 2)
        for channel, value in enumerate(colour)
    )
    if limit.dtype != u16:
        return sum(i32(square) for square in squares) < limit
    total = squares[0]
    for square in squares[1:]:
        total = saturating_add(total, square)
    return total < limit


def is_shadow(samples: Tiles, pixel: Number, colour: Registers, s: Settings) -> Number:
    """Whether the colour is a darker copy of enough trusted samples."""
    light = tuple(f32(value) for value in colour)
    own_power = squared_length(light)
    votes, searching = 0, True
    for slot in loop(samples.shape[1]):
        if searching & (samples[pixel, slot, len(colour)] != 0):
            sample = tuple(f32(samples[pixel, slot, channel]) for channel in range(len(colour)))
            along, power = dot(light, sample), squared_length(sample)
            is_darker = (along <= power) & (along >= s.shadow_threshold * power)
            # The miss of the dimmed sample, multiplied through by the power squared.
            miss = (own_power * power - along * along) * power
            votes += i32(is_darker & (miss < s.dist2_threshold * along * along))
            searching = (power > 0) & (votes < s.knn_samples)
    return votes >= s.knn_samples


def pass_on(
    samples: Tiles, cursors: Tiles, pixel: Number, ring: Number, sample: Registers, is_due: Number
) -> Registers:
    """Put a sample at a ring's cursor if that is due; gives the one that was there."""
    length = samples.shape[1] // RINGS
    cursor = cursors[pixel, ring]
    displaced = list(sample)
    for place in loop(length):
        is_here = cursor == u8(place)
        if any_lane(is_here):  # all cursors move once in a period, so they are never far apart
            for field, value in enumerate(sample):
                old = samples[pixel, ring * length + place, field]
                displaced[field] = old if is_here else displaced[field]
                if is_due & is_here:
                    samples[pixel, ring * length + place, field] = value
    if is_due:
        cursors[pixel, ring] = cursor + 1 if cursor < length - 1 else 0
    return tuple(displaced)


@kernel(axes=1, lanes=64)
def knn(
    pixel: int,
    frames: Pixels,
    masks: Array,
    samples: Tiles,
    cursors: Tiles,
    schedule: Array,
    seed: Unsigned,
    limit: Array,
    settings: Settings,
    learning: Constant,
) -> None:
    """`schedule[t, ring]` is the ring's clock, its period and the number of its round.

    `limit` holds the least squared distance that is not near, in the narrowest type that fits.
    """
    channels, needed = frames.shape[2], u8(settings.knn_samples)
    for t in range(frames.shape[0]):
        read_ahead(frames, t, pixel, (samples,))
        colour = load_colour(frames, (t, pixel), u8)
        near, trusted = u8(0), u8(0)
        for slot in loop(samples.shape[1]):
            if is_near(samples, pixel, slot, colour, limit[0]):
                near += 1
                trusted += samples[pixel, slot, channels]
            if not any_lane(trusted < needed):
                break
        result = BACKGROUND if trusted >= needed else FOREGROUND
        if settings.detect_shadows & (trusted < needed):
            if is_shadow(samples, pixel, colour, settings):
                result = u8(settings.shadow_value)
        masks[t, pixel] = result
        if learning:
            sample = *colour, u8(near >= needed)
            for ring in range(RINGS):
                bits = random_bits(seed, schedule[t, ring, ROUND], pixel, ring)
                phase = i32(unit_interval(bits) * f32(schedule[t, ring, PERIOD]))
                is_due = phase == schedule[t, ring, CLOCK]
                sample = pass_on(samples, cursors, pixel, ring, sample, is_due)


@kernel(axes=1, lanes=64)
def start_knn(pixel: int, image: Pixels, samples: Tiles) -> None:
    sample = *load_colour(image, (pixel,), u8), u8(1)
    for slot in loop(samples.shape[1]):
        for field, value in enumerate(sample):
            samples[pixel, slot, field] = value


@kernel(axes=1, lanes=64)
def knn_background(pixel: int, samples: Tiles, image: Pixels) -> None:
    """The first trusted sample, or the very first where none is trusted."""
    channels = image.shape[1]
    colour = [samples[pixel, 0, channel] for channel in range(channels)]
    for slot in loop(samples.shape[1] - 1, -1, -1):
        if samples[pixel, slot, channels] != 0:
            for channel in range(channels):
                colour[channel] = samples[pixel, slot, channel]
    for channel, value in enumerate(colour):
        image[pixel, channel] = value
