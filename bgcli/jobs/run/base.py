"""What a run on footage and a run on an index share."""

from collections.abc import Collection
from typing import Any

from bgcli.jobs.run.places import split_name
from bgcli.jobs.run.reporting import Reporter
from bgcli.jobs.run.result import Result
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.jobs.run.wiring import Wiring, check_names
from bgcli.jobs.runner import Job
from bgcli.media import Outputs, is_image
from bgcli.models import Subtractor
from bgcli.tracking.grid import Grid
from bgcli.writers.base import Watcher
from bgcli.writers.tables import KeptRows


def files_read(settings: Settings) -> list[str]:
    """What a run reads besides its source."""
    zones = (split_name(zone)[1] for zone in settings.zone)
    regions = filter(is_image, (*settings.roi, *settings.ignore, *zones))
    return [*regions, *filter(None, (settings.plate, settings.load_model, settings.classify))]


class ReportingJob(Job[Settings, None, Result]):
    """Its result has the `rows` of the tables that are named."""

    algo: str

    def __init__(
        self,
        source: Any,
        settings: Settings,
        *,
        rows: Collection[str] = (),
        watcher: Watcher | None = None,
        **more: Any,
    ) -> None:
        self._rows, self.watcher = {name: KeptRows() for name in rows}, watcher
        check_names(settings)
        self.wanted = Wanted.of(settings, rows, watcher)
        super().__init__(source, settings, **more)

    def wire(self, outputs: Outputs, grid: Grid, model: Subtractor | None) -> None:
        self.wiring = Wiring(
            self.settings,
            self.video,
            outputs,
            grid,
            model,
            rows=self._rows,
            watcher=self.watcher,
            progress=self.progress,
        )
        self.reporter = Reporter(self.settings, self.wanted, self.wiring)

    def decoding(self) -> tuple[float, str | None]:
        """The share of the footage that was decoded, and why if `--shortest` spared little."""
        return 0.0, None

    def result(self) -> Result:
        video, wanted, remarks = self.video, self.wanted, self.reporter.remarks
        counts, (decoded, why) = self.reporter.counts, self.decoding()
        return Result(
            frames=int(self.reporter.frames_by_segment.sum()) or self.frames_done,
            device=self.device.name,
            algo=self.algo,
            width=video.info.width,
            height=video.info.height,
            seconds=self.seconds,
            frames_expected=video.info.frames,
            damage=video.damage,
            dropped=video.dropped,
            resets=remarks.resets,
            camera_moves=remarks.camera_moves,
            events=counts["events"] if wanted.events else None,
            tracks=counts["tracks"] if wanted.tracks else None,
            crossings=counts["crossings"] if wanted.tracks and self.settings.line else None,
            outputs=self.settings.outputs,
            decoded=decoded,
            why_decoded=why,
            rows=self._rows,
        )
