"""Tables of results, as CSV or JSON Lines."""

import contextlib
import csv
import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TextIO

import numpy as np

from bgcli.errors import UsageError
from bgcli.media.pixels import Name
from bgcli.media.writing.growing import GrowingTable
from bgcli.media.writing.outputs import STANDARD_OUTPUT, Outputs, is_device, writing

Row = Sequence[object]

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


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows end in LF. They are made with CR LF, or before Python 3.13 a CR would get no quotes."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(rows)
    return "".join([f"{line[:-2]}\n" for line in lines])


class RecordWriter:
    """Rows of numbers and text, as JSON Lines if the name ends in .jsonl and else as CSV.

    `-` is CSV on standard output. For a live source, the file appears at once and grows row by row.
    Values are written as given, so round them first. Without `columns` it is CSV with no header.
    """

    def __init__(
        self, outputs: Outputs, name: Name, columns: Sequence[str] | None, *, option: str = "--out"
    ) -> None:
        if columns:
            check_records_name(name, option)
        self._outputs, self._name, self._columns = outputs, name, columns or ()
        self._json = bool(columns) and holds_json(name)
        self._header = self._text([columns] if columns and not self._json else [])
        self._growing: GrowingTable | None = None
        self._file: TextIO = sys.stdout
        if os.fspath(name) == STANDARD_OUTPUT:
            outputs.standard_output(option)
        elif outputs.live and not is_device(name):
            path = outputs.growing_file(name, option)
            self._growing = GrowingTable(outputs, name, path, self._columns, _encoded(self._header))
        else:
            path = outputs.file(name, option)
            with writing(name):
                self._file = path.open("a", encoding="utf-8", errors="backslashreplace", newline="")
        outputs.add(self)

    def _text(self, rows: Iterable[Row]) -> str:
        if self._json:
            records = (dict(zip(self._columns, row, strict=True)) for row in rows)
            return "".join(json.dumps(each, default=np.generic.item) + "\n" for each in records)
        return csv_text(
            row if _NUMBERS.issuperset(map(type, row)) else map(spreadsheet_text, row)
            for row in rows
        )

    def write(self, rows: Iterable[Row], still_open: Iterable[Row] = ()) -> None:
        """`still_open` is the next rows as far as they are known. If a live run is killed before
        it writes them, the next run does."""
        if self._growing:
            rows, still_open = list(rows), list(still_open)
            open_text = _encoded(self._text(still_open)).decode()
            self._growing.write(_encoded(self._text(rows)), rows + still_open, open_text)
            return
        with self._outputs.surviving(), writing(self._name):
            text, self._header = self._header + self._text(rows), ""
            self._file.write(text)
            if self._outputs.live or self._file is sys.stdout:
                self._file.flush()

    def close(self) -> None:
        if self._growing:
            return
        self.write(())
        if os.fspath(self._name) != STANDARD_OUTPUT:
            with writing(self._name):
                self._file.close()

    def abort(self) -> None:
        if os.fspath(self._name) != STANDARD_OUTPUT and not self._growing:
            with contextlib.suppress(OSError):
                self._file.close()


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
