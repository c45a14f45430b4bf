"""Tables over all the files of a batch, joined from a part that each file leaves in the ledger."""

import csv
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from bgcli.errors import UsageError
from bgcli.jobs.batch.owners import Owner, note_path
from bgcli.jobs.batch.plan import Task
from bgcli.media import Outputs
from bgcli.media.writing.outputs import writing
from bgcli.media.writing.records import csv_text, holds_json, spreadsheet_text
from bgcli.options import flag


class JoinedTable:
    """Its first column is `input`."""

    def __init__(self, outputs: Outputs, option: str, path: Path) -> None:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._option, self._name = option, path
        self._path = outputs.file(path, flag(option))

    def write(self, tasks: Sequence[Task]) -> None:
        with (
            writing(self._name),
            self._path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table,
        ):
            if holds_json(self._name):
                for name, part in self._parts(tasks):
                    table.writelines(
                        json.dumps({"input": name} | json.loads(x)) + "\n" for x in part
                    )
                return
            # Only a file that knows its time of day has that column, which is the last.
            header = max(
                (next(csv.reader(part)) for _, part in self._parts(tasks)), key=len, default=[]
            )
            table.write(csv_text([["input", *header]] if header else []))
            for name, part in self._parts(tasks):
                for row in itertools.islice(csv.reader(part), 1, None):
                    lacking = [""] * (len(header) - len(row))
                    table.write(csv_text([[spreadsheet_text(name), *row, *lacking]]))

    def _parts(self, tasks: Sequence[Task]) -> Iterator[tuple[str, TextIO]]:
        for task in tasks:
            with Path(task.outputs[self._option]).open(encoding="utf-8", newline="") as part:
                yield task.name, part


def refuse_to_replace(option: str, path: Path, tasks: Sequence[Task]) -> None:
    """Raise if what is there is no batch's table, or one of none of these inputs."""
    if not (path.is_file() and path.stat().st_size):
        return
    try:
        with path.open(encoding="utf-8-sig", newline="") as table:
            rows = csv.DictReader(table)
            if holds_json(path):
                names = {json.loads(line)["input"] for line in table}
            elif (rows.fieldnames or [""])[0] == "input":
                names = {row["input"].removeprefix("'") for row in rows}
            else:
                raise KeyError("input")
        sources = set(map(os.path.realpath, names))
    except (csv.Error, KeyError, TypeError, ValueError):
        problem = "is not a batch's table"
    else:
        if not names or any(os.path.realpath(task.source) in sources for task in tasks):
            return
        if any(_has_moved(name, tasks, option, path.suffix) for name in names):
            return
        problem = f"holds the results of other inputs, such as {min(names)}"
    raise UsageError(f"{path} {problem}; give {flag(option)} another name, or add --overwrite")


def _has_moved(name: str, tasks: Sequence[Task], option: str, suffix: str) -> bool:
    """Whether the input that once had this path is now one of these."""
    out_dir = tasks[0].out_dir
    part = note_path(out_dir, os.path.abspath(name), option + suffix)  # noqa: PTH100
    owner = Owner.read(note_path(out_dir, part.relative_to(out_dir).as_posix(), "output"))
    namesakes = (task.source for task in tasks if task.source.name == Path(name).name)
    return owner is not None and any(each.is_file() and owner.is_input(each) for each in namesakes)
