"""Separable filters."""

from ..language import Array, Constant, f32, kernel
from .sampling import value_at


@kernel(axes=3, lanes=16)
def blur_along(
    n: int, y: int, x: int, source: Array, target: Array, weights: Array, axis: Constant
) -> None:
    """One pass, down the columns (axis 1) or along the rows (axis 2)."""
    total = 0.0
    for tap in range(weights.shape[0]):
        offset = tap - weights.shape[0] // 2
        place = (y + offset, x) if axis == 1 else (y, x + offset)
        total += weights[tap] * f32(value_at(source, n, *place))
    target[n, y, x] = total
