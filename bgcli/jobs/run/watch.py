"""`bgcli.watch`: a run that hands over each frame with what was found in it."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bgcli.errors import UsageError
from bgcli.jobs.run.job import RunJob
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.runner import Progress
from bgcli.media import Pixels, Selection, Source, Video
from bgcli.media.reading.arrays import NAME, Arrays, Frames
from bgcli.media.reading.stretch import Stretch
from bgcli.media.time_of_day import given_clock
from bgcli.tracking.analyser import Report
from bgcli.tracking.events import Event
from bgcli.tracking.objects import Object, TrackedFrame
from bgcli.writers.base import Analysis, Watcher


@dataclass(frozen=True, eq=False)
class Step:
    number: int
    time: float
    objects: list[Object]
    event: Event | None
    """The event that this frame lies in. It goes on growing until it is over."""
    _found: Analysis = field(repr=False)
    _index: int = field(repr=False)

    @property
    def frame(self) -> Pixels:
        """(H, W, 3) BGR, or (H, W) with `grey`. It is converted only if it is asked for."""
        return self._found.batch.frames[self._index]  # type: ignore[no-any-return]

    @property
    def mask(self) -> Pixels:
        return self._found.masks[self._index]  # type: ignore[no-any-return]


def watch(
    source: Source | Frames, *, progress: Progress | None = None, **options: Any
) -> Generator[Step, None, None]:
    """Each frame of a run, with its `time`, `frame`, `mask`, `objects` and `event`.

    `source` may also be your own frames: uint8 arrays, or pairs of a time in seconds and an array.
    The options are those of `run`. Steps come a few seconds late, once their tracks are certain.
    """
    steps = _Steps()
    return steps.of(_WatchJob(source, Settings.resolve(options), progress=progress, watcher=steps))


class _Steps(Watcher):
    def __init__(self) -> None:
        self._pictures: deque[tuple[Analysis, int]] = deque()
        self._frames: deque[TrackedFrame] = deque()
        self._events: deque[Event] = deque()
        self._known = 0.0

    def write(self, found: Analysis) -> None:
        self._pictures += ((found, index) for index in range(len(found.batch)))

    def record(self, report: Report) -> None:
        self._frames += report.frames
        self._known = report.known
        for event in filter(None, [*report.events, report.open_event]):
            if event not in self._events:
                self._events.append(event)

    def of(self, job: RunJob) -> Generator[Step, None, None]:
        with closing(job.steps()) as batches:
            for _ in batches:
                yield from self._ready(job.wiring.grid.delay)
        yield from self._ready(0)

    def _ready(self, most_waiting: int) -> Iterator[Step]:
        """A frame waits to hear whether a pause ends its event, but not without limit."""
        frames, events = self._frames, self._events
        while frames and (frames[0].time < self._known or len(frames) > most_waiting):
            frame = frames.popleft()
            while len(events) > 1 and events[1].start <= frame.time + 1e-6:
                events.popleft()
            is_within = events and events[0].start <= frame.time + 1e-6 < events[0].end
            event = events[0] if is_within else None
            yield Step(frame.number, frame.time, frame.objects, event, *self._pictures.popleft())


class _WatchJob(RunJob):
    def open(self, **changes: Any) -> Video:
        source, settings = self.source, self.settings
        is_listed = isinstance(source, list | tuple) and bool(source)
        if isinstance(source[0] if is_listed else source, str | bytes | os.PathLike):
            return super().open(**changes)
        if not isinstance(source, Iterable):
            raise UsageError(f"the input must be a path, an address or frames; got {source!r:.80}")
        if cut := next((n for n in ("clips", "reel", "review") if getattr(settings, n)), None):
            raise UsageError(f"{cut} is cut from a video's own file; give its path, and not frames")
        clock = given_clock(settings.clock, [Path(NAME)], 0.0) if settings.clock else None
        form = Selection(
            settings.grey, settings.scale, step=settings.step, max_size=settings.max_size
        )
        selection = Stretch.parse(settings.start, settings.end).select(form, clock, NAME)
        return Arrays(source, selection, settings.fps, clock)
