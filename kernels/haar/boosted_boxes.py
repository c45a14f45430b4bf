"""Boosted trees over weighted box sums, for one window or slid across an image.

Pixels are first pooled into square cells. Each image has these planes: grey, grey squared, and
optionally the root of the absolute derivative at 0, 45, 90 and 135 degrees.
"""

from typing import NamedTuple

from ..image.integral import box_sum
from ..image.sampling import value_at
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    any_lane,
    f32,
    i32,
    kernel,
    sqrt,
    u32,
)

GREY, SQUARES, FIRST_GRADIENT = 0, 1, 2
DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
GRADIENT_UNIT = 16
LEAF = -1
REJECTED = -1e30


class Window(NamedTuple):
    planes: int
    rows: int
    columns: int
    """In cells, as are all boxes."""
    pixels: float


class Features(NamedTuple):
    boxes: Pixels
    """[feature, box] holds plane, top, left, bottom and right. A feature's boxes come in threes,
    and are all grey or all not."""
    weights: Array


class Trees(NamedTuple):
    """Node n tests feature n. A tree's nodes stand together, each before its children."""

    starts: Array
    thresholds: Array
    children: Array
    """[node, side] is a node or LEAF. Side 0 takes values up to the threshold."""
    votes: Array
    floors: Array
    """A window whose score is below this after a tree is rejected."""


@kernel(axes=3, lanes=16, narrow_lanes=8)
def pool_cells(
    t: int,
    y: int,
    x: int,
    grey: Array,
    cells: Array,
    cell: Constant,
    gradients: Constant,
    top: int,
    left: int,
) -> None:
    """The first cell starts at (`top`, `left`), which may lie outside: edges are repeated."""
    offsets = range(-1, cell + 1)
    near = [
        [f32(value_at(grey, t, y * cell + top + dy, x * cell + (left + dx))) for dx in offsets]
        for dy in offsets
    ]
    inside = tuple((row, column) for row in range(1, cell + 1) for column in range(1, cell + 1))
    cells[t, GREY, y, x] = i32(sum(near[row][column] for row, column in inside))
    cells[t, SQUARES, y, x] = i32(sum(near[row][column] ** 2 for row, column in inside))
    for turn, (down, right) in enumerate(DIRECTIONS if gradients else ()):
        strength = sum(
            sqrt(abs(near[row + down][column + right] - near[row - down][column - right]))
            for row, column in inside
        )
        cells[t, FIRST_GRADIENT + turn, y, x] = i32(strength * GRADIENT_UNIT)


def gains_of(table: Array, t: Number, y: Number, x: Number, window: Window) -> Registers:
    """What grey and gradient sums are multiplied by, so that contrast does not matter."""
    mean, square = (
        f32(
            u32(
                box_sum(table, t * window.planes + plane, y, x, y + window.rows, x + window.columns)
            )
        )
        / window.pixels
        for plane in (GREY, SQUARES)
    )
    gain = 1.0 / sqrt(max(square - mean * mean, 0.0) + 1.0)
    return gain, sqrt(gain)


def feature_value(
    table: Array,
    first_plane: Number,
    y: Number,
    x: Number,
    features: Features,
    feature: Number,
    gains: Registers,
) -> Number:
    total = 0.0
    for term in range(features.boxes.shape[1] // 3):
        for box in (3 * term, 3 * term + 1, 3 * term + 2):
            plane, top, left, bottom, right = (features.boxes[feature, box, n] for n in range(5))
            amount = box_sum(table, first_plane + plane, y + top, x + left, y + bottom, x + right)
            total += f32(amount) * features.weights[feature, box]
    return total * (gains[0] if features.boxes[feature, 0, 0] == GREY else gains[1])


@kernel(axes=2, lanes=1)
def measure_patches(
    t: int, part: int, table: Array, window: Window, features: Features, values: Array, parts: int
) -> None:
    """Every feature of patches that are one window each."""
    gains = gains_of(table, t, 0, 0, window)
    for feature in range(part, values.shape[1], parts):
        values[t, feature] = feature_value(table, t * window.planes, 0, 0, features, feature, gains)


@kernel(axes=3, lanes=32, narrow_lanes=8)
def score_windows(
    t: int,
    y: int,
    x: int,
    table: Array,
    window: Window,
    features: Features,
    trees: Trees,
    step: Constant,
    scores: Array,
) -> None:
    """Neighbouring windows visit each node together, so that their boxes load as one."""
    top, left = y * step, x * step
    gains = gains_of(table, t, top, left, window)
    score = 0.0
    for tree in range(trees.floors.shape[0]):
        root, end = trees.starts[tree], trees.starts[tree + 1]
        place = root if score > REJECTED else LEAF
        for node in range(root, end):
            here = place == node
            if any_lane(here):
                value = feature_value(table, t * window.planes, top, left, features, node, gains)
                low = value <= trees.thresholds[node]
                votes = trees.votes[node, 0], trees.votes[node, 1]
                children = trees.children[node, 0], trees.children[node, 1]
                score += (votes[0] if low else votes[1]) if here else 0.0
                place = (children[0] if low else children[1]) if here else place
        score = REJECTED if score < trees.floors[tree] else score
        if not any_lane(score > REJECTED):
            break
    scores[t, y, x] = score
