"""Hides the CPU's wait for memory: a batch pauses between tiles, which defeats its own guesses."""

from ..language import TILE, Number, Pixels, Registers, prefetch


def read_ahead(frames: Pixels, t: Number, pixel: Number, states: Registers) -> None:
    """While frame `t` is worked on, fetch its share of the next tile of each state."""
    prefetch(frames, (t, pixel + 2 * TILE, 0))
    for tiles in states:
        for slot in range(t, tiles.shape[1], frames.shape[0]):
            read_slot_ahead((tiles,), pixel, slot)


def read_slot_ahead(states: Registers, pixel: Number, slot: Number) -> None:
    for tiles in states:
        if len(tiles.shape) == 2:
            prefetch(tiles, (pixel + TILE, slot))
        else:
            for field in range(tiles.shape[2]):
                prefetch(tiles, (pixel + TILE, slot, field))
