"""Hands an index's contents to the writers, perhaps for only some time or some place."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bgcli.index.file import Index
from bgcli.jobs.run.reporting import Reporter
from bgcli.media import Video, resize
from bgcli.tracking.places import Zone
from bgcli.tracking.tracker import Tracker
from bgcli.tracking.tracks import END, Tracks
from bgcli.writers.base import Remarks
from bgcli.writers.survey import Survey


class Narrowing(NamedTuple):
    start: float = -math.inf
    end: float = math.inf
    watched: Zone | None = None


def answer(
    index: Index,
    reporter: Reporter,
    video: Video,
    narrowing: Narrowing = Narrowing(),  # noqa: B008
    tracker: Tracker | None = None,
) -> Iterator[int]:
    """It yields how many frames are done. With a `tracker`, the tracklets are linked again."""
    about, (start, end, _) = index.about(), narrowing
    with index.reading():
        remarks, video.damage = Remarks.from_json(about["remarks"]), [*about["damage"]]
    remarks.camera_moves = [time for time in remarks.camera_moves if start <= time < end]
    reporter.heed(remarks)
    if survey := reporter.wiring.survey:
        _fill(survey, index, narrowing)
    if reporter.wiring.needs_notes:  # and before any track, as after a pass over a file
        for table in _within(index.tracks(start, end), start, end):
            reporter.note(table.frames)
    tables, done = _linked_again(index, tracker) if tracker else index.tracks(start, end), 0
    for table in _narrowed(tables, narrowing):
        reporter.take(table)
        yield (done := done + len(table.frames))


def _fill(survey: Survey, index: Index, narrowing: Narrowing) -> None:
    start, end, watched = narrowing
    for glance in (each for piece in index.pieces() for each in index.glances(piece)):
        if glance.end > start and glance.start < end:
            heat = glance.heat
            if watched:
                heat = heat * (resize(watched.pixels * np.uint8(255), *heat.shape[::-1]) >= 128)
            first, last = max(glance.start, start), min(glance.end, end)
            frames = max(1, round(glance.frames * (last - first) / (glance.end - glance.start)))
            survey.include(glance._replace(start=first, end=last, frames=frames, heat=heat))


def _linked_again(index: Index, tracker: Tracker) -> Iterator[Tracks]:
    for piece in index.pieces():
        for block in index.blocks(piece):
            yield from tracker.add(block)
    yield from tracker.finish()


def _within(tables: Iterable[Tracks], start: float, end: float) -> Iterator[Tracks]:
    for table in tables:
        first, stop = table.frames["time"].searchsorted([start, end]).tolist()
        if stop - first == len(table.frames):
            yield table
        elif stop > first:
            yield table.part(first, stop)


def _narrowed(tables: Iterable[Tracks], narrowing: Narrowing) -> Iterator[Tracks]:
    """Every track that is left ends by the last frame, also in what a killed live run wrote."""
    start, end, watched = narrowing
    held, going_on = None, np.zeros(0, END["track"])
    for table in _within(tables, start, end):
        if held:
            yield held
        objects = table.objects[watched.has(table.objects)] if watched else table.objects
        going_on = np.union1d(going_on, objects["track"])
        ends = table.ends[np.isin(table.ends["track"], going_on)]
        going_on = np.setdiff1d(going_on, ends["track"], assume_unique=True)
        held = table._replace(objects=objects, ends=ends)
    if held:
        rest = np.array([(len(held.frames) - 1, track) for track in going_on.tolist()], END)
        yield held._replace(ends=np.concatenate([held.ends, rest]), before_break=True)
