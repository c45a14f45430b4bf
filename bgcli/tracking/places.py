"""Lines, zones and the ground plane, in the source's pixels."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.tracking.objects import Object
from bgcli.tracking.tables import Flags, Rows

Point = tuple[float, float]


class Line:
    def __init__(self, name: str, start: Point, end: Point, aspect: float = 1.0) -> None:
        """`aspect` is a pixel's width over its height."""
        self.name, self.start, self.end = name, start, end
        self._length = math.dist(start, end)
        self._along = across, down = [
            (b - a) / self._length for a, b in zip(start, end, strict=True)
        ]
        is_level = abs(across) * aspect >= abs(down)
        self.directions = ("up", "down") if is_level else ("left", "right")
        sign = math.copysign(1, across if is_level else -down)
        self.normal = -down * sign, across * sign  # toward the second direction

    def offset(self, x: Any, y: Any) -> Any:
        """How far points lie from the line; positive below it, or else to its right."""
        return (x - self.start[0]) * self.normal[0] + (y - self.start[1]) * self.normal[1]

    def spans(self, x: float, y: float) -> bool:
        """Whether a point lies between its ends."""
        along = (x - self.start[0]) * self._along[0] + (y - self.start[1]) * self._along[1]
        return -0.5 <= along <= self._length + 0.5


class Zone(NamedTuple):
    name: str
    pixels: NDArray[np.bool_]

    def holds(self, thing: Object) -> bool:
        return bool(self.pixels[round(thing.centre_y), round(thing.centre_x)])

    def has(self, objects: Rows) -> Flags:
        """The same for a table."""
        ys, xs = (np.rint(objects[column]).astype(np.intp) for column in ("centre_y", "centre_x"))
        return np.asarray(self.pixels[ys, xs])


class Ground:
    """Maps the picture to a plane on which distances are real."""

    def __init__(self, matrix: NDArray[np.float64], aspect: float = 1.0) -> None:
        """A homography whose divisor is positive on the ground, and not beyond its horizon."""
        self._matrix: list[float] = matrix.ravel().tolist()
        self._is_flat, self._aspect = not matrix[2, :2].any(), aspect

    @classmethod
    def from_length(cls, start: Point, end: Point, length: float, aspect: float) -> "Ground":
        scale = length / math.hypot((end[0] - start[0]) * aspect, end[1] - start[1])
        return cls(np.diag([scale * aspect, scale, 1.0]))

    @classmethod
    def from_points(
        cls, pixels: list[Point], places: list[Point], aspect: float = 1.0
    ) -> "Ground | None":
        """None if no view of a plane puts these places at these pixels."""
        seen, origin = np.array(pixels), np.mean(pixels, axis=0)
        rows = []
        for (x, y), (u, v) in zip(seen - origin, np.array(places) - places[0], strict=True):
            rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y, u], [0, 0, 0, x, y, 1, -v * x, -v * y, v]]
        system = np.array(rows)
        solution, _, rank, _ = np.linalg.lstsq(system[:, :8], system[:, 8])
        matrix = np.append(solution, 1).reshape(3, 3)
        matrix[:, 2] -= matrix[:, :2] @ origin
        in_front = (seen @ matrix[2, :2] + matrix[2, 2] > 1e-6).all()
        is_view = rank == 8 and in_front and np.linalg.cond(matrix) < 1e12
        return cls(matrix, aspect) if is_view else None

    def at(self, x: float, y: float) -> Point | None:
        a, b, c, d, e, f, g, h, i = self._matrix
        depth = g * x + h * y + i
        return ((a * x + b * y + c) / depth, (d * x + e * y + f) / depth) if depth > 1e-3 else None

    def footing(self, thing: Object) -> Point:
        """The pixel where it stands: its centre seen from above, its foot seen from the side."""
        x, y = thing.centre_x, thing.centre_y
        if self._is_flat:
            return x, y
        here, beside, below = self.at(x, y), self.at(x + 1 / self._aspect, y), self.at(x, y + 1)
        slant = 1.0
        if here and beside and below:
            slant = math.sqrt(max(0, 1 - (math.dist(here, beside) / math.dist(here, below)) ** 2))
        return x, y + slant * (thing.y + thing.height - 0.5 - y)

    def distance(self, start: Point, end: Point) -> float:
        """Between two pixels. What is beyond the horizon has none."""
        one, other = self.at(*start), self.at(*end)
        return math.dist(one, other) if one and other else 0.0


@dataclass(frozen=True)
class Places:
    lines: tuple[Line, ...] = ()
    zones: tuple[Zone, ...] = ()
    ground: Ground = Ground(np.eye(3))  # noqa: RUF009  (it never changes)
    regions: tuple[NDArray[np.bool_], ...] = ()  # watched or ignored, for drawing
