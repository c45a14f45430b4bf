"""Sixteen-bit time stamps that last for ever: now and then all of them step back together."""

from ..language import Number, Registers, Tiles, i16, kernel, loop

STAMP_PERIOD = 32000
"""Frames between steps. Stamps that are older than that may become equally old."""


@kernel(axes=1, lanes=32)
def step_back(pixel: int, stamps: Tiles) -> None:
    for slot in loop(stamps.shape[1]):
        stamps[pixel, slot] = max(stamps[pixel, slot], STAMP_PERIOD) - STAMP_PERIOD


def least_so_far(place: Number, least: Number, slot: Number, value: Number) -> Registers:
    """One step of a search for the smallest value and its slot; the lowest on a tie."""
    lesser = min(value, least)
    return place if lesser == least else i16(slot), lesser


def oldest_slot(stamps: Tiles, pixel: Number) -> Number:
    oldest, least = i16(0), stamps[pixel, 0]
    for slot in loop(1, stamps.shape[1]):
        oldest, least = least_so_far(oldest, least, slot, stamps[pixel, slot])
    return oldest
