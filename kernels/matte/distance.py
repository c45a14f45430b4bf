"""A signed distance transform of a mask, up to a short reach."""

from ..image.sampling import value_at
from ..language import Array, kernel, loop

DEPTH_REACH = 14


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
