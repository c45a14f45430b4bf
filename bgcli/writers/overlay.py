"""The source with what was found drawn on it."""

from collections import deque
from collections.abc import Collection

import numpy as np

from bgcli.devices import Device
from bgcli.image.drawing import draw_box, draw_caption, draw_path
from bgcli.kernels.image import painting
from bgcli.media import Outputs, Pixels, VideoInfo, VideoWriter, format_time
from bgcli.writers.base import Analysis, Objects, Writer
from bgcli.writers.pictures import paint

_COLOURS = (
    *((80, 230, 80), (0, 215, 255), (255, 220, 60)),
    *((255, 130, 255), (60, 160, 255), (255, 180, 150)),
)
_WHITE = (255, 255, 255)
_TRAIL = 2.0  # seconds
_MOST_DRAWN = 200  # objects in a frame; more is noise, and nobody could read it


class Overlay(Writer):
    def __init__(
        self, outputs: Outputs, name: str, info: VideoInfo, cpu: Device, draw: Collection[str]
    ) -> None:
        self._video = VideoWriter(outputs, name, info, "colour", option="--overlay")
        self._cpu, self._draw = cpu, draw
        self._trails: dict[int, deque[tuple[float, ...]]] = {}

    def write(self, found: Analysis) -> None:
        masks = found.masks if "mask" in self._draw else np.zeros_like(found.masks)
        pictures = paint(self._cpu, painting.tint, found.batch.frames, masks, 3)
        for index, (picture, time) in enumerate(zip(pictures, found.batch.times, strict=True)):
            if found.objects:
                self._draw_objects(picture, time, found.objects[index])
            if "time" in self._draw:
                draw_caption(picture, 0, len(picture), format_time(time), _WHITE)
        self._video.write(pictures, found.batch.times)

    def _draw_objects(self, picture: Pixels, time: float, objects: Objects) -> None:
        self._trails = {
            n: trail for n, trail in self._trails.items() if trail[-1][0] > time - _TRAIL
        }
        for index in np.argsort(objects.blobs[:, 4])[-_MOST_DRAWN:]:
            x, y, width, height = map(int, objects.blobs[index, :4])
            track = int(objects.tracks[index])
            colour = _COLOURS[track % len(_COLOURS)]
            if "tracks" in self._draw:
                trail = self._trails.setdefault(track, deque())
                trail.append((time, *objects.blobs[index, 5:7]))
                while trail[0][0] < time - _TRAIL:
                    trail.popleft()
                draw_path(picture, np.array(trail)[:, 1:], colour)
            if "boxes" in self._draw:
                draw_box(picture, x, y, width, height, colour)
            words = [str(track)] * ("tracks" in self._draw) + [*objects.labels[index : index + 1]]
            if words and {"boxes", "tracks"} & set(self._draw):
                draw_caption(picture, x, y, " ".join(words), colour)
