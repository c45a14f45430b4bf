"""One review page over all the files of a batch, joined from the review that each has inside it."""

import os
from collections.abc import Sequence
from pathlib import Path

from bgcli.errors import UsageError
from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.batch.work import Outcome
from bgcli.media import Outputs
from bgcli.media.writing.outputs import writing
from bgcli.writers.review.files import link_to, read_recordings


class JoinedReview:
    def __init__(self, outputs: Outputs, page: Path) -> None:
        with writing(page):
            page.parent.mkdir(parents=True, exist_ok=True)
        self._page, self._path = page, outputs.file(page, "--review")

    def write(self, results: Sequence[tuple[Task, Outcome]], passed_over: Sequence[Input]) -> None:
        from bgcli.writers.review.page import Problem, write_review_page  # it is slow to import

        recordings, problems = [], []
        for task, outcome in results:
            if outcome.status != "ok":
                message = outcome.message.replace(str(task.source), task.source.name)
                problems.append(Problem(task.name, outcome.status, message))
            folder = Path(task.outputs["review"])
            own = {"name": task.name, "folder": link_to(folder, self._page.parent)}
            if outcome.status != "failed":  # an earlier version of the file may have left one
                recordings += [recording | own for recording in read_recordings(folder)]
        problems += [Problem(str(item.path), "ignored", item.passed_over) for item in passed_over]
        title = f"{len(results):,} files" if len(results) != 1 else results[0][0].name
        with writing(self._page):
            write_review_page(self._path, title, recordings, problems)


def refuse_to_replace_page(page: Path, tasks: Sequence[Task]) -> None:
    """Raise if what is there is no batch's page, or one of none of these inputs."""
    from bgcli.writers.pages import data_in

    if not (page.is_file() and page.stat().st_size):
        return
    recordings = data_in(page).get("recordings")
    if recordings is None or not all(each["folder"] for each in recordings):
        problem = "is not a batch's page"
    else:
        sources = {os.path.realpath(each["name"]) for each in recordings}
        if not sources or any(os.path.realpath(task.source) in sources for task in tasks):
            return
        problem = f"shows other inputs, such as {recordings[0]['name']}"
    raise UsageError(f"{page} {problem}; give --review another folder, or add --overwrite")
