"""From frames to masks: the model, with everything that the settings put around it."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from bgcli.devices import Device
from bgcli.errors import UsageError
from bgcli.image.cleanup import CleanUp
from bgcli.jobs.run.regions import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.media import Pixels, VideoInfo, read_image, resize
from bgcli.models import DEFAULT_METHOD, create, load
from bgcli.writers.findings import moving_shares

_WRONG_PLATE = 0.5  # of the first frame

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
        self.resets = 0
        self._plate_unchecked = bool(settings.plate)

    def prepare(self, info: VideoInfo) -> None:
        """Refuse whatever does not fit this source, before any frame is processed."""
        self._name = info.name
        self._watched = watched_pixels(self._settings.roi, self._settings.ignore, info)
        height, width = info.frame_shape[:2]
        self.area = height * width if self._watched is None else int((self._watched > 0).sum())
        # --min-area counts the source's pixels, and the model may see fewer.
        min_area = round(self._settings.min_area * height * width / (info.height * info.width))
        self.model.clean_up = replace(self.model.clean_up, min_area=min_area)
        self.model.prepare(info.frame_shape)
        if name := self._settings.plate:
            plate = read_image(name, "grey" if self._settings.grey else "bgr")
            if plate.shape[:2] not in ((info.height, info.width), (height, width)):
                raise UsageError(
                    f"the plate {name} is {plate.shape[1]}x{plate.shape[0]} but the video is "
                    f"{info.width}x{info.height}; make the plate from this video"
                )
            self.model.start_from(resize(plate, width, height))

    def apply(self, frames: Pixels) -> Pixels:
        masks = self._apply(frames)
        if self._plate_unchecked:
            self._check_plate(masks[0])
        if (limit := self._settings.reset_above) is None:
            return masks
        for index in range(len(frames)):
            if moving_shares(masks[index : index + 1], self.area)[0] > limit:
                # A reset forgets the later frames too, so the batch size cannot show.
                self.resets += 1
                self.model.reset()
                self.model.start_from(frames[index])
                if index + 1 < len(frames):
                    masks[index + 1 :] = self._apply(frames[index + 1 :])
        return masks

    def _apply(self, frames: Pixels) -> Pixels:
        masks: Pixels = self.model.apply_batch(frames, self._settings.learning_rate)
        if self._watched is not None:
            masks &= self._watched
        return masks

    def _check_plate(self, mask: Pixels) -> None:
        self._plate_unchecked = False
        if (share := np.count_nonzero(mask) / self.area) > _WRONG_PLATE:
            log.warning(
                "%.0f%% of the first frame of %s differs from the plate, so nearly everything is "
                "foreground; --plate wants the same scene, empty (a new background is "
                "`bgcli matte --replace`)",
                *(100 * share, self._name),
            )
