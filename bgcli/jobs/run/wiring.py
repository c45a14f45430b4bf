"""Builds the writers that the settings ask for."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bgcli.devices import Device, get_device
from bgcli.errors import UsageError
from bgcli.jobs.run.places import check_places, places_for
from bgcli.jobs.run.settings import TABLES, Settings
from bgcli.jobs.runner import Progress
from bgcli.media import (
    Outputs,
    Video,
    check_format,
    check_image_name,
    check_records_name,
    is_image,
    is_pattern,
)
from bgcli.media.writing.formats import CONTAINERS, suffix_of
from bgcli.media.writing.outputs import is_device
from bgcli.models import Subtractor
from bgcli.options import flag
from bgcli.tracking.grid import Grid
from bgcli.writers.base import Watcher, Writer
from bgcli.writers.clips import Clips
from bgcli.writers.counts import CountTable, CrossingTable
from bgcli.writers.origins import Origins
from bgcli.writers.overlay import Overlay
from bgcli.writers.pictures import BackgroundImage, BackgroundVideo, Cutout, Masks, SavedModel
from bgcli.writers.replay import Replay
from bgcli.writers.tables import (
    ActivityTable,
    EventTable,
    KeptRows,
    MotTable,
    ObjectTable,
    StartTable,
    TableContext,
    TrackTable,
)
from bgcli.writers.timeline import Timeline

if TYPE_CHECKING:
    from bgcli.writers.survey import Survey


def check_names(settings: Settings) -> None:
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
        elif name == "index" and (value == "-" or is_device(value)):
            raise UsageError(f"--index must be a file, such as in.db; got {value}")
        elif name in TABLES:
            check_records_name(value, flag(name))
    piped = [flag(name) for name, value in settings.outputs.items() if value == "-"]
    if len(piped) > 1:
        raise UsageError(f"{' and '.join(piped)} both use standard output; send one to a file")
    check_places(settings)


class Wiring:
    """`model` is None where all comes from an index. `rows` are to be filled with those tables."""

    def __init__(
        self,
        settings: Settings,
        video: Video,
        outputs: Outputs,
        grid: Grid,
        model: Subtractor | None,
        *,
        rows: Mapping[str, KeptRows],
        watcher: Watcher | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._settings, self._progress, info = settings, progress, video.info
        self.info, self.outputs, self.grid = info, outputs, grid
        shows_frames = settings.clips or settings.reel or settings.review or settings.shows_tracks
        # A piped recording's frames cannot be read again, but its tables can wait for its end.
        self.has_hindsight = not watcher and (info.repeatable or not (info.live or shows_frames))
        self.places = places_for(settings, info)
        origins = Origins(info, bool(settings.clock))
        self._context = TableContext(outputs, info, origins, self.places, bool(settings.classify))
        self._device = model.device if model else get_device("cpu", settings.threads)
        self.masks: Masks | None = None
        self.background: BackgroundImage | None = None
        self.survey: Survey | None = None
        self.writers: list[Writer] = []
        self._add_pictures(model)
        self._add_tables(rows)
        if settings.clips:
            self.writers.append(Clips(outputs, Path(settings.clips), video, settings.clip_codec))
        self.writers += filter(None, [watcher])
        self._add_summaries(video, outputs)

    @property
    def needs_notes(self) -> bool:
        return any(type(writer).note is not Writer.note for writer in self.writers)

    def _add_pictures(self, model: Subtractor | None) -> None:
        settings, info, outputs, writers = self._settings, self.info, self.outputs, self.writers
        painter = get_device("cpu", settings.threads)  # the frames are bound for ffmpeg anyway
        if settings.out:
            self.masks = Masks(outputs, settings.out, info)
            writers.append(self.masks)
        if settings.overlay:
            writers.append(self._overlay(settings.overlay, painter))
        if settings.cutout:
            writers.append(Cutout(outputs, settings.cutout, info, painter))
        if model and (name := settings.background):
            if is_pattern(name) or not is_image(name):
                writers.append(BackgroundVideo(outputs, name, info, model.background))
            else:
                self.background = BackgroundImage(outputs, name, model.background)
                writers.append(self.background)
        if model and settings.save_model and not info.live:
            writers.append(SavedModel(outputs, settings.save_model, model.save))

    def _overlay(self, name: str, painter: Device) -> Writer:
        settings, outputs = self._settings, self.outputs
        drawn = settings.draw, self.places, settings.shows_tracks
        overlay = Overlay(outputs, name, self.info, painter, *drawn)
        if not (settings.shows_tracks and self.has_hindsight):
            return overlay
        return Replay(
            overlay,
            outputs,
            name,
            self.info,
            with_masks="mask" in settings.draw,
            threads=settings.threads,
            progress=self._progress,
        )

    def _add_tables(self, rows: Mapping[str, KeptRows]) -> None:
        settings, context = self._settings, self._context
        tables: dict[str, Callable[[TableContext, str | KeptRows], Writer]] = {
            "objects": ObjectTable,
            "tracks": TrackTable,
            "crossings": CrossingTable,
            "counts": partial(CountTable, interval=settings.interval),
            "events": EventTable,
            "starts": StartTable,
            "activity": ActivityTable,
        }
        for key, table in tables.items():
            name = getattr(settings, key)
            if key == "activity" and name and is_image(name):
                self.writers.append(
                    Timeline(self.outputs, name, self.info, settings.min_share or 0)
                )
            elif name:
                self.writers.append(table(context, name))
            if key in rows:
                self.writers.append(table(context, rows[key]))
        if settings.mot:
            self.writers.append(MotTable(context, settings.mot))

    def add_survey(self) -> "Survey":
        """It needs a pass's labels, or an index's glances."""
        from bgcli.writers.survey import Survey

        self.survey = Survey(self.info, self.grid, self._device)
        self.writers.append(self.survey)
        return self.survey

    def _add_summaries(self, video: Video, outputs: Outputs) -> None:
        """Their modules are slow to import, so only a run that has them does so."""
        settings, info = self._settings, video.info
        if settings.reel:
            from bgcli.writers.reel import Reel

            self.writers.append(Reel(outputs, settings.reel, info, self._context.origins))
        if not (settings.heat_map or settings.review):
            return
        survey = self.add_survey()
        if settings.heat_map:
            from bgcli.writers.heat_map import HeatMap

            self.writers.append(HeatMap(outputs, settings.heat_map, info, survey))
        if settings.review:
            from bgcli.writers.review.moments import FoundAgain, Held
            from bgcli.writers.review.writer import Review

            may_be_h265 = settings.clip_codec == "source" and any(
                header.codec == "hevc" for header in info.headers
            )
            clips = Path(settings.clips) if settings.clips and not may_be_h265 else None
            paths = any((settings.tracks, settings.subjects, settings.line, settings.zone))
            moments = (FoundAgain if self.has_hindsight else Held)(info, self._device)
            review = Review(self._context, settings.review, video, survey, moments, clips, paths)
            self.writers += filter(None, [review, review.previews])
