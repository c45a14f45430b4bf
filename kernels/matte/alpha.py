"""Opacity from the compositing equation, frame = alpha * subject + (1 - alpha) * plate.

The plate is known. The subject's colour is tried from several places nearby, and each answer
counts by how well it explains the pixel.
"""

from ..image.colour import COLOURS, difference, dot, pack, pixel_at, squared_distance
from ..image.sampling import AROUND, colour_at, mix, value_at
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    clamp,
    f32,
    i32,
    kernel,
    loop,
    to_byte,
)
from .evidence import Cells
from .inpainting import WEIGHT
from .seeds import FRINGE, Fields, depth_at, looseness_at, shaded

COARSE_FIRMNESS = 7.5
FINE_FIRMNESS = 4.5
PIXEL_VARIANCE = 1.6
"""Against that of a cell."""
ASKEW = 0.043
"""How far a mixture may lie off the line from plate to subject, as a share of its length."""
LIKENESS = 50.0
"""Neighbours whose colours are within this many levels share their alpha."""
SETTLED = 12.0
"""Levels of alpha that the stretch below hides, so that a fade may end there."""
CLEAR, OPAQUE = 0.07, 0.945
"""Alpha is stretched from this range, which takes the noise out of both ends."""


def subjects_near(fields: Fields, y: Number, x: Number) -> Registers:
    return [colour_at(fields.subject, y + 2 * dy, x + 2 * dx) for dy, dx in AROUND]


def solve(
    colour: Registers,
    behind: Registers,
    subjects: Registers,
    expected: Number,
    variance: Number,
    firmness: Number,
) -> Number:
    """Alpha, drawn to `expected` where subject and plate are too alike to tell."""
    away = difference(colour, behind)
    power = dot(away, away)
    stiffness = variance * firmness
    total, weights = 0.0, 1e-20
    for subject in subjects:
        line = difference(subject, behind)
        along, length = dot(away, line), dot(line, line)
        alpha = clamp((along + stiffness * expected) / (length + stiffness), 0.0, 1.0)
        misfit = max(power - alpha * (2.0 * along - alpha * length), 0.0)
        weight = (variance / (variance + misfit + stiffness * (alpha - expected) ** 2)) ** 2
        # A colour that no mixture gives is a detail of the subject itself.
        strange = min(0.07 * misfit / (variance + length * ASKEW**2), 1.0) * expected
        total += weight * mix(alpha, 1.0, strange)
        weights += weight
    return total / weights


@kernel(axes=2, lanes=16)
def solve_cells(y: int, x: int, cells: Cells, fields: Fields) -> None:
    depth = depth_at(fields, y, x)
    alpha = 1.0 if depth > 0.0 else 0.0
    if depth >= -FRINGE and fields.subject[WEIGHT, y, x] < 1.0:
        alpha = solve(
            colour_at(cells.frame, y, x),
            shaded(colour_at(cells.plate, y, x), colour_at(fields.shade, y, x)),
            subjects_near(fields, y, x),
            alpha * (1.0 - 0.35 * looseness_at(fields, y, x)),
            fields.variance[y, x],
            COARSE_FIRMNESS + 0.05 * depth * depth,
        )
    fields.alpha[y, x] = alpha


@kernel(axes=2, lanes=16)
def estimate_error(y: int, x: int, alphas: Array, errors: Array) -> None:
    """From 0 to 255: how wrong an enlarged coarse alpha may be in this cell."""
    around = [value_at(alphas, y + dy, x + dx) for dy, dx in AROUND]
    alpha = alphas[y, x]
    errors[y, x] = to_byte((max(around) - min(around) + 4.0 * alpha * (1.0 - alpha)) * 255.0)


def between_cells(values: Registers, offset: Number) -> Number:
    """Interpolate three neighbours at `offset` cells from the middle one."""
    return mix(values[1], values[0] if offset < 0.0 else values[2], abs(offset))


@kernel(axes=2, lanes=16)
def enlarge(y: int, x: int, coarse: Array, alphas: Pixels) -> None:
    """`y` counts pixels and `x` cells. `alphas[y, x]` holds one cell's row of pixels."""
    cell = alphas.shape[2]
    offset = (f32(y % cell) + 0.5) * (1 / cell) - 0.5
    row = [
        between_cells([value_at(coarse, y // cell + dy, x + dx) for dy in (-1, 0, 1)], offset)
        for dx in (-1, 0, 1)
    ]
    for across in range(cell):
        alphas[y, x, across] = to_byte(between_cells(row, (across + 0.5) / cell - 0.5) * 255.0)


@kernel(axes=2, lanes=8)
def refine(
    y: int,
    x: int,
    frame: Pixels,
    plate: Pixels,
    fields: Fields,
    errors: Array,
    least_error: int,
    cell: Constant,
    alphas: Array,
) -> None:
    """Solve again for each pixel of the chosen patches. `y` counts pixels and `x` cells."""
    row = y // cell
    if i32(errors[row, x]) >= least_error:
        # The surer the coarse alpha, the more it takes to move it, so that refining adds no noise.
        firmness = FINE_FIRMNESS * 255.0 / f32(errors[row, x])
        for across in loop(cell):
            column = x * cell + across
            if column < frame.shape[1]:
                alpha = solve(
                    pixel_at(frame, y, column),
                    shaded(pixel_at(plate, y, column), colour_at(fields.shade, row, x)),
                    subjects_near(fields, row, x),
                    f32(alphas[y, column]) * (1 / 255),
                    fields.variance[row, x] * PIXEL_VARIANCE,
                    firmness,
                )
                alphas[y, column] = to_byte(alpha * 255.0)


def smoothed(raw: Array, frame: Pixels, y: Number, x: Number) -> Number:
    """The mean alpha of the neighbours that have this pixel's colour."""
    colour = pixel_at(frame, y, x)
    total, weights = 0.0, 0.0
    for turn in loop(9):
        dy, dx = turn // 3 - 1, turn % 3 - 1
        row, column = clamp(y + dy, 0, frame.shape[0] - 1), clamp(x + dx, 0, frame.shape[1] - 1)
        weight = 1.0 / (LIKENESS**2 + squared_distance(colour, pixel_at(frame, row, column)))
        total += weight * f32(raw[row, column])
        weights += weight
    return total / weights


@kernel(axes=2, lanes=16)
def finish(
    y: int,
    x: int,
    frame: Pixels,
    plate: Pixels,
    raw: Array,
    fields: Fields,
    rates: Array,
    cell: Constant,
    remembered: Array,
    cutout: Array,
) -> None:
    """Smooth alpha in space and time, and take the plate out of the colour. Packs BGRA."""
    opacity = raw[y, x]
    around = [value_at(raw, y + dy, x + dx) for dy, dx in AROUND]
    # Clear pixels are black, so that the old room is not hidden in a transparent file.
    colour = [frame[y, x, channel] & opacity for channel in COLOURS]
    memory, before = opacity, f32(remembered[y, x])
    if (max(around) != 0 and min(around) != 255) or abs(before - f32(opacity)) > SETTLED:
        row, column = y // cell, x // cell
        fresh = smoothed(raw, frame, y, x)
        # White that gives way to a white wall looks still, and would linger as a trail.
        has_left = depth_at(fields, row, column) < -2.0 * FRINGE
        averaged = mix(before, fresh, 1.0 if has_left else rates[row, column])
        alpha = clamp((averaged * (1 / 255) - CLEAR) * (1 / (OPAQUE - CLEAR)), 0.0, 1.0)
        memory, opacity = to_byte(averaged), to_byte(alpha * 255.0)
        seen = pixel_at(frame, y, x)
        behind = shaded(pixel_at(plate, y, x), colour_at(fields.shade, row, column))
        caution = 0.3 * (1.0 - alpha)
        for channel in COLOURS:
            own = alpha * (seen[channel] - (1.0 - alpha) * behind[channel])
            nearby = caution * fields.subject[channel, row, column]
            colour[channel] = to_byte((own + nearby) / (alpha * alpha + caution))
    remembered[y, x] = memory
    cutout[y, x] = pack([*colour, opacity])


@kernel(axes=2, lanes=16)
def draw_shaded(
    y: int, x: int, plate: Pixels, shade: Array, cell: Constant, picture: Array
) -> None:
    colour = shaded(pixel_at(plate, y, x), colour_at(shade, y // cell, x // cell))
    picture[y, x] = pack([to_byte(level) for level in colour])
