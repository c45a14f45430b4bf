"""Gathers what the page shows while the run goes on."""

import io
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bgcli.media import Video, VideoInfo
from bgcli.media.reading.fingerprints import clip_comment, is_clip_of
from bgcli.media.writing.outputs import writing
from bgcli.tracking.analyser import Report
from bgcli.tracking.events import Event
from bgcli.tracking.tables import Rows
from bgcli.writers.base import Analysis, Writer
from bgcli.writers.clips import Clips
from bgcli.writers.names import is_review_file, link_to
from bgcli.writers.review import files
from bgcli.writers.review.layers import Paths, draw_places
from bgcli.writers.review.live import LivePage
from bgcli.writers.review.moments import Moment, Moments
from bgcli.writers.review.page import write_own_page
from bgcli.writers.stills import Edges, shown_size
from bgcli.writers.survey import Survey
from bgcli.writers.tables import TableContext
from bgcli.writers.timeline import Peaks

_CARD_SIDE, _CLOSE_SIDE, _SCENE_SIDE, _HEAT_SIDE = 640, 176, 1280, 640
_MARGIN = 1.3  # a close view's side, over the thing's
_CLOSEST = 40  # pixels along a close view's side
_COLUMNS = 600  # of the timeline
_LEAST_PEAK = 0.01  # the share at its top, so that noise alone stays low


class Review(Writer):
    """`clips` is the folder of the run's clips, if it has some that every browser plays."""

    def __init__(
        self,
        context: TableContext,
        name: str,
        video: Video,
        survey: Survey,
        moments: Moments,
        clips: Path | None,
        with_paths: bool,
    ) -> None:
        self._context, self._video, self._survey, info = context, video, survey, context.info
        self._target = Path(name)
        self._source = clip_comment(info.files)
        self._folder = self._reserve()
        self._live = None
        if context.outputs.live:
            self._live = LivePage(context.outputs, self._target, self._folder, video, self._so_far)
        self._stem = f"scene-{len(self._live.earlier) + 1 if self._live else 1}"
        self._clips = clips and link_to(clips, self._target)
        self.previews = None
        """A further writer, which the run must be given too."""
        if not self._clips:
            self.previews = Clips(context.outputs, self._target, video, "h264", self._folder)
        self._moments, self._peaks = moments, Peaks(info)
        self._paths = Paths(info) if with_paths else None
        lines = context.places.lines
        self._counts = Counter({(one.name, way, ""): 0 for one in lines for way in one.directions})
        self._events: list[dict[str, Any]] = []
        self._open: Event | None = None
        self._open_card: dict[str, Any] | None = None
        self._pictured: object = None  # what the last card's pictures show
        self._has_scene = self._has_frames = False

    def _reserve(self) -> Path:
        """A review of the same recording is replaced, and a live run adds to any."""
        context, earlier = self._context, files.read_recordings(self._target)
        is_same = len(earlier) == 1 and is_clip_of(earlier[0]["source"], context.info.files)
        return context.outputs.folder(self._target, "--review", is_review_file, lambda _: is_same)

    def write(self, found: Analysis) -> None:
        self._moments.add(found)

    def note(self, frames: Rows) -> None:
        self._peaks.add(frames["time"], frames["share"])

    def record(self, report: Report) -> None:
        for frame in report.frames:
            self._counts.update((one.line, one.direction, one.label) for one in frame.crossings)
            if self._paths:
                self._paths.add(frame)
        if (card := self._open_card) and self._open is not report.open_event:
            if self._open not in report.events and not self._has_card(card["number"]):
                self._events.append(card)  # a signal cut short the report in which it ended
            self._open_card = None
        with writing(self._target):
            self._events += (self._card(event, one) for event, one in self._moments.take(report))
        if self._live:
            if report.events or report.open_event is not self._open:
                self._context.outputs.settlement.hurry()
            self._live.is_stale |= bool(report.events or (report.frames and not self._has_frames))
        self._has_frames |= bool(report.frames)
        self._open = report.open_event

    def _has_card(self, number: int) -> bool:
        return bool(self._events) and self._events[-1]["number"] == number

    def _so_far(self, is_for_page: bool) -> files.Recording | None:
        """For a live run. The ledger also gets the open event, and needs no new scene."""
        if not self._has_frames:
            return None
        if is_for_page or not self._has_scene:
            self._draw_scene()
        recording = self._recording()
        if not is_for_page and self._open and (moment := self._moments.so_far(self._open)):
            self._open_card = self._card(self._open, moment)
            recording["events"] = [*self._events, self._open_card]
        return recording

    def _card(self, event: Event, moment: Moment) -> dict[str, Any]:
        info, origins = self._context.info, self._context.origins
        stem, sides = f"event-{event.number:04}", (info.width, info.height)
        box = moment.box_of(event)
        if self._pictured != (shown := (event.number, moment.time, box)):
            self._pictured = shown
            self._save(moment.still.image(shown_size(info, _CARD_SIDE)), f"{stem}.wide.jpg")
            if box:
                close = moment.still.image((_CLOSE_SIDE, _CLOSE_SIDE), _square_around(box, info))
                self._save(close, f"{stem}.close.jpg")
        file, file_time = origins.locate(event.start)
        return {
            "number": event.number,
            "start": round(event.start, 3),
            "end": round(event.end, 3),
            "clock": origins.clock(event.start),
            "file": file if len(info.segments) > 1 else None,
            "file_time": round(file_time, 3),
            "box": box and (np.array(box) / (sides * 2)).round(4).tolist(),
            "size": round(event.best.area / np.prod(sides) if event.best else event.peak_share, 8),
            "tracks": len(event.tracks),
            "zones": sorted(event.zones),
            "labels": sorted(event.labels),
        }

    def _save(self, image: Image.Image, name: str) -> None:
        picture, kind = io.BytesIO(), "PNG" if name.endswith(".png") else "JPEG"
        image.save(picture, kind, quality=85, compress_level=1)
        if self._live:
            self._live.add_picture(name, picture.getvalue())
        else:
            (self._folder / name).write_bytes(picture.getvalue())

    def finish(self) -> None:
        if not (self._live or self._survey.is_empty):
            with writing(self._target):
                self._draw_scene()
                write_own_page(self._folder, self._video, [self._recording()])

    def _recording(self) -> files.Recording:
        info, survey, clock = self._context.info, self._survey, self._context.origins.clock
        width, height = shown_size(info, _SCENE_SIDE)
        peaks, began = self._peaks.columns(_COLUMNS), clock(survey.start)
        return {
            "name": f"{began} {info.name}" if info.live else info.name,
            "source": self._source,
            "folder": "",
            "clips": self._clips,
            "start": round(survey.start, 3),
            "end": round(survey.end, 3),
            "gaps": [[round(time, 3) for time in gap] for gap in survey.gaps],
            "clock": began and [began, clock(survey.end)],
            "aspect": round(width / height, 4),
            "activity": np.ceil(100 * np.sqrt(peaks / max(peaks.max(), _LEAST_PEAK)))
            .astype(int)
            .tolist(),
            "counts": [
                {"line": line, "direction": direction, "label": label, "count": count}
                for (line, direction, label), count in self._counts.items()
            ],
            "scene": {
                "stem": self._stem,
                "ticks": survey.ticks(),
                "has_paths": bool(self._paths),
                "names": self._places[1],
            },
            "events": self._events,
        }

    def _draw_scene(self) -> None:
        info, survey, stem = self._context.info, self._survey, self._stem
        self._save(survey.scene(shown_size(info, _SCENE_SIDE)), f"{stem}.jpg")
        self._save(survey.heat(shown_size(info, _HEAT_SIDE)), f"{stem}.heat.png")
        if self._paths:
            self._save(self._paths.layer, f"{stem}.paths.png")
        places, names = self._places
        if names:
            self._save(places, f"{stem}.places.png")
        self._has_scene = True

    @cached_property
    def _places(self) -> tuple[Image.Image, list[dict[str, Any]]]:
        return draw_places(self._context.info, self._context.places)


def _square_around(box: tuple[int, int, int, int], info: VideoInfo) -> Edges:
    """It is square as it is shown, and lies within the picture."""
    x, y, width, height = box
    aspect = float(info.aspect)
    side = max(_MARGIN * width * aspect, _MARGIN * height, _CLOSEST)
    side = min(side, info.width * aspect, info.height)
    across, down = min(1, side / aspect / info.width), side / info.height
    left = max(0, min((x + width / 2) / info.width - across / 2, 1 - across))
    top = max(0, min((y + height / 2) / info.height - down / 2, 1 - down))
    return left, top, min(1, left + across), min(1, top + down)
