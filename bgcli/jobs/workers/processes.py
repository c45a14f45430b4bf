"""Worker processes on this machine. One that dies is replaced, and none outlives its parent.

They are not `multiprocessing`'s, which would run a caller's script again in each of them.
"""

import contextlib
import itertools
import logging
import math
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass, field
from queue import PriorityQueue
from typing import Any

from bgcli.errors import BgcliError
from bgcli.jobs.workers.base import Place, Pool, Report, T, WorkerLost, ignore

_ATTEMPTS = 2
_GRACE = 10.0  # seconds for a worker to clean up

log = logging.getLogger("bgcli")


@dataclass(order=True)
class _Task:
    rank: tuple[float, int]
    work: tuple[object, int] | None = field(default=None, compare=False)  # None ends a worker
    future: Future[Any] = field(default_factory=Future, compare=False)
    report: Report = field(default=ignore, compare=False)


class Processes(Pool):
    """There is a worker for each of `devices`, which starts when there is work for it."""

    def __init__(self, devices: Sequence[str], cores: int, threads: int | None = None) -> None:
        """Each worker has `threads`, or else its share of the `cores`."""
        self.size, self._devices, self._cores, self._threads = len(devices), devices, cores, threads
        self._queue: PriorityQueue[_Task] = PriorityQueue()
        self._numbers, self._open = itertools.count(), list[Future[Any]]()
        self._minders: list[threading.Thread] = []
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock, self._is_closed = threading.Lock(), False
        self._notes: set[str] = set()

    def submit(
        self,
        work: Callable[[Place], T],
        *,
        among: int,
        urgent: bool = False,
        report: Report | None = None,
    ) -> Future[T]:
        threads = self._threads or max(1, self._cores // min(among, self.size))
        rank = -urgent, next(self._numbers)
        task = _Task(rank, (work, threads), report=report or ignore)
        self._queue.put(task)
        if (count := len(self._minders)) < self.size:
            self._open = [each for each in (*self._open, task.future) if not each.done()]
            if count < len(self._open):
                arguments = self._mind, self._devices[count]
                minder = threading.Thread(None, copy_context().run, "bgcli-worker", arguments)
                minder.daemon = True
                minder.start()
                self._minders.append(minder)
        return task.future

    def _mind(self, device: str) -> None:
        """A thread gives each worker its work, and listens to it."""
        worker = None
        while (task := self._queue.get()).work:
            try:
                for _ in range(_ATTEMPTS):
                    worker = worker or self._start(device)
                    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
                        self._hand_over(worker, task)
                        break
                    self._bury(worker)
                    worker = None
                else:
                    raise WorkerLost("its worker died twice; try fewer --jobs")
            except Exception as error:
                task.future.set_exception(error)
        if worker:
            self._bury(worker)

    def _start(self, device: str) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise WorkerLost("the run has ended")
            try:
                worker = subprocess.Popen(
                    [sys.executable, "-P", "-m", "bgcli.jobs.workers.worker", device],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ
                    | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                    # Ctrl-C reaches only us, and we pass it on.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            except OSError as error:
                raise BgcliError(f"cannot start a worker: {error}; give --jobs 1") from None
            self._running.add(worker)
        return worker

    def _hand_over(self, worker: "subprocess.Popen[bytes]", task: _Task) -> None:
        assert worker.stdin and worker.stdout
        pickle.dump(pickle.dumps(task.work), worker.stdin)  # its listener need import nothing
        worker.stdin.flush()
        while not task.future.done():
            kind, content = pickle.load(worker.stdout)
            if kind == "log":
                self._pass_on(*content)
            elif kind == "progress":
                task.report(content)
            else:
                (task.future.set_result if kind == "result" else task.future.set_exception)(content)

    def _pass_on(self, level: int, text: str) -> None:
        """Workers all have the same notes, such as that they are compiling. Say each once."""
        with self._lock:
            is_new = text not in self._notes
            if level <= logging.INFO:
                self._notes.add(text)
        if is_new:
            log.log(level, "%s", text)

    def _bury(self, worker: "subprocess.Popen[bytes]") -> None:
        worker.kill()
        with contextlib.suppress(OSError), worker:  # which closes its pipes
            pass
        worker.wait()
        with self._lock:
            self._running.discard(worker)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._running:
                worker.terminate()
        for _ in self._minders:
            self._queue.put(_Task((-math.inf, 0)))
        for minder in self._minders:
            minder.join(_GRACE)
            if minder.is_alive():
                with self._lock:
                    for worker in self._running:
                        worker.kill()
                minder.join()
