"""One review page over all the files of a batch, joined from the review that each has inside it."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from bgcli.errors import UsageError
from bgcli.jobs.batch.footage import Footage
from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.owners import Owner
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.batch.work import Outcome
from bgcli.media import Outputs
from bgcli.media.writing.outputs import writing
from bgcli.writers.review.files import Recording, is_whole, link_to, read_recordings


class JoinedReview:
    """It goes on showing the footage that is gone, unless `footage` is None."""

    def __init__(self, outputs: Outputs, page: Path, footage: Footage | None) -> None:
        self._footage = footage
        with writing(page):
            page.parent.mkdir(parents=True, exist_ok=True)
        self._page, self._path = page, outputs.file(page, "--review")

    def write(self, results: Sequence[tuple[Task, Outcome]], passed_over: Sequence[Input]) -> None:
        from bgcli.writers.review.page import Problem, write_review_page  # it is slow to import

        done = [task for task, outcome in results if outcome.status != "failed"]
        recordings, problems = self._of_footage_that_is_gone(done), []
        for task, outcome in results:
            if outcome.message:
                message = outcome.message.replace(str(task.source), task.source.name)
                status = "warned" if outcome.status == "ok" else outcome.status
                problems.append(Problem(task.name, status, message))
            folder = Path(task.outputs["review"])
            own = {"name": task.name, "folder": link_to(folder, self._page.parent)}
            if outcome.status != "failed":  # an earlier version of the file may have left one
                recordings += [recording | own for recording in read_recordings(folder)]
        problems += [Problem(str(item.path), "ignored", item.passed_over) for item in passed_over]
        title = f"{len(results):,} files" if len(results) != 1 else results[0][0].name
        with writing(self._page):
            write_review_page(self._path, title, recordings, problems)

    def _of_footage_that_is_gone(self, done: Sequence[Task]) -> list[Recording]:
        from bgcli.writers.pages import data_in

        if not ((footage := self._footage) and self._page.is_file()):
            return []
        fresh = {Path(task.outputs["review"]).resolve() for task in done}
        return [
            each
            for each in data_in(self._page).get("recordings", [])
            if (folder := _folder_of(each, self._page)) not in fresh
            and is_whole(each, folder)  # else the user has removed it
            and footage.is_gone(each["name"], Owner.of(footage.out_dir, folder))
        ]


def _folder_of(recording: Recording, page: Path) -> Path:
    return (page.parent / unquote(recording["folder"])).resolve()


def refuse_to_replace_page(page: Path, footage: Footage) -> None:
    """Raise if what is there is no batch's page, or one of none of these inputs."""
    from bgcli.writers.pages import data_in

    if not (page.is_file() and page.stat().st_size):
        return
    recordings = data_in(page).get("recordings")
    if recordings is None or not all(each["folder"] for each in recordings):
        problem = "is not a batch's page"
    else:
        sources = {os.path.realpath(each["name"]) for each in recordings}
        if not sources or any(os.path.realpath(task.source) in sources for task in footage.tasks):
            return
        owners = (Owner.of(footage.out_dir, _folder_of(each, page)) for each in recordings)
        if any(map(footage.has_moved_here, owners)):
            return
        problem = f"shows other inputs, such as {recordings[0]['name']}"
    raise UsageError(f"{page} {problem}; give --review another folder, or add --overwrite")
