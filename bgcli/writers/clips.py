"""One video for each event."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from bgcli.media import Outputs, Video, made_by_bgcli
from bgcli.media.reading.fingerprints import PLAYED_BY, clip_comment, is_clip_of
from bgcli.media.reading.sniffing import comment_in
from bgcli.media.writing.outputs import writing
from bgcli.media.writing.stage import flush_to_disk
from bgcli.threads import ThreadPool
from bgcli.tracking.analyser import Report
from bgcli.writers.base import Writer
from bgcli.writers.handover import hand_over
from bgcli.writers.names import is_clip, link_to

if TYPE_CHECKING:
    from bgcli.media.writing.cutting import Cutter

_MOST_PENDING = 100

log = logging.getLogger("bgcli")


class BackgroundCutting(Writer):
    """It gives its cutter work on a thread of its own, while the run goes on."""

    def __init__(self, cutter: "Cutter") -> None:
        self._cutter = cutter
        self._thread = ThreadPool(1, "bgcli-clips")
        self._pending: deque[Future[None]] = deque()

    def _later(self, work: Callable[..., None], *arguments: object) -> None:
        self._pending.append(self._thread.submit(work, *arguments))
        while self._pending and (self._pending[0].done() or len(self._pending) > _MOST_PENDING):
            self._pending.popleft().result()

    def close(self) -> None:
        while self._pending:
            self._pending.popleft().result()
        self._cutter.give_up()

    def abort(self) -> None:
        self._cutter.interrupt()
        self._thread.shutdown(cancel_futures=True)
        self._cutter.close()


class Clips(BackgroundCutting):
    """A stream's clip grows while its event is open.

    A review's previews go into the folder that it has `reserved`.
    """

    def __init__(
        self,
        outputs: Outputs,
        folder: Path,
        video: Video,
        codec: str = "source",
        reserved: Path | None = None,
    ) -> None:
        from bgcli.media.writing.cutting import Cutter

        self._outputs, self._info, self._name = outputs, video.info, folder
        self._comment = clip_comment(video.info.files)
        self._suffix = ".preview.mp4" if reserved else ".mp4"
        is_ours = cache(partial(is_clip_of, files=video.info.files))
        self._folder = reserved or outputs.folder(
            folder, "--clips", is_clip, lambda clip: is_ours(comment_in(clip) or "")
        )
        if not reserved:
            outputs.before_removing(lambda: hand_over(folder, unless_to=self._review()))
            outputs.when_begun(self._name_the_review)
        if outputs.live and not (outputs.overwrite or reserved):
            for path in outputs.results_in(folder, is_clip):
                outputs.number_on("event", int(path.stem.removeprefix("event-")))
            if last := outputs.last_numbers["event"]:
                outputs.when_begun(lambda: log.info("going on in %s after event %d", folder, last))
        super().__init__(Cutter(video.info, codec == "h264"))
        self._begun = self._abandoned = 0  # events' numbers
        outputs.add(self)

    def _review(self) -> Path | None:
        return self._outputs.names.folder_of("--review")

    def _name_the_review(self) -> None:
        if (review := self._review()) and (link := link_to(review, self._name)):
            self._comment += PLAYED_BY + link

    def record(self, report: Report) -> None:
        for event in report.events:
            self._later(self._cut, event.number, event.start, event.end, True)
        if self._info.taps and (growing := report.open_event):
            known = min(growing.end, report.known)
            self._later(self._cut, growing.number, growing.start, known, False)
        elif self._info.taps:
            self._later(self._cutter.skip_to, report.settled)

    def _cut(self, number: int, start: float, end: float, is_over: bool) -> None:
        from bgcli.media.writing.clip import Target

        path, cutter = self._folder / f"event-{number:04}{self._suffix}", self._cutter
        if self._abandoned == number:
            cutter.skip_to(end)
        else:
            self._abandoned = number  # unless all goes well
            with self._outputs.surviving():
                if self._begun != number:
                    self._begun = number
                    cutter.begin(Target(self._name / path.name, path, start, self._comment), end)
                (cutter.finish if is_over else cutter.extend)(end)
                self._abandoned = 0
        if self._outputs.live and (is_over or self._abandoned):
            cutter.give_up()
            with self._outputs.surviving(), writing(self._name):
                if path.exists() and made_by_bgcli(path):  # else not even its header was written
                    flush_to_disk(path)
                    self._outputs.publish(path)
                path.unlink(missing_ok=True)
