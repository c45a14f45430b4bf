"""Tracks that cross lines."""

import heapq
import math
from collections import deque

from bgcli.tracking.objects import Crossing, Object, TrackedFrame
from bgcli.tracking.places import Line, Places, Point

_LINGERING = 10.0  # seconds on the far side, after which a thing need not come clear of the line
_SPEED_SPAN, _SHORTEST_SPEED_SPAN = 0.5, 0.1  # seconds
_SAME_PART = 1.3  # the most by which the areas of two partial views may differ


class _Passer:
    """One track's recent path, and its standing with each line."""

    def __init__(self, thing: Object, time: float, lines: tuple[Line, ...]) -> None:
        self.last, self.time = thing, time
        self.path: deque[tuple[float, Object]] = deque()
        self.sides = {line: line.offset(thing.centre_x, thing.centre_y) > 0 for line in lines}
        self.pending: dict[Line, Crossing] = {}
        self.astride: set[Line] = set()  # counted, though it has not yet come clear


class CrossingFinder:
    """A centre that passes between a line's ends has crossed once the whole box is over.

    So a thing that dithers on a line counts once, or not at all if it turns back.
    """

    def __init__(self, places: Places, size: Point = (math.inf, math.inf)) -> None:
        """`size` is the width and height of the picture."""
        self._lines, self._ground, self._size = places.lines, places.ground, size
        self._passers: dict[int, _Passer] = {}
        self._certain: list[Crossing] = []
        self.settled = -math.inf
        """No crossing that is still to be reported comes before this time."""

    def add(self, frame: TrackedFrame) -> list[Crossing]:
        """The crossings that are now certain, in the order of their times."""
        for thing in frame.objects:
            self._follow(thing, frame.time)
        for track in frame.ended:
            passer = self._passers.pop(track)
            for line in [*passer.pending]:
                if line not in passer.astride:
                    self._count(passer, line)
        self.settled = frame.time
        for passer in self._passers.values():
            for line, crossing in [*passer.pending.items()] if passer.pending else ():
                if line in passer.astride:
                    continue
                if frame.time - crossing.time > _LINGERING:
                    self._count(passer, line)
                    passer.astride.add(line)
                else:
                    self.settled = min(self.settled, crossing.time)
        due = []
        while self._certain and self._certain[0].time <= self.settled:
            due.append(heapq.heappop(self._certain))
        return due

    def _follow(self, thing: Object, time: float) -> None:
        if not (passer := self._passers.get(thing.track)):
            passer = self._passers[thing.track] = _Passer(thing, time, self._lines)
        passer.path.append((time, thing))
        while len(passer.path) > 2 and time - passer.path[0][0] > _SPEED_SPAN:
            passer.path.popleft()
        for line in self._lines:
            offset = line.offset(thing.centre_x, thing.centre_y)
            if (offset > 0) == passer.sides[line]:
                if not (passer.pending or passer.astride):
                    continue
                passer.pending.pop(line, None)
            elif line not in passer.pending:
                self._pass(passer, line, thing, time)
            reach = abs(line.normal[0]) * thing.width + abs(line.normal[1]) * thing.height
            if abs(offset) > reach / 2:
                passer.astride.discard(line)
                if line in passer.pending:
                    self._count(passer, line)
        passer.last, passer.time = thing, time

    def _pass(self, passer: _Passer, line: Line, thing: Object, time: float) -> None:
        last = passer.last
        before, after = (line.offset(each.centre_x, each.centre_y) for each in (last, thing))
        part = before / (before - after)
        x = last.centre_x + part * (thing.centre_x - last.centre_x)
        y = last.centre_y + part * (thing.centre_y - last.centre_y)
        if not line.spans(x, y):
            passer.sides[line] = after > 0
            return
        speed = self._speed(passer)
        when = passer.time + part * (time - passer.time)
        direction = line.directions[after > 0]
        passer.pending[line] = Crossing(when, thing.track, line.name, direction, speed, "")

    def _speed(self, passer: _Passer) -> float | None:
        """Between its first and last recent views, if those show the same part of it."""
        views = [(time, thing) for time, thing in passer.path if thing.seen]
        if len(views) < max(2, len(passer.path) / 2):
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
        (width, height), (x, y) = self._size, thing.box[:2]
        return min(x, y, width - x - thing.width, height - y - thing.height) <= 0

    def _count(self, passer: _Passer, line: Line) -> None:
        crossing = passer.pending.pop(line)
        passer.sides[line] = not passer.sides[line]
        time = max(crossing.time, self.settled)
        heapq.heappush(self._certain, crossing._replace(time=time, label=passer.last.usual_label))
