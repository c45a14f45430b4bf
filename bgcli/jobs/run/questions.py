"""A run on an index, which answers from what was measured and refuses what was not."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bgcli.devices import get_device
from bgcli.errors import BgcliError, UsageError
from bgcli.index.file import Index
from bgcli.index.recording import find_files, restored
from bgcli.jobs.run.answering import Narrowing, answer
from bgcli.jobs.run.base import ReportingJob, files_read
from bgcli.jobs.run.recipe import REGIONS, measuring_settings
from bgcli.jobs.run.roi import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.media import Pixels, Selection, Video, VideoInfo, format_time
from bgcli.media.reading.stretch import Stretch
from bgcli.media.time_of_day import given_clock
from bgcli.options import flag
from bgcli.tracking.grid import Grid
from bgcli.tracking.places import Zone
from bgcli.tracking.tracker import Tracker

_OF_THE_MODEL = "out", "cutout", "background", "save_model"
_OF_FRAMES = "overlay", "clips", "reel", "review"
_ROUNDING = 1e-7  # seconds, as a reader's start and end have


class _Indexed(Video):
    """What is known of footage whose frames are not read."""

    def __init__(self, info: VideoInfo) -> None:
        super().__init__()
        self.info = info

    def read_into(self, frame: Pixels) -> None:
        return None

    def interrupt(self) -> None:
        pass

    def release(self) -> None:
        pass


class IndexJob(ReportingJob):
    def __init__(self, source: str, settings: Settings, **more: Any) -> None:
        more["device"] = get_device("cpu", settings.threads)
        super().__init__(source, settings, **more)

    def check(self) -> None:
        settings = self.settings
        for name in _OF_THE_MODEL:
            if getattr(settings, name):
                raise self._needs_measuring(flag(name))
        if settings.overlay and self.wanted.frames:
            raise UsageError(
                f"{self.source} holds no masks for --overlay; add --draw boxes,tracks, "
                "or give the video"
            )
        if settings.index and Path(settings.index).resolve() != Path(self.source).resolve():
            raise UsageError(f"{self.source} is an index already; leave out --index")
        self._also_read = [self.source, *files_read(settings), *settings.config_files]

    def _needs_measuring(self, what: str) -> UsageError:
        return UsageError(
            f"{what} needs the footage measured again; give the video, and not {self.source}"
        )

    def open(self, **changes: Any) -> Video:
        path = Path(self.source)
        self._index = index = self.resources.enter_context(Index.open(path, self.source))
        self._about = about = index.about()
        with index.reading():
            files = find_files(about, path)
            info = restored(about, files or [Path(name) for name in about["files"]])
            self._grid, self.algo = Grid(**about["grid"]), str(about["algo"])
            measured, shows_clock = dict(about["settings"]), about["shows_clock"]
        if not files and (name := next((n for n in _OF_FRAMES if getattr(self.settings, n)), None)):
            if not info.repeatable:
                raise UsageError(f"{flag(name)} shows frames, and {self.source} is of a stream")
            raise BgcliError(
                f"{flag(name)} shows frames of {info.name}, which is gone or has changed; "
                f"put it beside {self.source}"
            )
        info = self._with_clock(info)
        watched = self._watched(self._new_regions(measured), info)
        info, self._narrowing = self._narrowed(info, watched)
        # The writers ask only whether there is a clock and a classifier.
        clock = self.settings.clock or ("as measured" if shows_clock else None)
        kept = {name: measured[name] for name in ("subjects", "classify")}
        self.settings = self.settings.changed(**kept, clock=clock, index=None)
        return _Indexed(info)

    def _new_regions(self, measured: dict[str, Any]) -> list[str]:
        """Any other setting that shapes a measurement must be as it was, or be left out."""
        given, usual = measuring_settings(self.settings), measuring_settings(Settings())
        if self.settings.algo:
            usual["algo"] = None
        for key, value in given.pop("parameters").items():
            if measured["parameters"].get(key) != value:
                raise self._needs_measuring(f"--set {key}")
        new = [
            name for name, value in given.items() if value not in (usual[name], measured.get(name))
        ]
        for name in new:
            if name not in REGIONS or (name == "roi" and measured["roi"]):
                was = json.dumps(measured.get(name))
                shown = "" if "sha256" in was or was == "null" else f", which was {was},"
                raise self._needs_measuring(f"another {flag(name)}{shown}")
        return new

    def _watched(self, new_regions: list[str], info: VideoInfo) -> Zone | None:
        settings = self.settings
        if not new_regions:
            return None
        if settings.activity or settings.min_share is not None or "activity" in self._rows:
            share = "--activity" if settings.min_share is None else "--min-share"
            raise self._needs_measuring(f"{share} with a new {flag(new_regions[0])}")
        pixels = watched_pixels(settings.roi, settings.ignore, replace(info, selection=Selection()))
        assert pixels is not None
        return Zone("", pixels > 0)

    def _with_clock(self, info: VideoInfo) -> VideoInfo:
        if not (clock := self.settings.clock):
            return info
        if not info.segments:
            names = info.images or [Path(info.name)]
            return replace(info, clock=given_clock(clock, names, 1 / info.rate))
        if clock == self._about.get("given_clock"):
            return info
        if info.segments[1:]:  # it would lay them out anew
            raise self._needs_measuring("another --clock for several files")
        from bgcli.media.reading.timeline import place

        return replace(info, clock=place(info.segments, clock).clock)

    def _narrowed(self, info: VideoInfo, watched: Zone | None) -> tuple[VideoInfo, Narrowing]:
        settings, measured = self.settings, info.selection
        asked = Stretch.parse(settings.start, settings.end).select(
            measured, info.clock, self.source
        )
        if asked.start is not None and asked.start < (measured.start or 0):
            raise self._needs_measuring(f"a --start before {format_time(measured.start or 0)}")
        if asked.end and measured.end and asked.end > measured.end:
            raise self._needs_measuring(f"an --end after {format_time(measured.end)}")
        start = (asked.start or -math.inf) - _ROUNDING
        end = (asked.end or math.inf) - _ROUNDING
        times = (table.frames["time"] for table in self._index.tracks(start, end))
        within = (each[(each >= start) & (each < end)] for each in times)
        if (first := next((float(each[0]) for each in within if len(each)), None)) is None:
            raise asked.nothing_in(self.source, 0.0, None)
        selection = replace(
            measured, start=first if asked.start else measured.start, end=asked.end or measured.end
        )
        if selection != measured:
            spans = [(each.start, each.end) for each in info.segments]
            info = replace(
                info,
                selection=selection,
                frames=(info.frames and spans and selection.count(spans, info.rate)) or None,
            )
        return info, Narrowing(start, end, watched)

    def start(self) -> None:
        self.wire(self.open_outputs(self._also_read), self._grid, None)

    def work(self) -> Iterator[None]:
        settings, tracker = self.settings, None
        if settings.track_gap not in (None, self._about["track_gap"]):
            gap, subjects = settings.track_gap, settings.subjects
            tracker = Tracker(self._grid, hindsight=True, gap=gap, subjects=subjects)
        for frames in answer(self._index, self.reporter, self.video, self._narrowing, tracker):
            self.video.frames_read = frames
            yield
        if self.wiring.survey and self.wiring.survey.is_empty:
            raise BgcliError(
                f"{self.source} holds no picture of the scene, as its run was killed early"
            )
        self.video.say_damage()

    def finish(self) -> None:
        self.reporter.finish()
