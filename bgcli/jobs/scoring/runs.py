"""What a run with given settings finds in a video, without writing it anywhere."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from bgcli.errors import BgcliError
from bgcli.jobs.run import RunJob, Settings
from bgcli.jobs.run.settings import OUTPUTS
from bgcli.jobs.scoring.records import Row, read_rows
from bgcli.media import Pixels, Video
from bgcli.writers.base import Analysis, Writer


def _without_outputs(settings: Settings) -> Settings:
    return settings.changed(**dict.fromkeys(OUTPUTS), interval=None, classify=None)


def rows_from(source: Path, settings: Settings, table: str) -> list[Row]:
    """The rows of `objects` or `events`."""
    with TemporaryDirectory(prefix="bgcli-") as folder:
        path = Path(folder, "rows.csv")
        result = RunJob(source, _without_outputs(settings).changed(**{table: str(path)})).run()
        if result.damaged:
            raise BgcliError(f"{result.damage[0]}; a score needs every frame, so mend the file")
        return read_rows(path)


class _Masks(Writer):
    def write(self, found: Analysis) -> None:
        self.latest = found.masks


@contextmanager
def masks_from(source: Path, settings: Settings) -> Iterator[tuple[Video, Iterator[Pixels]]]:
    job, masks = RunJob(source, _without_outputs(settings)), _Masks()
    job.watcher = masks
    with closing(job.steps()) as steps:
        batches = (masks.latest for _ in steps)
        first = next(batches)  # which opens the video
        yield job.video, chain(first, chain.from_iterable(batches))
