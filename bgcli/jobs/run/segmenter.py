"""From frames to masks: the model, with everything that the settings put around it."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.errors import UsageError
from bgcli.image.blobs import FrameBlobs
from bgcli.image.cleanup import CleanUp, MaskFilters
from bgcli.jobs.look_ahead import introduce
from bgcli.jobs.run.roi import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.media import Batch, Pixels, VideoInfo, format_time, read_image, resize
from bgcli.models import DEFAULT_METHOD, create, load
from bgcli.models.segmentation import Frames, Segmentation
from bgcli.models.steady.method import Steady
from bgcli.writers.base import Analysis

Describe = Callable[[Batch, Segmentation], list[FrameBlobs]]

_WRONG_PLATE = 0.5  # of the first frame
_MOVES_ANNOUNCED = 5

log = logging.getLogger("bgcli")


class Segmenter:
    def __init__(self, settings: Settings, device: Device) -> None:
        self._settings = settings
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
        self.with_masks = bool(settings.out or settings.overlay or settings.cutout)
        self.with_labels = bool(settings.review or settings.heat_map)
        self._device, self._filters = device, MaskFilters(device)
        self.resets = 0
        self.camera_moves: list[float] = []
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
        is_given = settings.plate or settings.load_model or settings.learning_rate == 0
        ahead, lasting = settings.look_ahead and not is_given, bool(settings.subjects)
        introduce(self.model, info, look_ahead=ahead, lasting=lasting, threads=settings.threads)
        if name := self._settings.plate:
            scaled = info.ranges[0] if info.ranges else None
            plate = read_image(name, "grey" if self._settings.grey else "bgr", value_range=scaled)
            if plate.shape[:2] not in ((info.height, info.width), (height, width)):
                raise UsageError(
                    f"the plate {name} is {plate.shape[1]}x{plate.shape[0]} but the video is "
                    f"{info.width}x{info.height}; make the plate from this video"
                )
            self.model.start_from(resize(plate, width, height))

    def _watch(self, watched: Pixels | None) -> None:
        """A cell is watched if the pixel at its middle is."""
        factor, sides = self.model.cell_size(), self.model.shape[:2]
        middles = [np.minimum(np.arange(0, side, factor) + factor // 2, side - 1) for side in sides]
        self._watched, self._area = None, len(middles[0]) * len(middles[1])
        if watched is not None:
            cells = watched[np.ix_(*middles)]
            if not cells.any():  # a region that is thinner than a cell
                cells[*(place // factor for place in watched.nonzero())] = 255
            self._watched = self._device.upload(cells), self._device.upload(watched)
            self._area = int(np.count_nonzero(cells))

    def apply(
        self, batch: Batch, frames: Frames, describe: Describe | None
    ) -> tuple[Analysis, list[FrameBlobs]]:
        """All the work on the device, usually with one wait. The results are on the host."""
        device = self._device
        with device.current():
            cells, counts = self._segment(frames, batch)
            if self._plate_unchecked:
                self._check_plate(device.download(cells.labels[0]))
            wanted = {"counts": counts}
            if self.with_masks:
                wanted["masks"] = cells.masks
            if self.with_labels:
                wanted["labels"] = cells.labels.copy()  # the model reuses them
            if isinstance(self.model, Steady):
                wanted["moves"] = self.model.move_log
            fetched = device.fetch([*wanted.values()], wait=describe is None)
            blobs = describe(batch, cells) if describe else []
        found = dict(zip(wanted, fetched, strict=True))
        if isinstance(self.model, Steady):
            self._report_moves(self.model.camera_moves(found["moves"]), self.model.interval, batch)
        shares = found["counts"] / self._area
        return Analysis(batch, found.get("masks"), shares, found.get("labels")), blobs

    def _segment(self, frames: Frames, batch: Batch) -> tuple[Segmentation, DeviceArray]:
        """With each frame's count of foreground cells."""
        cells, counts = self._segment_watched(frames)
        if (limit := self._settings.reset_above) is None:
            return cells, counts
        shares = self._device.download(counts) / self._area
        for index in range(len(frames)):
            if shares[index] > limit:
                # A reset forgets the later frames too, so the batch size cannot show.
                self.resets += 1
                cells, later = cells.copy(), slice(index + 1, None)
                self.model.start_from(batch.frames[index])
                if index + 1 < len(frames):
                    again, counts[later] = self._segment_watched(frames[later])
                    cells.fill(later, again)
                    shares = self._device.download(counts) / self._area
        return cells, counts

    def _segment_watched(self, frames: Frames) -> tuple[Segmentation, DeviceArray]:
        rate = self._settings.learning_rate
        cells = self.model.segment(frames, rate, with_masks=self.with_masks)
        if self._watched is not None:
            self._filters.restrict(cells.labels, self._watched[0])
            if cells.factor > 1 and self.with_masks:
                self._filters.restrict(cells.masks, self._watched[1])
        return cells, self._filters.count_foreground(cells.labels)

    def _report_moves(self, frames_ago: list[int], interval: float, batch: Batch) -> None:
        for ago in frames_ago:
            before_batch = max(ago + 1 - len(batch), 0) * interval
            time = float(batch.times[max(len(batch) - 1 - ago, 0)]) - before_batch
            self.camera_moves.append(round(time, 3))
            if len(self.camera_moves) <= _MOVES_ANNOUNCED:
                log.warning(
                    "the camera of %s moved at %s; regions and lines may no longer fit",
                    *(self._name, format_time(time)),
                )

    def _check_plate(self, mask: Pixels) -> None:
        self._plate_unchecked = False
        if (share := np.count_nonzero(mask) / self._area) > _WRONG_PLATE:
            log.warning(
                "%.0f%% of the first frame of %s differs from the plate, so nearly everything is "
                "foreground; --plate wants the same scene, empty (a new background is "
                "`bgcli matte --replace`)",
                *(100 * share, self._name),
            )
