"""One run, from its input to its finished outputs."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any

from bgcli.image.blobs import FrameBlobs
from bgcli.jobs.run.checkpoints import Checkpoints
from bgcli.jobs.run.places import split_name
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wiring import Wiring, check_names
from bgcli.jobs.runner import Job, Progress, log
from bgcli.jobs.uploads import upload_for, wants_planes
from bgcli.media import Batch, Source, is_image
from bgcli.threads import ThreadPool
from bgcli.writers.base import Analysis, Watcher


@dataclass(frozen=True)
class Result:
    frames: int
    device: str
    algo: str
    width: int  # of the source
    height: int
    seconds: float
    frames_expected: int | None  # from the source's duration, so only roughly
    damage: list[str]  # empty after a clean run
    dropped: int  # frames of a live source
    resets: int
    camera_moves: list[float]  # their times
    events: int | None  # None if no output needed them
    tracks: int | None
    crossings: int | None  # None without a line
    outputs: dict[str, str]

    @property
    def damaged(self) -> bool:
        return bool(self.damage)


def run(source: Source, *, progress: Progress | None = None, **options: Any) -> Result:
    """`bgcli run` as a call: `run("in.mp4", algo="mog2", out="mask.mp4", set={"history": 200})`.

    Each option is a keyword in snake case, and a list of files is one recording.
    `progress(done, total)` is called after each batch. A damaged input raises nothing: what could
    be read is kept, and the result says so.
    """
    return RunJob(source, Settings.resolve(options), progress=progress).run()


def files_read(settings: Settings) -> list[str]:
    """What a run reads besides its source."""
    zones = (split_name(zone)[1] for zone in settings.zone)
    regions = filter(is_image, (*settings.roi, *settings.ignore, *zones))
    return [*regions, *filter(None, (settings.plate, settings.load_model, settings.classify))]


class RunJob(Job[Settings, None, Result]):
    watcher: Watcher | None = None

    def check(self) -> None:
        check_names(self.settings, is_watched=self.watcher is not None)
        if self.settings.decoder == "cuda" and self.device.name == "cpu":
            log.warning("--decoder cuda needs a card, so frames are decoded in software")
            self.settings = self.settings.changed(decoder="software")
        self.segmenter = Segmenter(self.settings, self.device)

    def reading(self) -> dict[str, Any]:
        names = ("grey", "step", "skim", "fps", "max_size", "drop", "retry", "trust", "clock")
        own = {name: getattr(self.settings, name) for name in names}
        card = self.device if self.settings.decoder == "cuda" else None
        return super().reading() | own | {"value_range": self.settings.range, "card": card}

    def start(self) -> None:
        outputs = self.open_outputs([*files_read(self.settings), *self.settings.config_files])
        self.segmenter.with_masks |= self.watcher is not None
        model = self.segmenter.model
        self.wiring = Wiring(self.settings, self.video, outputs, model, self.watcher, self.progress)
        self.segmenter.prepare(self.video.info)
        self.wiring.prepare(self.video.info)
        self.video.on_break = self._interrupt
        self._checkpoints = None
        if self.video.info.live and (name := self.settings.save_model):
            self._checkpoints = Checkpoints(outputs, name, self.settings, self.video.info, model)
        self.device.synchronize()  # the model's thread may have another stream than the caller's
        self._model_thread = self.resources.enter_context(ThreadPool(1, "bgcli-model"))
        self._coming: deque[Future[tuple[Analysis, list[FrameBlobs]]]] = deque()

    def batches(self) -> Iterable[Batch]:
        size = 1 if self.wiring.frame_by_frame else self.settings.batch
        return self.video.batches(size, planes=wants_planes(self.segmenter.model, self.video.info))

    def process(self, batch: Batch) -> None:
        """The model works on this batch while the one before is tracked and written.

        A live source's results should not wait for its next frames, and a video of the background
        needs the model as each frame left it.
        """
        frames = upload_for(self.segmenter.model, batch)
        if self._checkpoints:
            self._checkpoints.before(batch)
        work = partial(self.segmenter.apply, batch, frames, self.wiring.describe)
        if self.video.info.live or self.wiring.frame_by_frame:
            self.wiring.write(*work())
            return
        self._coming.append(self._model_thread.submit(copy_context().run, work))
        if len(self._coming) > 1:
            self.wiring.write(*self._coming.popleft().result())

    def _catch_up(self) -> None:
        while self._coming:
            self.wiring.write(*self._coming.popleft().result())

    def _interrupt(self) -> None:
        self._catch_up()
        self.wiring.interrupt()

    def finish(self) -> None:
        self._catch_up()
        self.wiring.finish()
        if self._checkpoints:
            self._checkpoints.save()

    def result(self) -> Result:
        video, wiring = self.video, self.wiring
        return Result(
            frames=video.frames_read,
            device=self.device.name,
            algo=self.segmenter.model.name,
            width=video.info.width,
            height=video.info.height,
            seconds=self.seconds,
            frames_expected=video.info.frames,
            damage=video.damage,
            dropped=video.dropped,
            resets=self.segmenter.resets,
            camera_moves=self.segmenter.camera_moves,
            events=wiring.event_count,
            tracks=wiring.track_count,
            crossings=wiring.crossing_count,
            outputs=self.settings.outputs,
        )
