"""Small float pictures, stored as `[plane, y, x]`: shrinking, filling gaps, distances."""

from ..image.colour import difference, squared_length
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    clamp,
    f32,
    kernel,
    loop,
    u16,
    u32,
)

COLOURS = range(3)
AROUND = tuple((dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
DEPTH_REACH = 14
WEIGHT = 3
"""The plane after the colours, in pictures whose colours are multiplied by a weight."""


def near(planes: Array, y: Number, x: Number) -> tuple[Number, Number]:
    """The closest place inside `planes`."""
    return clamp(y, 0, planes.shape[-2] - 1), clamp(x, 0, planes.shape[-1] - 1)


def colour_at(planes: Array, y: Number, x: Number) -> Registers:
    row, column = near(planes, y, x)
    return [planes[channel, row, column] for channel in COLOURS]


def value_at(plane: Array, y: Number, x: Number) -> Number:
    row, column = near(plane, y, x)
    return plane[row, column]


def pixel_at(image: Pixels, y: Number, x: Number) -> Registers:
    return [f32(image[y, x, channel]) for channel in COLOURS]


def pack(channels: Registers) -> Number:
    """Four bytes as one u32, which is quicker to store and to fetch from anywhere."""
    return sum(u32(value) << 8 * place for place, value in enumerate(channels))


def squared_distance(left: Registers, right: Registers) -> Number:
    return squared_length(difference(left, right))


def mix(start: Number, end: Number, share: Number) -> Number:
    return start + (end - start) * share


@kernel(axes=2, lanes=16)
def shrink(y: int, x: int, image: Pixels, planes: Array, cell: Constant) -> None:
    """The mean of each square of `cell` pixels."""
    totals = [u16(0) for _ in range(image.shape[2])]
    for down in loop(cell):
        row = min(y * cell + down, image.shape[0] - 1)
        for across in range(cell):
            column = min(x * cell + across, image.shape[1] - 1)
            for channel in range(image.shape[2]):
                totals[channel] += u16(image[row, column, channel])
    for channel, total in enumerate(totals):
        planes[channel, y, x] = f32(total) * (1 / cell**2)


@kernel(axes=3, lanes=16)
def push(plane: int, y: int, x: int, fine: Array, coarse: Array) -> None:
    """Halve each plane."""
    total = 0.0
    for down in (0, 1):
        for across in (0, 1):
            row, column = near(fine, 2 * y + down, 2 * x + across)
            total += fine[plane, row, column]
    coarse[plane, y, x] = total * 0.25


@kernel(axes=2, lanes=16)
def pull(y: int, x: int, fine: Array, coarse: Array, trust: float) -> None:
    """Turn weighted colours into colours, taking from the filled half size where weight lacks.

    The grid has the rows of `fine` and the columns of `coarse`. A weight of 1 / `trust` suffices.
    """
    rows = y // 2, y // 2 + (y % 2) * 2 - 1
    columns = [
        [
            mix(a, b, 0.25)
            for a, b in zip(
                colour_at(coarse, rows[0], x + step),
                colour_at(coarse, rows[1], x + step),
                strict=True,
            )
        ]
        for step in (-1, 0, 1)
    ]
    pair = [colour_at(fine, y, 2 * x + across) for across in (0, 1)]
    for across in (0, 1):
        column = 2 * x + across
        if column < fine.shape[2]:
            weight = fine[WEIGHT, y, column]
            own = min(weight * trust, 1.0)
            scale = own / max(weight, 1e-12)
            for channel in COLOURS:
                around = mix(columns[1][channel], columns[2 * across][channel], 0.25)
                fine[channel, y, column] = pair[across][channel] * scale + around * (1.0 - own)


@kernel(axes=2, lanes=64)
def measure_columns(y: int, x: int, mask: Array, steps: Array) -> None:
    """Steps up or down to the other side of the mask: positive inside, negative outside."""
    inside = mask[y, x] != 0
    nearest = steps.dtype(DEPTH_REACH + 1)
    for turn in loop(DEPTH_REACH):
        step = DEPTH_REACH - turn
        above, below = value_at(mask, y - step, x) != 0, value_at(mask, y + step, x) != 0
        nearest = steps.dtype(step) if above != inside or below != inside else nearest
    steps[y, x] = nearest if inside else -nearest


@kernel(axes=2, lanes=32)
def measure_depth(y: int, x: int, steps: Array, squares: Array) -> None:
    """The squared distance to the other side, with the sign of `steps`, up to DEPTH_REACH + 1."""
    cast = squares.dtype
    side = cast(1) if steps[y, x] > 0 else cast(-1)
    nearest = cast((DEPTH_REACH + 1) ** 2)
    for turn in loop(2 * DEPTH_REACH + 1):
        across = turn - DEPTH_REACH
        vertical = max(cast(value_at(steps, y, x + across)) * side, 0)
        nearest = min(nearest, vertical * vertical + cast(across * across))
    squares[y, x] = nearest * side
