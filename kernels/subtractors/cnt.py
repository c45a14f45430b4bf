"""CNT: Zeevi's counting of stable grey levels (2016)."""

from typing import NamedTuple

from ..image.colour import grey_level, load_colour
from ..image.labels import label
from ..language import Array, Constant, Pixels, Tiles, i16, i32, kernel, u8, u16
from .read_ahead import read_ahead

NEAR_REMEMBERED, NEAR_PREVIOUS, PLAIN_NEAR_PREVIOUS = 30, 5, 15
PREVIOUS, REMEMBERED, RUN, CREDIT = range(4)


class Memory(NamedTuple):
    counters: Tiles
    colours: Tiles
    """The colour that was last remembered, for the background image."""


@kernel(axes=1, lanes=32)
def cnt(
    pixel: int,
    frames: Pixels,
    masks: Array,
    memory: Memory,
    stability: int,
    most: int,
    rule: Constant,
) -> None:
    """`rule` is "history", "plain" or "frozen"."""
    counters = memory.counters
    previous, remembered = i16(counters[pixel, PREVIOUS]), i16(counters[pixel, REMEMBERED])
    run, credit = counters[pixel, RUN], counters[pixel, CREDIT]
    needed, cap = u16(stability), u16(most)
    for t in range(frames.shape[0]):
        read_ahead(frames, t, pixel, ())
        colour = load_colour(frames, (t, pixel), u8)
        grey = i16(grey_level(colour))
        is_known, step = abs(grey - remembered) < NEAR_REMEMBERED, abs(grey - previous)
        if rule == "frozen":
            masks[t, pixel] = label(not is_known)
        else:
            if rule == "history":
                is_steady = (step < NEAR_PREVIOUS) & (not is_known)
                run = run + u16(run < cap) if is_steady else 0
                adopts = (run > needed) & (run >= credit)
                fades = (not is_known) & ((run > needed) | (not is_steady)) & (credit > 0)
                credit = run if adopts else credit + u16(is_known & (credit < cap)) - u16(fades)
                is_background = adopts | (is_known & (credit > needed))
            else:
                is_steady = step < PLAIN_NEAR_PREVIOUS
                is_background = adopts = is_steady & (run >= needed - 1)
                run = run + u16(not adopts) if is_steady else 0
            if adopts:
                remembered = grey
                for channel, value in enumerate(colour):
                    memory.colours[pixel, channel] = value
            previous = grey
            masks[t, pixel] = label(not is_background)
    if rule != "frozen":
        for field, value in enumerate((u16(previous), u16(remembered), run, credit)):
            counters[pixel, field] = value


@kernel(axes=1, lanes=32)
def start_cnt(pixel: int, image: Pixels, memory: Memory, run: int, credit: int) -> None:
    colour = load_colour(image, (pixel,), u8)
    grey = i32(grey_level(colour))
    for field, value in enumerate((grey, grey, run, credit)):
        memory.counters[pixel, field] = u16(value)
    for channel, value in enumerate(colour):
        memory.colours[pixel, channel] = value
