"""Finds the shift of a shaking camera, and undoes it."""

from ..image.colour import difference, squared_length
from ..image.sampling import bilinear
from ..language import (
    Array,
    Number,
    Registers,
    atomic_add,
    clamp,
    f32,
    floor,
    i16,
    i32,
    i64,
    kernel,
)
from .model import SCORE, SETTLED, SHIFT_X, SHIFT_Y, field_at, gradient

CELL = 4
REACH = 4
"""In cells, so shifts of up to 16 pixels and a little more are found."""
CANDIDATES = (2 * REACH + 1) ** 2
SEARCH_ROWS, SEARCH_ROW_STEP, FIT_ROW_STEP = 15, 3, 8
SLOPE_SUMS = 6
MISS, WORST_MISS = range(2)
CAP = 320
SHIFT_MARGIN = 0.17
LEAST_SHIFT = 0.25
"""Smaller ones are noise, and would only blur the frame."""


@kernel(axes=2, lanes=16)
def sum_cells(y: int, x: int, planes: Array, cells: Array) -> None:
    """Luma over every other row of each cell."""
    columns = (
        planes[CELL * y + 1, 0, CELL * x + n] + planes[CELL * y + 3, 0, CELL * x + n]
        for n in range(CELL)
    )
    cells[y, x] = i16(sum(columns))


@kernel(axes=3, lanes=32)
def rate_shifts(
    candidate: int, row: int, column: int, frame: Array, model: Array, costs: Array, step: int
) -> None:
    """Compares slopes, which a change of light hardly touches; objects count only up to a cap."""
    y, x = step * row + REACH, column + REACH
    top = step * row + candidate // (2 * REACH + 1)
    left = column + candidate % (2 * REACH + 1)
    seen, known = (
        tuple(cells[i + a, j + b] - cells[i, j] for a, b in ((0, 1), (1, 0)))
        for cells, i, j in ((frame, top, left), (model, y, x))
    )
    for tally, slopes in (MISS, difference(seen, known)), (WORST_MISS, (*seen, *known)):
        atomic_add(costs, (tally, candidate), i32(min(sum(abs(each) for each in slopes), CAP)))


def mismatch(costs: Array, candidate: Number) -> Number:
    """As a share of what the slopes allow, so that a shift gains nothing by finding calm water."""
    return f32(costs[MISS, candidate] + 1) / f32(costs[WORST_MISS, candidate] + 1)


@kernel(axes=1, lanes=1)
def choose_shift(_: int, costs: Array, scene: Array) -> None:
    """A shift must clearly beat standing still, or it would follow waves."""
    best = CANDIDATES // 2
    least = mismatch(costs, best) * (1.0 - SHIFT_MARGIN)
    for candidate in range(CANDIDATES):
        cost = mismatch(costs, candidate)
        best, least = candidate if cost < least else best, min(cost, least)
        costs[MISS, candidate] = costs[WORST_MISS, candidate] = 0
    scene[SHIFT_X] = f32((best % (2 * REACH + 1) - REACH) * CELL)
    scene[SHIFT_Y] = f32((best // (2 * REACH + 1) - REACH) * CELL)
    scene[SETTLED] = 0.0


def shifted(planes: Array, y: Number, field: Number, x: Number, scene: Array) -> Number:
    dx, dy = scene[SHIFT_X], scene[SHIFT_Y]
    top, left = y + i32(floor(dy)), x + i32(floor(dx))
    corners = tuple(field_at(planes, top + a, field, left + b) for a in range(2) for b in range(2))
    return bilinear(corners, dy - floor(dy), dx - floor(dx))


@kernel(axes=2, lanes=16)
def sum_slopes(row: int, x: int, frame: Array, model: Array, scene: Array, sums: Array) -> None:
    """Lucas and Kanade's normal equations, and a cost. Outliers and harsh edges weigh less."""
    if scene[SETTLED] == 0:
        y = FIT_ROW_STEP * row + FIT_ROW_STEP // 2
        # Each term is the difference of two near pixels, so that a change of light cancels.
        here, there = (
            (
                *gradient(model, *place),
                field_at(model, place[0], 0, place[1])
                - shifted(frame, place[0], 0, place[1], scene),
            )
            for place in ((y, x), (y + 2, x + 3))
        )
        twice_across, twice_down, error = difference(here, there)
        across, down = 0.5 * twice_across, 0.5 * twice_down
        power = squared_length((across, down))
        noise = 25.0 + 2.0 * power
        weight = 16.0 * noise / ((noise + error * error) * (1.0 + power * (1 / 400)))
        weight = weight if model[y, SCORE, x] < 0 else 0.0
        terms = across * across, across * down, down * down, across * error, down * error
        for place, term in enumerate(terms):
            atomic_add(sums, place, i64(i32(term * weight)))
        atomic_add(sums, len(terms), i64(i32(4.0 * min(abs(error), 30.0))))


@kernel(axes=1, lanes=1)
def refine_shift(_: int, sums: Array, best: Array, scene: Array, turn: int) -> None:
    """Take a step, or take the last one back if it did not help: an object misled it then.

    `best` holds the shift before the last step, and its cost.
    """
    if scene[SETTLED] == 0:
        xx, xy, yy, pull_x, pull_y, cost = (f32(sums[place]) for place in range(SLOPE_SUMS))
        for place in range(SLOPE_SUMS):
            sums[place] = 0
        dx, dy, is_settled = best[0], best[1], True
        if (turn == 0) or (cost < 0.98 * best[2]):
            dx, dy = scene[SHIFT_X], scene[SHIFT_Y]
            best[0], best[1], best[2] = dx, dy, cost
            ridge = 0.01 * (xx + yy) + 1e4
            determinant = (xx + ridge) * (yy + ridge) - xy * xy
            step_x = clamp(((yy + ridge) * pull_x - xy * pull_y) / determinant, -2.0, 2.0)
            step_y = clamp(((xx + ridge) * pull_y - xy * pull_x) / determinant, -2.0, 2.0)
            dx, dy, is_settled = dx + step_x, dy + step_y, max(abs(step_x), abs(step_y)) < 0.1
        is_still = max(abs(dx), abs(dy)) < LEAST_SHIFT
        scene[SHIFT_X], scene[SHIFT_Y] = 0.0 if is_still else dx, 0.0 if is_still else dy
        scene[SETTLED] = f32(is_still | is_settled)


def has_shift(scene: Array) -> Number:
    return (scene[SHIFT_X] != 0) | (scene[SHIFT_Y] != 0)


@kernel(axes=2, lanes=16)
def set_aside(y: int, x: int, frame: Array, scene: Array, unsteadied: Array) -> None:
    """Most frames have no shift, and are neither copied nor touched."""
    if has_shift(scene):
        for channel in range(3):
            unsteadied[y, channel, x] = frame[y, channel, x]


@kernel(axes=2, lanes=16)
def undo_shift(y: int, x: int, unsteadied: Array, model: Array, scene: Array, frame: Array) -> None:
    """What the frame does not show is taken from the model, and so is never foreground."""
    if has_shift(scene):
        is_seen = -0.5 <= f32(x) + scene[SHIFT_X] <= f32(frame.shape[2]) - 0.5
        is_seen &= -0.5 <= f32(y) + scene[SHIFT_Y] <= f32(frame.shape[0]) - 0.5
        for channel in range(3):
            known = model[y, channel, x]
            frame[y, channel, x] = shifted(unsteadied, y, channel, x, scene) if is_seen else known


def unsteadied_colour(
    frame: Array, unsteadied: Array, y: Number, x: Number, scene: Array
) -> Registers:
    return tuple(unsteadied[y, n, x] if has_shift(scene) else frame[y, n, x] for n in range(3))
