"""Builds the writers that the settings ask for, and only the analysis that those need."""

from pathlib import Path

import numpy as np

from bgcli.devices import get_device
from bgcli.errors import UsageError
from bgcli.image.blobs import BlobFinder
from bgcli.jobs.run.roi import parse_region
from bgcli.jobs.run.segmenter import Segmented, Segmenter
from bgcli.jobs.run.settings import Settings
from bgcli.media import (
    Batch,
    Outputs,
    Video,
    check_format,
    check_records_name,
    is_image,
    is_pattern,
)
from bgcli.models.segmentation import Segmentation
from bgcli.options import flag
from bgcli.tracking.events import EventFinder
from bgcli.tracking.tracker import Tracker
from bgcli.writers.base import Analysis, Objects, Writer
from bgcli.writers.clips import Clips
from bgcli.writers.overlay import Overlay
from bgcli.writers.pictures import BackgroundImage, BackgroundVideo, Cutout, Masks, SavedModel
from bgcli.writers.tables import ActivityTable, EventTable, ObjectTable
from bgcli.writers.timeline import Timeline


def check_names(settings: Settings) -> None:
    """Refuse what can be refused without opening the source."""
    for name, value in settings.outputs.items():
        if name == "out":
            check_format(value, "mask", flag(name))
        elif name in ("overlay", "cutout", "background") or (
            name == "activity" and is_image(value)
        ):
            check_format(value, "colour", flag(name))
        elif name in ("objects", "events", "activity"):
            check_records_name(value, flag(name))
    piped = [flag(name) for name, value in settings.outputs.items() if value == "-"]
    if len(piped) > 1:
        raise UsageError(f"{' and '.join(piped)} both use standard output; send one to a file")
    for name in ("roi", "ignore"):
        for region in getattr(settings, name):
            if not is_image(region):
                parse_region(region, flag(name))


class Wiring:
    def __init__(
        self, settings: Settings, video: Video, outputs: Outputs, segmenter: Segmenter
    ) -> None:
        self._settings, self._segmenter = settings, segmenter
        self.frame_by_frame = False
        self._writers = self._picture_writers(video, outputs) + self._table_writers(video, outputs)
        self.events: EventFinder | None = None
        self.tracker: Tracker | None = None
        self._regions = BlobFinder(segmenter.model.device)
        self._classifier = None
        if settings.events or settings.clips:
            self.events = EventFinder(settings, video.info.interval)
        if settings.objects or (settings.overlay and {"boxes", "tracks"} & set(settings.draw)):
            self.tracker = Tracker(settings.track_gap, video.info.interval, video.info.frame_shape)
        if settings.classify:
            from bgcli.features import load_classifier

            self._classifier = load_classifier(settings.classify, device=segmenter.model.device)

    def _picture_writers(self, video: Video, outputs: Outputs) -> list[Writer]:
        settings, info, model = self._settings, video.info, self._segmenter.model
        writers: list[Writer] = []
        painter = get_device("cpu", settings.threads)  # the frames are bound for ffmpeg anyway
        if settings.out:
            writers.append(Masks(outputs, settings.out, info))
        if settings.overlay:
            writers.append(Overlay(outputs, settings.overlay, info, painter, settings.draw))
        if settings.cutout:
            writers.append(Cutout(outputs, settings.cutout, info, painter))
        if name := settings.background:
            self.frame_by_frame = not is_image(name) or is_pattern(name)
            kind = BackgroundVideo if self.frame_by_frame else BackgroundImage
            writers.append(kind(outputs, name, info, model.background))
        if settings.save_model:
            writers.append(SavedModel(outputs, settings.save_model, model.save))
        return writers

    def _table_writers(self, video: Video, outputs: Outputs) -> list[Writer]:
        settings, info = self._settings, video.info
        writers: list[Writer] = []
        if settings.objects:
            writers.append(ObjectTable(outputs, settings.objects, info, bool(settings.classify)))
        if settings.events:
            writers.append(EventTable(outputs, settings.events, info))
        if settings.activity and is_image(settings.activity):
            writers.append(Timeline(outputs, settings.activity, info, settings.min_share))
        elif settings.activity:
            writers.append(ActivityTable(outputs, settings.activity, info))
        if settings.clips:
            writers.append(Clips(outputs, Path(settings.clips), video, settings.clip_codec))
        return writers

    def write(self, batch: Batch, segmented: Segmented) -> None:
        found = Analysis(batch, segmented.masks, segmented.shares)
        if self.events:
            found.events = self.events.add(batch.times, found.shares)
            found.settled = self.events.settled
        if self.tracker:
            found.objects = self._find_objects(self.tracker, batch, segmented.cells)
        for writer in self._writers:
            writer.write(found)

    def _find_objects(self, tracker: Tracker, batch: Batch, cells: Segmentation) -> list[Objects]:
        all_blobs = self._regions.describe(cells.labels, cells.colours, level=cells.level)
        objects, smallest = [], self._segmenter.model.clean_up.min_area
        for index, (time, frame) in enumerate(zip(batch.times, all_blobs, strict=True)):
            boxes = [
                (b.left, b.top, b.right - b.left, b.bottom - b.top, b.area * cells.factor, b.x, b.y)
                for b in frame.blobs
            ]
            blobs = np.reshape(boxes, (-1, 7)) * float(cells.factor) - (0, 0, 0, 0, 0, 0.5, 0.5)
            blobs = blobs[blobs[:, 4] >= smallest]  # a region's edge may have cut one down
            labels: list[str] = []
            if self._classifier and len(blobs):
                labels = list(
                    self._classifier.label(batch.frames[index], blobs[:, :4].astype(np.int64))
                )
            objects.append(Objects(blobs, tracker.update(float(time), blobs), labels))
        return objects

    def finish(self) -> None:
        last_events = self.events.finish() if self.events else []
        for writer in self._writers:
            writer.finish(last_events)
