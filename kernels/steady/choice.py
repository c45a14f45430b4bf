"""What tells a picture of the empty scene from one of a subject, block by block.

A node is the mean of a few cells. Pictures of nodes are indexed [picture, y, channel, x].
"""

from ..image.sampling import SIDES
from ..language import Array, Number, Pixels, Registers, clamp, f32, i16, i32, kernel, loop, sqrt
from .scaling import LEVEL

NODE_LEVEL = 8
BLOCK = 3
"""Nodes along each side."""
OUTLINE_REACH = 2
FAINTEST_OUTLINE, CLEAREST_OUTLINE, LONGEST_DISTANCE = 5, 130, 60
"""In grey levels, summed over the channels."""


@kernel(axes=3, lanes=16)
def to_nodes(n: int, y: int, x: int, pictures: Pixels, nodes: Array, side: int) -> None:
    sums = [0 for _ in range(3)]
    for dy in range(side):
        for dx in range(side):
            row = min(side * y + dy, pictures.shape[1] - 1)
            column = min(side * x + dx, pictures.shape[2] - 1)
            for channel in range(3):
                sums[channel] += i32(pictures[n, row, column, channel])
    for channel, total in enumerate(sums):
        nodes[n, y, channel, x] = i16(f32(total) * (NODE_LEVEL / LEVEL) / f32(side * side))


def node_at(nodes: Array, n: Number, y: Number, x: Number) -> Registers:
    row, column = clamp(y, 0, nodes.shape[1] - 1), clamp(x, 0, nodes.shape[3] - 1)
    return tuple(nodes[n, row, channel, column] for channel in range(3))


def apart(one: Registers, other: Registers) -> Number:
    return sum(abs(a - b) for a, b in zip(one, other, strict=True))


@kernel(axes=3, lanes=16)
def compare_blocks(n: int, y: int, x: int, nodes: Array, distances: Array) -> None:
    """The root mean square distance between each two pictures."""
    for other in range(n):
        total = 0.0
        for row in loop(BLOCK):
            for column in range(BLOCK):
                here, there = (
                    tuple(nodes[m, BLOCK * y + row, c, BLOCK * x + column] for c in range(3))
                    for m in (n, other)
                )
                total += f32(min(apart(here, there), LONGEST_DISTANCE * NODE_LEVEL)) ** 2
        distances[n, other, y, x] = distances[other, n, y, x] = sqrt(total) * (
            1 / (BLOCK * NODE_LEVEL)
        )


@kernel(axes=3, lanes=32)
def find_outlines(n: int, y: int, x: int, nodes: Array, outlines: Array) -> None:
    """An edge is an outline if another picture shows its far side going on without it."""
    around = tuple((y + OUTLINE_REACH * dy, x + OUTLINE_REACH * dx) for dy, dx in SIDES)
    beside = [node_at(nodes, n, *place) for place in around]
    edges = [apart(node_at(nodes, n, y, x), each) for each in beside]
    least = list(edges)
    for other in range(nodes.shape[0]):
        here = node_at(nodes, other, y, x)
        for side, place in enumerate(around):
            there = node_at(nodes, other, *place)
            least[side] = min(least[side], apart(here, there) + apart(there, beside[side]))
    outlines[n, y, x] = sum(
        clamp(edge - kept - FAINTEST_OUTLINE * NODE_LEVEL, 0, CLEAREST_OUTLINE * NODE_LEVEL)
        for edge, kept in zip(edges, least, strict=True)
    )
