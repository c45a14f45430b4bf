"""One file of a batch, as a worker does it."""

import logging
import threading
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from bgcli.devices import Device, get_device
from bgcli.errors import BgcliError
from bgcli.jobs.batch.ledger import Entry
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.run import RunJob

_kept = threading.local()  # a device holds its compiled kernels, so each worker keeps one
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


def process(task: Task, device: str, threads: int | None) -> Outcome:
    """Whatever goes wrong with one file is an outcome, and does not stop the rest."""
    try:
        return _process(task, device, threads)
    except BgcliError as error:
        return Outcome("failed", str(error))
    except Exception as error:
        return Outcome("failed", f"{type(error).__name__}: {error}")


class _FileJob(RunJob):
    """The ledger says what may be replaced, so the outputs themselves need not ask."""

    def __init__(self, task: Task, entry: Entry, device: Device, threads: int | None) -> None:
        self._task, self._entry = task, entry
        settings = task.settings.changed(threads=threads, overwrite=True)
        # Records name the file as the user did, unless this worker has another current folder.
        is_same = Path(task.name).absolute() == task.source and task.name != "-"
        super().__init__(task.name if is_same else task.source, settings, device=device)

    def start(self) -> None:
        self._entry.take_fingerprint()
        self._refuse_to_replace()
        # Only now that the input has opened, so that a bad file leaves nothing behind.
        for name in self._task.outputs.values():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
        super().start()
        if not self._task.shared.overwrite and self._outputs and self._outputs.cut_short():
            raise BgcliError(
                "a live run that was killed left a clip among the outputs of "
                f"{self._task.name}; start it again, choose another name, or add --overwrite"
            )

    def finish(self) -> None:
        super().finish()
        self._refuse_to_replace()  # again, now that no other run can be writing there
        self._entry.begin_replacing()

    def _refuse_to_replace(self) -> None:
        if not self._task.shared.overwrite:
            self._entry.refuse_to_replace()


def _process(task: Task, device: str, threads: int | None) -> Outcome:
    entry = Entry(task)
    entry.catch_up()
    if earlier := entry.earlier_result():  # a worker did it, and died before it could say so
        return Outcome(**earlier)
    job = _FileJob(task, entry, _device(device, threads), threads)
    _warnings.set([])
    result = job.run()
    status = "damaged" if result.damaged else "ok"
    counts = (result.frames, result.events, result.tracks, result.seconds)
    remarks = [*result.damage, *_warnings.get(), *job.video.guesses]
    outcome = Outcome(status, "; ".join(dict.fromkeys(remarks)), *counts)
    entry.record(vars(outcome))
    return outcome


def _device(name: str, threads: int | None) -> Device:
    devices: dict[tuple[str, int | None], Device] = vars(_kept).setdefault("devices", {})
    if (name, threads) not in devices:
        devices[name, threads] = get_device(name, threads)
    return devices[name, threads]
