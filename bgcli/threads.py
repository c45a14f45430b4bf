"""A pool of threads that serves for as long as any of a program's own threads runs.

The standard library's refuses work, and cannot even be imported, once the main thread has returned.
"""

import atexit
import contextlib
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_Work = tuple[Future[Any], Callable[[], object]]

_pools: "weakref.WeakSet[ThreadPool]" = weakref.WeakSet()


class ThreadPool(Executor):
    def __init__(self, count: int, name: str) -> None:
        self._count, self._name = count, name
        self._queue: SimpleQueue[_Work | None] = SimpleQueue()  # None ends the threads
        self._threads: list[threading.Thread] = []
        self._end = weakref.finalize(self, self._queue.put, None)
        self._end.atexit = False
        _pools.add(self)

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        if not self._end.alive:
            raise RuntimeError(f"the threads of {self._name} have ended")
        if len(self._threads) < self._count:
            thread = threading.Thread(None, _serve, self._name, (self._queue,), daemon=True)
            thread.start()
            self._threads.append(thread)
        future: Future[T] = Future()
        self._queue.put((future, partial(work, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._end.detach()
        with contextlib.suppress(Empty):
            while cancel_futures:
                if work := self._queue.get_nowait():
                    work[0].cancel()
        self._queue.put(None)
        for thread in self._threads if wait else ():
            thread.join()


def _serve(queue: "SimpleQueue[_Work | None]") -> None:
    while work := queue.get():
        _do(*work)
        del work  # it may hold a batch's memory
    queue.put(None)


def _do(future: Future[Any], work: Callable[[], object]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
            del future  # or the error's traceback would hold it in a cycle


@atexit.register
def _end_all() -> None:
    """Native code must not be running while Python frees what it works on."""
    for pool in list(_pools):
        pool.shutdown(cancel_futures=True)
