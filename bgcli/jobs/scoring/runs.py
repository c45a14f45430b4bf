"""What a run with given settings finds in a video, without writing it anywhere."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from bgcli.errors import BgcliError
from bgcli.jobs.run import RunJob, Settings
from bgcli.jobs.run.settings import OUTPUTS
from bgcli.jobs.scoring.tables import Table, read_table
from bgcli.media import Pixels, Video
from bgcli.writers.base import Analysis, Watcher


def _without_outputs(settings: Settings) -> Settings:
    return settings.changed(**dict.fromkeys(OUTPUTS), interval=None, classify=None)


def table_from(source: Path, settings: Settings, table: str) -> Table:
    """The table of `objects` or `events`."""
    with TemporaryDirectory(prefix="bgcli-") as folder:
        path = Path(folder, "rows.csv")
        result = RunJob(source, _without_outputs(settings).changed(**{table: str(path)})).run()
        if result.damaged:
            raise BgcliError(f"{result.damage[0]}; a score needs every frame, so mend the file")
        return read_table(path)


class _Masks(Watcher):
    needs_tracks = False

    def __init__(self) -> None:
        self._waiting: deque[Pixels] = deque()

    def write(self, found: Analysis) -> None:
        self._waiting.extend(found.masks)

    def during(self, steps: Iterator[None]) -> Iterator[Pixels]:
        for _ in chain(steps, [None]):  # the last come as the job finishes
            while self._waiting:
                yield self._waiting.popleft()


@contextmanager
def masks_from(source: Path, settings: Settings) -> Iterator[tuple[Video, Iterator[Pixels]]]:
    job = RunJob(source, _without_outputs(settings), watcher=(masks := _Masks()))
    with closing(job.steps()) as steps:
        next(steps, None)  # which opens the video
        yield job.video, masks.during(steps)
