"""From frames to masks: the model, with everything that the settings put around it."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bgcli.devices import Device
from bgcli.errors import UsageError
from bgcli.image.cleanup import CleanUp, MaskFilters
from bgcli.image.yuv import YuvFrames, converts_as_ffmpeg, matrix_for
from bgcli.jobs.run.roi import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.kernels.image.yuv import Planes
from bgcli.media import Batch, Pixels, Times, VideoInfo, read_image, resize
from bgcli.models import DEFAULT_METHOD, create, load
from bgcli.models.segmentation import Frames, Segmentation

_WORTH_CONVERTING = 1280 * 720  # pixels; below this the launch costs what it saves
_WRONG_PLATE = 0.5  # of the first frame

log = logging.getLogger("bgcli")


class Segmented(NamedTuple):
    cells: Segmentation
    """On the device, and only until the next batch."""
    masks: Pixels | None
    """At the frames' size, if an output shows them."""
    shares: Times
    """For each frame, the part of the watched region that is foreground."""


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
        self._device, self._filters = device, MaskFilters(device)
        self.resets = 0
        self._plate_unchecked = bool(settings.plate)

    def prepare(self, info: VideoInfo) -> None:
        """Refuse whatever does not fit this source, before any frame is processed."""
        self._name = info.name
        height, width = info.frame_shape[:2]
        # --min-area counts the source's pixels, and the model may see fewer.
        min_area = round(self._settings.min_area * height * width / (info.height * info.width))
        self.model.clean_up = replace(self.model.clean_up, min_area=min_area)
        self.model.prepare(info.frame_shape)
        self._watch(watched_pixels(self._settings.roi, self._settings.ignore, info))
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

    @property
    def wants_planes(self) -> bool:
        """Planes are half the bytes, and a kernel converts them sooner than the reader does."""
        _, width, channels = self.model.shape
        is_large = self.model.shape.pixels >= _WORTH_CONVERTING
        return self.model.takes_planes() or (
            is_large and channels == 3 and converts_as_ffmpeg(width)
        )

    def apply(self, batch: Batch) -> Segmented:
        device = self._device
        with device.current():
            cells, shares = self._segment(self._upload(batch), batch)
            if self._plate_unchecked:
                self._check_plate(device.download(cells.labels[0]))
            masks = device.download(cells.masks) if self.with_masks else None
        return Segmented(cells, masks, shares)

    def _upload(self, batch: Batch) -> Frames:
        upload = self._device.upload
        if not (decoded := getattr(batch, "planes", None)):
            return upload(batch.frames)
        matrix = matrix_for(decoded[0].matrix, decoded[0].full_range, grey=self._settings.grey)
        planes = [Planes(upload(each.luma), upload(each.u), upload(each.v), 1) for each in decoded]
        return YuvFrames(planes, matrix, *self.model.shape[:2])

    def _segment(self, frames: Frames, batch: Batch) -> tuple[Segmentation, Times]:
        cells, shares = self._segment_watched(frames)
        limit = self._settings.reset_above or 1
        for index in range(len(frames)):
            if shares[index] > limit:
                # A reset forgets the later frames too, so the batch size cannot show.
                self.resets += 1
                cells, later = cells.copy(), slice(index + 1, None)
                self.model.start_from(batch.frames[index])
                if index + 1 < len(frames):
                    again, shares[later] = self._segment_watched(frames[later])
                    cells.fill(later, again)
        return cells, shares

    def _segment_watched(self, frames: Frames) -> tuple[Segmentation, Times]:
        rate = self._settings.learning_rate
        cells = self.model.segment(frames, rate, with_masks=self.with_masks)
        if self._watched is not None:
            self._filters.restrict(cells.labels, self._watched[0])
            if cells.factor > 1 and self.with_masks:
                self._filters.restrict(cells.masks, self._watched[1])
        counts = self._filters.count_foreground(cells.labels)
        return cells, self._device.download(counts) / self._area

    def _check_plate(self, mask: Pixels) -> None:
        self._plate_unchecked = False
        if (share := np.count_nonzero(mask) / self._area) > _WRONG_PLATE:
            log.warning(
                "%.0f%% of the first frame of %s differs from the plate, so nearly everything is "
                "foreground; --plate wants the same scene, empty (a new background is "
                "`bgcli matte --replace`)",
                *(100 * share, self._name),
            )
