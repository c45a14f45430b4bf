"""The pool that a command's options ask for."""

from collections.abc import Callable

from bgcli.devices import Device
from bgcli.jobs.settings import WorkerOptions
from bgcli.jobs.workers.base import Pool
from bgcli.jobs.workers.sizing import Needs, plan_workers


def open_pool(
    options: WorkerOptions,
    device: Device,
    most: int,
    cores: int,
    threads: int | None,
    needs: Callable[[], Needs],
) -> Pool:
    """Of at `most` so many workers. Each has `threads`, or else its share of the `cores`."""
    if options.scheduler:
        from bgcli.jobs.workers.cluster import Cluster

        return Cluster(options.scheduler, options.device, options.threads)
    from bgcli.jobs.workers.processes import Processes

    is_asked, one_card = bool(options.jobs), ":" in options.device
    if device.name == "cpu" and (is_asked or most == 1):
        return Processes(["cpu"] * most, cores, threads)
    devices = plan_workers(device, most, needs(), is_asked=is_asked, one_card=one_card)
    return Processes(devices, cores, threads)
