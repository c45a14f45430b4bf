"""Tables of results, as CSV or JSON Lines."""

import contextlib
import csv
import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from bgcli.errors import UsageError
from bgcli.media.pixels import Name
from bgcli.media.writing.outputs import STANDARD_OUTPUT, Outputs, writing

_JSON_SUFFIXES = (".jsonl", ".ndjson")
_NUMBERS = frozenset((int, float))
_FORMULA_STARTS = ("=", "+", "-", "@")


def check_records_name(name: Name, option: str) -> None:
    if Path(name).suffix.lower() not in ("", ".csv", *_JSON_SUFFIXES):
        raise UsageError(f"{option} cannot be written as {name}; use .csv or .jsonl, or -")


def holds_json(name: Name) -> bool:
    return Path(name).suffix.lower() in _JSON_SUFFIXES


def spreadsheet_text(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


class RecordWriter:
    """Rows of numbers and text, as JSON Lines if the name ends in .jsonl and else as CSV.

    `-` is CSV on standard output. With `live`, the file appears at once and grows row by row.
    Values are written as given, so round them first. Without `columns` it is CSV with no header.
    """

    def __init__(
        self,
        outputs: Outputs,
        name: Name,
        columns: Sequence[str] | None,
        *,
        option: str = "--out",
        live: bool = False,
    ) -> None:
        if columns:
            check_records_name(name, option)
        self._outputs, self._name, self._columns = outputs, name, columns or ()
        self._json = bool(columns) and holds_json(name)
        self._path: Path | None = None
        self._file: TextIO = sys.stdout
        self._live, self._begun = live, False
        if os.fspath(name) == STANDARD_OUTPUT:
            outputs.standard_output(option)
        else:
            self._path = outputs.file(name, option)
            with writing(self._name):
                self._file = self._path.open("a", encoding="utf-8", errors="backslashreplace")
        self._csv = csv.writer(self._file, lineterminator="\n")
        outputs.add(self)

    def write(self, rows: Iterable[Sequence[object]]) -> None:
        with writing(self._name):
            if not self._begun and self._columns and not self._json:
                self._csv.writerow(map(spreadsheet_text, self._columns))
            if not self._begun and self._live and self._path:
                self._outputs.publish(self._path)
            self._begun = True
            for row in rows:
                if self._json:
                    record = dict(zip(self._columns, row, strict=True))
                    self._file.write(json.dumps(record, default=np.generic.item) + "\n")
                elif _NUMBERS.issuperset(map(type, row)):
                    self._csv.writerow(row)
                else:
                    self._csv.writerow(map(spreadsheet_text, row))
            if self._live or self._path is None:
                self._file.flush()

    def close(self) -> None:
        self.write(())
        if self._path:
            with writing(self._name):
                self._file.close()

    def abort(self) -> None:
        if self._path:
            with contextlib.suppress(OSError):
                self._file.close()
