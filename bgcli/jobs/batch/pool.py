"""Worker processes on this machine. One that dies is replaced, and none outlives the batch."""

import contextlib
import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from bgcli.interrupts import raise_on_signals
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.batch.work import Outcome, process

_ATTEMPTS = 2
_GRACE = 10.0  # seconds for a worker to clean up

log = logging.getLogger("bgcli")


class _Worker:
    def __init__(self, device: str, threads: int) -> None:
        self.device = device
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        self.line, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, device, threads), daemon=True)
        self.process.start()
        far_end.close()
        self.job: tuple[int, int] | None = None  # the task's index, and which attempt it is

    def end(self) -> None:
        self.process.join(_GRACE)
        self.process.kill()
        self.process.join()
        self.process.close()
        self.line.close()


def run_locally(
    tasks: Sequence[Task], devices: Sequence[str], threads: int
) -> Iterator[tuple[int, Outcome]]:
    """Each task's index and outcome, as they finish. There is one worker for each of `devices`."""
    waiting = deque((index, 1) for index in range(len(tasks)))
    workers: list[_Worker] = []
    notes: set[str] = set()
    try:
        workers.extend(_Worker(device, threads) for device in devices)
        while True:
            for worker in workers:
                if worker.job is None and waiting:
                    worker.job = waiting.popleft()
                    with contextlib.suppress(OSError):  # its death shows on reading
                        worker.line.send(tasks[worker.job[0]])
            busy = {worker.line: (worker, worker.job) for worker in workers if worker.job}
            if not busy:
                return
            worker, (index, attempt) = busy[wait(list(busy))[0]]  # type: ignore[index]
            try:
                message = worker.line.recv()
            except (EOFError, OSError):
                workers.remove(worker)
                worker.end()
                workers.append(_Worker(worker.device, threads))
                if attempt < _ATTEMPTS:
                    waiting.append((index, attempt + 1))
                else:
                    yield index, Outcome("failed", "its worker died twice; try fewer --jobs")
                continue
            if isinstance(message, Outcome):
                worker.job = None
                yield index, message
            else:
                _pass_on(message[0], message[1], notes)
    finally:
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.end()


def _pass_on(level: int, text: str, notes: set[str]) -> None:
    """Workers all have the same notes, such as that they are compiling. Say each once."""
    if text not in notes:
        log.log(level, "%s", text)
    if level <= logging.INFO:
        notes.add(text)


class _Forward(logging.Handler):
    def __init__(self, line: "Connection[Any, Any]") -> None:
        super().__init__()
        self._line = line

    def emit(self, record: logging.LogRecord) -> None:
        self._line.send((record.levelno, record.getMessage()))


def _serve(line: "Connection[Any, Any]", device: str, threads: int) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    log.addHandler(_Forward(line))
    log.setLevel(logging.INFO)
    with contextlib.suppress(KeyboardInterrupt, EOFError, OSError):
        raise_on_signals()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes it on, once
        while True:
            line.send(process(line.recv(), device, threads))
    os._exit(0)  # every output is closed, and tidying the interpreter only delays the batch


def _die_with_parent() -> None:
    """After `kill -9`, a worker that went on would be in the way of the next run."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
