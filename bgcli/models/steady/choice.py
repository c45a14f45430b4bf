"""Chooses, block by block, the pictures that show the empty scene.

The ground keeps still, comes back exactly, and joins its surroundings without an outline. A subject
may be there for longer, but seldom does all three. Neighbouring blocks must fit together, so a
plain shirt goes with its outline.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.image.sampling import SIDES
from bgcli.kernels.steady import choice
from bgcli.kernels.steady.choice import BLOCK, NODE_LEVEL

Floats = NDArray[np.float32]

NODES = 8500
"""About, in a picture."""
NOISE = 2.0
"""In grey levels, as all distances between blocks are."""
# Costs, beside that of an outline of one grey level round every node.
MOTION, RARITY, LATENESS, SEAM = 1.2, 0.7, 0.5, 1.3
EARLINESS = 0.7
"""In place of lateness, with lasting subjects: they often rest where they were put down."""
LONELINESS = 30.0
"""For a view that is unlike all others: a passing thing, however many edges it hides."""
UNLIKE, WORST_SEAM = 35.0, 40.0
RECURRENCE = 1.5
"""Seconds. Pictures that are closer in time say less of whether a view comes back."""
PARKED_FOR, PARKED_SHARE, PARKED_WITHIN = 8.0, 0.7, 3.5
STIRRING_OUTLINE, AROUND = 10.0, 3
"""Nothing is parked within so many blocks of such an outline that does not keep still."""
WITNESSES, ALIKE = 4, 2.0
"""The empty scene's pictures are within so many times the distance of the nearest."""
UNCONFIRMED = 2.5
"""In dense traffic and leaves no two pictures are within this many times the usual distance."""
SWAY, FOLIAGE = 1.5, 0.2
"""What sways is this much further from its next picture than from its nearest. Where this share of
the blocks does, no one picture is the empty scene."""
COMMON_GROUND = 0.15
"""Two pictures of one view agree in this share of their blocks, whatever stands in them."""
SWEEPS, DAMPING = 2, 0.7


class Choice(NamedTuple):
    sources: DeviceArray
    """(witnesses, rows, columns): for each block, pictures of the empty scene, or -1."""
    side: int
    """Of a block, in cells."""
    of_this_view: list[int]
    """Those of the opening's pictures that the first background may be made from."""


def choose(
    device: Device, pictures: DeviceArray, times: NDArray[np.float64], opening: int, *, parks: bool
) -> Choice:
    """The first so many `pictures` are the `opening`. With `parks`, what rests there is ground."""
    side = max(round(math.sqrt(math.prod(pictures.shape[1:3]) / NODES)), 1)
    distances, outlines = _measure(device, pictures, side)
    kept = _of_one_view(distances, opening)
    distances, outlines = distances[..., kept[:, None], kept], outlines[..., kept]
    times, is_early = times[kept] - times[kept[0]], kept < opening
    if parks:
        outlines[_parked(distances[..., 0, :], outlines[..., 0], times, is_early)] = 0
    nearest = np.where(np.eye(len(kept), dtype=bool), np.float32(WORST_SEAM), distances).min(-1)
    costs = outlines + (LATENESS if parks else -EARLINESS) * ~is_early
    costs += MOTION * np.log(NOISE**2 + nearest**2) + LONELINESS * (nearest > UNLIKE)
    costs -= RARITY * np.log(_recurrence(distances, times))
    differences = np.float32(SEAM) * np.minimum(distances, np.float32(WORST_SEAM))
    best = _cheapest(costs.astype(np.float32), differences)

    rows, columns = np.indices(best.shape)
    usual = np.minimum(nearest[rows, columns, best], np.median(nearest, -1))
    away = distances[rows, columns, best]
    closest = away.argsort(-1, kind="stable")[..., :WITNESSES]
    is_alike = np.take_along_axis(away, closest, -1) <= ALIKE * usual[..., None] + NOISE
    sources = kept[np.where(is_alike, closest, best[..., None])].transpose(2, 0, 1)
    is_unconfirmed = usual > UNCONFIRMED * (np.median(usual) + NOISE)
    steps = np.quantile(distances.diagonal(1, 2, 3), 0.4, axis=-1)
    sways = _share_around(steps > SWAY * (np.median(nearest, -1) + NOISE)) > FOLIAGE
    sources[:, is_unconfirmed | sways] = -1
    table = device.upload(np.ascontiguousarray(sources, np.int32))
    return Choice(table, side * BLOCK, kept[is_early].tolist())


def _measure(device: Device, pictures: DeviceArray, side: int) -> tuple[Floats, Floats]:
    """For each block, the distances between its pictures, and the outline in each."""
    count = len(pictures)
    rows, columns = (-(-cells // (side * BLOCK)) for cells in pictures.shape[1:3])
    grid = count, rows * BLOCK, columns * BLOCK
    nodes = device.empty((count, grid[1], 3, grid[2]), np.int16)
    pairs, edges = device.zeros((count, count, rows, columns), np.float32), device.empty(grid, "i2")
    device.launch(choice.to_nodes, grid, pictures, nodes, side)
    device.launch(choice.compare_blocks, (count, rows, columns), nodes, pairs)
    device.launch(choice.find_outlines, grid, nodes, edges)
    distances, outlines = device.fetch([pairs, edges])
    outlines = outlines.reshape(count, rows, BLOCK, columns, BLOCK).sum(2).sum(-1)
    scale = np.float32(1 / (BLOCK**2 * NODE_LEVEL * len(SIDES)))
    return distances.transpose(2, 3, 0, 1), outlines.transpose(1, 2, 0).astype(np.float32) * scale


def _of_one_view(distances: Floats, opening: int) -> NDArray[np.intp]:
    """The pictures that no new light or camera move parts from the opening's most typical."""
    some = distances[::2, ::2, :opening].reshape(-1, opening, distances.shape[-1])
    wholes = np.quantile(some, COMMON_GROUND, axis=0)
    typical = wholes[np.median(wholes[:, :opening], 1).argmin()]
    return np.flatnonzero(typical <= 2 * np.quantile(typical[:opening], 0.3) + 2 * NOISE)


def _parked(
    from_first: Floats, outlines: Floats, times: NDArray[np.float64], is_early: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """For each block, the pictures of what was there from the first, and for long, unchanged."""
    is_same = from_first < PARKED_WITHIN + np.median(from_first[..., is_early])
    has_stayed = is_same[..., np.abs(times) >= PARKED_FOR].any(-1)
    has_stayed &= is_same[..., is_early & (times < PARKED_FOR)].mean(-1) > PARKED_SHARE
    has_stayed &= is_same[..., times.argmin()]  # a later piece sees whether it came
    has_stayed &= _share_around(~has_stayed & (outlines > STIRRING_OUTLINE)) == 0
    return np.asarray(is_same & has_stayed[..., None])


def _share_around(flags: NDArray[np.bool_]) -> Floats:
    windows = sliding_window_view(np.pad(flags, AROUND, "reflect"), (2 * AROUND + 1,) * 2)
    return np.asarray(windows.mean((2, 3), np.float32))


def _recurrence(distances: Floats, times: NDArray[np.float64]) -> Floats:
    span = min(RECURRENCE, np.ptp(times) / 4) + 1e-3
    weights = (np.minimum(np.abs(times[:, None] - times) / span, 1) + 1e-6).astype(np.float32)
    weights /= weights.sum(-1, keepdims=True)
    return np.asarray(np.einsum("yxnm,nm->yxn", 1 / (distances**2 + NOISE**2), weights))


def _cheapest(costs: Floats, differences: Floats) -> NDArray[np.intp]:
    """A picture for each block, by min-sum belief propagation.

    A seam between two pictures cannot be seen if they agree on either side of it.
    """
    messages = np.zeros((2, 2, *costs.shape), np.float32)  # along each axis, each way
    turned = differences, differences.swapaxes(0, 1)
    seams = [np.minimum(each[1:], each[:-1], order="C") for each in turned]
    for axis in (0, 1) * SWEEPS:
        beliefs = (costs + DAMPING * messages[1 - axis].sum(0)).swapaxes(0, axis)
        for passed, way in zip(messages[axis], (1, -1), strict=True):
            lines, own = passed.swapaxes(0, axis)[::way], beliefs[::way]
            for line, seam in enumerate(seams[axis][::way]):
                offers = ((own[line] + lines[line])[..., None] + seam).min(-2)
                lines[line + 1] = offers - offers.min(-1, keepdims=True)
    return np.asarray((costs + messages.sum((0, 1))).argmin(-1))
