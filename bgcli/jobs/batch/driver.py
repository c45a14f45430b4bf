"""A whole batch: plan it, skip what is done, run the rest, and report."""

import contextlib
import logging
import time
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bgcli.devices import Device, available_cores, card_count, get_device
from bgcli.devices.host import available_memory
from bgcli.errors import BgcliError, UsageError
from bgcli.jobs.batch.cluster import run_on_cluster
from bgcli.jobs.batch.inputs import find_inputs
from bgcli.jobs.batch.ledger import FOLDER, Entry, owned_outputs
from bgcli.jobs.batch.plan import Task, check_clashes, parse_shard, plan
from bgcli.jobs.batch.pool import run_locally
from bgcli.jobs.batch.work import Outcome
from bgcli.jobs.run import Settings
from bgcli.jobs.run.job import files_read
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.jobs.run.wiring import check_names
from bgcli.jobs.runner import Progress, announce
from bgcli.jobs.settings import CommandOptions
from bgcli.media import Outputs, RecordWriter, check_records_name
from bgcli.media.writing.outputs import writing
from bgcli.options import REQUIRED, option

REPORT_COLUMNS = ("input", "status", "action", "frames", "events", "tracks", "seconds", "message")
_MEMORY_PER_JOB = 1 << 30  # enough for 1080p

log = logging.getLogger("bgcli")


class BatchOptions(CommandOptions):
    out_dir: str = option(REQUIRED, "Where all outputs go.", metavar="DIR")
    jobs: int | None = option(None, "Files at once. Default: one a core.", 1, 1024)
    shard: str | None = option(None, "Do only the Ith of N equal parts.", metavar="I/N")
    scheduler: str | None = option(None, "Run on this Dask cluster.", metavar="ADDRESS")
    report: str | None = option(None, "A row for each file. Default: report.csv in DIR.")

    def check(self) -> None:
        if self.scheduler and self.jobs:
            raise UsageError(
                "--jobs is for this machine, and a cluster has its workers; give only one"
            )


@dataclass(frozen=True)
class Summary:
    files: int
    ok: int
    damaged: int
    failed: int
    skipped: int  # done by an earlier run; they also count as ok or damaged
    frames: int
    seconds: float
    report: str


def run_batch(
    names: Sequence[str],
    settings: Settings,
    options: BatchOptions,
    progress: Progress | None = None,
) -> Summary:
    began = time.perf_counter()
    out_dir, shard, scheduler = Path(options.out_dir), options.shard, options.scheduler
    index, count = parse_shard(shard) if shard else (0, 1)
    report = options.report or (f"report-{index + 1}-of-{count}.csv" if shard else "report.csv")
    report_path = out_dir / report
    check_records_name(report_path, "--report")
    tasks = _without_own_outputs(plan(find_inputs(names, out_dir), settings, out_dir))
    check_clashes(tasks, report_path)
    device = get_device("cpu" if scheduler else settings.device, settings.threads)
    if tasks:
        _check_settings(tasks[0].settings, device)
    tasks = tasks[index::count]
    with writing(out_dir):
        (out_dir / FOLDER).mkdir(parents=True, exist_ok=True)
    with Outputs([name for name in names if name != "-"]) as outputs:
        table = RecordWriter(outputs, report_path, REPORT_COLUMNS, option="--report")
        outcomes = _earlier_outcomes(tasks)
        skipped = set(outcomes)
        left = [number for number in range(len(tasks)) if number not in skipped]
        finishing = _run([tasks[number] for number in left], device, options.jobs, scheduler)
        with contextlib.closing(finishing):
            for place, outcome in finishing:
                outcomes[left[place]] = outcome
                if outcome.status == "failed":
                    _report_failure(tasks[left[place]], outcome.message)
                if progress:
                    progress(len(outcomes), len(tasks))
        table.write(_row(task, outcomes[n], n in skipped) for n, task in enumerate(tasks))
    statuses = Counter(outcome.status for outcome in outcomes.values())
    return Summary(
        files=len(tasks),
        ok=statuses["ok"],
        damaged=statuses["damaged"],
        failed=statuses["failed"],
        skipped=len(skipped),
        frames=sum(outcome.frames or 0 for outcome in outcomes.values()),
        seconds=round(time.perf_counter() - began, 3),
        report=str(report_path),
    )


def _without_own_outputs(tasks: list[Task]) -> list[Task]:
    """Where outputs are written beside the inputs, a rerun must not take them for new footage."""
    out_dir = tasks[0].out_dir
    sources = [task.source.resolve() for task in tasks]
    if not any(source.is_relative_to(out_dir) for source in sources):
        return tasks
    owned = owned_outputs(out_dir)
    return [t for t, path in zip(tasks, sources, strict=True) if not {path, path.parent} & owned]


def _check_settings(settings: Settings, device: Device) -> None:
    """What would fail for every file is refused once."""
    check_names(settings)
    for name in files_read(settings):
        if not Path(name).is_file():
            raise BgcliError(f"{name} does not exist; check the name")
    Segmenter(settings, device)


def _earlier_outcomes(tasks: Sequence[Task]) -> dict[int, Outcome]:
    outcomes = {}
    for number, task in enumerate(tasks):
        if result := Entry(task).earlier_result():
            outcomes[number] = Outcome(**result)
            if outcomes[number].message:
                log.warning("%s", outcomes[number].message)
    return outcomes


def _run(
    tasks: Sequence[Task], device: Device, jobs: int | None, scheduler: str | None
) -> Generator[tuple[int, Outcome], None, None]:
    if not tasks:
        return
    settings = tasks[0].shared
    if scheduler:
        yield from run_on_cluster(tasks, scheduler, settings.device, settings.threads or 1)
        return
    if settings.device == "auto":
        announce(device)
    any_card = device.name != "cpu" and ":" not in settings.device
    names = [f"cuda:{card}" for card in range(card_count())] if any_card else [device.name]
    cores = available_cores()
    if jobs is None:
        memory = available_memory()
        if device.name != "cpu":
            memory = min(memory, device.free_memory() * len(names))
        jobs = max(1, min(cores // (settings.threads or 1), memory // _MEMORY_PER_JOB))
    jobs = min(jobs, len(tasks))
    devices = [names[job % len(names)] for job in range(jobs)]
    yield from run_locally(tasks, devices, settings.threads or max(1, cores // jobs))


def _report_failure(task: Task, message: str) -> None:
    log.error("%s", message if str(task.source) in message else f"{task.name}: {message}")


def _row(task: Task, outcome: Outcome, skipped: bool) -> tuple[object, ...]:
    values = {**vars(outcome), "input": task.name, "action": "skipped" if skipped else "processed"}
    return tuple(values[column] for column in REPORT_COLUMNS)
