"""One video for each event."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from bgcli.media import Outputs, Video
from bgcli.media.writing.cutting import Cut, Cutter
from bgcli.tracking.events import Event
from bgcli.writers.base import Analysis, Writer

log = logging.getLogger("bgcli")


def is_clip(name: str) -> bool:
    return re.fullmatch(r"event-[0-9]+\.mp4", name) is not None


class Clips(Writer):
    """A file's clips are cut when it has been read. A stream's are cut in the background from its
    copy on disk, as soon as that holds their end."""

    def __init__(self, outputs: Outputs, folder: Path, video: Video) -> None:
        self._outputs, self._video = outputs, video
        self._folder = outputs.folder(folder, "--clips", is_clip)
        self._cutter = Cutter(folder)
        self._waiting: list[Cut] = []
        self._thread = ThreadPoolExecutor(1, "bgcli-clips")
        self._cutting: Future[None] | None = None
        outputs.add(self)

    def _add(self, events: Sequence[Event]) -> None:
        self._waiting += [
            Cut(event.start, event.end, self._folder / f"event-{event.number:04}.mp4")
            for event in events
        ]

    def write(self, found: Analysis) -> None:
        self._add(found.events)
        if (spool := self._video.spool) is None or (self._cutting and not self._cutting.done()):
            return
        self._wait()
        spool.discard_before(self._waiting[0].start if self._waiting else found.settled)
        if self._waiting and spool.holds(self._waiting[0].end):
            self._cutting = self._thread.submit(self._cut_from_spool, self._waiting.pop(0))

    def _cut_from_spool(self, cut: Cut) -> None:
        assert self._video.spool
        if not (pieces := self._video.spool.pieces(cut.start, cut.end)):
            log.warning("there is no %s: the stream broke off too soon", cut.path.name)
            return
        self._cutter.join(pieces, cut.path)
        if self._video.info.live:
            self._outputs.publish(cut.path)

    def _wait(self) -> None:
        if self._cutting:
            self._cutting.result()

    def finish(self, events: Sequence[Event]) -> None:
        self._add(events)
        self._wait()
        if self._video.spool is None:
            self._cutter.cut(self._video.info, self._waiting)
        else:
            for cut in self._waiting:
                self._cut_from_spool(cut)

    def close(self) -> None:
        """`finish` has done it all."""

    def abort(self) -> None:
        self._cutter.interrupt()
        self._thread.shutdown()
