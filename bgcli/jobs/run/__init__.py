"""The main job: frames through a model to any number of writers."""

from bgcli.jobs.run.call import job_for, run
from bgcli.jobs.run.job import RunJob
from bgcli.jobs.run.result import Result
from bgcli.jobs.run.settings import Settings

__all__ = ["Result", "RunJob", "Settings", "job_for", "run"]
