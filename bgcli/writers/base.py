"""A writer, and what it is given for each batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bgcli.media import Batch, Pixels, Times
from bgcli.media.reading.info import Gap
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

    def from_frame(self, first: int) -> "Analysis":
        if not first:
            return self
        batch, later = self.batch, slice(first, None)
        stamps = batch.times[later], batch.numbers[later]
        rest = Batch(lambda: batch.frames[later], *stamps, batch.planes and batch.planes[later])
        masks, labels = (e if e is None else e[later] for e in (self.shown_masks, self.labels))
        return Analysis(rest, masks, self.shares[later], labels)


@dataclass
class Remarks:
    """What a pass notices besides motion."""

    warnings: list[str] = field(default_factory=list)
    camera_moves: list[float] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    faults: list[tuple[float, str]] = field(default_factory=list)
    """The start of each segment that a piece found damaged, and how."""
    resets: int = 0
    undecoded: float = 0.0
    """Seconds between key frames that the gate passed over."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Remarks":
        return cls(**{**stored, "gaps": [Gap(*each) for each in stored["gaps"]]})

    def include(self, other: "Remarks") -> None:
        for name, value in vars(other).items():
            if value:
                setattr(self, name, getattr(self, name) + value)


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
