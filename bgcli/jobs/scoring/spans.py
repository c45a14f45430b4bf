"""Scores events against labelled spans: one must touch each `motion` span, and none a `quiet`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bgcli.errors import BgcliError
from bgcli.jobs.scoring.records import Row, spans_in


class Span(NamedTuple):
    clip: str
    kind: str
    start: float
    end: float

    def is_right(self, events: Sequence[tuple[float, float]]) -> bool:
        is_touched = any(start < self.end and end > self.start for start, end in events)
        return is_touched == (self.kind == "motion")


def labelled_spans(rows: list[Row], path: Path) -> list[Span]:
    """A row without a kind is motion, so a table of events can be the truth."""
    spans = [
        Span(str(row.get("clip", "")), str(row.get("kind", "motion")).lower(), *times)
        for row, times in zip(rows, spans_in(rows, path), strict=True)
    ]
    if strange := {span.kind for span in spans} - {"motion", "quiet"}:
        raise BgcliError(f"{path} has the kind {min(strange)!r}; use motion or quiet")
    return spans
