"""Learns a file's opening before its first mask is due."""

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.steady import opening, pictures, view
from bgcli.kernels.steady.model import CYCLE
from bgcli.kernels.steady.scaling import LEVEL
from bgcli.models.steady.chain import Chain
from bgcli.models.steady.choice import choose

CANDIDATES = 32
"""Of the opening's pictures."""
MODE_WORTH = 80
"""In frames."""

Pictures = dict[float, DeviceArray]
"""The cells of some frames, by their times."""


def learn_opening(
    device: Device,
    chain: Chain,
    clock: pictures.Clock,
    near: Pictures,
    far: Pictures,
    *,
    parks: bool,
) -> int:
    """Fill an empty model. Gives the number of frames that this is worth."""
    times = [*near]
    places = np.unique(np.linspace(0, len(near) - 1, CANDIDATES).round().astype(int))
    candidates = {times[place]: near[times[place]] for place in places} | far
    chain.cells_for(1)[0] = near[
        times[places[_most_typical(device, [*candidates.values()][: len(places)])]]
    ]
    chain.start(confirmed=0)
    stack = device.empty((len(candidates), *chain.grid, 3), np.int16)
    for (time, cells), steadied in zip(candidates.items(), stack, strict=True):
        chain.steady(cells, steadied, relights=time in far)
    empty = choose(device, stack, np.array([*candidates]), len(places), parks=parks)
    alike = device.empty((len(empty.of_this_view), *stack.shape[1:]), np.int16)
    for target, index in zip(alike, empty.of_this_view, strict=True):
        target[...] = stack[index]
    device.launch(opening.start_from_mode, chain.grid, alike, chain.model, chain.deviations)
    device.launch(opening.pool_spreads, chain.grid, chain.deviations, chain.model)
    device.launch(opening.adopt, chain.grid, stack, empty.sources, empty.side, chain.model)

    clock = clock._replace(prior_frames=MODE_WORTH)
    device.launch(pictures.set_clock, (1,), chain.scene, 0, clock)
    # Going backward ends with the model as it should be at the first frame.
    backward = [*near.values()][places[empty.of_this_view[-1]] :: -1]
    device.launch(view.settle_view, (1,), chain.scene, chain.view)
    for learnt in range(0, len(backward), CYCLE):
        batch = backward[learnt : learnt + CYCLE]
        for target, cells in zip(chain.cells_for(len(batch)), batch, strict=True):
            target[...] = cells
        chain.run(range(len(batch)), learnt, clock)
    device.launch(view.settle_view, (1,), chain.scene, chain.view)
    device.launch(opening.begin, chain.grid, chain.model)
    return MODE_WORTH + len(backward) + -len(backward) % CYCLE


def _most_typical(device: Device, candidates: list[DeviceArray]) -> int:
    """The one to which the others are aligned."""
    rows, columns = (slice(None, None, -(-side // 32)) for side in candidates[0].shape[:2])
    lumas = np.stack([device.download(cells)[rows, columns, 0].ravel() for cells in candidates])
    differences = np.minimum(np.abs(lumas[:, None] - lumas), 30 * LEVEL).mean(-1)
    return int(np.median(differences, 1).argmin())
