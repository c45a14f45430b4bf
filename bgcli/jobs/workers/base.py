"""What every pool offers, and what work is given to do it with."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple, Self, TypeVar

from bgcli.devices import Device, get_device
from bgcli.errors import BgcliError, UsageError

T = TypeVar("T")
Report = Callable[[int], None]
"""Takes how far some work has come."""

_kept = threading.local()  # a device holds its compiled kernels, so each worker keeps one


class Place(NamedTuple):
    """Where some work is done."""

    device: Device
    threads: int | None
    report: Report


class WorkerLost(BgcliError):
    """The work was tried again, and failed in a way that it could not report."""


class Pool(ABC):
    """Closing it ends all work at once."""

    size = 1
    """How much work it takes to keep it busy."""

    @abstractmethod
    def submit(
        self,
        work: Callable[[Place], T],
        *,
        among: int,
        urgent: bool = False,
        report: Report | None = None,
    ) -> Future[T]:
        """Cores are shared `among` so many pieces of work. `report` is called in any thread."""

    def close(self) -> None:  # noqa: B027
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class ThisProcess(Pool):
    """It does the work before `submit` returns."""

    size = 0

    def __init__(self, device: Device, threads: int | None) -> None:
        self._device, self._threads = device, threads

    def submit(
        self,
        work: Callable[[Place], T],
        *,
        among: int,
        urgent: bool = False,
        report: Report | None = None,
    ) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(work(Place(self._device, self._threads, report or ignore)))
        return future


def ignore(done: int) -> None:
    pass


def work_on(work: Callable[[Place], T], device: str, threads: int, report: Report = ignore) -> T:
    """In a worker. Its errors are of kinds that another process can unpickle."""
    try:
        if vars(_kept).get("wanted") != (device, threads):
            _kept.device, _kept.wanted = get_device(device, threads), (device, threads)
        return work(Place(_kept.device, threads, report))
    except BgcliError as error:
        raise (UsageError if isinstance(error, UsageError) else BgcliError)(str(error)) from None
