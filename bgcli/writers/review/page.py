"""A review's page, for one run or for all the files of a batch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bgcli.writers.pages import write_page
from bgcli.writers.review.files import Recording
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
