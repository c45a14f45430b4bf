"""Which outputs each file gets, checked for the whole batch before any work."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bgcli.errors import UsageError
from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.owners import note_path
from bgcli.jobs.run import Settings
from bgcli.jobs.run.settings import TABLES
from bgcli.media import is_image
from bgcli.media.writing.ledger import Claim, key_of
from bgcli.options import flag

DEFAULT_OUTPUT = "{stem}.mask.mp4"
_FIELD = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Task:
    """All that a worker needs. Its paths are absolute, as a cluster's workers start elsewhere."""

    name: str  # for the report
    source: Path
    outputs: dict[str, str]
    out_dir: Path
    shared: Settings
    claims: tuple[Claim, ...] = ()  # its input's, and those on its outputs' names
    moved: tuple[Claim, ...] = ()  # those that its footage got under another name

    @property
    def settings(self) -> Settings:
        return self.shared.changed(**self.outputs)


def plan(inputs: Sequence[Input], settings: Settings, out_dir: Path) -> list[Task]:
    settings, out_dir = settings.with_absolute_paths(), out_dir.resolve()
    patterns = settings.outputs or {"out": DEFAULT_OUTPUT}
    for option, pattern in patterns.items():
        if pattern == "-" or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise UsageError(
                f"{flag(option)} {pattern} is not inside --out-dir; "
                "give a name pattern such as '{stem}.csv'"
            )
    tasks, joined = [], joined_outputs(settings)
    for item in inputs:
        source = Path(os.path.abspath(item.path))  # noqa: PTH100  (a link keeps its own name)
        outputs = {
            option: f"{out_dir / item.folder}/{_fill(pattern, source)}"
            for option, pattern in patterns.items()
        }
        for option, name in joined.items():
            outputs[option] = str(part_of(option, name, source, out_dir))
        tasks.append(Task(str(item.path), source, outputs, out_dir, settings))
    return tasks


def joined_outputs(settings: Settings) -> dict[str, str]:
    """A table or a review whose name has no field is one for the whole batch."""
    return {
        option: name
        for option, name in settings.outputs.items()
        if (option == "review" or (option in TABLES and not is_image(name)))
        and not _FIELD.search(name)
    }


def part_of(option: str, name: str, source: Path, out_dir: Path) -> Path:
    """Where one input's share of such an output lies."""
    if option == "review":
        return out_dir / name / key_of(source)[:12]
    return note_path(out_dir, source, f"{option}{Path(name).suffix}")


def _fill(pattern: str, source: Path) -> str:
    values = {"stem": source.stem, "name": source.name, "parent": source.parent.name}
    if is_image(pattern):  # or a %d in the input's name would ask for numbered images
        values = {field: value.replace("%", "%25") for field, value in values.items()}
    if unknown := set(_FIELD.findall(pattern)) - values.keys():
        raise UsageError(
            f"{pattern} has the field {{{min(unknown)}}}; use {{stem}}, {{name}} or {{parent}}"
        )
    return _FIELD.sub(lambda field: values[field[1]], pattern)


def check_clashes(tasks: Sequence[Task], report: Path, tables: Iterable[Path] = ()) -> None:
    """Refuse an output that is another file's output, the report, or any input."""
    owners = {os.path.realpath(task.source): f"the input {task.name}" for task in tasks}
    owners.setdefault(os.path.realpath(report), "the report")
    for table in tables:
        if owner := owners.get(target := os.path.realpath(table)):
            raise UsageError(f"the table {table} would also be {owner}; give it another name")
        owners[target] = "a table of all the files"
    for task in tasks:
        for option, name in task.outputs.items():
            if owner := owners.get(target := os.path.realpath(name)):
                raise UsageError(
                    f"{flag(option)} of {task.name} would be {target}, which is also {owner}; "
                    "tell them apart with {stem}, {name} or {parent}, or give their common folder"
                )
            owners[target] = f"{flag(option)} of {task.name}"


def parse_shard(text: str) -> tuple[int, int]:
    """The index from 0, and the count. 0/N is N/N, so job arrays may count from either."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match or not int(match[1]) <= int(match[2]) or int(match[2]) == 0:
        raise UsageError(f"--shard must be I/N with I up to N, such as 3/8; got {text!r}")
    return (int(match[1]) - 1) % int(match[2]), int(match[2])
