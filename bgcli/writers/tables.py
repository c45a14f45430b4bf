"""Objects, tracks, events and activity as records, in the source's coordinates and times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bgcli.media import Outputs, RecordWriter, VideoInfo
from bgcli.tracking.analyser import Report
from bgcli.tracking.events import Event
from bgcli.tracking.objects import Object
from bgcli.tracking.places import Places
from bgcli.tracking.tables import Rows as Frames
from bgcli.writers.base import Writer
from bgcli.writers.origins import Origins

DECIMALS = 6
Row = Sequence[object]
Rows = Iterable[Sequence[Any]]
KeptRows = list[dict[str, Any]]
Target = str | KeptRows
"""A file's name, or a list to fill."""


@dataclass(frozen=True)
class TableContext:
    """What the tables of one run have in common."""

    outputs: Outputs
    info: VideoInfo
    origins: Origins
    places: Places
    labelled: bool


class _Keeper:
    def __init__(self, kept: KeptRows, columns: list[str]) -> None:
        self._kept, self._columns = kept, columns

    def write(self, rows: Rows, still_open: Rows) -> None:
        self._kept += (dict(zip(self._columns, row, strict=True)) for row in rows)


class Table(Writer):
    """Where there is a clock, its time follows the other columns, unless they include it."""

    def __init__(
        self, context: TableContext, name: Target, option: str, columns: list[str]
    ) -> None:
        self._context = context
        self._adds_clock = context.origins.has_clock and "clock" not in columns
        self._timed = columns.index("time" if "time" in columns else "start")
        self.columns = columns + ["clock"] * self._adds_clock
        self._records = (
            RecordWriter(context.outputs, name, self.columns, option=option)
            if isinstance(name, str)
            else _Keeper(name, self.columns)
        )

    def _write(self, rows: Rows, still_open: Rows = ()) -> None:
        if self._adds_clock:
            clock, timed = self._context.origins.clock, self._timed
            rows, still_open = (
                [(*r, clock(r[timed])) for r in each] for each in (rows, still_open)
            )
        self._records.write(rows, still_open)


class ObjectTable(Table):
    def __init__(self, context: TableContext, name: Target) -> None:
        self._fields = 8 + context.labelled
        columns = ["frame", "time", *Object._fields[: self._fields]]
        columns += ["clock"] * context.origins.has_clock + ["seen"]
        super().__init__(context, name, "--objects", columns)

    def record(self, report: Report) -> None:
        origins = self._context.origins
        self._write(
            (frame.number, time, *thing[: self._fields], *clock, int(thing.seen))
            for frame in report.frames
            if frame.objects
            for time in [round(frame.time, DECIMALS)]
            for clock in [[origins.clock(time)] if origins.has_clock else []]
            for thing in frame.objects
        )


class MotTable(Writer):
    """MOTChallenge's text, which counts frames and pixels from 1 and has no header."""

    def __init__(self, context: TableContext, name: str) -> None:
        self._records = RecordWriter(context.outputs, name, None, option="--mot")

    def record(self, report: Report) -> None:
        self._records.write(
            (frame.number + 1, each.track, each.x + 1, each.y + 1, *each[3:5], 1, -1, -1, -1)
            for frame in report.frames
            for each in frame.objects
        )


class TrackTable(Table):
    def __init__(self, context: TableContext, name: Target) -> None:
        columns = ["track", "start", "end", "distance", "mean_speed", "label"]
        zones = [f"time_in_{zone.name}" for zone in context.places.zones]
        super().__init__(context, name, "--tracks", columns + zones)

    def record(self, report: Report) -> None:
        self._write(
            (
                track,
                round(start, DECIMALS),
                round(end, DECIMALS),
                significant(distance),
                significant(speed),
                label,
                *(round(time, DECIMALS) for time in zone_times),
            )
            for track, start, end, distance, label, zone_times, speed in report.tracks
        )


def significant(measure: float | None) -> float | None:
    """Its unit is the user's, so no number of decimals suits all."""
    return None if measure is None else float(f"{measure:.6g}")


class EventTable(Table):
    def __init__(self, context: TableContext, name: Target) -> None:
        columns = ["event", "start", "end", "peak_time", "peak_share", "file", "file_time", "clock"]
        columns += ["x", "y", "width", "height", "tracks"]
        columns += ["zones"] * bool(context.places.zones) + ["labels"] * context.labelled
        super().__init__(context, name, "--events", columns)

    def row(self, event: Event) -> Row:
        context = self._context
        file, file_time = context.origins.locate(event.start)
        times = event.start, event.end, event.peak_time, event.peak_share
        return [
            event.number,
            *(round(value, DECIMALS) for value in times),
            *(file, round(file_time, DECIMALS), context.origins.clock(event.start)),
            *(event.box or [None] * 4),
            len(event.tracks),
            *[";".join(sorted(event.zones))] * bool(context.places.zones),
            *[";".join(sorted(event.labels))] * context.labelled,
        ]

    def record(self, report: Report) -> None:
        self._write(map(self.row, report.events), map(self.row, filter(None, [report.open_event])))


class StartTable(Table):
    """Each event as soon as it is known to have begun, for a script that acts on it."""

    def __init__(self, context: TableContext, name: Target) -> None:
        super().__init__(context, name, "--starts", ["event", "start"])
        self._last = 0

    def record(self, report: Report) -> None:
        events = filter(None, (*report.events, report.open_event))
        rows = [(e.number, round(e.start, DECIMALS)) for e in events if e.number > self._last]
        self._last = rows[-1][0] if rows else self._last
        self._write(rows)


class ActivityTable(Table):
    def __init__(self, context: TableContext, name: Target) -> None:
        super().__init__(context, name, "--activity", ["frame", "time", "share"])

    def note(self, frames: Frames) -> None:
        times, shares = frames["time"].round(DECIMALS), frames["share"].round(DECIMALS + 2)
        self._write(zip(frames["number"].tolist(), times.tolist(), shares.tolist(), strict=True))
