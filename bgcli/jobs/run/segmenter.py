"""From frames to masks: the model, with everything that the settings put around it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.errors import UsageError
from bgcli.image.blobs import FrameBlobs
from bgcli.image.cleanup import CleanUp, MaskFilters
from bgcli.jobs.run.blobs import BlobDescriber
from bgcli.jobs.run.roi import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.media import Batch, Pixels, Times, Video, VideoInfo, read_image, resize
from bgcli.models import DEFAULT_METHOD, create, load
from bgcli.models.base import Outlook
from bgcli.models.preview import Preview
from bgcli.models.segmentation import Frames, Segmentation, watched_cells
from bgcli.tracking.grid import Grid
from bgcli.writers.base import Analysis, Remarks

_WRONG_PLATE = 0.5  # of the first frame


class Segmenter:
    def __init__(self, settings: Settings, device: Device, wanted: Wanted) -> None:
        self._settings, self._wanted = settings, wanted
        common: dict[str, Any] = {
            "device": device,
            "shadows": settings.shadows,
            "clean_up": CleanUp(median=settings.median, open=settings.open, close=settings.close),
            **settings.parameters,
        }
        if settings.load_model:
            self.model = load(settings.load_model, algo=settings.algo, **common)
        else:
            self.model = create(settings.algo or DEFAULT_METHOD, seed=settings.seed, **common)
        self.model.check_learning_rate(settings.learning_rate)
        self.model.keeps_background = bool(settings.background or settings.save_model)
        self._device, self._filters = device, MaskFilters(device)
        self._has_begun = False
        self._plate_unchecked = bool(settings.plate)

    def prepare(self, info: VideoInfo) -> None:
        """Refuse whatever does not fit this source, before any frame is processed."""
        self._name = info.name
        height, width = info.frame_shape[:2]
        # --min-area counts the source's pixels, and the model may see fewer.
        min_area = round(self._settings.min_area * height * width / (info.height * info.width))
        self.model.clean_up = replace(self.model.clean_up, min_area=min_area)
        self.model.prepare(info.frame_shape)
        settings = self._settings
        self._watch(watched_pixels(settings.roi, settings.ignore, info))
        factor = self.model.cell_size()
        cell = factor * info.width / width, factor * info.height / height
        self.grid = Grid(info.width, info.height, *cell, info.interval)
        wants_blobs = self._wanted.tracks or info.selection.shortest
        self.model.gives_signs = bool(wants_blobs)
        self._describer = BlobDescriber(settings, self.model, info) if wants_blobs else None

    def preview_of(self, video: Video) -> Preview | None:
        """If only the model looks at the frames, and takes those that its look-ahead would."""
        settings, wanted, selection = self._settings, self._wanted, video.info.selection
        shows = wanted.masks or wanted.labels or settings.classify or self.model.keeps_background
        is_plain = not (selection.skim or selection.shortest or settings.needs_one_pass)
        is_worth_it = video.info.segments and self.model.takes_planes()
        return Preview(video, settings.batch) if is_worth_it and is_plain and not shows else None

    def begin(
        self,
        info: VideoInfo,
        since: float | None = None,
        *,
        with_spots: bool = True,
        preview: Preview | None = None,
    ) -> None:
        """Start a pass afresh. If it is a piece, the run began at `since`."""
        settings, (height, width) = self._settings, info.frame_shape[:2]
        if self._has_begun:
            self.model.reset()
        self._has_begun = True
        if self._describer:
            self._describer.begin(with_spots=with_spots)
        is_given = settings.plate or settings.load_model or settings.learning_rate == 0
        ahead, lasting = settings.look_ahead and not is_given, bool(settings.subjects)
        self.model.introduce(info, Outlook(ahead, lasting, since, settings.threads, preview))
        if name := settings.plate:
            scaled = info.ranges[0] if info.ranges else None
            plate = read_image(name, "grey" if self._settings.grey else "bgr", value_range=scaled)
            if plate.shape[:2] not in ((info.height, info.width), (height, width)):
                raise UsageError(
                    f"the plate {name} is {plate.shape[1]}x{plate.shape[0]} but the video is "
                    f"{info.width}x{info.height}; make the plate from this video"
                )
            self.model.start_from(resize(plate, width, height))

    def _watch(self, watched: Pixels | None) -> None:
        factor, self.watched = self.model.cell_size(), watched
        self._watched = None
        self._area = math.prod(-(-side // factor) for side in self.model.shape[:2])
        if watched is not None:
            cells = watched_cells(watched, factor)
            self._watched = self._device.upload(cells), self._device.upload(watched)
            self._area = int(np.count_nonzero(cells))

    def apply(self, batch: Batch, frames: Frames) -> tuple[Analysis, list[FrameBlobs], Remarks]:
        """All the work on the device, usually with one wait. The results are on the host."""
        device, describer, remarks = self._device, self._describer, Remarks()
        with device.current():
            cells, counts = self._segment(frames, batch, remarks)
            if self._plate_unchecked:
                self._check_plate(device.download(cells.labels[0]), remarks)
            wanted = {"counts": counts}
            if self._wanted.masks:
                wanted["masks"] = cells.masks
            if self._wanted.labels:
                wanted["labels"] = cells.labels.copy()  # the model reuses them
            if cells.move_log is not None:
                wanted["moves"] = cells.move_log
            fetched = device.fetch([*wanted.values()], wait=describer is None)
            blobs = describer.describe(batch, cells, remarks) if describer else []
        found = dict(zip(wanted, fetched, strict=True))
        if "moves" in found:
            moves = self.model.camera_moves(found["moves"], batch.times)
            remarks.camera_moves += (round(time, 3) for time in moves)
        shares = found["counts"] / self._area
        return Analysis(batch, found.get("masks"), shares, found.get("labels")), blobs, remarks

    def _segment(
        self, frames: Frames, batch: Batch, remarks: Remarks
    ) -> tuple[Segmentation, DeviceArray]:
        """With each frame's count of foreground cells."""
        cells, counts = self._segment_watched(frames, batch.times)
        if (limit := self._settings.reset_above) is None:
            return cells, counts
        shares = self._device.download(counts) / self._area
        for index in range(len(frames)):
            if shares[index] > limit:
                # A reset forgets the later frames too, so the batch size cannot show.
                remarks.resets += 1
                cells, later = cells.copy(), slice(index + 1, None)
                self.model.start_from(batch.frames[index])
                if index + 1 < len(frames):
                    again, counts[later] = self._segment_watched(frames[later], batch.times[later])
                    cells.fill(later, again)
                    shares = self._device.download(counts) / self._area
        return cells, counts

    def _segment_watched(self, frames: Frames, times: Times) -> tuple[Segmentation, DeviceArray]:
        rate = self._settings.learning_rate
        cells = self.model.segment(frames, rate, with_masks=self._wanted.masks, times=times)
        if self._watched is not None:
            self._filters.restrict(cells.labels, self._watched[0])
            if cells.factor > 1 and self._wanted.masks:
                self._filters.restrict(cells.masks, self._watched[1])
        return cells, self._filters.count_foreground(cells.labels)

    def _check_plate(self, mask: Pixels, remarks: Remarks) -> None:
        self._plate_unchecked = False
        if (share := np.count_nonzero(mask) / self._area) > _WRONG_PLATE:
            remarks.warnings.append(
                f"{share:.0%} of the first frame of {self._name} differs from the plate, so nearly "
                "everything is foreground; --plate wants the same scene, empty (a new background "
                "is `bgcli matte --replace`)"
            )
