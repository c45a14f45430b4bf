"""Writes what a pass finds into an index."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict

from bgcli.devices import Device
from bgcli.index.file import Index
from bgcli.media import VideoInfo
from bgcli.tracking.grid import Grid
from bgcli.tracking.tracer import Block
from bgcli.writers.base import Analysis, Remarks
from bgcli.writers.survey import Survey

Guard = Callable[[], AbstractContextManager[None]]

_LONGEST_GLANCE = 180.0  # seconds, so that a piece has one


class Recorder:
    def __init__(
        self,
        index: Index,
        piece: int,
        info: VideoInfo,
        grid: Grid,
        device: Device,
        guard: Guard = nullcontext,
    ) -> None:
        """A failure to write is raised inside `guard`."""
        self._index, self._piece, self._blocks, self._guard = index, piece, 0, guard
        with guard():
            index.put_details(piece, {})  # so that what a killed live run wrote can be found
        self._survey, self._remarks = Survey(info, grid, device), Remarks()

    def see(self, found: Analysis) -> None:
        if found.labels is not None:
            self._survey.write(found)
            if self._survey.end - self._survey.start > _LONGEST_GLANCE:
                self._keep_glance()

    def follow(self, block: Block) -> None:
        with self._guard():
            self._index.put_block(self._piece, self._blocks, block)
        self._blocks += 1

    def heed(self, remarks: Remarks) -> None:
        self._remarks.include(remarks)

    def finish(self, details: Mapping[str, object]) -> None:
        self._keep_glance()
        with self._guard():
            self._index.put_details(self._piece, {**details, "remarks": asdict(self._remarks)})

    def _keep_glance(self) -> None:
        if not self._survey.is_empty:
            with self._guard():
                self._index.put_glance(self._piece, self._survey.glance())
            self._survey.clear()
