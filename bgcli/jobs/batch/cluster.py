"""The same tasks on a Dask cluster whose workers see the same files."""

import itertools
import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence

from bgcli.devices import card_count
from bgcli.errors import BgcliError
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.batch.work import Outcome, process

_CONNECT_SECONDS = 15
_thread = threading.local()  # on a worker, the card that each thread was dealt
_thread_numbers = itertools.count()

log = logging.getLogger("bgcli")


def run_on_cluster(
    tasks: Sequence[Task], address: str, device: str, threads: int
) -> Iterator[tuple[int, Outcome]]:
    """Each task's index and outcome, as they finish. Dask moves a dead worker's tasks to others."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise BgcliError("--scheduler needs Dask; install bgcli with its cluster extra") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BgcliError(
            f"cannot reach a Dask scheduler at {address} ({error}); give its tcp:// address"
        ) from None
    with client:
        if not client.nthreads():
            log.warning("the cluster has no worker yet; waiting for one")
        futures = client.map(_process_here, tasks, device=device, threads=threads, pure=False)
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # it killed several workers, or they lack bgcli
                outcome = Outcome("failed", f"{type(error).__name__} on the cluster: {error}")
            future.release()  # or Dask would do it again if the worker that holds it died
            yield indices[future.key], outcome


def _process_here(task: Task, device: str, threads: int) -> Outcome:
    if device in ("auto", "cuda") and (cards := card_count()) > 1:
        if not hasattr(_thread, "card"):
            from distributed import get_client, get_worker

            place = place_on_machine(get_worker().address, get_client().nthreads())
            _thread.card = card_for(place + next(_thread_numbers), cards)
        device = f"cuda:{_thread.card}"
    return process(task, device, threads)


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
