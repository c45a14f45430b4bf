"""Tables over all the files of a batch, joined from a part that each file leaves in the ledger."""

import csv
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from bgcli.errors import UsageError
from bgcli.jobs.batch.footage import Footage
from bgcli.jobs.batch.owners import Owner, note_path
from bgcli.jobs.batch.plan import Task
from bgcli.media import Outputs
from bgcli.media.writing.outputs import writing
from bgcli.media.writing.records import csv_text, holds_json, spreadsheet_text
from bgcli.options import flag


class JoinedTable:
    """Its first column is `input`. It keeps the rows of footage that is gone, unless `footage` is
    None."""

    def __init__(self, outputs: Outputs, option: str, path: Path, footage: Footage | None) -> None:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._option, self._name, self._footage = option, path, footage
        self._path = outputs.file(path, flag(option))

    def write(self, tasks: Sequence[Task]) -> None:
        with (
            writing(self._name),
            self._path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table,
        ):
            gone = self._inputs_that_are_gone(tasks)
            kept = (row for row in _rows_in(self._name) if row["input"] in gone) if gone else ()
            if holds_json(self._name):
                table.writelines(json.dumps(row) + "\n" for row in kept)
                for name, part in self._parts(tasks):
                    table.writelines(
                        json.dumps({"input": name} | json.loads(x)) + "\n" for x in part
                    )
                return
            # Only a file that knows its time of day has that column, which is the last.
            header = max(
                (next(csv.reader(part)) for _, part in self._parts(tasks)), key=len, default=[]
            )
            if gone:  # whose rows may come from other settings
                _, *earlier = filter(None, next(_rows_in(self._name)))
                header += [key for key in earlier if key not in header]
            table.write(csv_text([["input", *header]] if header else []))
            table.writelines(csv_text([map(row.get, ["input", *header])]) for row in kept)
            for name, part in self._parts(tasks):
                for row in itertools.islice(csv.reader(part), 1, None):
                    lacking = [""] * (len(header) - len(row))
                    table.write(csv_text([[spreadsheet_text(name), *row, *lacking]]))

    def _parts(self, tasks: Sequence[Task]) -> Iterator[tuple[str, TextIO]]:
        for task in tasks:
            with Path(task.outputs[self._option]).open(encoding="utf-8", newline="") as part:
                yield task.name, part

    def _inputs_that_are_gone(self, done: Sequence[Task]) -> set[str]:
        """As the earlier table spells them."""
        if not (footage := self._footage):
            return set()
        fresh = {Path(task.outputs[self._option]) for task in done}
        return {
            cell
            for cell, name in _inputs_in(self._name, footage.tasks).items()
            if (part := _part_of(name, self._option, self._name, footage)) not in fresh
            and footage.is_gone(name, Owner.of(footage.out_dir, part))
        }


def refuse_to_replace(option: str, path: Path, footage: Footage) -> None:
    """Raise if what is there is no batch's table, or one of none of these inputs."""
    try:
        names = _inputs_in(path, footage.tasks).values()
        sources = set(map(os.path.realpath, names))
    except (csv.Error, AttributeError, KeyError, TypeError, ValueError):
        problem = "is not a batch's table"
    else:
        if not names or any(os.path.realpath(task.source) in sources for task in footage.tasks):
            return
        parts = (_part_of(name, option, path, footage) for name in names)
        if any(footage.has_moved_here(Owner.of(footage.out_dir, part)) for part in parts):
            return
        problem = f"holds the results of other inputs, such as {min(names)}"
    raise UsageError(f"{path} {problem}; give {flag(option)} another name, or add --overwrite")


def _rows_in(path: Path) -> Iterator[dict[str, Any]]:
    if not (path.is_file() and path.stat().st_size):
        return
    with path.open(encoding="utf-8-sig", newline="") as table:
        if holds_json(path):
            yield from map(json.loads, table)
        elif ((rows := csv.DictReader(table)).fieldnames or [""])[0] == "input":
            yield from rows
        else:
            raise KeyError("input")


def _inputs_in(path: Path, tasks: Sequence[Task]) -> dict[str, str]:
    """From the cells of its first column to the paths that they stand for."""
    cells = {row["input"] for row in _rows_in(path)}
    if holds_json(path):
        return {cell: cell for cell in cells}
    spelt = {
        str(spreadsheet_text(task.name)).encode(errors="backslashreplace").decode(): task.name
        for task in tasks
    }
    return {cell: spelt.get(cell, cell.removeprefix("'")) for cell in cells}


def _part_of(name: str, option: str, table: Path, footage: Footage) -> Path:
    return note_path(footage.out_dir, os.path.abspath(name), option + table.suffix)  # noqa: PTH100
