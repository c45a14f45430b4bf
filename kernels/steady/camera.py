"""What the camera did to a frame: a shift when it shakes, and a change of exposure or light."""

from ..image.colour import difference, load_colour, squared_length
from ..language import (
    Array,
    Number,
    Pixels,
    atomic_add,
    clamp,
    f32,
    floor,
    i16,
    i32,
    i64,
    kernel,
    loop,
)
from .model import (
    BLACK,
    BUSY_SHARE,
    GAIN,
    OFFSET,
    SCORE,
    SETTLED,
    SHIFT_X,
    SHIFT_Y,
    TINT_U,
    TINT_V,
    at,
    gradient,
)

CELL = 4
REACH = 4
"""In cells, so shifts of up to 16 pixels and a little more are found."""
CANDIDATES = (2 * REACH + 1) ** 2
SEARCH_ROW_STEP, FIT_ROW_STEP = 3, 8
SLOPE_SUMS = 6
LEAST_SHIFT = 0.25
"""Smaller ones are noise, and would only blur the frame."""

PATCH_ROWS, PATCH_COLUMNS = 15, 20
LIGHT_ROUNDS = 6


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
    candidate: int, row: int, column: int, frame: Array, model: Array, costs: Array
) -> None:
    """Compares slopes, which a change of light hardly touches; objects count only up to a cap."""
    y, x = SEARCH_ROW_STEP * row + REACH, column + REACH
    top = SEARCH_ROW_STEP * row + candidate // (2 * REACH + 1)
    left = column + candidate % (2 * REACH + 1)
    base = frame[top, left] - model[y, x]
    miss = sum(
        abs(frame[top + a, left + b] - model[y + a, x + b] - base) for a, b in ((0, 1), (1, 0))
    )
    atomic_add(costs, candidate, i32(min(miss, 160)))


@kernel(axes=1, lanes=1)
def choose_shift(_: int, costs: Array, scene: Array) -> None:
    """A shift must beat standing still by a twentieth."""
    best = CANDIDATES // 2
    least = costs[best] - costs[best] // 20
    for candidate in loop(CANDIDATES):
        if costs[candidate] < least:
            best, least = candidate, costs[candidate]
        costs[candidate] = 0
    scene[SHIFT_X] = f32((best % (2 * REACH + 1) - REACH) * CELL)
    scene[SHIFT_Y] = f32((best // (2 * REACH + 1) - REACH) * CELL)
    scene[SETTLED] = 0.0


def shifted(planes: Array, y: Number, field: Number, x: Number, scene: Array) -> Number:
    dx, dy = scene[SHIFT_X], scene[SHIFT_Y]
    top, left = y + i32(floor(dy)), x + i32(floor(dx))
    down, across = dy - floor(dy), dx - floor(dx)
    upper, lower = (
        at(planes, top + n, field, left) * (1.0 - across)
        + at(planes, top + n, field, left + 1) * across
        for n in range(2)
    )
    return upper + (lower - upper) * down


@kernel(axes=2, lanes=16)
def sum_slopes(row: int, x: int, frame: Array, model: Array, scene: Array, sums: Array) -> None:
    """Lucas and Kanade's normal equations, and a cost. Outliers and harsh edges weigh less."""
    if scene[SETTLED] == 0:
        y = FIT_ROW_STEP * row + FIT_ROW_STEP // 2
        # Each term is the difference of two near pixels, so that a change of light cancels.
        here, there = (
            (
                *gradient(model, *place),
                at(model, place[0], 0, place[1]) - shifted(frame, place[0], 0, place[1], scene),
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


@kernel(axes=2, lanes=16)
def undo_shift(y: int, x: int, frame: Array, model: Array, scene: Array, steadied: Array) -> None:
    """What the frame does not show is taken from the model, and so is never foreground."""
    if (scene[SHIFT_X] == 0) & (scene[SHIFT_Y] == 0):
        for channel in range(3):
            steadied[y, channel, x] = frame[y, channel, x]
    else:
        is_seen = -0.5 <= f32(x) + scene[SHIFT_X] <= f32(frame.shape[2]) - 0.5
        is_seen &= -0.5 <= f32(y) + scene[SHIFT_Y] <= f32(frame.shape[0]) - 0.5
        for channel in range(3):
            known = model[y, channel, x]
            steadied[y, channel, x] = shifted(frame, y, channel, x, scene) if is_seen else known


@kernel(axes=1, lanes=1)
def sample_patches(patch: int, frame: Array, model: Array, patches: Array) -> None:
    """Small patches on a grid: the frame's colour, the model's, and the share of foreground."""
    top = (2 * (patch // PATCH_COLUMNS) + 1) * frame.shape[0] // (2 * PATCH_ROWS)
    left = (2 * (patch % PATCH_COLUMNS) + 1) * frame.shape[2] // (2 * PATCH_COLUMNS)
    totals = [0.0 for _ in range(7)]
    for dy in -1, 1:
        for dx in -1, 0, 1:
            y, x = clamp(top + dy, 0, frame.shape[0] - 1), clamp(left + dx, 0, frame.shape[2] - 1)
            for channel in range(3):
                totals[channel] += frame[y, channel, x]
                totals[3 + channel] += model[y, channel, x]
            totals[6] += f32(model[y, SCORE, x] > 0)
    for field, total in enumerate(totals):
        patches[patch, field] = total * (1 / 6)


@kernel(axes=1, lanes=1)
def fit_light(_: int, patches: Pixels, scene: Array, follow: bool) -> None:
    """Fit luma = gain * model + offset, and a tint, by reweighted least squares."""
    gain, offset, tint_u, tint_v, spread, busy = 1.0, 0.0, 0.0, 0.0, 1000.0, 0.0
    for patch in range(patches.shape[0]):
        busy += patches[patch, 6]
    for _round in loop(LIGHT_ROUNDS if follow else 0):
        sums = [0.0 for _ in range(8)]
        for patch in range(patches.shape[0]):
            seen, seen_u, seen_v, known, known_u, known_v, moving = load_colour(
                patches, (patch,), f32
            )
            miss = abs(seen - min(gain * known + offset, 255.0))
            trust = (1.0 if moving == 0 else 0.05) * (1.0 if max(seen, known) < 245 else 0.05)
            weight = trust * (spread**2 / (spread**2 + miss**2)) ** 2
            tints = seen_u - gain * known_u, seen_v - gain * known_v
            for n, term in enumerate((1.0, known, seen, known**2, known * seen, miss, *tints)):
                sums[n] += weight * term
        known, seen, square, product, miss, extra_u, extra_v = (each / sums[0] for each in sums[1:])
        # A flat scene cannot tell gain from offset, and then it is all gain.
        ratio = (seen + BLACK) / (known + BLACK)
        slope = (product - known * seen + 50.0 * ratio) / (max(square - known**2, 0.0) + 50.0)
        gain = clamp(slope, 0.4, 2.5)
        offset, spread = seen - gain * known, 2.0 * miss + 1.0
        tint_u, tint_v = extra_u / (known + BLACK), extra_v / (known + BLACK)
    scene[GAIN], scene[OFFSET], scene[TINT_U], scene[TINT_V] = gain, offset, tint_u, tint_v
    scene[BUSY_SHARE] = busy / f32(patches.shape[0])
