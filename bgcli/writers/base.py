"""A writer, and what it is given for each batch."""

from dataclasses import dataclass

from bgcli.media import Batch, Pixels, Times
from bgcli.tracking.analyser import Report
from bgcli.tracking.tables import Rows


@dataclass
class Analysis:
    """Only what some writer needs is filled in. Writers must change none of it."""

    batch: Batch
    shown_masks: Pixels | None
    shares: Times
    labels: Pixels | None = None
    """(T, h, w) masks at the model's working size."""

    @property
    def masks(self) -> Pixels:
        assert self.shown_masks is not None
        return self.shown_masks


class Writer:
    def write(self, found: Analysis) -> None:
        """Take the next batch."""

    def note(self, frames: Rows) -> None:
        """Take the number, time and share of the next frames, whose pictures may not come."""

    def record(self, report: Report) -> None:
        """Take what has become certain. Its frames have all been given to `note`."""

    def finish(self) -> None:
        """There is no more of any."""


class Watcher(Writer):
    """A writer that no option names. It is given masks, whatever the outputs are."""

    needs_tracks = True  # and events
