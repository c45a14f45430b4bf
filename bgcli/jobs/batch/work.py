"""One file of a batch, as a worker does it."""

import contextlib
import logging
import time
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from bgcli.errors import BgcliError
from bgcli.index.file import DamagedIndex
from bgcli.jobs.batch.ledger import Entry
from bgcli.jobs.batch.owners import note_path
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.run import RunJob
from bgcli.jobs.run.orders import Order
from bgcli.jobs.run.wanted import Wanted
from bgcli.jobs.workers.base import Place

_warnings: ContextVar[list[str]] = ContextVar("warnings")  # a worker may do several files at once


def _note_warning(record: logging.LogRecord) -> bool:
    if record.levelno >= logging.WARNING:
        _warnings.get([]).append(record.getMessage())
    return True


logging.getLogger("bgcli").addFilter(_note_warning)


@dataclass(frozen=True)
class Outcome:
    status: str  # ok, damaged or failed
    message: str = ""  # why, or else the warnings
    frames: int | None = None
    events: int | None = None
    tracks: int | None = None
    seconds: float | None = None
    decoded: float | None = None
    why_decoded: str | None = None


class _Unmeasured(Exception):
    def __init__(self, orders: list[Order]) -> None:
        self.orders = orders


def process(task: Task, place: Place, began: float | None = None) -> Outcome | list[Order]:
    """Whatever goes wrong with one file is an outcome, and does not stop the rest.

    A long file first gives its pieces. When they are measured, it comes again with the POSIX time
    at which it `began`.
    """
    try:
        try:
            return _process(task, place, began)
        except DamagedIndex:
            note_path(task.out_dir, task.source, "index").unlink(missing_ok=True)
            return _process(task, place, began)
    except _Unmeasured as pieces:
        return pieces.orders
    except BgcliError as error:
        return Outcome("failed", str(error))
    except Exception as error:
        return Outcome("failed", f"{type(error).__name__}: {error}")


def _index_of(task: Task) -> str | None:
    """A file that gets only masks has no use for one."""
    if "index" in task.outputs or not Wanted.of(task.settings).tracks:
        return task.outputs.get("index")
    return str(note_path(task.out_dir, task.source, "index"))


class _FileJob(RunJob):
    """The ledger says what may be replaced, so the outputs themselves need not ask."""

    says_what_it_resumes = False

    def __init__(self, task: Task, entry: Entry, place: Place, *, shares: bool) -> None:
        self._task, self._entry, self._shares = task, entry, shares
        alone = {"threads": place.threads, "jobs": 1, "scheduler": None}
        settings = task.settings.changed(**alone, index=_index_of(task), overwrite=True)
        # Records name the file as the user did, unless this worker has another current folder.
        is_same = Path(task.name).absolute() == task.source and task.name != "-"
        super().__init__(task.name if is_same else task.source, settings, device=place.device)

    def start(self) -> None:
        self._entry.take_fingerprint()
        self._refuse_to_replace()
        # Only now that the input has opened, so that a bad file leaves nothing behind.
        for name in self._task.outputs.values():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
        self._take_over_index()
        super().start()
        if not self._task.shared.overwrite and self._outputs and self._outputs.cut_short():
            raise BgcliError(
                "a live run that was killed left a clip among the outputs of "
                f"{self._task.name}; start it again, choose another name, or add --overwrite"
            )
        if self._shares and (orders := self.unmeasured()):
            raise _Unmeasured(orders)

    def _take_over_index(self) -> None:
        """That which the footage got under another name."""
        task = self._task
        for source in {claim.source for claim in task.moved}:
            with contextlib.suppress(OSError):
                if not (own := note_path(task.out_dir, task.source, "index")).exists():
                    note_path(task.out_dir, source, "index").rename(own)

    def finish(self) -> None:
        super().finish()
        self._refuse_to_replace()  # again, now that no other run can be writing there
        self._entry.begin_replacing()

    def _refuse_to_replace(self) -> None:
        if not self._task.shared.overwrite:
            self._entry.refuse_to_replace()


def _process(task: Task, place: Place, began: float | None) -> Outcome:
    entry = Entry(task)
    entry.catch_up()
    if earlier := entry.earlier_result():  # a worker did it, and died before it could say so
        return Outcome(**earlier)
    job = _FileJob(task, entry, place, shares=began is None)
    _warnings.set([])
    result = job.run()
    status = "damaged" if result.damaged else "ok"
    seconds = result.seconds if began is None else round(time.time() - began, 3)
    counts = (
        result.frames,
        result.events,
        result.tracks,
        seconds,
        result.decoded,
        result.why_decoded,
    )
    remarks = [*result.damage, *_warnings.get(), *job.video.guesses]
    outcome = Outcome(status, "; ".join(dict.fromkeys(remarks)), *counts)
    entry.record(vars(outcome))
    return outcome
