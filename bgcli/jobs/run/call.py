"""`bgcli.run`, and the job that a source calls for."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from bgcli.database import is_database
from bgcli.errors import UsageError
from bgcli.jobs.run.base import ReportingJob
from bgcli.jobs.run.job import RunJob
from bgcli.jobs.run.result import Result
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.runner import Progress
from bgcli.media import Source, is_stream
from bgcli.media.reading.sources import source_names

_INDEX_SUFFIXES = ".db", ".index", ".sqlite"
_SUMMARIES = "events", "tracks", "crossings", "counts"


def run(
    source: Source,
    *,
    progress: Progress | None = None,
    rows: Collection[str] | None = None,
    **options: Any,
) -> Result:
    """`bgcli run` as a call: `run("in.mp4", algo="mog2", out="mask.mp4", set={"history": 200})`.

    Each option is a keyword in snake case, and a list of files is one recording.
    `progress(done, total)` is called after each batch. A damaged input raises nothing: what could
    be read is kept, and the result says so.

    The result's `rows` has the tables that `rows` names, such as "objects". By default those are
    the events, tracks, crossings and counts that it writes, or all of them if it has no output.
    """
    settings = Settings.resolve(options)
    if rows is None:
        rows = _usual_rows(source, settings)
    return job_for(
        source, settings, progress=progress, rows=[rows] if isinstance(rows, str) else rows
    ).run()


def _usual_rows(source: Source, settings: Settings) -> list[str]:
    if any(map(is_stream, source_names(source))):  # they would grow without end
        return []
    if settings.outputs.keys() - {"index"}:
        return [name for name in _SUMMARIES if name in settings.outputs]
    return [*_SUMMARIES[: 4 if settings.line else 2]]


def job_for(source: Source, settings: Settings, **more: Any) -> ReportingJob:
    names = source_names(source)
    if not (index := next(filter(_is_index, names[:1] + names[1:][-1:]), None)):
        return RunJob(source, settings, **more)
    if names[1:]:
        raise UsageError(f"{index} is an index, and cannot be one of several inputs; give it alone")
    from bgcli.jobs.run.questions import IndexJob

    return IndexJob(index, settings, **more)


def _is_index(name: str) -> bool:
    """One that is so damaged as to be no database is still known by its name."""
    try:
        path = Path(name)
        return not is_stream(name) and (
            is_database(path) or (path.suffix.lower() in _INDEX_SUFFIXES and path.is_file())
        )
    except OSError:
        return False
