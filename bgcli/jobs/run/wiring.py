"""Builds the writers that the settings ask for, and only the analysis that those need."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bgcli.devices import Device, get_device
from bgcli.errors import UsageError
from bgcli.image.blobs import FrameBlobs
from bgcli.jobs.run.analysis import BlobDescriber, new_analyser, warn_of_guesses
from bgcli.jobs.run.places import check_places, places_for
from bgcli.jobs.run.segmenter import Describe
from bgcli.jobs.run.settings import TABLES, Settings
from bgcli.jobs.runner import Progress
from bgcli.media import (
    Outputs,
    Video,
    VideoInfo,
    check_format,
    check_image_name,
    check_records_name,
    is_image,
    is_pattern,
)
from bgcli.media.writing.formats import CONTAINERS, suffix_of
from bgcli.models import Subtractor
from bgcli.options import flag
from bgcli.tracking.analyser import Analyser, Report
from bgcli.tracking.tables import FRAME
from bgcli.writers.base import Analysis, Watcher, Writer
from bgcli.writers.clips import Clips
from bgcli.writers.counts import CountTable, CrossingTable
from bgcli.writers.origins import Origins
from bgcli.writers.overlay import Overlay
from bgcli.writers.pictures import BackgroundImage, BackgroundVideo, Cutout, Masks, SavedModel
from bgcli.writers.replay import Replay
from bgcli.writers.tables import (
    ActivityTable,
    EventTable,
    MotTable,
    ObjectTable,
    StartTable,
    TableContext,
    TrackTable,
)
from bgcli.writers.timeline import Timeline

if TYPE_CHECKING:
    from bgcli.writers.survey import Survey

log = logging.getLogger("bgcli")


def check_names(settings: Settings, *, is_watched: bool = False) -> None:
    """Refuse what can be refused without opening the source."""
    for name, value in settings.outputs.items():
        if name == "out":
            check_format(value, "mask", flag(name))
        elif name in ("overlay", "cutout", "background") or (
            name == "activity" and is_image(value)
        ):
            check_format(value, "colour", flag(name))
        elif name == "heat_map":
            check_image_name(value, flag(name))
        elif name == "reel" and suffix_of(value) not in CONTAINERS:
            raise UsageError(f"--reel cannot be written as {value}; use {', '.join(CONTAINERS)}")
        elif name == "review" and value == "-":
            raise UsageError("--review cannot go to standard output; give a folder")
        elif name in TABLES:
            check_records_name(value, flag(name))
    piped = [flag(name) for name, value in settings.outputs.items() if value == "-"]
    if len(piped) > 1:
        raise UsageError(f"{' and '.join(piped)} both use standard output; send one to a file")
    if settings.classify and not (settings.needs_tracks or is_watched):
        raise UsageError("--classify labels objects; add --objects, or --overlay --draw boxes")
    check_places(settings)


class Wiring:
    def __init__(
        self,
        settings: Settings,
        video: Video,
        outputs: Outputs,
        model: Subtractor,
        watcher: Watcher | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._settings, self._model, info = settings, model, video.info
        self._hindsight, self._progress = info.repeatable and not watcher, progress
        self._places = places_for(settings, info)
        origins = Origins(info, bool(settings.clock))
        self._context = TableContext(outputs, info, origins, self._places, bool(settings.classify))
        self._outputs, self.frame_by_frame = outputs, False
        self._writers = self._picture_writers(video, outputs) + self._table_writers(video, outputs)
        self._writers += filter(None, [watcher])
        self._add_summaries(video, outputs)
        self.analyser: Analyser | None = None
        self.describe: Describe | None = None
        self._finds_events = settings.needs_events or bool(watcher and watcher.needs_tracks)
        self.track_count = 0 if settings.needs_tracks or self._finds_events else None
        self.event_count = 0 if self._finds_events else None
        self.crossing_count = self.track_count if settings.line else None

    def prepare(self, info: VideoInfo) -> None:
        """The model now knows its size."""
        if self.track_count is not None:
            settings, factor = self._settings, self._model.cell_size()
            self.describe = BlobDescriber(settings, self._model, info).describe
            self.analyser = new_analyser(
                settings,
                info,
                factor,
                self._places,
                events=self._finds_events,
                hindsight=self._hindsight,
            )
            self.analyser.last_number = self._outputs.last_numbers["track"]
            if self.analyser.events:
                self.analyser.events.last_number = self._outputs.last_numbers["event"]

    def _picture_writers(self, video: Video, outputs: Outputs) -> list[Writer]:
        settings, info, model = self._settings, video.info, self._model
        writers: list[Writer] = []
        painter = get_device("cpu", settings.threads)  # the frames are bound for ffmpeg anyway
        if settings.out:
            writers.append(Masks(outputs, settings.out, info))
        if settings.overlay:
            writers.append(self._overlay(settings.overlay, info, painter))
        if settings.cutout:
            writers.append(Cutout(outputs, settings.cutout, info, painter))
        if name := settings.background:
            self.frame_by_frame = not is_image(name) or is_pattern(name)
            kind = BackgroundVideo if self.frame_by_frame else BackgroundImage
            writers.append(kind(outputs, name, info, model.background))
        if settings.save_model and not info.live:
            writers.append(SavedModel(outputs, settings.save_model, model.save))
        return writers

    def _overlay(self, name: str, info: VideoInfo, painter: Device) -> Writer:
        settings, outputs = self._settings, self._outputs
        drawn = settings.draw, self._places, settings.shows_tracks
        overlay = Overlay(outputs, name, info, painter, *drawn)
        if not (settings.shows_tracks and self._hindsight):
            return overlay
        return Replay(
            overlay,
            outputs,
            name,
            info,
            with_masks="mask" in settings.draw,
            threads=settings.threads,
            progress=self._progress,
        )

    def _table_writers(self, video: Video, outputs: Outputs) -> list[Writer]:
        settings, info = self._settings, video.info
        tables: list[tuple[str | None, Callable[[TableContext, str], Writer]]] = [
            (settings.objects, ObjectTable),
            (settings.mot, MotTable),
            (settings.tracks, TrackTable),
            (settings.crossings, CrossingTable),
            (settings.counts, partial(CountTable, interval=settings.interval)),
            (settings.events, EventTable),
            (settings.starts, StartTable),
        ]
        writers = [table(self._context, name) for name, table in tables if name]
        if settings.activity and is_image(settings.activity):
            writers.append(Timeline(outputs, settings.activity, info, settings.min_share or 0))
        elif settings.activity:
            writers.append(ActivityTable(self._context, settings.activity))
        if settings.clips:
            writers.append(Clips(outputs, Path(settings.clips), video, settings.clip_codec))
        return writers

    def add_survey(self) -> "Survey":
        """The segmenter must give its labels."""
        from bgcli.writers.survey import Survey

        survey = Survey(self._context.info, self._model.device, self._model.cell_size)
        self._writers.append(survey)
        return survey

    def _add_summaries(self, video: Video, outputs: Outputs) -> None:
        """Their modules are slow to import, so only a run that has them does so."""
        settings, info = self._settings, video.info
        if settings.reel:
            from bgcli.writers.reel import Reel

            self._writers.append(Reel(outputs, settings.reel, info, self._context.origins))
        if not (settings.heat_map or settings.review):
            return
        survey = self.add_survey()
        if settings.heat_map:
            from bgcli.writers.heat_map import HeatMap

            self._writers.append(HeatMap(outputs, settings.heat_map, info, survey))
        if settings.review:
            from bgcli.writers.review.moments import FoundAgain, Held
            from bgcli.writers.review.writer import Review

            may_be_h265 = settings.clip_codec == "source" and any(
                header.codec == "hevc" for header in info.headers
            )
            clips = Path(settings.clips) if settings.clips and not may_be_h265 else None
            paths = any((settings.tracks, settings.subjects, settings.line, settings.zone))
            moments = (FoundAgain if self._hindsight else Held)(info, self._model.device)
            review = Review(self._context, settings.review, video, survey, moments, clips, paths)
            self._writers += filter(None, [review, review.previews])

    def write(self, found: Analysis, blobs: list[FrameBlobs]) -> None:
        for writer in self._writers:
            writer.write(found)
        frames = np.rec.fromarrays([found.batch.numbers, found.batch.times, found.shares], FRAME)
        for writer in self._writers:
            writer.note(frames)
        if self.analyser:
            stamps = found.batch.numbers.tolist(), found.batch.times.tolist(), found.shares.tolist()
            self._record(self.analyser.add(zip(*stamps, blobs, strict=True)))

    def interrupt(self) -> None:
        """The picture was lost: end every track and event at the last frame. More may follow."""
        if self.analyser:
            self._record(self.analyser.interrupt())

    def finish(self) -> None:
        for report in self.analyser.finish() if self.analyser else ():
            self._record(report)
        for writer in self._writers:
            with self._outputs.surviving():
                writer.finish()
        if self.analyser:
            warn_of_guesses(self.analyser)
        if (self.track_count or 0) < (wanted := self._settings.subjects or 0) and self.analyser:
            log.warning(
                "only %d of the %d subjects were ever seen; check them with --overlay",
                *(self.track_count, wanted),
            )

    def _record(self, report: Report) -> None:
        if self.track_count is not None:
            self.track_count += sum(len(frame.ended) for frame in report.frames)
        if self.crossing_count is not None:
            self.crossing_count += sum(len(frame.crossings) for frame in report.frames)
        if self.event_count is not None:
            self.event_count += len(report.events)
        for writer in self._writers:
            writer.record(report)
        self._outputs.settle()
