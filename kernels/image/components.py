"""Eight-connected regions, by union-find over the vertical runs of each column.

Runs are vertical so that neighbouring threads and lanes read neighbouring pixels. Run `n` of
column `x` has the number `n * width + x`, and a region's root is its run with the lowest key.

A key is a run's number under a rank, which is lower the more often 2 divides its column. So threads
that all link neighbouring columns at once build a shallow tree, not a chain as long as a row.
"""

from typing import NamedTuple

from ..language import (
    Array,
    Number,
    atomic_add,
    atomic_min,
    i32,
    kernel,
    trailing_zeros,
    u8,
    u16,
    u32,
)
from .labels import FOREGROUND

WORD = 32
NUMBER_BITS, COLUMN_BITS = 27, 14


class Runs(NamedTuple):
    counts: Array
    """(T, W) i32: the runs of each column."""
    edges: Array
    """(T, 2 * most runs, W) u16: each run's first row, and the row after its last."""
    parents: Array
    """(T, most runs * W) i32: keys."""
    totals: Array
    """Like `parents`. At a root: its region's area or votes, or its row among the blobs."""


@kernel(axes=3, lanes=64)
def pack_columns(t: int, word: int, x: int, masks: Array, words: Array, invert: bool) -> None:
    """One bit for each of 32 rows: whether it is foreground, or with `invert` is not."""
    height = masks.shape[1]
    bits = u32(0)
    for byte in range(0, WORD, 8):
        eight = sum(
            u8(1 << bit)
            if masks[t, min(word * WORD + byte + bit, height - 1), x] == FOREGROUND
            else 0
            for bit in range(8)
        )
        bits |= u32(eight) << byte
    rows = height - word * WORD
    inside = ~u32(0) if rows >= WORD else (u32(1) << u32(rows)) - 1
    words[t, word, x] = (~bits if invert else bits) & inside


@kernel(axes=2, lanes=1)
def find_runs(t: int, x: int, words: Array, runs: Runs) -> None:
    """The words reach past the last row, so every run ends."""
    found = 0
    above = u32(0)
    for word in range(words.shape[1]):
        bits = words[t, word, x]
        changes = bits ^ (bits << 1 | above)
        above = bits >> (WORD - 1)
        while changes != 0:
            runs.edges[t, found, x] = u16(word * WORD + i32(trailing_zeros(changes)))
            found += 1
            changes &= changes - 1
    runs.counts[t, x] = found // 2
    rank = COLUMN_BITS - trailing_zeros(x | 1 << COLUMN_BITS)
    for run in range(found // 2):
        number = run * words.shape[2] + x
        runs.parents[t, number] = rank << NUMBER_BITS | number
        runs.totals[t, number] = 0


def extent(runs: Runs, t: Number, run: Number, x: Number) -> Number:
    return i32(runs.edges[t, 2 * run, x]), i32(runs.edges[t, 2 * run + 1, x])


def number_of(key: Number) -> Number:
    return key & (2**NUMBER_BITS - 1)


def root_key(runs: Runs, t: Number, number: Number) -> Number:
    """Shortens the path on its way. Parents only ever fall, so races lose no link."""
    parent = runs.parents[t, number]
    grandparent = runs.parents[t, number_of(parent)]
    while parent != grandparent:
        atomic_min(runs.parents, (t, number), grandparent)
        number, parent = number_of(parent), grandparent
        grandparent = runs.parents[t, number_of(parent)]
    return parent


def root_of(runs: Runs, t: Number, number: Number) -> Number:
    return number_of(root_key(runs, t, number))


def unite(runs: Runs, t: Number, one: Number, other: Number) -> None:
    one, other = root_key(runs, t, one), root_key(runs, t, other)
    while one != other:
        high, low = max(one, other), min(one, other)
        displaced = atomic_min(runs.parents, (t, number_of(high)), low)
        # If another thread had linked `high` meanwhile, its link now needs joining to ours.
        one, other = (low if displaced == high else displaced), low


@kernel(axes=2, lanes=1)
def join_columns(t: int, x: int, runs: Runs) -> None:
    """Unite the runs of columns x and x + 1 that touch."""
    width = runs.counts.shape[1]
    left_count, right_count = runs.counts[t, x], runs.counts[t, x + 1]
    left, right = 0, 0
    while (left < left_count) & (right < right_count):
        left_top, left_end = extent(runs, t, left, x)
        right_top, right_end = extent(runs, t, right, x + 1)
        if (left_top <= right_end) & (right_top <= left_end):
            unite(runs, t, left * width + x, right * width + x + 1)
        left += i32(left_end <= right_end)
        right += i32(right_end <= left_end)


@kernel(axes=2, lanes=1)
def add_areas(t: int, x: int, runs: Runs) -> None:
    for run in range(runs.counts[t, x]):
        top, end = extent(runs, t, run, x)
        atomic_add(runs.totals, (t, root_of(runs, t, run * runs.counts.shape[1] + x)), end - top)


@kernel(axes=2, lanes=1)
def add_votes(t: int, x: int, runs: Runs, votes: Array) -> None:
    for run in range(runs.counts[t, x]):
        top, end = extent(runs, t, run, x)
        total = 0
        for y in range(top, end):
            total += i32(votes[t, y, x])
        atomic_add(runs.totals, (t, root_of(runs, t, run * runs.counts.shape[1] + x)), total)


@kernel(axes=2, lanes=1)
def paint_small(t: int, x: int, runs: Runs, masks: Array, least: int, value: int) -> None:
    for run in range(runs.counts[t, x]):
        if runs.totals[t, root_of(runs, t, run * runs.counts.shape[1] + x)] < least:
            top, end = extent(runs, t, run, x)
            for y in range(top, end):
                masks[t, y, x] = u8(value)
