"""Splits a grid in two along cheap borders, by min-sum belief propagation.

With two labels a message is one number, and passing it on is one clamp, so a sweep carries
evidence across the whole picture. Rows are swept as the columns of a transposed copy.
"""

from ..language import Array, clamp, kernel, loop, u8


@kernel(axes=2, lanes=16)
def add_transposed(y: int, x: int, own: Array, other: Array, total: Array, share: float) -> None:
    total[y, x] = own[y, x] + other[x, y] * share


@kernel(axes=1, lanes=16)
def sweep_columns(x: int, evidence: Array, bonds: Array, messages: Array) -> None:
    """What each cell hears from above and below. `bonds[y]` is the cost of a border below row y."""
    height = evidence.shape[0]
    heard = 0.0
    for y in loop(height):
        messages[y, x] = heard
        heard = clamp(heard + evidence[y, x], -bonds[y, x], bonds[y, x])
    heard = 0.0
    for y in range(height - 1, 0, -1):
        heard = clamp(heard + evidence[y, x], -bonds[y - 1, x], bonds[y - 1, x])
        messages[y - 1, x] += heard


@kernel(axes=2, lanes=16)
def decide(y: int, x: int, evidence: Array, messages: Array, mask: Array) -> None:
    mask[y, x] = u8(255) if evidence[y, x] + messages[y, x] > 0.0 else 0


@kernel(axes=2, lanes=16)
def transpose(y: int, x: int, source: Array, target: Array) -> None:
    target[y, x] = source[x, y]
