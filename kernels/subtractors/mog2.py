"""MOG2: Zivkovic's adaptive Gaussian mixture (ICPR 2004), with Prati's shadow test (PAMI 2003).

The order of the float operations is part of the definition: it makes masks equal OpenCV's.
"""

from typing import NamedTuple

from ..image.colour import difference, dot, flushed, load_colour, squared_length
from ..image.labels import BACKGROUND, FOREGROUND
from ..language import (
    TILE,
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    Tiles,
    any_lane,
    clamp,
    f32,
    i32,
    kernel,
    prefetch,
    u8,
)
from .mixture import EPSILON, WEIGHT, overwrite
from .read_ahead import read_ahead

VARIANCE, MEAN = 1, 2


class Settings(NamedTuple):
    var_threshold: float
    var_threshold_gen: float
    background_ratio: float
    var_init: float
    var_min: float
    var_max: float
    detect_shadows: bool
    shadow_value: int
    shadow_threshold: float


def outweighs(modes: Registers, place: Number, slot: Number) -> Number:
    return (place == slot) & (modes[slot][WEIGHT] >= modes[slot - 1][WEIGHT])


def promote(modes: Registers, place: Number) -> None:
    """Swap the mode at `place` toward slot 0 while it weighs no less than the one before."""
    slots = range(len(modes) - 1, 0, -1)
    if place > 0:
        if any(outweighs(modes, place, slot) for slot in slots):
            for slot in slots:
                if outweighs(modes, place, slot):
                    displaced = tuple(modes[slot - 1])
                    overwrite(modes[slot - 1], modes[slot])
                    overwrite(modes[slot], displaced)
                    place = slot - 1


def learn(
    modes: Registers, used: Number, colour: Registers, rate: Number, prune: Number, s: Settings
) -> Number:
    """Update the mixture with a colour. Gives whether it was background, and the modes in use."""
    is_background = False
    place = -1
    total = 0.0
    for slot, mode in enumerate(modes):
        if slot < used:
            weight = (1.0 - rate) * mode[WEIGHT] - prune
            if place < 0:
                offset = difference(mode[MEAN:], colour)
                distance, variance = squared_length(offset), mode[VARIANCE]
                is_background |= (total < s.background_ratio) & (
                    distance < s.var_threshold * variance
                )
                if distance < s.var_threshold_gen * variance:
                    place = slot
                    weight += rate
                    gain = rate / weight
                    variance += gain * (distance - variance)
                    mode[VARIANCE] = clamp(variance, s.var_min, s.var_max)
                    for channel, step in enumerate(offset):
                        mode[MEAN + channel] = flushed(mode[MEAN + channel] - gain * step)
            if weight < max(prune, 1e-20):
                weight = 0.0
                used -= 1
            mode[WEIGHT] = weight
            total += weight
    scale = 1.0 / total if total > EPSILON else 0.0
    if place < 0:
        used = min(used + 1, len(modes))
        place = used - 1
        for slot, mode in enumerate(modes):
            mode[WEIGHT] = mode[WEIGHT] * scale * (1.0 - rate)
            if slot == place:
                overwrite(mode, (1.0 if slot == 0 else rate, s.var_init, *colour))
        scale = 1.0
    promote(modes, place)
    for slot, mode in enumerate(modes):
        mode[WEIGHT] = mode[WEIGHT] * scale if slot < used else 0.0
    return is_background, used


def fits(modes: Registers, used: Number, colour: Registers, s: Settings) -> Number:
    """Whether a colour is background, without learning it."""
    is_background = False
    total = 0.0
    for slot, mode in enumerate(modes):
        if (slot < used) & (total < s.background_ratio):
            distance = squared_length(difference(mode[MEAN:], colour))
            is_background |= distance < s.var_threshold * mode[VARIANCE]
            total += mode[WEIGHT]
    return is_background


def is_shadow(modes: Registers, used: Number, colour: Registers, s: Settings) -> Number:
    """Whether a colour is a darker copy of a background mode."""
    found, searching = False, True
    total = 0.0
    for slot, mode in enumerate(modes):
        if searching & (slot < used):
            mean = mode[MEAN:]
            along, power = dot(colour, mean), squared_length(mean)
            if (power > 0) & (along <= power) & (along >= s.shadow_threshold * power):
                dimming = along / power
                miss = squared_length(difference((dimming * each for each in mean), colour))
                found = miss < s.var_threshold * mode[VARIANCE] * dimming * dimming
            total += mode[WEIGHT]
            searching = (power > 0) & (total <= s.background_ratio) & (not found)
    return found


@kernel(axes=1, lanes=16, narrow_lanes=8)
def mog2(
    pixel: int,
    frames: Pixels,
    masks: Array,
    state: Tiles,
    counts: Tiles,
    rates: Pixels,
    settings: Settings,
    learning: Constant,
) -> None:
    """`rates` holds each frame's learning rate and pruning weight."""
    modes = tuple([0.0 for _ in range(state.shape[2])] for _ in range(state.shape[1]))
    used = touched = i32(counts[pixel])
    for slot, mode in enumerate(modes):
        if any_lane(slot < used):
            for field in range(len(mode)):
                mode[field] = state[pixel, slot, field]
                prefetch(state, (pixel + TILE, slot, field))  # likely to use as many modes
    for t in range(frames.shape[0]):
        read_ahead(frames, t, pixel, ())
        colour = load_colour(frames, (t, pixel), f32)
        if learning:
            is_background, used = learn(modes, used, colour, rates[t, 0], rates[t, 1], settings)
        else:
            is_background = fits(modes, used, colour, settings)
        result = BACKGROUND if is_background else FOREGROUND
        if settings.detect_shadows & (not is_background):
            if is_shadow(modes, used, colour, settings):
                result = u8(settings.shadow_value)
        masks[t, pixel] = result
        touched = max(touched, used)
    if learning:
        counts[pixel] = u8(used)
        for slot, mode in enumerate(modes):
            if any_lane(slot < touched):  # unused slots are zero, whatever they once held
                for field, value in enumerate(mode):
                    state[pixel, slot, field] = value if slot < used else 0.0
