"""Finds the cells that are surely opaque, from which the subject's colour spreads to its edge.

Seeds too close to the edge turn hair into a solid blob; seeds too deep make faces translucent.
So they lie deep only where the picture shows gaps.
"""

from typing import NamedTuple

from ..image.colour import COLOURS, difference, dot, pixel_at, squared_distance
from ..image.sampling import AROUND, clamped, colour_at, value_at
from ..language import Array, Constant, Number, Pixels, Registers, f32, kernel, loop, sqrt, u8
from .distance import DEPTH_REACH
from .evidence import Cells, Noise, plate_share, variance_at
from .inpainting import WEIGHT

# Depths are in cells of a 480x270 grid, and colours in levels.
DEEP = 4.5
DEEPER_IF_LOOSE = 50.0
SHALLOW = 2.0
FRINGE = 2.5
"""Hair is sought this far outside the mask."""
FAINT = 30.0
"""A subject that differs less from the plate has too little contrast to show gaps."""
SURE, CERTAIN = 0.97, 0.995
GRAIN = 8.0
"""The variance of a texture that may be only noise."""
USUAL_CLUTTER = 60.0
"""How far off a guessed plate is, deep inside the subject."""
DARK = 16.0
"""Added to both sides of a ratio of colours, which noise would rule near black."""


class Fields(NamedTuple):
    """What the coarse pass knows of each cell."""

    depth: Array
    """The squared distance to the mask's border, negative outside."""
    subject: Array
    shade: Array
    """The light on the background, as a factor for each channel."""
    alpha: Array
    variance: Array
    gaps: Array
    textures: Array
    """Inside the cell: the frame's variance, the plate's, and their covariance."""
    scale: float
    """The side of the grid against that of 480x270."""


def depth_at(fields: Fields, y: Number, x: Number) -> Number:
    square = f32(fields.depth[y, x])
    return sqrt(abs(square)) * (1.0 if square > 0.0 else -1.0)


def shaded(plate: Registers, shade: Registers) -> Registers:
    return [(b + DARK) * k - DARK for b, k in zip(plate, shade, strict=True)]


def looseness_at(fields: Fields, y: Number, x: Number) -> Number:
    """Gaps on both sides, which the edge of a solid thing has on one side only."""
    pairs = [
        min(value_at(fields.gaps, y + n * dy, x + n * dx) for n in (-1, 1))
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1))
    ]
    return sum(pairs) * 0.25


def hides_texture(fields: Fields, y: Number, x: Number) -> Number:
    """Whether the plate has a texture here of which less than a quarter shows."""
    around = [colour_at(fields.textures, y + dy, x + dx) for dy, dx in AROUND]
    own, behind, shared = [sum(plane) * (1 / 9) for plane in zip(*around, strict=True)]
    by_chance = 0.2 * sqrt(own * behind)
    return max(shared, 0.0) + by_chance + GRAIN < 0.25 * (behind + GRAIN)


def is_surely_person(cells: Cells, fields: Fields, y: Number, x: Number) -> Number:
    """Whether the network's word makes the cell opaque. Less will do where the plate cannot."""
    line = squared_distance(colour_at(fields.subject, y, x), colour_at(cells.plate, y, x))
    is_hidden = line < FAINT**2 + (2.0 * cells.uncertainty[y, x]) ** 2
    return cells.person[y, x] > (SURE if is_hidden else CERTAIN)


@kernel(axes=2, lanes=16)
def measure_gaps(
    y: int, x: int, frame: Pixels, plate: Pixels, cells: Cells, fields: Fields, cell: Constant
) -> None:
    """Look inside each cell near the outline, for signs that the plate shows through."""
    gap, own, behind, shared = 0.0, 0.0, 0.0, 0.0
    if 0 < fields.depth[y, x] <= DEPTH_REACH**2:
        frame_mean, plate_mean = colour_at(cells.frame, y, x), colour_at(cells.plate, y, x)
        away = difference(frame_mean, plate_mean)
        for down in loop(cell):
            row = min(y * cell + down, frame.shape[0] - 1)
            for across in loop(cell):
                column = min(x * cell + across, frame.shape[1] - 1)
                detail = difference(pixel_at(frame, row, column), frame_mean)
                hidden = difference(pixel_at(plate, row, column), plate_mean)
                gap = max(gap, -dot(detail, away) + min(dot(hidden, away), 0.0))
                own += dot(detail, detail)
                behind += dot(hidden, hidden)
                shared += dot(detail, hidden)
        gap = min(gap / (dot(away, away) + FAINT**2), 1.0)
    fields.gaps[y, x] = gap
    for plane, total in enumerate((own, behind, shared)):
        fields.textures[plane, y, x] = total * (1 / cell**2)


def plant(planes: Array, y: Number, x: Number, colour: Registers, weight: Number) -> None:
    for channel in COLOURS:
        planes[channel, y, x] = colour[channel] * weight
    planes[WEIGHT, y, x] = weight


@kernel(axes=2, lanes=16)
def seed_fields(y: int, x: int, cells: Cells, noise: Noise, fields: Fields) -> None:
    """Start the subject's colour from deep cells, and the shade from clear ones."""
    depth, colour = depth_at(fields, y, x), colour_at(cells.frame, y, x)
    inside = 0.0
    if depth > 0.0:
        deep = (DEEP + DEEPER_IF_LOOSE * looseness_at(fields, y, x)) * fields.scale
        # The small weight serves a subject that has no deep cell at all.
        inside = 1.0 if depth >= min(deep, DEPTH_REACH + 1) else (depth * depth) ** 2 * 1e-8
    plant(fields.subject, y, x, colour, inside)
    ratio = [(colour[c] + DARK) / (cells.plate[c, y, x] + DARK) for c in COLOURS]
    plant(fields.shade, y, x, ratio, 1.0 if depth < -FRINGE else 0.4 if depth < -1.0 else 0.0)
    fields.variance[y, x] = variance_at(cells, noise, y, x)


@kernel(axes=2, lanes=16)
def measure_clutter(y: int, x: int, cells: Cells, noise: Noise, fields: Fields) -> None:
    """Where the plate is unknown, the shade guesses it. Clear cells nearby show how well."""
    share = plate_share(cells, y, x)
    if share < 0.9 and abs(fields.depth[y, x]) <= DEPTH_REACH**2:
        guess = shaded(colour_at(cells.plate, y, x), colour_at(fields.shade, y, x))
        total, count = 0.1 * USUAL_CLUTTER**2, 0.1
        for turn in loop(18):
            reach = 2 + turn // 9 * 3
            dy, dx = (turn // 3 % 3 - 1) * reach, (turn % 3 - 1) * reach
            row, column = clamped(cells.frame, y + dy, x + dx)
            if fields.depth[row, column] < -1:
                total += squared_distance(colour_at(cells.frame, row, column), guess)
                count += 1.0
        fields.variance[y, x] = noise.flat**2 + total / count


@kernel(axes=2, lanes=16)
def mark_solid(y: int, x: int, cells: Cells, fields: Fields, solid: Array) -> None:
    """After a first solve: the seeds, and the cells nearer the edge that look opaque."""
    is_solid = fields.subject[WEIGHT, y, x] == 1.0
    if not is_solid and depth_at(fields, y, x) >= SHALLOW:
        alpha = fields.alpha[y, x]
        line = squared_distance(colour_at(fields.subject, y, x), colour_at(cells.plate, y, x))
        shortfall = (1.0 - alpha) * sqrt(line) * (1.0 + 15.0 * looseness_at(fields, y, x))
        is_solid = (alpha > 0.8 and shortfall < 28.0) or hides_texture(fields, y, x)
        is_solid = is_solid or is_surely_person(cells, fields, y, x)
    solid[y, x] = u8(255) if is_solid else 0


@kernel(axes=2, lanes=16)
def seed_again(y: int, x: int, cells: Cells, fields: Fields, solid: Array) -> None:
    is_covered = fields.alpha[y, x] > 0.35 or is_surely_person(cells, fields, y, x)
    is_seed = solid[y, x] != 0 and depth_at(fields, y, x) >= SHALLOW and is_covered
    weight = 1.0 if is_seed else fields.subject[WEIGHT, y, x]
    plant(fields.subject, y, x, colour_at(cells.frame, y, x), weight)
