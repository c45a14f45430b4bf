"""The data that a review's page is made from."""

import json
from pathlib import Path
from typing import Any

from bgcli.writers.names import DATA

FORMAT = 1

Recording = dict[str, Any]
"""What the page shows of one input. `Review` makes it, and review.js reads it."""


def read_recordings(folder: Path) -> list[Recording]:
    """None, unless the folder holds a review."""
    try:
        data = json.loads((folder / DATA).read_bytes())
        return list(data["recordings"]) if data["format"] == FORMAT else []
    except (OSError, ValueError, LookupError, TypeError):
        return []


def is_whole(recording: Recording, folder: Path) -> bool:
    """Whether the folder still has a picture for each of its cards."""
    names = (f"event-{event['number']:04}.wide.jpg" for event in recording["events"])
    return folder.is_dir() and all((folder / name).exists() for name in names)


def write_recordings(folder: Path, recordings: list[Recording]) -> None:
    (folder / DATA).write_text(json.dumps({"format": FORMAT, "recordings": recordings}))
