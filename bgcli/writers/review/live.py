"""A live run's page. Until it shows them, its cards are in the ledger with the tables' rows."""

import contextlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bgcli.errors import UsageError
from bgcli.media import Outputs, Video
from bgcli.media.writing.ledger import State
from bgcli.media.writing.live_ledger import live_state
from bgcli.media.writing.settlement import Growing
from bgcli.media.writing.stage import flush_to_disk
from bgcli.writers.names import DATA, PAGE, is_review_file
from bgcli.writers.review.files import Recording, read_recordings
from bgcli.writers.review.page import write_own_page

_PAUSE = 10.0  # seconds between two versions of the page
_MOST_WAITING = 2000  # pictures that are kept while the disk is full
_SPARE = 4 << 20  # bytes of the disk that are held back, for a run that ends while it is full


class LivePage(Growing):
    """`so_far(is_for_page)` gives this run's recording, and adds its pictures."""

    def __init__(
        self,
        outputs: Outputs,
        name: Path,
        stage: Path,
        video: Video,
        so_far: Callable[[bool], Recording | None],
    ) -> None:
        super().__init__(name, Path(os.path.realpath(name)), lists_events=True)
        self._outputs, self._stage, self._video, self._so_far = outputs, stage, video, so_far
        self.earlier: list[Recording] = []
        self._shown: set[int] = set()  # events
        if not outputs.overwrite:
            self._look_back()
        self.is_stale, self._due = bool(self.earlier), 0.0
        self._pictures: dict[str, bytes] = {}
        self._spare = contextlib.ExitStack()
        outputs.add(self)
        outputs.when_begun(self._begin)

    def _look_back(self) -> None:
        shown = read_recordings(self.target)
        if (self.target / PAGE).exists() and not shown:
            raise UsageError(
                f"{self.name} already holds another {PAGE}; "
                "give --review another folder, or give --overwrite"
            )
        self._shown = _numbers_in(shown)
        by_scene = {each["scene"]["stem"]: each for each in shown}
        for unshown in (live_state(self.target) or {}).get("recordings", []):
            stem = unshown["scene"]["stem"]
            if (self.target / f"{stem}.jpg").exists():  # else the user has cleared the folder
                before = by_scene.get(stem, {}).get("events", [])
                by_scene[stem] = unshown | {"events": before + self._unshown(unshown)}
        self.earlier = list(by_scene.values())
        for path in self._outputs.results_in(self.target, is_review_file):
            if numbered := re.match("event-([0-9]+)", path.name):
                self._outputs.number_on("event", int(numbered[1]))

    def _begin(self) -> None:
        self._outputs.settlement.page = self
        with contextlib.suppress(OSError):
            spare = tempfile.TemporaryFile(buffering=0, dir=self._stage)  # noqa: SIM115
            self._spare.enter_context(spare).write(os.urandom(_SPARE))  # a disk may compress zeros

    def add_picture(self, name: str, content: bytes) -> None:
        if len(self._pictures) < _MOST_WAITING:
            self._pictures[name] = content

    def state(self) -> State:
        recordings = [*self.earlier, *filter(None, [self._so_far(False)])]
        self._publish_pictures()
        news = ((each, self._unshown(each)) for each in recordings)
        return {"recordings": [each | {"events": events} for each, events in news if events]}

    def _unshown(self, recording: Recording) -> list[dict[str, object]]:
        return [event for event in recording["events"] if event["number"] not in self._shown]

    def catch_up(self, *, is_last: bool) -> None:
        if not (is_last or (self.is_stale and time.monotonic() > self._due)):
            return
        own = self._so_far(True)
        if recordings := [*self.earlier, *filter(None, [own])]:
            self._due = time.monotonic() + (_PAUSE if own else 1)
            self._publish_pictures()
            with self._publishing(DATA, PAGE):
                write_own_page(self._stage, self._video, recordings)
            self._shown, self.is_stale = _numbers_in(recordings), False

    def _publish_pictures(self) -> None:
        for name in list(self._pictures):
            with self._publishing(name):
                (self._stage / name).write_bytes(self._pictures[name])
            del self._pictures[name]

    @contextlib.contextmanager
    def _publishing(self, *names: str) -> Iterator[None]:
        """Nothing that is half written may stay in the stage, all of which is kept in the end."""
        try:
            yield
            for name in names:
                flush_to_disk(self._stage / name)
                self._outputs.publish(self._stage / name)
        finally:
            for name in names:
                (self._stage / name).unlink(missing_ok=True)

    def close(self) -> None:
        self._spare.close()

    abort = close


def _numbers_in(recordings: list[Recording]) -> set[int]:
    return {event["number"] for each in recordings for event in each["events"]}
