"""Sixteen-bit time stamps that last for ever: now and then all of them step back together."""

from ..language import Number, Tiles, i16, kernel, loop

STAMP_PERIOD = 32000
"""Frames between steps. Stamps that are older than that may become equally old."""


@kernel(axes=1, lanes=32)
def step_back(pixel: int, stamps: Tiles) -> None:
    for slot in loop(stamps.shape[1]):
        stamps[pixel, slot] = max(stamps[pixel, slot], STAMP_PERIOD) - STAMP_PERIOD


def oldest_slot(stamps: Tiles, pixel: Number) -> Number:
    """The slot with the smallest stamp; the lowest on a tie."""
    oldest, least = i16(0), stamps[pixel, 0]
    for slot in loop(1, stamps.shape[1]):
        stamp = stamps[pixel, slot]
        if stamp < least:
            oldest, least = i16(slot), stamp
    return oldest
