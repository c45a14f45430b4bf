"""Tracks that cross lines."""

import heapq
import math
from collections import deque

from bgcli.tracking.objects import Crossing, Object, TrackedFrame
from bgcli.tracking.places import Line, Places, Point

_LINGERING = 10.0  # seconds on the far side, after which a thing need not come clear of the line
_SPEED_SPAN = 0.5  # seconds


class _Passer:
    """One track's recent path, and its standing with each line."""

    def __init__(self, thing: Object, time: float, lines: tuple[Line, ...]) -> None:
        self.last, self.time = thing, time
        self.path: deque[tuple[float, Point]] = deque()
        self.sides = {line: line.offset(thing.centre_x, thing.centre_y) > 0 for line in lines}
        self.pending: dict[Line, Crossing] = {}
        self.astride: set[Line] = set()  # counted, though it has not yet come clear


class CrossingFinder:
    """A centre that passes between a line's ends has crossed once the whole box is over.

    So a thing that dithers on a line counts once, or not at all if it turns back.
    """

    def __init__(self, places: Places) -> None:
        self._lines, self._ground = places.lines, places.ground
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
            for line, crossing in [*passer.pending.items()]:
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
        passer.path.append((time, self._ground.footing(thing)))
        while len(passer.path) > 2 and time - passer.path[0][0] > _SPEED_SPAN:
            passer.path.popleft()
        for line in self._lines:
            offset = line.offset(thing.centre_x, thing.centre_y)
            if (offset > 0) == passer.sides[line]:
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
        (began, start), (_, end) = passer.path[0], passer.path[-1]
        speed = self._ground.distance(start, end) / (time - began)
        when = passer.time + part * (time - passer.time)
        direction = line.directions[after > 0]
        passer.pending[line] = Crossing(when, thing.track, line.name, direction, speed, "")

    def _count(self, passer: _Passer, line: Line) -> None:
        crossing = passer.pending.pop(line)
        passer.sides[line] = not passer.sides[line]
        time = max(crossing.time, self.settled)
        heapq.heappush(self._certain, crossing._replace(time=time, label=passer.last.usual_label))
