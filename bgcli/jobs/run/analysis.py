"""The two halves of finding objects: blobs on the model's device, and then tracks on the host."""

import logging

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import BlobFinder, Floats, FrameBlobs
from bgcli.jobs.run.roi import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.media import Batch, Pixels, VideoInfo
from bgcli.models import Subtractor
from bgcli.models.segmentation import Segmentation
from bgcli.tracking.analyser import Analyser, Scale
from bgcli.tracking.events import EventRules
from bgcli.tracking.places import Places

_SPECK = 4  # pixels; a smaller region is no blob
_MOST_BLOBS = 2000  # in a frame
_SHORTEST_SHARE_EVENT = 0.1  # seconds
_SELDOM = 0.2  # of the frames

log = logging.getLogger("bgcli")


class BlobDescriber:
    def __init__(self, settings: Settings, model: Subtractor, info: VideoInfo) -> None:
        self._finder, self._name = BlobFinder(model.device), info.name
        self._settings, self._info = settings, info
        # A region's edge may have cut a blob down since the clean-up.
        self._least_area = -(-max(_SPECK, model.clean_up.min_area) // model.cell_size() ** 2)
        self._classifier = None
        self._has_warned = False
        self._device, self._wants_picture = model.device, bool(settings.subjects)
        if settings.classify:
            from bgcli.features import load_classifier

            self._classifier = load_classifier(settings.classify, device=model.device)

    def describe(self, batch: Batch, cells: Segmentation) -> list[FrameBlobs]:
        frames = self._finder.describe(
            cells.labels,
            cells.colours,
            level=cells.level,
            least_area=self._least_area,
            most=_MOST_BLOBS,
        )
        if self._wants_picture:
            self._wants_picture = False
            frames[0] = frames[0]._replace(picture=self._picture(cells))
        if not self._has_warned and any(frame.left_out for frame in frames):
            self._has_warned = True
            log.warning(
                "%s has over %d regions in a frame, and only the largest are followed; "
                "if they are noise, add --min-area or use the default method",
                *(self._name, _MOST_BLOBS),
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


def warn_of_guesses(analyser: Analyser) -> None:
    for thing, share in analyser.subjects_seen():
        if not share:
            log.warning(
                "subject %d was never seen to move, and is taken to be what stands out at "
                "%.0f,%.0f; if it is not, add --ignore there",
                *(thing.track, thing.centre_x, thing.centre_y),
            )
        elif share < _SELDOM:
            log.warning(
                "subject %d was seen in only %.1f%% of the frames, and its other rows are "
                "estimates; check it with --overlay",
                *(thing.track, 100 * share),
            )


def new_analyser(
    settings: Settings,
    info: VideoInfo,
    factor: int,
    places: Places,
    *,
    events: bool,
    hindsight: bool,
) -> Analyser:
    height, width = info.frame_shape[:2]
    cell = factor * info.width / width, factor * info.height / height
    min_event = settings.min_event
    if min_event is None:
        min_event = 0.0 if settings.min_share is None else _SHORTEST_SHARE_EVENT
    rules = EventRules(settings.min_share, min_event, settings.max_gap, settings.pad)
    return Analyser(
        Scale(info.width, info.height, *cell, info.interval),
        places,
        rules=rules if events else None,
        gap=settings.track_gap,
        subjects=settings.subjects,
        measures=bool(settings.tracks),
        hindsight=hindsight,
    )
