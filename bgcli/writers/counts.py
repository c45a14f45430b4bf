"""Crossings of lines as records: each by itself, and their totals."""

import math
from collections import Counter, deque
from collections.abc import Iterable

from bgcli.tracking.analyser import Report
from bgcli.tracking.objects import Crossing
from bgcli.writers.tables import DECIMALS, Rows, Table, TableContext, significant

_NOTE_EVERY = 2.0  # seconds of a live source's counts that a kill may lose


class CrossingTable(Table):
    def __init__(self, context: TableContext, name: str) -> None:
        super().__init__(context, name, "--crossings", list(Crossing._fields))

    def record(self, report: Report) -> None:
        self._write(
            each._replace(time=round(each.time, DECIMALS), speed=significant(each.speed))
            for frame in report.frames
            for each in frame.crossings
        )


class CountTable(Table):
    """Intervals begin at multiples of their length. One without any frame has no rows."""

    def __init__(self, context: TableContext, name: str, interval: float | None) -> None:
        columns = ["start", "end", "line", "direction", "count"] + ["label"] * context.labelled
        super().__init__(context, name, "--counts", columns)
        self._length = interval or math.inf
        self._spans: deque[list[float]] = deque()  # the start and end of each unwritten interval
        self._crossings: deque[Crossing] = deque()
        self._last = self._noted = 0.0

    def record(self, report: Report) -> None:
        for frame in report.frames:
            self._crossings += frame.crossings
            self._last = frame.time
            if not self._spans or frame.time + 1e-6 >= self._spans[-1][1]:
                self._spans.append(self._span_at(frame.time))
        while len(self._spans) > 1 and self._spans[1][0] <= report.counted:
            start, end = self._spans.popleft()
            self._write_span(start, end, self._spans[0][0])
        if self._context.info.live and self._spans and self._last >= self._noted + _NOTE_EVERY:
            self._noted = self._last
            self._write((), self._rows(self._spans[0][0], self._last, self._crossings))

    def finish(self) -> None:
        while self._spans:
            start, end = self._spans.popleft()
            end = min(end, self._last + self._context.info.interval)
            self._write_span(start, end, self._spans[0][0] if self._spans else math.inf)

    def _span_at(self, time: float) -> list[float]:
        if self._length == math.inf:
            return [time, math.inf]
        start = (time + 1e-6) // self._length * self._length
        return [start if self._spans else time, start + self._length]

    def _write_span(self, start: float, end: float, until: float) -> None:
        crossings = []
        while self._crossings and self._crossings[0].time < until:
            crossings.append(self._crossings.popleft())
        self._write(self._rows(start, end, crossings))

    def _rows(self, start: float, end: float, crossings: Iterable[Crossing]) -> Rows:
        counts: dict[tuple[str, str], Counter[str]] = {
            (line.name, direction): Counter()
            for line in self._context.places.lines
            for direction in line.directions
        }
        for crossing in crossings:
            counts[crossing.line, crossing.direction][crossing.label] += 1
        times = round(start, DECIMALS), round(end, DECIMALS)
        return (
            (*times, *key, count, *[label] * self._context.labelled)
            for key, by_label in counts.items()
            for label, count in sorted(by_label.items()) or [("", 0)]
        )
