"""The source with what was found drawn on it."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from bgcli.devices import Device
from bgcli.image.drawing import Canvas, draw_box, draw_caption, draw_path, draw_points, outline_of
from bgcli.image.yuv import YuvPicture, matrix_for, yuv_of
from bgcli.kernels.image import painting
from bgcli.media import Outputs, Pixels, Planes, Times, VideoInfo, VideoWriter, format_time
from bgcli.tracking.analyser import Report
from bgcli.tracking.objects import TrackedFrame
from bgcli.tracking.places import Places
from bgcli.writers.base import Analysis, Writer
from bgcli.writers.pictures import paint

_COLOURS = (
    *((80, 230, 80), (0, 215, 255), (255, 220, 60)),
    *((255, 130, 255), (60, 160, 255), (255, 180, 150)),
)
_WHITE, _REGION, _ZONE, _LINE = (255, 255, 255), (200, 200, 200), (255, 255, 120), (80, 255, 255)
_TRAIL = 2.0  # seconds
_MOST_DRAWN = 200  # objects in a frame; more is noise, and nobody could read it


class Overlay(Writer):
    """If it shows tracks, each batch waits until the tracker has decided on all its frames."""

    def __init__(
        self,
        outputs: Outputs,
        name: str,
        info: VideoInfo,
        cpu: Device,
        draw: Collection[str],
        places: Places,
        shows_tracks: bool,
    ) -> None:
        self._video = VideoWriter(outputs, name, info, "colour", option="--overlay")
        self._cpu, self._draw, self._shows_tracks = cpu, draw, shows_tracks
        self._keeps_planes = self._video.takes_planes and not info.selection.grey
        self._annotator = Annotator(info, draw, places)
        self._size = info.frame_shape[:2]
        self._waiting: deque[Analysis] = deque()
        self._frames: list[TrackedFrame] = []

    def write(self, found: Analysis) -> None:
        if self._shows_tracks:
            self._waiting.append(found)
        else:
            self._paint(found, [])

    def record(self, report: Report) -> None:
        if self._shows_tracks:
            self.show(report.frames)

    def show(self, frames: Iterable[TrackedFrame]) -> None:
        self._frames += frames
        while self._waiting and len(self._frames) >= (count := len(self._waiting[0].batch)):
            self._paint(self._waiting.popleft(), self._frames[:count])
            del self._frames[:count]

    def _paint(self, found: Analysis, frames: Sequence[TrackedFrame]) -> None:
        masks = (
            found.masks if "mask" in self._draw else np.zeros((len(found.batch), *self._size), "u1")
        )
        planes, times = found.batch.planes, found.batch.times
        if planes and self._keeps_planes and all(each.is_on_host for each in planes):
            colours = planes[0].matrix, planes[0].full_range
            packed = np.empty((len(masks), masks.shape[1] * 3 // 2, masks.shape[2]), np.uint8)
            canvases = [YuvPicture(each, matrix_for(*colours)) for each in packed]
            for decoded, mask, canvas in zip(planes, masks, canvases, strict=True):
                self._tint(decoded, mask, canvas)
            self._annotate(canvases, times, frames)
            self._video.write_planes(packed, times, *colours)
        else:
            pictures = paint(self._cpu, painting.tint, found.batch.frames, masks, 3)
            self._annotate(pictures, times, frames)
            self._video.write(pictures, times)

    def _tint(self, planes: Planes, mask: Pixels, canvas: YuvPicture) -> None:
        tints = (
            yuv_of(each, canvas.matrix) for each in (painting.FOREGROUND_TINT, painting.SHADOW_TINT)
        )
        for plane, target, *rest in zip(planes[:3], canvas.planes, *tints, (1, 2, 2), strict=True):
            self._cpu.launch(painting.tint_plane, target.shape, plane, mask, target, *rest)

    def _annotate(
        self, canvases: Iterable[Canvas], times: Times, frames: Sequence[TrackedFrame]
    ) -> None:
        for index, (canvas, time) in enumerate(zip(canvases, times, strict=True)):
            self._annotator.draw(canvas, time, frames[index] if frames else None)


class Annotator:
    """Draws places, objects and the time on each picture in turn."""

    def __init__(self, info: VideoInfo, draw: Collection[str], places: Places) -> None:
        self._draw, self._lines = draw, places.lines
        self._shrink = np.array(info.frame_shape[1::-1]) / (info.width, info.height)
        self._regions = [outline_of(pixels) * self._shrink for pixels in places.regions]
        self._zones = {name: outline_of(pixels) * self._shrink for name, pixels in places.zones}
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}
        self._counts = Counter[tuple[str, str]]()

    def draw(self, picture: Canvas, time: float, frame: TrackedFrame | None) -> None:
        if frame:
            self._counts.update((each.line, each.direction) for each in frame.crossings)
        if frame and {"boxes", "tracks"} & set(self._draw):
            self._draw_objects(picture, frame)
        self._draw_places(picture)
        if "time" in self._draw:
            draw_caption(picture, 0, picture.shape[0], format_time(time), _WHITE)

    def _draw_places(self, picture: Canvas) -> None:
        for outline in self._regions:
            draw_points(picture, outline, _REGION)
        for name, outline in self._zones.items():
            draw_points(picture, outline, _ZONE)
            if len(outline):
                draw_caption(picture, int(outline[0, 0]), int(outline[0, 1]), name, _ZONE)
        for line in self._lines:
            ends = np.array([line.start, line.end]) * self._shrink
            draw_path(picture, ends, _LINE)
            counts = ", ".join(f"{way} {self._counts[line.name, way]}" for way in line.directions)
            draw_caption(picture, int(ends[0, 0]), int(ends[0, 1]), f"{line.name}: {counts}", _LINE)

    def _draw_objects(self, picture: Canvas, frame: TrackedFrame) -> None:
        oldest, (across, down) = frame.time - _TRAIL, self._shrink.tolist()
        self._trails = {n: trail for n, trail in self._trails.items() if trail[-1][0] > oldest}
        for thing in sorted(frame.objects, key=lambda thing: thing.area)[-_MOST_DRAWN:]:
            x, y = round(thing.x * across), round(thing.y * down)
            colour = _COLOURS[thing.track % len(_COLOURS)]
            if "tracks" in self._draw:
                trail = self._trails.setdefault(thing.track, deque())
                trail.append((frame.time, thing.centre_x * across, thing.centre_y * down))
                while trail[0][0] < oldest:
                    trail.popleft()
                draw_path(picture, np.array(trail)[:, 1:], colour)
            if "boxes" in self._draw:
                size = round(thing.width * across), round(thing.height * down)
                draw_box(picture, x, y, *size, colour)
            number = str(thing.track) if "tracks" in self._draw else ""
            if caption := f"{number} {thing.label}".strip():
                draw_caption(picture, x, y, caption, colour)
