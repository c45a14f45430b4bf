"""Many files, each by itself, in a way that survives bad files, kills and reruns."""

from bgcli.jobs.batch.driver import BatchOptions, Summary, run_batch

__all__ = ["BatchOptions", "Summary", "run_batch"]
