"""The names in a review's folder, and the data that its page is made from."""

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

PAGE, DATA = "index.html", "review.json"
FORMAT = 1
_PICTURE = re.compile(
    r"event-[0-9]+\.(wide\.jpg|close\.jpg|preview\.mp4)|scene-[0-9]+\.(jpg|(heat|paths|places)\.png)"
)

Recording = dict[str, Any]
"""What the page shows of one input. `Review` makes it, and review.js reads it."""


def is_review_file(name: str) -> bool:
    return name in (PAGE, DATA) or _PICTURE.fullmatch(name) is not None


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


def link_to(folder: Path, origin: Path) -> str | None:
    """A folder's relative address, with its last slash. There is none to another Windows drive."""
    folder, origin = folder.resolve(), origin.resolve()
    if folder.drive != origin.drive:
        return None
    return quote(os.fsencode(Path(os.path.relpath(folder, origin)).as_posix())) + "/"
