"""The names in a folder of clips and in a review's, and the links between the two."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

PAGE, DATA = "index.html", "review.json"
_CLIP = re.compile(r"event-[0-9]+\.mp4")
_PICTURE = re.compile(
    r"event-[0-9]+\.(wide\.jpg|close\.jpg|preview\.mp4)|scene-[0-9]+\.(jpg|(heat|paths|places)\.png)"
)


def is_clip(name: str) -> bool:
    return _CLIP.fullmatch(name) is not None


def is_review_file(name: str) -> bool:
    return name in (PAGE, DATA) or _PICTURE.fullmatch(name) is not None


def link_to(folder: Path, origin: Path) -> str | None:
    """A folder's relative address, with its last slash. There is none to another Windows drive."""
    folder, origin = folder.resolve(), origin.resolve()
    if folder.drive != origin.drive:
        return None
    return quote(os.fsencode(Path(os.path.relpath(folder, origin)).as_posix())) + "/"


def follow(link: str, origin: Path) -> Path:
    return (origin / unquote(link, errors="surrogateescape")).resolve()
