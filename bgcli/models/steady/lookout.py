"""Holds a later frame against the model, which learns nothing from it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.steady import evidence, lookout, regions
from bgcli.models.segmentation import Frames
from bgcli.models.steady.chain import Chain

_FULL_BLOCK = lookout.BLOCK**2 * (1 - lookout.NOTICED) * evidence.ONE


class Lookout:
    def __init__(
        self,
        device: Device,
        chain: Chain,
        shrink: Callable[[Frames], DeviceArray],
        watched: NDArray[np.uint8] | None,
    ) -> None:
        """`watched` is a mask of the cells."""
        self._device, self._chain, self._shrink = device, chain, shrink
        self._watched = device.upload(np.ones(chain.grid, np.uint8) if watched is None else watched)
        self._blocks = device.zeros([-(-side // lookout.BLOCK) for side in chain.grid], np.int32)

    def __call__(self, frames: Frames) -> NDArray[np.float32]:
        """For each block of cells in the one frame, how much of it is new: from 0 to 1."""
        self._blocks.fill(0)
        self._chain.run_on(self._shrink(frames)[0], self, self._record)
        return np.asarray(self._device.download(self._blocks) / _FULL_BLOCK, np.float32)

    def _record(self) -> None:
        chain = self._chain
        launch, grid, weights = chain.device.launch, chain.grid, chain.compared.evidence
        # Only the frames of a visit can teach the model that its grey is no shadow.
        chain.weigh(None, chain.parameters.changed(detect_shadows=False))
        given = chain.frame, chain.model, chain.scene, self._watched
        launch(lookout.weigh_news, grid, *given, weights)
        launch(regions.smooth_columns, grid, weights, chain.sums, chain.tent)
        launch(lookout.add_news, grid, chain.sums, self._blocks, chain.tent)
