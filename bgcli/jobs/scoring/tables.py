"""Reads a table that is scored, or its truth, as people and spreadsheets save them."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bgcli.errors import BgcliError
from bgcli.media.writing.records import holds_json

_DELIMITERS = ",;\t "
_MOT_COLUMNS = ("frame", "id", "x", "y", "width", "height", "conf", "8", "9", "10")
_MOT_NAMES = {"bb_left": "x", "bb_top": "y", "bb_width": "width", "bb_height": "height"}
_KNOWN_COLUMNS = {"clip", "kind", "start", "end", "track", *_MOT_COLUMNS[:6]}
_DECIMAL_COMMA = re.compile(r"-?[0-9:]*,[0-9]+(?:e[-+]?[0-9]+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[,.][0-9]{3}")


@dataclass(frozen=True)
class Row:
    cells: dict[str, Any]
    where: str  # for messages
    decimal_marks: str = "."  # those that cannot be separators of thousands in its table

    def text(self, column: str) -> str:
        return str(self.cells.get(column, "")).strip()

    def with_decimal_point(self, column: str) -> str:
        text = self.text(column)
        if _THOUSANDS.fullmatch(text) and text[-4] not in self.decimal_marks:
            raise self.error(
                f"has the {column} {text!r}, which may be thousands or a fraction; "
                "write all numbers like 1234.5"
            )
        return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text

    def number(self, column: str) -> float:
        text = self.with_decimal_point(column)
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"has the {column} {text!r:.40}; write a number such as 1234.5")
        return number

    def error(self, complaint: str) -> BgcliError:
        return BgcliError(f"{self.where} {complaint}")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: list[Row]

    def require(self, *names: str) -> None:
        if self.columns and (missing := [name for name in names if name not in self.columns]):
            raise BgcliError(
                f"{self.path} has no column {missing[0]}, only {', '.join(self.columns):.200}; "
                f"it needs {', '.join(names)}"
            )


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".txt", ".csv", ".tsv") or holds_json(path)


def read_table(path: Path) -> Table:
    """One without a header is MOTChallenge's."""
    try:
        text = path.read_text("utf-8-sig")
        return _from_json(text, path) if holds_json(path) else _from_csv(text, path)
    except OSError as error:
        raise BgcliError(f"cannot read {path}: {error.strerror}; check the name") from None
    except UnicodeDecodeError:
        raise BgcliError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None


def _from_json(text: str, path: Path) -> Table:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        where = f"line {number} of {path}"
        try:
            if line.strip():
                rows.append(Row({_column(k): v for k, v in json.loads(line).items()}, where))
        except (ValueError, AttributeError, RecursionError):
            raise BgcliError(f"{where} is no JSON object; write one to a line") from None
    return Table(path, list(dict.fromkeys(name for row in rows for name in row.cells)), rows)


def _from_csv(text: str, path: Path) -> Table:
    lines = io.StringIO(text).readlines()
    first, delimiter = _beginning(lines, path)
    records = list(_records(lines, first, delimiter, path))
    if not records:
        return Table(path, [], [])
    has_header = _is_header(records[0][1])
    columns = list(map(_column, records.pop(0)[1]) if has_header else _MOT_COLUMNS)
    if twice := [name for name in _KNOWN_COLUMNS if columns.count(name) > 1]:
        raise BgcliError(f"{path} has the column {min(twice)} twice; keep one")
    known = [index for index, name in enumerate(columns) if name in _KNOWN_COLUMNS]
    marks = _decimal_marks(
        [cells[i] for _, cells in records for i in known if i < len(cells)], delimiter
    )
    rows = []
    for where, cells in records:
        if any(cells[len(columns) :]):
            raise BgcliError(
                f"{where} has {len(cells)} cells for {len(columns)} columns; "
                "write numbers like 1234.5, and put text in quotes"
            )
        rows.append(Row(dict(zip(columns, cells, strict=False)), where, marks))
    return Table(path, [name for name in columns if name], rows)


def _beginning(lines: list[str], path: Path) -> tuple[int, str]:
    """The index of the header or the first box, below any title, and the delimiter."""
    titles = []
    for index, line in enumerate(lines):
        if line.lstrip().startswith("#") or not line.strip(f'{_DELIMITERS}"\n'):
            continue
        splits = {each: _cells(line, each) for each in _DELIMITERS}
        for delimiter in ";\t, ":  # a comma may be a decimal one, and a space may be in a name
            cells = splits[delimiter]
            if _is_box(cells) or (delimiter != " " and _is_header(cells)):
                return index, delimiter
        titles.append(line.strip())
        if any(sum(map(bool, splits[each])) > 2 for each in ",;\t"):
            break  # a row, and no title
    if titles:
        raise BgcliError(
            f"{path} begins with {titles[0]!r:.80}; give it a header such as kind,start,end, "
            "or MOTChallenge's rows of frame,id,x,y,width,height"
        )
    return len(lines), ","


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line.split(delimiter)]


def _is_header(cells: list[str]) -> bool:
    return len(_KNOWN_COLUMNS.intersection(map(_column, cells))) > 1


def _is_box(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) > 4 and all(re.fullmatch(r"[-+0-9.,eE]+", cell) for cell in filled[:2])


def _column(name: str) -> str:
    name = name.strip().lower()
    return _MOT_NAMES.get(name, name)


def _records(
    lines: list[str], first: int, delimiter: str, path: Path
) -> Iterator[tuple[str, list[str]]]:
    """Each row's place and cells, leaving out empty rows and comments."""
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True, strict=True)
    where = f"line {first + 1} of {path}"
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not (cells[0].startswith("#") and not any(cells[2:])):
                yield where, cells
            where = f"line {first + reader.line_num + 1} of {path}"
    except csv.Error as error:
        raise BgcliError(f"{where} is not CSV: {error}; check its quotes") from None


def _decimal_marks(cells: list[str], delimiter: str) -> str:
    """Semicolons go with decimal commas, and so does a number such as 1,5."""
    commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    is_sure = delimiter == ";" or not all(map(_THOUSANDS.fullmatch, commas))
    return "," if commas and is_sure else "."
