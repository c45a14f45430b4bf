"""One review page over all the files of a batch, joined from the review that each has inside it."""

from collections.abc import Sequence

from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.joined import Joined, Results
from bgcli.media.writing.outputs import writing
from bgcli.writers.names import link_to
from bgcli.writers.review.files import is_whole, read_recordings


class JoinedReview(Joined):
    kind, holds, place = "page", "shows", "folder"

    def labels(self) -> set[str] | None:
        from bgcli.writers.pages import data_in  # it is slow to import

        recordings = data_in(self.path).get("recordings")
        if recordings is None or not all(each["folder"] for each in recordings):
            return None
        return {each["name"] for each in recordings}

    def write(self, results: Results, passed_over: Sequence[Input]) -> None:
        from bgcli.writers.review.page import Problem, write_review_page

        recordings = [
            recording | {"name": label, "folder": link_to(folder, self.path.parent)}
            for label, folder in self.parts(results)
            for recording in read_recordings(folder)
            if is_whole(recording, folder)  # else the user has removed it
        ]
        problems = []
        for task, outcome in results:
            if outcome.message:
                message = outcome.message.replace(str(task.source), task.source.name)
                status = "warned" if outcome.status == "ok" else outcome.status
                problems.append(Problem(task.name, status, message))
        problems += [Problem(str(item.path), "ignored", item.passed_over) for item in passed_over]
        names = {task.name for task, _ in results} | {str(each["name"]) for each in recordings}
        title = f"{len(names):,} files" if len(names) != 1 else min(names)
        with writing(self.path):
            write_review_page(self.draft, title, recordings, problems)
