"""Tracks that cross lines."""

import math
from dataclasses import dataclass

import numpy as np

from bgcli.tracking.objects import Crossing, Object
from bgcli.tracking.places import Line, Places, Point
from bgcli.tracking.tables import Indices, Numbers, Rows, Runs, changes, joined
from bgcli.tracking.tracks import OBJECT, Tracks

_LINGERING = 10.0  # seconds on the far side, after which a thing need not come clear of the line
_SPEED_SPAN, _SHORTEST_SPEED_SPAN = 0.5, 0.1  # seconds
_SAME_PART = 1.3  # the most by which the areas of two partial views may differ


@dataclass
class _Standing:
    """Of a track with a line, once its centre has changed sides."""

    side: bool
    pending: Crossing | None = None
    is_astride: bool = False  # counted, though it has not yet come clear


class _Paths:
    """A table's objects by track, each after its last rows of the tables before."""

    def __init__(self, table: Tracks, earlier: Rows, earlier_times: Numbers) -> None:
        self.table, rows = table, joined(earlier, table.objects)
        times = np.append(earlier_times, table.frames["time"][table.objects["frame"]])
        order = rows["track"].argsort(kind="stable")
        self.rows, self.times, self.is_new = rows.take(order), times[order], order >= len(earlier)
        self.tracks = Runs.of(self.rows["track"])

    def recent(self, last: Indices) -> Indices:
        """The first row of the recent path up to each of some rows."""
        first = self.tracks.first[self.tracks.index[last]]
        within = self.tracks.within(self.times, last, -_SPEED_SPAN)
        return np.asarray(np.maximum(first, np.minimum(within, last - 1)))


class CrossingFinder:
    """A centre that passes between a line's ends has crossed once the whole box is over.

    So a thing that dithers on a line counts once, or not at all if it turns back.
    """

    def __init__(self, places: Places, size: Point = (math.inf, math.inf)) -> None:
        """`size` is the width and height of the picture."""
        self._lines, self._ground, self._size = places.lines, places.ground, size
        self._earlier: tuple[Rows, Numbers] = np.zeros(0, OBJECT), np.zeros(0)
        self._standings: dict[tuple[int, Line], _Standing] = {}
        self._certain: list[tuple[Crossing, int]] = []
        self.settled = -math.inf
        """No crossing that is still to be reported comes before this time."""

    def add(self, table: Tracks) -> list[tuple[Crossing, int]]:
        """The crossings that are now certain, in order of time, each with its frame's place."""
        paths, times = _Paths(table, *self._earlier), table.frames["time"]
        for line in self._lines:
            self._follow(paths, line)
        ends = {track: place for place, track in table.ends.tolist()}
        settled = float(times[-1])
        for key, standing in [*self._standings.items()]:
            self._linger(standing, times, ends.get(key[0], len(times) - 1) + 1)
            if standing.pending and not standing.is_astride:
                if key[0] in ends:
                    self._count(standing, ends[key[0]])
                else:
                    settled = min(settled, standing.pending.time)
            if key[0] in ends:
                del self._standings[key]
        tracks, self.settled = paths.tracks, settled
        is_kept = np.arange(len(paths.rows)) >= paths.recent(tracks.last)[tracks.index]
        is_kept &= ~np.isin(paths.rows["track"][tracks.first], table.ends["track"])[tracks.index]
        self._earlier = paths.rows[is_kept], paths.times[is_kept]
        certain = sorted(self._certain, key=lambda each: each[0][:4])
        self._certain = [(crossing, 0) for crossing, _ in certain if crossing.time > settled]
        return certain[: len(certain) - len(self._certain)]

    def _follow(self, paths: _Paths, line: Line) -> None:
        """Only the rows matter in which a thing changes sides, or comes clear."""
        rows, (across, down) = paths.rows, np.abs(line.normal)
        offsets = line.offset(rows["centre_x"], rows["centre_y"])
        is_clear = np.abs(offsets) > (across * rows["width"] + down * rows["height"]) / 2
        turns = changes(offsets > 0) | (changes(is_clear) & is_clear)
        at = np.flatnonzero(turns & paths.is_new & ~paths.tracks.begins)
        columns = at, paths.recent(at), rows["track"][at], rows["frame"][at], offsets[at - 1]
        for row, since, track, place, before in zip(*(c.tolist() for c in columns), strict=True):
            after = float(offsets[row])
            if (after > 0) == (before > 0) and (track, line) not in self._standings:
                continue
            standing = self._standings.setdefault((track, line), _Standing(before > 0))
            self._linger(standing, paths.table.frames["time"], place)
            if (after > 0) == standing.side:
                standing.pending = None
            elif not standing.pending:
                path = slice(since, row + 1)
                standing.pending = self._passing(paths, path, line, before / (before - after))
                standing.side ^= not standing.pending  # it went round an end
            if is_clear[row]:
                if standing.pending and standing.is_astride:  # it may have dithered for hours
                    standing.pending = standing.pending._replace(time=float(paths.times[row - 1]))
                standing.is_astride = False
                if standing.pending:
                    self._count(standing, place)

    def _passing(self, paths: _Paths, path: slice, line: Line, part: float) -> Crossing | None:
        """At the end of a path, after a part of its last step."""
        things, times = paths.table.things(paths.rows[path]), paths.times[path].tolist()
        last, thing = things[-2:]
        x = last.centre_x + part * (thing.centre_x - last.centre_x)
        y = last.centre_y + part * (thing.centre_y - last.centre_y)
        if not line.spans(x, y):
            return None
        direction = line.directions[line.offset(thing.centre_x, thing.centre_y) > 0]
        when, speed = times[-2] + part * (times[-1] - times[-2]), self._speed(times, things)
        return Crossing(when, thing.track, line.name, direction, speed, thing.usual_label)

    def _linger(self, standing: _Standing, times: Numbers, stop: int) -> None:
        """Count it if it has stayed for long by a frame before `stop`."""
        if standing.pending and not standing.is_astride:
            place = int(times.searchsorted(standing.pending.time + _LINGERING, "right"))
            if place < stop:
                self._count(standing, place)
                standing.is_astride = True

    def _speed(self, times: list[float], things: list[Object]) -> float | None:
        """Between its first and last recent views, if those show the same part of it."""
        views = [(time, thing) for time, thing in zip(times, things, strict=True) if thing.seen]
        if len(views) < max(2, len(things) / 2):
            return None
        whole = [view for view in views if not self._is_cut(view[1])]
        if whole and whole[-1][0] - whole[0][0] >= _SHORTEST_SPEED_SPAN:
            views = whole
        (began, first), (ended, last) = views[0], views[-1]
        are_alike = max(first.area, last.area) <= _SAME_PART * min(first.area, last.area)
        if ended <= began or (not are_alike and any(map(self._is_cut, (first, last)))):
            return None
        return self._ground.distance(*map(self._ground.footing, (first, last))) / (ended - began)

    def _is_cut(self, thing: Object) -> bool:
        (width, height), x, y = self._size, thing.x, thing.y
        return min(x, y, width - x - thing.width, height - y - thing.height) <= 0

    def _count(self, standing: _Standing, place: int) -> None:
        assert standing.pending
        self._certain.append((standing.pending, place))
        standing.side, standing.pending = not standing.side, None
