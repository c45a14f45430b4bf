"""Scores events against labelled spans: one must touch each `motion` span, and none a `quiet`."""

import contextlib
import logging
from collections.abc import Sequence
from typing import NamedTuple

from bgcli.errors import BgcliError
from bgcli.jobs.scoring.tables import Row, Table
from bgcli.media import parse_time

_OTHER_NAMES_OF_CLIP = {"file", "filename", "input", "path", "recording", "source", "video"}

log = logging.getLogger("bgcli")


class Span(NamedTuple):
    clip: str
    kind: str
    start: float
    end: float

    def is_right(self, events: Sequence[tuple[float, float]]) -> bool:
        is_touched = any(start < self.end and end > self.start for start, end in events)
        return is_touched == (self.kind == "motion")


def holds_spans(table: Table) -> bool:
    return not {"kind", "start", "end"}.isdisjoint(table.columns) and "frame" not in table.columns


def events_in(table: Table) -> list[tuple[float, float]]:
    table.require("start", "end")
    _refuse_several_videos(table, {"input"}, "score the events of one at a time")
    return list(map(_times, table.rows))


def labelled_spans(table: Table) -> list[Span]:
    """Bare spans are motion, and so are the rows of --events."""
    is_bare = {*table.columns} <= {"clip", "start", "end"}
    is_events = "kind" not in table.columns and all(r.text("event").isdigit() for r in table.rows)
    has_kinds = not (is_bare or is_events)
    table.require(*["kind"] * has_kinds, "start", "end")
    if not table.rows:
        raise BgcliError(f"{table.path} has no spans; add rows of kind,start,end")
    if is_bare:
        log.warning("%s has no column kind, so every span is taken as motion", table.path)
    if "clip" not in table.columns:
        names = _OTHER_NAMES_OF_CLIP if has_kinds else {"input"}
        _refuse_several_videos(table, names, "call that column clip")
    names_clips = any(row.text("clip") for row in table.rows)
    spans = []
    for row in table.rows:
        kind = row.text("kind").lower() if has_kinds else "motion"
        if kind not in ("motion", "quiet"):
            raise row.error(f"has the kind {kind!r}; use motion or quiet")
        if names_clips and not row.text("clip"):
            raise row.error("has no clip; name it in every row")
        spans.append(Span(row.text("clip"), kind, *_times(row)))
    return spans


def _refuse_several_videos(table: Table, columns: set[str], remedy: str) -> None:
    for column in sorted(columns):
        if len({row.text(column) for row in table.rows}) > 1:
            raise BgcliError(f"{table.path} names several videos in its column {column}; {remedy}")


def _times(row: Row) -> tuple[float, float]:
    start, end = _time(row, "start"), _time(row, "end")
    if end < start:
        raise row.error(
            f"runs backward, from {row.text('start')} to {row.text('end')}; "
            "give the start and the end, each from the beginning of the video"
        )
    return start, end


def _time(row: Row, column: str) -> float:
    value: str | float = row.with_decimal_point(column)
    with contextlib.suppress(ValueError):
        value = float(value)  # which a spreadsheet may have given an exponent
    return parse_time(value, f"the {column} in {row.where}")
