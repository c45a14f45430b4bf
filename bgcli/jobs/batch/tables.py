"""Tables over all the files of a batch, whose first column is `input`."""

import csv
import json
from collections.abc import Iterator, Sequence
from typing import TextIO

from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.joined import Joined, Part, Results
from bgcli.media.writing.outputs import writing
from bgcli.media.writing.records import csv_text, holds_json, spreadsheet_text


class JoinedTable(Joined):
    kind, holds, place = "table", "holds the results of", "name"

    def labels(self) -> set[str] | None:
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as table:
                if holds_json(self.path):
                    return {str(json.loads(line)["input"]) for line in table}
                if next(rows := csv.reader(table), [])[:1] != ["input"]:
                    return None
                cells = {row[0] for row in rows if row and row[0]}
        except (csv.Error, KeyError, TypeError, ValueError):
            return None
        return {cell[1:] if spreadsheet_text(cell[1:]) == cell else cell for cell in cells}

    def write(self, results: Results, passed_over: Sequence[Input]) -> None:
        with (
            writing(self.path),
            self.draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table,
        ):
            table.writelines(
                (_json_lines if holds_json(self.path) else _csv_lines)(self.parts(results))
            )


def _json_lines(parts: Sequence[Part]) -> Iterator[str]:
    for label, part in _opened(parts):
        yield from (json.dumps({"input": label} | json.loads(line)) + "\n" for line in part)


def _csv_lines(parts: Sequence[Part]) -> Iterator[str]:
    """Parts differ if only some have a clock, or if those that are kept had other settings."""
    headers = [next(csv.reader(part), []) for _, part in _opened(parts[::-1])]
    longest_first = sorted(headers, key=len, reverse=True)
    columns = list(dict.fromkeys(name for header in longest_first for name in header))
    yield csv_text([["input", *columns]] if columns else [])
    for label, part in _opened(parts):
        for row in csv.DictReader(part):
            yield csv_text([[spreadsheet_text(label), *map(row.get, columns)]])


def _opened(parts: Sequence[Part]) -> Iterator[tuple[str, TextIO]]:
    for label, path in parts:
        with path.open(encoding="utf-8", newline="") as part:
            yield label, part
