"""One video for each event."""

import re
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from bgcli.media import Outputs, Video
from bgcli.tracking.analyser import Report
from bgcli.tracking.events import Event
from bgcli.writers.base import Writer


def is_clip(name: str) -> bool:
    return re.fullmatch(r"event-[0-9]+\.mp4", name) is not None


class Clips(Writer):
    """Clips are cut in the background, while the run goes on."""

    def __init__(self, outputs: Outputs, folder: Path, video: Video, codec: str = "source") -> None:
        from bgcli.media.writing.cutting import Cutter

        self._outputs, self._info, self._name = outputs, video.info, folder
        self._folder = outputs.folder(folder, "--clips", is_clip)
        self._cutter = Cutter(video.info, codec == "h264")
        self._thread = ThreadPoolExecutor(1, "bgcli-clips")
        self._pending: deque[Future[None]] = deque()
        outputs.add(self)

    def record(self, report: Report) -> None:
        for event in report.events:
            self._later(self._cut, event)
        if self._info.taps:
            self._later(self._cutter.skip_to, report.settled)

    def _later(self, work: Callable[..., None], *arguments: object) -> None:
        self._pending.append(self._thread.submit(work, *arguments))
        while self._pending and (self._pending[0].done() or len(self._pending) > 100):
            self._pending.popleft().result()

    def _cut(self, event: Event) -> None:
        from bgcli.media.reading.demuxer import MADE_HERE
        from bgcli.media.writing.clip import Target

        path = self._folder / f"event-{event.number:04}.mp4"
        self._cutter.begin(Target(self._name / path.name, path, event.start, MADE_HERE), event.end)
        self._cutter.finish(event.end)
        if self._info.live and path.exists():
            self._outputs.publish(path)

    def close(self) -> None:
        while self._pending:
            self._pending.popleft().result()

    def abort(self) -> None:
        self._cutter.interrupt()
        self._thread.shutdown(cancel_futures=True)
        self._cutter.close()
