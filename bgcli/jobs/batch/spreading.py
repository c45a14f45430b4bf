"""A batch's files on a pool, where a long one comes back as pieces for all workers to share."""

import time
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from bgcli.devices import Device, available_cores, get_device
from bgcli.errors import BgcliError
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.batch.work import Outcome, process
from bgcli.jobs.run import RunJob
from bgcli.jobs.runner import announce
from bgcli.jobs.workers.base import Pool
from bgcli.jobs.workers.choice import open_pool
from bgcli.jobs.workers.sizing import Needs
from bgcli.models.frame_checks import FrameShape

_SAMPLES = 8
_GLANCE = 0.25  # seconds; on Windows, Ctrl-C does not end a wait that has no limit


def pool_for(tasks: Sequence[Task], device: Device) -> Pool:
    settings, cores = tasks[0].shared, available_cores()
    if settings.device == "auto" and not settings.scheduler:
        announce(device)
    most = settings.jobs or max(cores // (settings.threads or 1), 1)
    needs = partial(_largest_needs, tasks)
    return open_pool(settings, device, most, cores, settings.threads, needs)


def spread(tasks: Sequence[Task], device: Device) -> Generator[tuple[int, Outcome], None, None]:
    """Each task's index and outcome, as they finish."""
    if not tasks:
        return
    ended, busy = SimpleQueue[tuple[int, Future[Any]]](), Counter[int]()
    began: dict[int, float] = {}  # of those whose pieces are being measured
    failures: dict[int, BaseException] = {}

    def submit(index: int, work: Any, among: int, *, urgent: bool) -> None:
        busy[index] += 1
        future = pool.submit(work, among=among, urgent=urgent)
        future.add_done_callback(lambda done: ended.put((index, done)))

    with pool_for(tasks, device) as pool:
        for index, task in enumerate(tasks):
            submit(index, partial(process, task), len(tasks), urgent=False)
        while busy:
            try:
                index, future = ended.get(timeout=_GLANCE)
            except Empty:
                continue
            busy[index] -= 1
            if error := future.exception():
                failures.setdefault(index, error)
            result = None if error else future.result()
            if isinstance(result, list):
                began[index], among = time.time(), busy.total() + len(result)
                for order in result:
                    submit(index, order, among, urgent=True)
            elif not busy[index] and result is None and index not in failures:
                rest = partial(process, tasks[index], began=began.pop(index))
                submit(index, rest, busy.total() + 1, urgent=True)
            elif not busy[index]:
                del busy[index]
                yield index, result or Outcome("failed", str(failures.pop(index)))


def _largest_needs(tasks: Sequence[Task]) -> Needs:
    """Of some files spread over the batch."""
    needs = [Needs(0, 0)]
    for task in tasks[:: -(-len(tasks) // _SAMPLES)]:
        with suppress(BgcliError):  # its worker will report it
            job = RunJob(task.source, task.settings, device=get_device("cpu", 1))
            with job.open() as video:
                shape = FrameShape.of(video.info.frame_shape, "frame")
                frame_bytes = 3 * video.info.width * video.info.height
            needs.append(Needs(job.segmenter.model.memory_needed(shape), frame_bytes))
    return max(needs)
