"""Crossings of lines as records: each by itself, and their totals."""

import math
from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bgcli.tracking.analyser import Report
from bgcli.tracking.objects import Crossing
from bgcli.writers.tables import DECIMALS, Rows, Table, TableContext, Target, significant

_NOTE_EVERY = 2.0  # seconds of a live source's counts that a kill may lose
_ROUNDING = 1e-6  # seconds


class CrossingTable(Table):
    def __init__(self, context: TableContext, name: Target) -> None:
        super().__init__(context, name, "--crossings", list(Crossing._fields))

    def record(self, report: Report) -> None:
        self._write(
            each._replace(time=round(each.time, DECIMALS), speed=significant(each.speed))
            for each in report.crossings
        )


class _Interval(NamedTuple):
    start: float
    end: float
    clock: str | None  # at its start
    end_by_clock: float  # or in the recording's own time, where it has no clock


class CountTable(Table):
    """Intervals begin at multiples of their length, from midnight if there is a clock. One without
    any frame has no rows, and the first and last are cut to the recording."""

    def __init__(self, context: TableContext, name: Target, interval: float | None) -> None:
        self._length, self._clock = interval, context.info.clock
        self._shows_clock = context.origins.has_clock or bool(interval and self._clock)
        columns = ["start", "end", "line", "direction", "count"]
        columns += ["label"] * context.labelled + ["clock"] * self._shows_clock
        super().__init__(context, name, "--counts", columns)
        self._unwritten: deque[_Interval] = deque()
        self._crossings: deque[Crossing] = deque()
        self._last = self._noted = 0.0

    def record(self, report: Report) -> None:
        unwritten, clock = self._unwritten, self._clock
        times = report.table.frames["time"]
        readings, first = (clock.over(times) if clock else times) + _ROUNDING, 0
        self._crossings += report.crossings
        self._last = float(times[-1])
        while len(
            later := np.flatnonzero(
                readings[first:] >= (unwritten[-1].end_by_clock if unwritten else -math.inf)
            )
        ):
            first += int(later[0]) + 1
            unwritten.append(self._interval_at(float(times[first - 1]), float(readings[first - 1])))
        while len(unwritten) > 1 and unwritten[1].start <= report.counted:
            self._write_first()
        if self._context.info.live and unwritten and self._last >= self._noted + _NOTE_EVERY:
            self._noted = self._last
            self._write((), self._rows(unwritten[0], self._last, self._crossings))

    def finish(self) -> None:
        while self._unwritten:
            self._write_first()

    def _interval_at(self, time: float, reading: float) -> _Interval:
        length, clock = self._length, self._clock
        if not length:
            start, end, end_by_clock, shown = time, math.inf, math.inf, None
        elif clock:
            began, end_by_clock = clock.interval_at(reading, length)
            start, end, shown = clock.time_at(began), clock.time_at(end_by_clock), clock.text(began)
        else:
            start, shown = reading // length * length, None
            end = end_by_clock = start + length
        if not self._unwritten:
            start, shown = time, self._context.origins.clock(time)
        return _Interval(min(start, time), end, shown, end_by_clock)

    def _write_first(self) -> None:
        interval, crossings = self._unwritten.popleft(), []
        until = self._unwritten[0].start if self._unwritten else math.inf
        while self._crossings and self._crossings[0].time < until:
            crossings.append(self._crossings.popleft())
        end = min(interval.end, until, self._last + self._context.info.interval)
        self._write(self._rows(interval, end, crossings))

    def _rows(self, interval: _Interval, end: float, crossings: Iterable[Crossing]) -> Rows:
        counts: dict[tuple[str, str], Counter[str]] = {
            (line.name, direction): Counter()
            for line in self._context.places.lines
            for direction in line.directions
        }
        for crossing in crossings:
            counts[crossing.line, crossing.direction][crossing.label] += 1
        times = round(interval.start, DECIMALS), round(end, DECIMALS)
        clock = [interval.clock] * self._shows_clock
        return (
            (*times, *key, count, *[label] * self._context.labelled, *clock)
            for key, by_label in counts.items()
            for label, count in sorted(by_label.items()) or [("", 0)]
        )
