"""Tables over all the files of a batch, joined from a part that each file leaves in the ledger."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from bgcli.errors import UsageError
from bgcli.jobs.batch.plan import Task
from bgcli.media import Outputs
from bgcli.media.writing.outputs import writing
from bgcli.media.writing.records import holds_json, spreadsheet_text
from bgcli.options import flag


class JoinedTable:
    """Its first column is `input`."""

    def __init__(self, outputs: Outputs, option: str, path: Path, overwrite: bool) -> None:
        if path.is_file() and not overwrite:
            with path.open("rb") as file:
                if (start := file.read(16)) and not re.match(rb"\W*input\W", start):
                    raise UsageError(
                        f"{path} is not a batch's table; give {flag(option)} another name, "
                        "or add --overwrite"
                    )
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._option, self._name = option, path
        self._path = outputs.file(path, flag(option))

    def write(self, tasks: Sequence[Task]) -> None:
        with (
            writing(self._name),
            self._path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table,
        ):
            for task in tasks:
                with Path(task.outputs[self._option]).open(encoding="utf-8", newline="") as part:
                    add = _add_json if holds_json(self._name) else _add_csv
                    add(table, part, task.name)


def _add_json(table: TextIO, part: TextIO, name: str) -> None:
    table.writelines(json.dumps({"input": name} | json.loads(line)) + "\n" for line in part)


def _add_csv(table: TextIO, part: TextIO, name: str) -> None:
    rows, writer = csv.reader(part), csv.writer(table, lineterminator="\n")
    header = next(rows)
    if not table.tell():
        writer.writerow(["input", *header])
    writer.writerows([spreadsheet_text(name), *row] for row in rows)
