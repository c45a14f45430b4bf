"""Pyramidal Lucas-Kanade tracking (Bouguet, 2000), and moving a model along with the scene."""

from ..language import (
    Array,
    Number,
    Pixels,
    Tiles,
    any_lane,
    clamp,
    f32,
    floor,
    i32,
    kernel,
    loop,
    rint,
    sqrt,
)
from .colour import load_colour, store_colour
from .sampling import bilinear, project, value_at

REACH = 4
MOST_STEPS = 10
SMALL_STEP = 0.02
LEAST_TEXTURE = 1.0
"""Mean squared gradient in the weakest direction, in grey levels, below which noise decides."""


def slope(image: Array, y: Number, x: Number) -> Number:
    """The gradient along x and along y."""
    across = value_at(image, y, x + 1) - value_at(image, y, x - 1)
    return across * 0.5, (value_at(image, y + 1, x) - value_at(image, y - 1, x)) * 0.5


def mismatch(source: Array, target: Array, y: Number, x: Number, dy: Number, dx: Number) -> Number:
    """The window's differences from the shifted target, weighted by its gradient."""
    top, left = i32(floor(dy)), i32(floor(dx))
    down, across = dy - floor(dy), dx - floor(dx)
    pull_x, pull_y = 0.0, 0.0
    for row in range(y - REACH, y + REACH + 1):
        for column in range(x - REACH, x + REACH + 1):
            corners = [
                value_at(target, row + top + n // 2, column + left + n % 2) for n in range(4)
            ]
            error = value_at(source, row, column) - bilinear(corners, down, across)
            slope_x, slope_y = slope(source, row, column)
            pull_x += error * slope_x
            pull_y += error * slope_y
    return pull_x, pull_y


@kernel(axes=1, lanes=1)
def track_points(
    n: int, source: Array, target: Array, points: Pixels, tracks: Pixels, scale: float
) -> None:
    """Refine each point's shift on one level, whose size is `scale` of the frame's."""
    x, y = i32(points[n, 0] * scale), i32(points[n, 1] * scale)
    xx, xy, yy = 0.0, 0.0, 0.0
    for row in range(y - REACH, y + REACH + 1):
        for column in range(x - REACH, x + REACH + 1):
            slope_x, slope_y = slope(source, row, column)
            xx += slope_x * slope_x
            xy += slope_x * slope_y
            yy += slope_y * slope_y
    weakest = (xx + yy - sqrt((xx - yy) ** 2 + 4.0 * xy * xy)) * 0.5
    determinant = xx * yy - xy * xy
    dx, dy = tracks[n, 0] * scale, tracks[n, 1] * scale
    settled = False
    if (weakest > LEAST_TEXTURE * (2 * REACH + 1) ** 2) & (determinant > 0):
        for _ in loop(MOST_STEPS):
            pull_x, pull_y = mismatch(source, target, y, x, dy, dx)
            step_x = clamp((yy * pull_x - xy * pull_y) / determinant, -REACH, REACH)
            step_y = clamp((xx * pull_y - xy * pull_x) / determinant, -REACH, REACH)
            dx += step_x
            dy += step_y
            settled = max(abs(step_x), abs(step_y)) < SMALL_STEP
            if settled:
                break
    if settled | (scale < 1):
        tracks[n, 0], tracks[n, 1] = dx / scale, dy / scale
    tracks[n, 2] = f32(settled)


@kernel(axes=1, lanes=16)
def find_origins(
    pixel: int, homography: Array, before: Array, remainders: Array, origins: Array, width: int
) -> None:
    """Which pixel showed each one's point in the last frame, or -1 for a point that is new.

    Samples move by whole pixels. Each carries what rounding left over, so that a slow pan adds up.
    """
    height = origins.shape[0] // width
    x, y = f32(pixel % width), f32(pixel // width)
    u, v = project(homography, x, y)
    u, v = clamp(u, -2.0, f32(width + 1)), clamp(v, -2.0, f32(height + 1))
    near = clamp(i32(rint(v)), 0, height - 1) * width + clamp(i32(rint(u)), 0, width - 1)
    column, row = rint(u + before[0, near]), rint(v + before[1, near])
    last_column, last_row = f32(width - 1), f32(height - 1)
    origin = i32(clamp(row, 0.0, last_row)) * width + i32(clamp(column, 0.0, last_column))
    # New pixels inherit a remainder too, so that they step together with their neighbours.
    remainders[0, pixel] = clamp(u + before[0, origin] - column, -1.0, 1.0)
    remainders[1, pixel] = clamp(v + before[1, origin] - row, -1.0, 1.0)
    # A border pixel's samples may stand for a point outside the frame, so they never move inward.
    is_known_across = (column == x) | (0 < column < last_column)
    origins[pixel] = origin if is_known_across & ((row == y) | (0 < row < last_row)) else -1


@kernel(axes=1, lanes=32)
def move_samples(pixel: int, before: Tiles, after: Tiles, origins: Array) -> None:
    origin = max(origins[pixel], 0)
    if any_lane(origin != pixel):
        for field in loop(before.shape[1]):
            after[pixel, field] = before[origin, field]
    else:
        for field in loop(before.shape[1]):
            after[pixel, field] = before[pixel, field]


def cubic(offset: Number) -> Number:
    """The Catmull-Rom weight, which blurs less than a straight line would."""
    d = abs(offset)
    outer = ((2.5 - 0.5 * d) * d - 4.0) * d + 2.0 if d < 2 else 0.0
    return (1.5 * d - 2.5) * d * d + 1.0 if d < 1 else outer


@kernel(axes=2, lanes=16)
def align_frame(y: int, x: int, frame: Pixels, remainders: Array, aligned: Pixels) -> None:
    """Show each pixel's samples the very point that they stand for, up to a pixel away."""
    height, width, channels = frame.shape
    shift_x, shift_y = (remainders[axis, y * width + x] for axis in range(2))
    colour = [0.0 for _ in range(channels)]
    across = tuple(cubic(shift_x + dx) for dx in range(-2, 3))
    for dy in loop(-2, 3):
        down = cubic(shift_y + f32(dy))
        for dx, share in enumerate(across, -2):
            weight = down * share
            place = clamp(y + dy, 0, height - 1), clamp(x + dx, 0, width - 1)
            for channel, value in enumerate(load_colour(frame, place, f32)):
                colour[channel] += weight * value
    store_colour(aligned, (y, x), colour)
