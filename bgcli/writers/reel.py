"""The events joined into one video, with boxes and the source's time."""

import re
from collections import deque
from dataclasses import replace

import numpy as np

from bgcli.image.drawing import draw_caption
from bgcli.media import Outputs, Pixels, Selection, VideoInfo, format_time
from bgcli.media.writing.splicing import Splicer
from bgcli.tracking.analyser import Report
from bgcli.tracking.objects import Object, TrackedFrame
from bgcli.tracking.places import Places
from bgcli.writers.clips import BackgroundCutting
from bgcli.writers.origins import Origins
from bgcli.writers.overlay import Annotator

_WHITE = 255, 255, 255
_ROUNDING = 1e-4  # seconds


class Reel(BackgroundCutting):
    """It decodes the events again. Holding frames until they are known to lie in one would take
    memory in proportion to --pad and --max-gap."""

    def __init__(self, outputs: Outputs, name: str, info: VideoInfo, origins: Origins) -> None:
        self._splicer = Splicer(outputs, name, "--reel", info, self._paint)
        super().__init__(self._splicer)
        self._info, self._origins = info, origins
        self._annotator = Annotator(replace(info, selection=Selection()), ["boxes"], Places())
        self._frames: deque[TrackedFrame] = deque()
        self._number = 0  # of the event that is being written
        outputs.add(self)

    def record(self, report: Report) -> None:
        self._later(self._frames.extend, report.frames)
        for event in report.events:
            self._later(self._add, event.number, event.start, event.end, True)
        if (growing := report.open_event) and report.frames:
            known = min(growing.end, report.known, report.frames[-1].time)
            self._later(self._add, growing.number, growing.start, known, False)
        elif not growing:
            self._later(self._skip_to, report.settled)

    def finish(self) -> None:
        """The video must have all its frames before it is closed."""
        self.close()
        if self._splicer.is_empty:
            card = np.zeros((1, self._info.height, self._info.width, 3), np.uint8)
            draw_caption(card[0], 0, self._info.height, "No events", _WHITE)
            for time in 0.0, 1.0:
                self._splicer.video.write(card, np.array([time]))

    def _add(self, number: int, start: float, end: float, is_over: bool) -> None:
        if self._number != number:
            self._number = number
            self._splicer.begin_at(start, end)
        (self._splicer.finish if is_over else self._splicer.extend)(end)

    def _skip_to(self, time: float) -> None:
        self._forget_before(time)
        if self._info.taps:
            self._splicer.skip_to(time)

    def _forget_before(self, time: float) -> None:
        while len(self._frames) > 1 and self._frames[1].time <= time + _ROUNDING:
            self._frames.popleft()

    def _paint(self, picture: Pixels, time: float) -> None:
        self._forget_before(time)
        frame = self._frames[0]
        if len(self._frames) > 1 and time > frame.time + _ROUNDING:  # the run skipped this frame
            frame = _between(frame, self._frames[1], time)
        self._annotator.draw(picture, time, frame)
        clock = self._origins.clock(time)
        shown = re.sub(r"\.\d+", " ", clock).replace("T", " ") if clock else format_time(time)[:-2]
        draw_caption(picture, 0, len(picture), f"{shown.strip()}  event {self._number}", _WHITE)


def _between(before: TrackedFrame, after: TrackedFrame, time: float) -> TrackedFrame:
    part = (time - before.time) / (after.time - before.time)
    later = {thing.track: thing for thing in after.objects}

    def moved(thing: Object) -> Object:
        pairs = zip(thing.box, later.get(thing.track, thing).box, strict=True)
        x, y, width, height = (round(one + part * (other - one)) for one, other in pairs)
        return thing._replace(x=x, y=y, width=width, height=height)

    return before._replace(objects=[moved(thing) for thing in before.objects])
