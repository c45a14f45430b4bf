"""The boxes in a table of --objects, or in MOTChallenge's text."""

from bgcli.jobs.scoring.tables import Row, Table
from bgcli.jobs.scoring.tracks import Boxes

_BOX = ("x", "y", "width", "height")


def boxes_in(table: Table, *, is_truth: bool = False) -> Boxes:
    """Frames and pixels count from 0, and a pixel's middle is at a half."""
    is_mot = "track" not in table.columns
    identity, first = ("id", 1) if is_mot else ("track", 0)  # of frames and of pixels alike
    table.require("frame", identity, *_BOX)
    boxes: dict[int, dict[int, tuple[float, ...]]] = {}
    for row in table.rows:
        frame, track = _whole(row, "frame") - first, _whole(row, identity)
        x, y, width, height = map(row.number, _BOX)
        if is_truth and row.text("conf") and row.number("conf") == 0:
            continue
        if frame < 0:
            raise row.error(f"has the frame {frame + first}; count frames from {first}")
        if min(width, height) < 0:
            raise row.error("has a box with a side below 0; give x,y,width,height")
        if track in boxes.setdefault(frame, {}):
            raise row.error(
                f"has a second box of {identity} {track} in frame {frame + first}; "
                "give one video's tracks, each with its own number"
            )
        x, y = x - first, y - first
        centre = x + width / 2, y + height / 2
        if "centre_x" in table.columns:
            centre = row.number("centre_x") + 0.5, row.number("centre_y") + 0.5
        boxes[frame][track] = (x, y, width, height, *centre)
    return boxes


def _whole(row: Row, column: str) -> int:
    if not (number := row.number(column)).is_integer():
        raise row.error(f"has the {column} {row.text(column)!r}; write a whole number, like 1234")
    return int(number)
