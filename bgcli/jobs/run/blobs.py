"""Describes a batch's blobs on the model's device, and labels them."""

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import BlobFinder, Floats, FrameBlobs
from bgcli.jobs.run.roi import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.media import Batch, Pixels, VideoInfo
from bgcli.models import Subtractor
from bgcli.models.segmentation import Segmentation
from bgcli.writers.base import Remarks

_SPECK = 4  # pixels; a smaller region is no blob
_MOST_BLOBS = 2000  # in a frame


class BlobDescriber:
    def __init__(self, settings: Settings, model: Subtractor, info: VideoInfo) -> None:
        self._name = info.name
        self._settings, self._info = settings, info
        # A region's edge may have cut a blob down since the clean-up.
        self._least_area = -(-max(_SPECK, model.clean_up.min_area) // model.cell_size() ** 2)
        self._classifier = None
        self._device = model.device
        if settings.classify:
            from bgcli.features import load_classifier

            self._classifier = load_classifier(settings.classify, device=model.device)

    def begin(self, *, with_spots: bool) -> None:
        self._finder, self._has_warned = BlobFinder(self._device), False
        self._wants_picture = with_spots and bool(self._settings.subjects)

    def describe(self, batch: Batch, cells: Segmentation, remarks: Remarks) -> list[FrameBlobs]:
        frames = self._finder.describe(
            cells.labels,
            cells.colours,
            signs=cells.signs,
            level=cells.level,
            least_area=self._least_area,
            most=_MOST_BLOBS,
        )
        if self._wants_picture:
            self._wants_picture = False
            frames[0] = frames[0]._replace(picture=self._picture(cells))
        if not self._has_warned and any(frame.left_out for frame in frames):
            self._has_warned = True
            remarks.warnings.append(
                f"{self._name} has over {_MOST_BLOBS} regions in a frame, and only the largest "
                "are followed; if they are noise, add --min-area or use the default method"
            )
        for index, frame in enumerate(frames):
            if self._classifier and len(frame.blobs):
                picture = batch.frames[index]
                labels = self._classifier.label(picture, _boxes(frame, cells.factor, picture))
                frames[index] = frame._replace(labels=labels)
        return frames

    def _picture(self, cells: Segmentation) -> Floats:
        colours = self._device.download(cells.colours[0])
        picture = np.zeros((*colours.shape[:2], 4), np.float32)
        picture[..., : colours.shape[2]] = colours / cells.level
        watched = watched_pixels(self._settings.roi, self._settings.ignore, self._info)
        picture[..., 3] = 1 if watched is None else watched[:: cells.factor, :: cells.factor]
        return picture


def _boxes(frame: FrameBlobs, factor: int, picture: Pixels) -> NDArray[np.int64]:
    boxes = np.minimum(frame.blobs[:, :4].astype(np.int64) * factor, picture.shape[1::-1] * 2)
    boxes[:, 2:] -= boxes[:, :2]
    return boxes
