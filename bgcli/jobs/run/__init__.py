"""The main job: frames through a model to any number of writers."""

from bgcli.jobs.run.job import Result, run, run_job
from bgcli.jobs.run.settings import Settings, resolve_settings

__all__ = ["Result", "Settings", "resolve_settings", "run", "run_job"]
