"""A Dask cluster whose workers see the same files. It moves a dead worker's tasks to others."""

import itertools
import logging
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from bgcli.devices import card_count
from bgcli.errors import BgcliError
from bgcli.jobs.workers.base import Place, Pool, Report, T, WorkerLost, work_on

_CONNECT_SECONDS = 15
_thread = threading.local()  # on a worker, the card that each thread was dealt
_thread_numbers = itertools.count()

log = logging.getLogger("bgcli")


class Cluster(Pool):
    size = 1024  # it may grow at any time

    def __init__(self, address: str, device: str, threads: int | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise BgcliError(
                "--scheduler needs Dask; install bgcli with its cluster extra"
            ) from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise BgcliError(
                f"cannot reach a Dask scheduler at {address} ({error}); give its tcp:// address"
            ) from None
        if not self._client.nthreads():
            log.warning("the cluster has no worker yet; waiting for one")
        self._place = device, threads or 1

    def submit(
        self,
        work: Callable[[Place], T],
        *,
        among: int,
        urgent: bool = False,
        report: Report | None = None,
    ) -> Future[T]:
        future: Future[T] = Future()

        def settle(remote: Any) -> None:
            try:
                future.set_result(remote.result())
            except BgcliError as error:
                future.set_exception(error)
            except BaseException as error:  # it killed several workers, or they lack bgcli
                future.set_exception(WorkerLost(f"{type(error).__name__} on the cluster: {error}"))
            remote.release()  # or Dask would do it again if the worker that holds it died

        remote = self._client.submit(_work_here, work, *self._place, pure=False, priority=urgent)
        remote.add_done_callback(settle)
        return future

    def close(self) -> None:
        self._client.close()


def _work_here(work: Callable[[Place], T], device: str, threads: int) -> T:
    if device in ("auto", "cuda") and (cards := card_count()) > 1:
        if not hasattr(_thread, "card"):
            from distributed import get_client, get_worker

            place = place_on_machine(get_worker().address, get_client().nthreads())
            _thread.card = card_for(place + next(_thread_numbers), cards)
        device = f"cuda:{_thread.card}"
    return work_on(work, device, threads)


def place_on_machine(address: str, threads: Mapping[str, int]) -> int:
    """How many threads of this worker's machine come before its own."""
    host = address.rpartition(":")[0]
    neighbours = [other for other in threads if other.rpartition(":")[0] == host]
    return sum(threads[other] for other in neighbours if other < address)


def card_for(place: int, cards: int) -> int:
    """dask-cuda shows each worker the same cards in another order, so count them in one order."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    order = sorted(range(cards), key=visible.__getitem__) if len(visible) >= cards else range(cards)
    return order[place % cards]
