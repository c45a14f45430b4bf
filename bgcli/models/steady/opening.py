"""Learns a file's opening before its first mask is due."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.steady import opening, pictures, view
from bgcli.kernels.steady.model import CYCLE
from bgcli.kernels.steady.scaling import LEVEL
from bgcli.models.steady.chain import Chain

MODE_PICTURES = 32
MODE_WORTH = 80
"""In frames."""
UNCOVERING_PICTURES = 8
# A ghost's outline has under this share of its strength in the model. A later picture must show
# that clearly. The first is likelier to be right, since its light and time are the run's.
LATER_OUTLINE, FIRST_OUTLINE = 0.5, 0.83
BLOCKS, BLOCK_SAMPLES = 4, 8
"""Along each side, for comparing whole pictures."""
LONGEST_DIFFERENCE = 30.0


class Pictures(NamedTuple):
    """The cells of some frames, each in order of time."""

    near: Sequence[DeviceArray]
    """Of the opening."""
    later: Sequence[DeviceArray]
    earlier: Sequence[DeviceArray]


def learn_opening(device: Device, chain: Chain, clock: pictures.Clock, given: Pictures) -> int:
    """Fill an empty model. Gives the number of frames that this is worth."""
    near = given.near
    step = -(-len(near) // MODE_PICTURES)
    alike, typical = _of_one_view([device.download(cells) for cells in near[::step]])
    chain.cells_for(1)[0] = near[typical * step]
    chain.start(confirmed=0)
    stack = device.empty((len(alike), *near[0].shape), np.int16)
    for index, steadied in zip(alike, stack, strict=True):
        chain.steady(near[index * step], steadied)
    device.launch(opening.start_from_mode, chain.grid, stack, chain.model, chain.deviations)
    device.launch(opening.pool_spreads, chain.grid, chain.deviations, chain.model)

    clock = clock._replace(prior_frames=MODE_WORTH)
    device.launch(pictures.set_clock, (1,), chain.scene, 0, clock)
    finds_ghosts = chain.parameters.clear_ghosts
    if finds_ghosts:
        chain.uncover(near[0], near[0], FIRST_OUTLINE)
        spacing = max(len(near) // UNCOVERING_PICTURES, 1)
        later = pairwise([*near[spacing::spacing], *given.later])
        for cells, witness in *later, *pairwise(given.earlier[::-1]):
            chain.uncover(cells, witness, LATER_OUTLINE)

    # Going backward ends with the model as it should be at the first frame.
    backward = near[: (alike[-1] + 1) * step][::-1]
    device.launch(view.settle_view, (1,), chain.scene, chain.view)
    for learnt in range(0, len(backward), CYCLE):
        batch = backward[learnt : learnt + CYCLE]
        for target, cells in zip(chain.cells_for(len(batch)), batch, strict=True):
            target[...] = cells
        chain.run(range(len(batch)), learnt, clock)
    device.launch(view.settle_view, (1,), chain.scene, chain.view)
    if finds_ghosts:
        chain.uncover(near[0], near[0], FIRST_OUTLINE)
    device.launch(opening.begin, chain.grid, chain.model)
    return MODE_WORTH + len(backward) + -len(backward) % CYCLE


def _of_one_view(candidates: list[NDArray[np.int16]]) -> tuple[list[int], int]:
    """The places of those that no upset parts from the most typical, and that one's place."""
    rows, columns = (
        np.linspace(0, side - 1, BLOCKS * BLOCK_SAMPLES).astype(int)
        for side in candidates[0].shape[:2]
    )
    lumas = np.stack([cells[rows[:, None], columns, 0] for cells in candidates]) / np.float32(LEVEL)
    differences = np.minimum(np.abs(lumas[:, None] - lumas), LONGEST_DIFFERENCE)
    blocks = differences.reshape(len(lumas), len(lumas), *(BLOCKS, BLOCK_SAMPLES) * 2).mean((3, 5))
    distances = np.median(blocks, (2, 3))  # objects change only some of the blocks
    typical = int(np.median(distances, 1).argmin())
    limit = 2 * np.quantile(distances[typical], 0.3) + 1
    return np.flatnonzero(distances[typical] <= limit).tolist(), typical
