"""One file of a batch, as a worker does it."""

import threading
from dataclasses import dataclass
from pathlib import Path

from bgcli.devices import Device, get_device
from bgcli.errors import BgcliError
from bgcli.jobs.batch.ledger import Entry, LedgerOutputs
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.run import RunJob
from bgcli.media import Name

_kept = threading.local()  # a device holds its compiled kernels, so each worker keeps one


@dataclass(frozen=True)
class Outcome:
    status: str  # ok, damaged or failed
    message: str = ""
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


def _process(task: Task, device: str, threads: int | None) -> Outcome:
    entry = Entry(task)

    def new_outputs(inputs: list[Name | None]) -> LedgerOutputs:
        # Only now that the input has opened, so that a bad file leaves nothing behind.
        for name in task.outputs.values():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
        return LedgerOutputs(inputs, entry)

    settings = task.settings.changed(threads=threads)
    chosen = _device(device, threads)
    result = RunJob(task.source, settings, device=chosen, new_outputs=new_outputs).run()
    status = "damaged" if result.damaged else "ok"
    counts = (result.frames, result.events, result.tracks, result.seconds)
    outcome = Outcome(status, "; ".join(result.damage), *counts)
    entry.record(vars(outcome))
    return outcome


def _device(name: str, threads: int | None) -> Device:
    devices: dict[tuple[str, int | None], Device] = vars(_kept).setdefault("devices", {})
    if (name, threads) not in devices:
        devices[name, threads] = get_device(name, threads)
    return devices[name, threads]
