"""A review's page, for one run or for all the files of a batch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bgcli.media import Video
from bgcli.writers.names import PAGE
from bgcli.writers.pages import write_page
from bgcli.writers.review.files import Recording, write_recordings
from bgcli.writers.review.layers import DIRECTION_COLOURS


class Problem(NamedTuple):
    name: str
    status: str  # as in a batch's report, or "warned" for a file that is ok but has a message
    message: str


def write_review_page(
    path: Path, title: str, recordings: Sequence[Recording], problems: Sequence[Problem]
) -> None:
    data = {"recordings": recordings, "problems": [problem._asdict() for problem in problems]}
    write_page(path, "review.html", title, data, direction_colours=DIRECTION_COLOURS)


def write_own_page(folder: Path, video: Video, recordings: list[Recording]) -> None:
    """That of one run, and its data."""
    info, damage = video.info, "; ".join(video.damage)
    problems = [Problem(info.name, "damaged", damage)] if damage else []
    title = Path(info.name).name if info.repeatable else info.name
    write_recordings(folder, recordings)
    write_review_page(folder / PAGE, title, recordings, problems)
