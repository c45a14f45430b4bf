"""Puts a recorder's segments on one timeline, each where its own clock says."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from bgcli.media.reading.info import Segment
from bgcli.media.reading.overlaps import repeated_length
from bgcli.media.time_of_day import (
    TimeOfDay,
    is_for_names,
    readings_by_pattern,
    readings_in_names,
    resolution_of,
)

_SLOW_CLOCK = 5.0  # seconds by which a file may outlast its share of the clock without remark
_ROUNDING = 0.02  # seconds


class _Clocks(NamedTuple):
    """What each file's own clock reads at its first frame."""

    readings: Sequence[float]
    source: str  # for a note; empty if it is no time of day
    resolution: float = 1.0


@dataclass
class Timeline:
    segments: list[Segment] = field(default_factory=list)
    clock: TimeOfDay | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def place(files: Sequence[Segment], clock: str | None) -> Timeline:
    """Each of `files` has its own times so far. `clock` is what the user gave."""
    timeline, own = Timeline(), _own_clocks(files, clock)
    if own.source and (is_for_names(clock) or _can_be_true(files, own)):
        order = sorted(range(len(files)), key=own.readings.__getitem__)
        files = [files[index] for index in order]
        own = own._replace(readings=[own.readings[index] for index in order])
    readings = _join(files, own, timeline)
    if clock and not is_for_names(clock):
        zero = datetime.fromisoformat(clock).timestamp() + files[0].start
        readings = [zero + (reading - readings[0]) for reading in readings]
    if clock or own.source:
        timeline.clock = TimeOfDay.set_at(
            [each.start for each in timeline.segments], readings, clock
        )
    if own.source and not is_for_names(clock) and files[1:]:
        timeline.notes.append(f"the {len(files)} files are placed in time by {own.source}")
    return timeline


def _own_clocks(files: Sequence[Segment], clock: str | None) -> _Clocks:
    paths, lengths = [each.path for each in files], [each.end - each.start for each in files]

    def at_first_frames(readings: Sequence[float]) -> list[float]:
        return [reading + each.start for reading, each in zip(readings, files, strict=True)]

    if clock and is_for_names(clock):
        readings = at_first_frames(readings_by_pattern(paths, lengths, clock))
        return _Clocks(readings, "--clock", resolution_of(clock))
    stated = []
    if all(tags := [each.header.created or 0.0 for each in files]):
        stated.append(_Clocks(tags, "their creation times"))
    if in_names := readings_in_names(paths, lengths):
        stated.append(_Clocks(at_first_frames(in_names), "the times in their names"))
    likely = (each for each in stated if _can_be_true(files, each))
    return next(itertools.chain(likely, stated, _without_time_of_day(files, lengths)))


def _without_time_of_day(files: Sequence[Segment], lengths: Sequence[float]) -> Iterator[_Clocks]:
    """MPEG's timestamps may run on from file to file. Else each begins where the last ends."""
    stamps = [each.start - each.shift for each in files]
    steps = (after - before for before, after in itertools.pairwise(stamps))
    if all(each.header.may_jump for each in files) and all(
        step > max(length - 1, length / 2) for step, length in zip(steps, lengths, strict=False)
    ):
        yield _Clocks(stamps, "")
    yield _Clocks([0.0, *itertools.accumulate(lengths[:-1])], "")


def _can_be_true(files: Sequence[Segment], clocks: _Clocks) -> bool:
    """The chapters of one film share a time, and a converted file has that of its conversion."""
    spans = sorted(zip(clocks.readings, (each.end - each.start for each in files), strict=True))
    return all(
        later - reading > min(length / 2, length - clocks.resolution)
        for (reading, length), (later, _) in itertools.pairwise(spans)
    )


def _join(files: Sequence[Segment], own: _Clocks, timeline: Timeline) -> list[float]:
    """Fills the timeline's segments, and returns the clock's reading at the start of each."""
    segments, readings = timeline.segments, [own.readings[0]]
    segments.append(files[0])
    slack = own.resolution - _ROUNDING
    for file, (stated_before, stated) in zip(
        files[1:], itertools.pairwise(own.readings), strict=True
    ):
        last = segments[-1]
        reading = readings[-1] + last.end - last.start
        gap, overlap = stated - reading, 0.0
        if gap >= slack:
            reading = stated
        elif gap <= -slack:
            is_new = abs(stated - stated_before) >= slack
            if is_new and (repeated := repeated_length(last, file, -gap, slack)):
                overlap = repeated
            else:
                reading = stated if is_new else reading
                if gap < -_SLOW_CLOCK and not timeline.warnings:
                    timeline.warnings.append(
                        f"by its clock, {file.path} begins {-gap:.0f} s before {last.path} ends, "
                        "so it is read after it; `bgcli batch` takes files of several cameras"
                    )
        if overlap > file.end - file.start - 0.5 / file.header.rate:
            timeline.notes.append(f"{file.path} only repeats {last.path}, and is passed over")
            continue
        segments.append(_after(last, file, gap if gap >= slack else 0.0, overlap))
        readings.append(reading)
    if repeated := sum(each.overlap for each in segments):
        timeline.notes.append(f"{repeated:.1f} s are in two files, and are read once")
    return readings


def _after(last: Segment, file: Segment, gap: float, overlap: float) -> Segment:
    later = last.end + gap - overlap - file.start
    frames = last.bookmarks.totals()[0] - last.frames_repeated
    return replace(
        file,
        start=last.end + gap,
        end=file.end + later,
        shift=file.shift + later,
        first_number=last.first_number + frames,
        origin=later,
        overlap=overlap,
    )
