"""Many files, each by itself, in a way that survives bad files, kills and reruns."""

from bgcli.jobs.batch.driver import Summary, run_batch

__all__ = ["Summary", "run_batch"]
