"""The main job: frames through a model to any number of writers."""

from bgcli.jobs.run.job import Result, RunJob, run
from bgcli.jobs.run.settings import Settings

__all__ = ["Result", "RunJob", "Settings", "run"]
