"""A whole batch: plan it, skip what is done, run the rest, and report."""

import contextlib
import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bgcli.devices import Device, get_device
from bgcli.errors import BgcliError, UsageError
from bgcli.jobs.batch.footage import Footage
from bgcli.jobs.batch.forgetting import forget, sweep
from bgcli.jobs.batch.inputs import find_inputs
from bgcli.jobs.batch.ledger import Entry
from bgcli.jobs.batch.plan import (
    Task,
    check_clashes,
    joined_outputs,
    parse_shard,
    plan,
)
from bgcli.jobs.batch.review import JoinedReview
from bgcli.jobs.batch.spreading import spread
from bgcli.jobs.batch.tables import JoinedTable
from bgcli.jobs.batch.work import Outcome
from bgcli.jobs.run import Settings
from bgcli.jobs.run.base import files_read
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.jobs.run.wanted import Wanted
from bgcli.jobs.run.wiring import check_names
from bgcli.jobs.runner import Progress
from bgcli.jobs.settings import CommandOptions
from bgcli.jobs.values import paths
from bgcli.media import Outputs, RecordWriter, check_records_name
from bgcli.media.writing.ledger import FOLDER
from bgcli.media.writing.outputs import writing
from bgcli.options import REQUIRED, Panel, option
from bgcli.writers.handover import relink
from bgcli.writers.names import PAGE

REPORT_COLUMNS = ("input", "status", "action", "frames", "events", "tracks", "seconds", "message")

log = logging.getLogger("bgcli")


class BatchOptions(CommandOptions):
    out_dir: str = option(REQUIRED, "Where all outputs go.", metavar="DIR", panel=Panel.BATCH)
    shard: str | None = option(
        None, "Do only the Ith of N equal parts.", metavar="I/N", panel=Panel.BATCH
    )
    report: str | None = option(
        None, "A row for each file. Default: report.csv in DIR.", panel=Panel.BATCH
    )
    forget: tuple[str, ...] = option(
        (),
        "Remove the results of footage that is gone from this path or folder. May be repeated.",
        read=paths,
        metavar="PATH",
        repeated=True,
        panel=Panel.BATCH,
    )

    def check(self) -> None:
        if self.forget and self.shard:
            raise UsageError("--forget is for the whole batch; give it without --shard")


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
    passed_over: dict[str, str]  # the other files that hold video, and why each was not taken
    decoded: float  # the mean share, of the files that this run decoded
    why_decoded: str | None  # the most common reason, if --shortest spared hardly any


def run_batch(
    names: Sequence[str],
    settings: Settings,
    options: BatchOptions,
    progress: Progress | None = None,
) -> Summary:
    began = time.perf_counter()
    out_dir, shard, scheduler = Path(options.out_dir), options.shard, settings.scheduler
    index, count = parse_shard(shard) if shard else (0, 1)
    report = options.report or (f"report-{index + 1}-of-{count}.csv" if shard else "report.csv")
    report_path = out_dir / report
    check_records_name(report_path, "--report")
    inputs = find_inputs(names, out_dir)
    others = [item for item in inputs if item.passed_over][index::count]
    tasks = plan([item for item in inputs if not item.passed_over], settings, out_dir)
    given = joined_outputs(settings)
    joined = {option: out_dir / name for option, name in given.items()}
    if "review" in joined:
        joined["review"] /= PAGE
    if shard:
        part = f"-{index + 1}-of-{count}"
        joined = {option: path.with_stem(path.stem + part) for option, path in joined.items()}
    check_clashes(tasks, report_path, joined.values())
    if not (settings.overwrite or _may_hold_report(report_path)):
        raise UsageError(
            f"{report_path} is not a batch's report; give --report another name, or add --overwrite"
        )
    footage = Footage(tasks, out_dir)
    wholes = [
        (JoinedReview if option == "review" else JoinedTable)(
            option, given[option], path, footage, overwrite=settings.overwrite
        )
        for option, path in joined.items()
    ]
    device = get_device("cpu" if scheduler else settings.device, settings.threads)
    for task in tasks[:1]:
        _check_settings(task.settings, device)
    tasks = list(map(footage.with_claims, tasks[index::count]))
    with writing(out_dir):
        (out_dir / FOLDER).mkdir(parents=True, exist_ok=True)
    with Outputs([name for name in names if name != "-"]) as outputs:
        table = RecordWriter(outputs, report_path, REPORT_COLUMNS, option="--report")
        for whole in wholes:
            whole.reserve(outputs, tasks)
        forgotten = forget(footage, options.forget)
        outcomes = _earlier_outcomes(tasks)
        skipped = set(outcomes)
        left = [number for number in range(len(tasks)) if number not in skipped]
        finishing = spread([tasks[number] for number in left], device)
        with contextlib.closing(finishing):
            for place, outcome in finishing:
                outcomes[left[place]] = outcome
                if outcome.status == "failed":
                    log.error("%s", _naming(tasks[left[place]], outcome.message))
                elif scheduler and outcome.message:  # a cluster's workers log elsewhere
                    log.warning("%s", _naming(tasks[left[place]], outcome.message))
                if progress:
                    progress(len(outcomes), len(tasks))
        for number, task in enumerate(tasks):
            action = "skipped" if number in skipped else "processed"
            table.write([_row(task.name, outcomes[number], action)])
        for whole in wholes:
            whole.write([(task, outcomes[number]) for number, task in enumerate(tasks)], others)
        for item in others:
            table.write([_row(str(item.path), Outcome("ignored", item.passed_over), "passed over")])
    for whole in wholes:
        whole.claim()
    if settings.clips and "review" not in joined and not shard:
        _relink_pages(footage)
    sweep(footage, forgotten)
    statuses = Counter(outcome.status for outcome in outcomes.values())
    read = [each for number, each in outcomes.items() if each.decoded and number not in skipped]
    decoded = round(sum(each.decoded or 0 for each in read) / max(len(read), 1), 3)
    reasons = Counter(each.why_decoded for each in read).most_common(1)
    return Summary(
        files=len(tasks),
        ok=statuses["ok"],
        damaged=statuses["damaged"],
        failed=statuses["failed"],
        skipped=len(skipped),
        frames=sum(outcome.frames or 0 for outcome in outcomes.values()),
        seconds=round(time.perf_counter() - began, 3),
        report=str(report_path),
        passed_over={str(item.path): item.passed_over for item in others},
        decoded=decoded,
        why_decoded=reasons[0][0] if reasons else None,
    )


def _relink_pages(footage: Footage) -> None:
    """Those of earlier batches, whose files' reviews have been given the clips that they play."""
    for claim in footage.by_source.get("", ()):
        if claim.name.endswith(".html") and (page := footage.out_dir / claim.name).is_file():
            with writing(page):
                relink(page)


def _may_hold_report(path: Path) -> bool:
    """Whether it is missing, empty, or an earlier report, which a spreadsheet may have saved."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        line = file.readline(4096)
    return not line or re.search(rb"input.*status.*action", line) is not None


def _check_settings(settings: Settings, device: Device) -> None:
    """What would fail for every file is refused once."""
    check_names(settings)
    for name in files_read(settings):
        if not Path(name).is_file():
            raise BgcliError(f"{name} does not exist; check the name")
    Segmenter(settings, device, Wanted.of(settings))


def _earlier_outcomes(tasks: Sequence[Task]) -> dict[int, Outcome]:
    outcomes = {}
    for number, task in enumerate(tasks):
        if result := Entry(task).earlier_result():
            outcomes[number] = Outcome(**result)
            if outcomes[number].message:
                log.warning("%s", _naming(task, outcomes[number].message))
    return outcomes


def _naming(task: Task, message: str) -> str:
    is_named = task.name in message or str(task.source) in message
    return message if is_named else f"{task.name}: {message}"


def _row(name: str, outcome: Outcome, action: str) -> tuple[object, ...]:
    values = {**vars(outcome), "input": name, "action": action}
    return tuple(values[column] for column in REPORT_COLUMNS)
