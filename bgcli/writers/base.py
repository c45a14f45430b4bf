"""A writer, and what it is given for each batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bgcli.media import Batch, Pixels, Times
from bgcli.tracking.events import Event


@dataclass(frozen=True)
class Objects:
    """Those of one frame, in the pixels that the model sees."""

    blobs: NDArray[np.float64]  # (N, 7): x, y, width, height, area, centre x, centre y
    tracks: NDArray[np.int64]
    labels: Sequence[str]  # empty without a classifier


@dataclass
class Analysis:
    """Only what some writer needs is filled in. Writers must change none of it."""

    batch: Batch
    shown_masks: Pixels | None
    shares: Times
    objects: Sequence[Objects] = ()
    events: Sequence[Event] = ()  # that have just ended
    settled: float = 0.0  # no later event starts before this time

    @property
    def masks(self) -> Pixels:
        assert self.shown_masks is not None
        return self.shown_masks


class Writer:
    def write(self, found: Analysis) -> None:
        """Take the next batch."""

    def finish(self, events: Sequence[Event]) -> None:
        """There are no more frames; `events` were still open."""
