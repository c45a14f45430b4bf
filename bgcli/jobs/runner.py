"""The frame around every job that reads one video: opening, outputs, interruption, progress."""

import contextlib
import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Generic, TypeVar

from bgcli.devices import Device
from bgcli.devices.choice import CudaUnavailable, check_driver
from bgcli.jobs.settings import JobOptions
from bgcli.media import Batch, Name, Outputs, Video, open_video

Progress = Callable[[int, int | None], None]
SettingsT = TypeVar("SettingsT", bound=JobOptions)
StepT = TypeVar("StepT")
ResultT = TypeVar("ResultT")

_SETTLING = 5.0  # seconds; a job that fails at once should say nothing but why

log = logging.getLogger("bgcli")


class Job(ABC, Generic[SettingsT, StepT, ResultT]):
    """Work on a source. Call `run`, or take its `steps` and then `result`.

    A subclass gives `check`, `start`, `work`, `finish` and `result`, which are called in that
    order. A `device` wins over the one in the settings.
    """

    video: Video

    def __init__(
        self,
        source: Any,
        settings: SettingsT,
        *,
        progress: Progress | None = None,
        device: Device | None = None,
        new_outputs: Callable[..., Outputs] = Outputs,
    ) -> None:
        self._began = time.perf_counter()
        self.source, self.settings, self.progress = source, settings, progress
        self.resources = contextlib.ExitStack()  # closed when the job ends, however it does
        self._new_outputs = new_outputs
        self._outputs: Outputs | None = None
        self._unannounced = device is None and settings.device == "auto"
        self.device = device or settings.open_device()
        self.check()

    def run(self) -> ResultT:
        deque(self.steps(), maxlen=0)  # keeps no step, so that the next read can have its memory
        return self.result()

    def steps(self) -> Generator[StepT, None, None]:
        """Those of `work`. The outputs are in place once it is used up.

        Stopping early discards a file's outputs. It is the usual end of a live source, whose
        outputs are kept.
        """
        interruption = None
        with self.resources:
            self.video = self.resources.enter_context(self.open())
            with self.device.current():
                self.start()
            if self._outputs:
                self._outputs.begin()
            try:
                for step in self.work():
                    self._report()
                    yield step
                    del step
            except (KeyboardInterrupt, GeneratorExit) as stop:
                if not self.video.info.live:
                    raise
                interruption = stop
            self.video.stop()
            with self.device.current():
                self.finish()
        if interruption:
            raise interruption
        self._announce()

    @property
    def seconds(self) -> float:
        return round(time.perf_counter() - self._began, 3)

    def open(self, **changes: Any) -> Video:
        """The source, from its start. A file may be opened again, with other `reading`."""
        return open_video(self.source, **self.reading() | changes)

    def reading(self) -> dict[str, Any]:
        """The arguments of `open_video`."""
        names = ("scale", "start", "end", "threads")
        return {name: getattr(self.settings, name) for name in names}

    def open_outputs(self, also_read: Iterable[Name | None] = ()) -> Outputs:
        """For `start`. No output may replace the source, or a file in `also_read`."""
        inputs = [*self.video.info.files, *self.video.info.unread, *also_read]
        live = self.video.info if self.video.info.live else None
        self._outputs = self._new_outputs(inputs, overwrite=self.settings.overwrite, live=live)
        return self.resources.enter_context(self._outputs)

    @property
    def frames_done(self) -> int:
        return self.video.frames_read

    def _report(self) -> None:
        if self.seconds > _SETTLING:
            self._announce()
        if self.progress:
            self.progress(self.frames_done, self.video.info.frames)

    def _announce(self) -> None:
        if self._unannounced:
            self._unannounced = False
            announce(self.device)

    @abstractmethod
    def check(self) -> None:
        """Refuse what can be refused without opening the source."""

    @abstractmethod
    def start(self) -> None:
        """The source is open: reserve the outputs, and get ready for its frames."""

    @abstractmethod
    def work(self) -> Iterator[StepT]:
        """Progress is reported after each step."""

    @abstractmethod
    def finish(self) -> None:
        """There are no more frames, and the outputs are not yet in place."""

    @abstractmethod
    def result(self) -> ResultT: ...


class FrameJob(Job[SettingsT, StepT, ResultT]):
    """One whose steps are what `process` makes of each batch."""

    def work(self) -> Iterator[StepT]:
        return map(self._process_on_device, self.batches())

    def batches(self) -> Iterable[Batch]:
        return self.video.batches(self.settings.batch)

    def _process_on_device(self, batch: Batch) -> StepT:
        with self.device.current():
            return self.process(batch)

    @abstractmethod
    def process(self, batch: Batch) -> StepT: ...


def announce(device: Device) -> None:
    """Say what `auto` chose, unless the machine has no card and so there was no choice."""
    with contextlib.suppress(CudaUnavailable):
        if device.name == "cpu":
            check_driver()
        log.info("using %s: %s", device.name, device.reason)
