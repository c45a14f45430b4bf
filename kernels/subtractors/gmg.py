"""GMG: Godbehere, Matsukawa and Goldberg's histograms of quantised colours (ACC 2012).

OpenCV keeps an ordered list and decays every weight in every frame. Here slots stay put: stamps
hold the order, and a weight is the stored number times the pixel's one decaying scale. Most frames
repeat a pixel's last key, so that entry is kept apart, and written back only when the key changes.
"""

from typing import NamedTuple

from ..image.colour import flushed, load_colour
from ..image.labels import BACKGROUND, label
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    Tiles,
    any_lane,
    clamp,
    f32,
    i16,
    i32,
    kernel,
    loop,
    u16,
)
from .read_ahead import read_ahead, read_slot_ahead
from .stamps import oldest_slot

SMALLEST_SCALE = 2.0**-20
STAMP_BASE = 1024
"""Stamps of matches lie above this. A new key joins the back of the list, so it lies below."""


class Histograms(NamedTuple):
    keys: Tiles
    weights: Tiles
    stamps: Tiles
    summary: Tiles
    """The mean colour of the background, the scale, the total weight and the last key's weight."""
    places: Tiles
    """The slots in use, the last key's slot, and whether that key has matched since it came."""
    last_key: Tiles


class Quantiser(NamedTuple):
    lowest: int
    factor: int
    """Levels for each step of colour, with 16 fraction bits."""
    levels: int


def key_of(colour: Registers, quantiser: Quantiser) -> Number:
    key = 0
    for value in colour:
        level = clamp(((value - quantiser.lowest) * quantiser.factor) >> 16, 0, quantiser.levels)
        key = key * (quantiser.levels + 1) + level
    return key


def slot_of(keys: Tiles, pixel: Number, used: Number, key: Number) -> Number:
    """Where the key is, or -1."""
    found = i16(-1)
    for slot in loop(keys.shape[1]):
        open_question = (found < 0) & (i16(slot) < used)
        if not any_lane(open_question):
            break
        if open_question & (keys[pixel, slot] == key):
            found = i16(slot)
    return found


@kernel(axes=1, lanes=32)
def gmg(
    pixel: int,
    frames: Pixels,
    masks: Array,
    model: Histograms,
    quantiser: Quantiser,
    rates: Array,
    least_weight: float,
    first_stamp: int,
    task: Constant,
) -> None:
    """`task` is "classify", "learn" where the masks are background, or "both".

    The weights always sum to 1 or less, so a rate of 1 / n trains on n frames equally.
    """
    summary, capacity = model.summary, model.keys.shape[1]
    fields = tuple(summary[pixel, field] for field in range(summary.shape[1]))
    mean, (scale, total, weight) = list(fields[:-3]), fields[-3:]
    used, slot = (clamp(model.places[pixel, n], 0, capacity - n) for n in range(2))
    has_matched, last_key = model.places[pixel, 2] != 0, model.last_key[pixel]
    for t in range(frames.shape[0]):
        read_ahead(frames, t, pixel, (summary,))
        ahead = t
        while any_lane(i16(ahead) < used):  # the next tile is likely to use as many slots
            read_slot_ahead((model.keys, model.weights, model.stamps), pixel, ahead)
            ahead += frames.shape[0]
        colour = load_colour(frames, (t, pixel), i32)
        key = model.keys.dtype(key_of(colour, quantiser))
        is_repeat = (key == last_key) & (used > 0)
        found, stored = slot, weight
        if not is_repeat:
            found = slot_of(model.keys, pixel, used, key)
            stored = model.weights[pixel, found] if found >= 0 else 0.0
        is_foreground = stored * scale < least_weight
        if task != "learn":
            masks[t, pixel] = label(is_foreground)
        if task == "both" or (task == "learn" and masks[t, pixel] == BACKGROUND):
            rate, stamp = rates[t], u16(STAMP_BASE + first_stamp + t)
            share = 1.0 if used == 0 else 0.0 if is_foreground else rate
            for channel, value in enumerate(colour):
                mean[channel] = flushed(mean[channel] + share * (f32(value) - mean[channel]))
            if not is_repeat:
                model.weights[pixel, slot] = weight
                if has_matched:
                    model.stamps[pixel, slot] = stamp
            scale *= 1.0 - rate
            total = total * (1.0 - rate) + rate
            if scale < SMALLEST_SCALE:
                for each in loop(capacity):
                    model.weights[pixel, each] = flushed(model.weights[pixel, each] * scale)
                stored = flushed(stored * scale)
                scale = 1.0
            slot, weight, last_key, has_matched = found, stored + rate / scale, key, True
            if found < 0:
                if used < capacity:
                    slot, has_matched = used, False
                    model.stamps[pixel, slot] = STAMP_BASE - 1 - u16(used)
                    used += 1
                    scale, total = scale / total, 1.0
                else:
                    slot = oldest_slot(model.stamps, pixel)
                    total = max(total - model.weights[pixel, slot] * scale, rate)
                model.keys[pixel, slot] = key
    if task != "classify":
        for field, value in enumerate((*mean, scale, total, weight)):
            summary[pixel, field] = value
        for field, value in enumerate((used, slot, i16(has_matched))):
            model.places[pixel, field] = value
        model.last_key[pixel] = last_key
