"""The same tasks on a Dask cluster whose workers see the same files."""

import logging
from collections.abc import Iterator, Sequence

from bgcli.errors import BgcliError
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.batch.work import Outcome, process

_CONNECT_SECONDS = 15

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
        futures = client.map(process, tasks, device=device, threads=threads, pure=False)
        indices = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # it killed several workers, or they lack bgcli
                outcome = Outcome("failed", f"{type(error).__name__} on the cluster: {error}")
            if outcome.status == "damaged":  # the worker's own warning stays in its log
                log.warning("%s", outcome.message)
            yield indices[future.key], outcome
