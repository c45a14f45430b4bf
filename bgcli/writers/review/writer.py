"""Gathers what the page shows while the run goes on."""

import re
import time
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bgcli.errors import UsageError
from bgcli.media import Video, VideoInfo
from bgcli.media.reading.fingerprints import clip_comment, is_clip_of
from bgcli.media.writing.outputs import writing
from bgcli.tracking.analyser import Report
from bgcli.tracking.events import Event
from bgcli.tracking.tables import Rows
from bgcli.writers.base import Analysis, Writer
from bgcli.writers.clips import Clips
from bgcli.writers.review import files
from bgcli.writers.review.layers import Paths, draw_places
from bgcli.writers.review.moments import Moment, Moments
from bgcli.writers.review.page import Problem, write_review_page
from bgcli.writers.stills import Edges, shown_size
from bgcli.writers.survey import Survey
from bgcli.writers.tables import TableContext
from bgcli.writers.timeline import Peaks

_CARD_SIDE, _CLOSE_SIDE, _SCENE_SIDE, _HEAT_SIDE = 640, 176, 1280, 640
_MARGIN = 1.3  # a close view's side, over the thing's
_CLOSEST = 40  # pixels along a close view's side
_COLUMNS = 600  # of the timeline
_LEAST_PEAK = 0.01  # the share at its top, so that noise alone stays low
_LIVE_PAUSE = 10.0  # seconds between two versions of a live run's page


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
        self._earlier = files.read_recordings(self._target)
        self._folder = self._reserve()
        self._clips = clips and files.link_to(clips, self._target)
        self.previews = None
        """A further writer, which the run must be given too."""
        if not self._clips:
            self.previews = Clips(context.outputs, self._target, video, "h264", self._folder)
        self._moments, self._peaks = moments, Peaks(info)
        self._paths = Paths(info) if with_paths else None
        lines = context.places.lines
        self._counts = Counter({(one.name, way, ""): 0 for one in lines for way in one.directions})
        self._events: list[dict[str, Any]] = []
        self._due, self._is_stale = 0.0, True

    def _reserve(self) -> Path:
        """A review of the same recording is replaced, and a live run adds to any."""
        outputs, info, target = self._context.outputs, self._context.info, self._target
        is_same = len(self._earlier) == 1 and is_clip_of(self._earlier[0]["source"], info.files)
        folder = outputs.folder(target, "--review", files.is_review_file, lambda _: is_same)
        if outputs.overwrite or not outputs.live:
            self._earlier = []
            return folder
        if (target / files.PAGE).exists() and not self._earlier:
            raise UsageError(
                f"{target} already holds another {files.PAGE}; "
                "give --review another folder, or give --overwrite"
            )
        for path in outputs.results_in(target, files.is_review_file):
            if numbered := re.match("event-([0-9]+)", path.name):
                outputs.number_on("event", int(numbered[1]))
        return folder

    def write(self, found: Analysis) -> None:
        self._moments.add(found)

    def note(self, frames: Rows) -> None:
        self._peaks.add(frames["time"], frames["share"])

    def record(self, report: Report) -> None:
        for frame in report.frames:
            self._counts.update((one.line, one.direction, one.label) for one in frame.crossings)
            if self._paths:
                self._paths.add(frame)
        outputs, ended = self._context.outputs, self._moments.take(report)
        self._is_stale |= bool(ended)
        with outputs.surviving(), writing(self._target):
            self._events += (self._card(event, moment) for event, moment in ended)
            if outputs.live and report.frames and self._is_stale and time.monotonic() > self._due:
                self._due, self._is_stale = time.monotonic() + _LIVE_PAUSE, False
                self.finish()
                for pattern in "*.jpg", "*.png", files.DATA, files.PAGE:
                    for path in sorted(self._folder.glob(pattern)):
                        outputs.publish(path)

    def _card(self, event: Event, moment: Moment) -> dict[str, Any]:
        info, origins = self._context.info, self._context.origins
        stem, sides = f"event-{event.number:04}", (info.width, info.height)
        self._save(moment.still.image(shown_size(info, _CARD_SIDE)), f"{stem}.wide.jpg")
        if box := moment.box_of(event):
            close = moment.still.image((_CLOSE_SIDE, _CLOSE_SIDE), _square_around(box, info))
            self._save(close, f"{stem}.close.jpg")
        file, file_time = origins.locate(event.start)
        return {
            "number": event.number,
            "start": round(event.start, 3),
            "end": round(event.end, 3),
            "clock": origins.clock(event.start),
            "file": file if len(info.pieces) > 1 else None,
            "file_time": round(file_time, 3),
            "box": box and (np.array(box) / (sides * 2)).round(4).tolist(),
            "size": round(event.best.area / np.prod(sides) if event.best else event.peak_share, 8),
            "tracks": len(event.tracks),
            "zones": sorted(event.zones),
            "labels": sorted(event.labels),
        }

    def _save(self, image: Image.Image, name: str) -> None:
        image.save(self._folder / name, quality=85, compress_level=1)

    def finish(self) -> None:
        if self._survey.is_empty:
            return
        info = self._context.info
        damage = "; ".join(self._video.damage)
        problems = [Problem(info.name, "damaged", damage)] if damage else []
        title = Path(info.name).name if info.repeatable else info.name
        with writing(self._target):
            recordings = [*self._earlier, self._recording()]
            files.write_recordings(self._folder, recordings)
            write_review_page(self._folder / files.PAGE, title, recordings, problems)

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
            "scene": self._scene(),
            "events": self._events,
        }

    def _scene(self) -> dict[str, Any]:
        info, survey, stem = self._context.info, self._survey, f"scene-{len(self._earlier) + 1}"
        self._save(survey.scene(shown_size(info, _SCENE_SIDE)), f"{stem}.jpg")
        self._save(survey.heat(shown_size(info, _HEAT_SIDE)), f"{stem}.heat.png")
        if self._paths:
            self._save(self._paths.layer, f"{stem}.paths.png")
        places, names = self._places
        if names:
            self._save(places, f"{stem}.places.png")
        return {
            "stem": stem,
            "ticks": survey.ticks(),
            "has_paths": bool(self._paths),
            "names": names,
        }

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
