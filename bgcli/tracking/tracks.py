"""The tracker's last table: every object in every frame, numbered and in the source's pixels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bgcli.kernels.tracking.tables import WHOLE
from bgcli.tracking.gaps import fill_gaps
from bgcli.tracking.grid import Grid
from bgcli.tracking.objects import Object
from bgcli.tracking.store import Chunk
from bgcli.tracking.tables import Rows, Runs, Scene, in_order

OBJECT = np.dtype(
    [
        ("frame", "<i4"),  # its place among the table's frames
        *((name, "<i4") for name in ("track", "x", "y", "width", "height", "area")),
        *((name, "<f8") for name in ("centre_x", "centre_y")),
        *((name, "<i2") for name in ("label", "usual_label")),
        *((name, "?") for name in ("moving", "in_full_view", "seen")),
        ("changed", "<f4"),
    ]
)
END = np.dtype([("frame", "<i4"), ("track", "<i4")])
_MOST_FRAMES, _MOST_ROWS = 2048, 8192  # in a table


class Tracks(NamedTuple):
    """Some frames. The other two tables are in order of frame."""

    frames: Rows
    objects: Rows
    ends: Rows
    """The frames after which tracks will not be found again."""
    labels: Sequence[str] = ("",)
    before_break: bool = False

    def things(self, rows: Rows) -> list[Object]:
        """Some of its objects, one by one."""
        names = np.array(self.labels, object)
        columns = (names[rows[n]] if n.endswith("label") else rows[n] for n in Object._fields)
        return list(map(Object._make, zip(*(each.tolist() for each in columns), strict=True)))

    def part(self, first: int, stop: int) -> "Tracks":
        tables = [
            each[slice(*each["frame"].searchsorted([first, stop]))].copy()
            for each in (self.objects, self.ends)
        ]
        for table in tables:
            table["frame"] -= first
        is_end = self.before_break and stop >= len(self.frames)
        return Tracks(self.frames[first:stop], tables[0], tables[1], self.labels, is_end)


class Numbering:
    """Tracks are numbered as they first appear."""

    def __init__(self, grid: Grid, scene: Scene, last_number: int = 0) -> None:
        self._grid, self._scene, self._last_number = grid, scene, last_number
        self._numbers: dict[int, int] = {}  # of the linker's open tracks

    def tables(self, chunk: Chunk, going_on: set[int], labels: Sequence[str]) -> Iterator[Tracks]:
        rows = in_order(fill_gaps(chunk.rows, chunk.start, chunk.stop, self._scene), "track")
        rows["frame"] -= chunk.start
        tracks, numbers = Runs.of(rows["track"]), self._numbers
        keys = rows["track"][tracks.first]
        for key in keys[rows["frame"][tracks.first].argsort(kind="stable")].tolist():
            if key not in numbers:
                self._last_number = numbers[key] = self._last_number + 1
        rows["track"] = np.array([numbers[key] for key in keys.tolist()], int)[tracks.index]
        last_frames = dict(zip(keys.tolist(), rows["frame"][tracks.last].tolist(), strict=True))
        over = [key for key in numbers if chunk.is_last or key not in going_on]
        ends = np.array(sorted((last_frames.get(key, 0), numbers.pop(key)) for key in over), END)
        objects = self._in_pixels(rows.take(np.lexsort([rows["track"], rows["frame"]])))
        whole, first = Tracks(chunk.frames, objects, ends, labels, chunk.is_last), 0
        bounds = objects["frame"].searchsorted(np.arange(len(chunk.frames) + 1))
        while first < len(chunk.frames):
            fitting = int(bounds.searchsorted(bounds[first] + _MOST_ROWS, "right")) - 1
            stop = max(first + 1, min(first + _MOST_FRAMES, fitting))
            yield whole.part(first, stop)
            first = stop

    def _in_pixels(self, rows: Rows) -> Rows:
        size, cell = np.array(self._grid[:2]), np.array(self._grid[2:4])
        objects, is_whole = np.zeros(len(rows), OBJECT), rows["view"] == WHOLE
        for column in "frame", "track", "usual_label", "moving", "seen", "changed":
            objects[column] = rows[column]
        corners = np.rint(rows["box"][:, :2] * cell).clip(0, size - 1)
        sides = (np.rint(rows["box"][:, 2:] * cell) - corners).clip(1, size - corners)
        centres = (rows["centre"] * cell - 0.5).clip(0, size - 1).round(2)  # middles are whole
        objects["x"], objects["y"] = corners.T
        objects["width"], objects["height"] = sides.T
        objects["centre_x"], objects["centre_y"] = centres.T
        objects["area"] = np.rint(rows["area"] * cell.prod())
        objects["label"] = np.where(is_whole, rows["label"], rows["usual_label"])
        objects["in_full_view"] = is_whole & ~self._scene.cuts(rows["box"])
        return objects
