"""One pass: a video's frames through the model, and their blobs into tracklets."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from contextvars import copy_context
from functools import partial
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import NO_BLOBS, FrameBlobs
from bgcli.interrupts import held
from bgcli.jobs.run.checkpoints import Checkpoints
from bgcli.jobs.run.gate import Gate
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.media import Batch, Video, VideoInfo
from bgcli.media.reading.reader import Answer
from bgcli.models.preview import Preview
from bgcli.models.uploads import upload_for, wants_planes
from bgcli.threads import ThreadPool
from bgcli.tracking.tracer import Block, Tracer
from bgcli.writers.base import Analysis, Remarks


class Listener(Protocol):
    def see(self, found: Analysis) -> None: ...
    def follow(self, block: Block) -> None: ...
    def heed(self, remarks: Remarks) -> None: ...


def frames_spanned(info: VideoInfo, first: int, last: int) -> int:
    """Under a gate, progress counts the frames that were passed over too. Else this is 0."""
    return (last - first) // info.selection.step + 1 if info.selection.shortest else 0


class Pass:
    """The segmenter has been begun. Frames before `since` are a lead-in, which nobody is shown."""

    def __init__(
        self,
        video: Video,
        segmenter: Segmenter,
        tracer: Tracer | None,
        listeners: Sequence[Listener],
        *,
        since: float = -math.inf,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self._video, self._segmenter, self._tracer = video, segmenter, tracer
        self._listeners, self._since, self._checkpoints = listeners, since, checkpoints
        self.progress = self._gaps_told = 0
        self._first: int | None = None
        self._end = video.info.selection.end or math.inf
        video.on_break = self._interrupt
        self._gate = Gate(segmenter.grid) if video.info.selection.shortest else None
        if self._gate:
            with segmenter.model.device.current():
                self._lookout = segmenter.model.lookout(segmenter.watched)
            video.on_sample = self._answer
        segmenter.model.device.synchronize()  # the model's thread may have another stream
        self._model_thread = ThreadPool(1, "bgcli-model")
        self._coming: deque[Future[tuple[Analysis, list[FrameBlobs], Remarks]]] = deque()

    def steps(
        self, size: int | None, *, in_step: bool = False, preview: Preview | None = None
    ) -> Iterator[None]:
        """The model works on each batch while the one before is tracked and written.

        But a live source's results should not wait for its next frames, and a video of the
        background needs the model `in_step`, as each frame left it.
        """
        video, model = self._video, self._segmenter.model
        planes = wants_planes(model, video.info)
        for batch in preview.batches() if preview else video.batches(size, planes=planes):
            self._count(batch.numbers[batch.times.searchsorted(self._since) :])
            # A live run keeps its outputs when it is stopped, so all must get the same frames.
            with model.device.current(), held() if video.info.live else nullcontext():
                self._process(batch, in_step or video.info.live)
            del batch  # so that the next read can have its memory
            yield

    def _count(self, numbers: NDArray[np.int64]) -> None:
        if len(numbers):
            self._first = int(numbers[0]) if self._first is None else self._first
            span = frames_spanned(self._video.info, self._first, int(numbers[-1]))
            self.progress = span or self.progress + len(numbers)

    def _process(self, batch: Batch, in_step: bool) -> None:
        work = partial(self._segmenter.apply, batch, upload_for(self._segmenter.model, batch))
        if self._checkpoints:
            self._checkpoints.before(batch)
        if in_step:
            self._tell(*work())
            return
        self._coming.append(self._model_thread.submit(copy_context().run, work))
        if len(self._coming) > 1:
            self._tell(*self._coming.popleft().result())

    def _tell(self, found: Analysis, blobs: list[FrameBlobs], remarks: Remarks) -> None:
        batch, gaps = found.batch, self._video.info.gaps[self._gaps_told :]
        self._gaps_told += len(gaps)
        remarks.gaps += (gap for gap in gaps if gap.end >= self._since)
        own = found.from_frame(int(batch.times.searchsorted(self._since)))
        for listener in self._listeners:
            listener.heed(remarks)
            if len(own.batch):
                listener.see(own)
        stamps = batch.numbers.tolist(), batch.times.tolist(), found.shares.tolist()
        frames = [*zip(*stamps, blobs or [NO_BLOBS] * len(batch), strict=True)]
        if self._gate:
            self._gate.note(frames)
        if self._tracer:
            self._hand_on(self._tracer.add(frames))

    def _answer(self, sample: Batch, is_decoded: bool) -> Answer:
        assert self._gate
        model = self._segmenter.model
        with model.device.current():
            self._catch_up()
            news = self._lookout(upload_for(model, sample))
        now, time, rate = self._gate.now, float(sample.times[0]), self._video.info.rate
        answer = self._gate.answer(time, news)
        if answer.awake is None and not is_decoded:
            seconds = min(time - 1 / rate, self._end) - max(now, self._since)
            for listener in self._listeners:
                listener.heed(Remarks(undecoded=max(seconds, 0.0)))
        return answer

    def _hand_on(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            for listener in self._listeners:
                listener.follow(block)

    def _catch_up(self) -> None:
        while self._coming:
            self._tell(*self._coming.popleft().result())

    def _interrupt(self) -> None:
        self._catch_up()
        if self._tracer:
            self._hand_on(self._tracer.interrupt())

    def finish(self) -> None:
        with self._segmenter.model.device.current():
            self._catch_up()
            if self._tracer:
                self._hand_on([self._tracer.flush()])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._model_thread.shutdown()
