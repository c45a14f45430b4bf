"""Reads the tables that are scored, and their truth."""

import csv
import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bgcli.errors import BgcliError
from bgcli.jobs.scoring.tracks import Boxes
from bgcli.media import parse_time
from bgcli.media.writing.records import holds_json

Row = Mapping[str, Any]
_MOT_COLUMNS = ("mot_frame", "track", "x", "y", "width", "height", "considered")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".txt", ".csv") or holds_json(path)


def read_rows(path: Path) -> list[Row]:
    """A table whose first line is of numbers is MOTChallenge's."""
    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        if holds_json(path):
            return [dict(json.loads(line)) for line in lines]
        rows = [[field.strip() for field in row] for row in csv.reader(lines)]
    except OSError as error:
        raise BgcliError(f"cannot read {path}: {error.strerror}; check the name") from None
    except (ValueError, TypeError, csv.Error) as error:
        raise BgcliError(f"{path} is not CSV or JSON Lines in UTF-8: {error}") from None
    is_mot = not rows or rows[0][0][:1].isdigit()
    columns = _MOT_COLUMNS if is_mot else [name.lower() for name in rows.pop(0)]
    return [dict(zip(columns, row, strict=False)) for row in rows]


def boxes_in(rows: list[Row], path: Path, *, is_truth: bool = False) -> Boxes:
    """Frames count from 0, and a pixel's middle is at a half."""
    boxes: dict[int, dict[int, tuple[float, ...]]] = {}
    for place, row in enumerate(rows, 1):
        try:
            frame = float(row["mot_frame"]) - 1 if "mot_frame" in row else float(row["frame"])
            x, y, width, height = (float(row[name]) for name in ("x", "y", "width", "height"))
            centre = x + width / 2, y + height / 2
            if "centre_x" in row:
                centre = float(row["centre_x"]) + 0.5, float(row["centre_y"]) + 0.5
            if not math.isfinite(sum(centre)):
                raise ValueError
            if not (is_truth and float(row.get("considered", 1)) == 0):
                track = int(float(row["track"]))
                boxes.setdefault(int(frame), {})[track] = (x, y, width, height, *centre)
        except (KeyError, ValueError, TypeError, OverflowError):
            raise BgcliError(
                f"row {place} of {path} is no box; give --objects, or MOTChallenge's "
                "frame,id,x,y,width,height"
            ) from None
    return boxes


def spans_in(rows: list[Row], path: Path) -> Iterator[tuple[float, float]]:
    for place, row in enumerate(rows, 1):
        name = f"each time in row {place} of {path}"
        yield parse_time(row.get("start", ""), name), parse_time(row.get("end", ""), name)
