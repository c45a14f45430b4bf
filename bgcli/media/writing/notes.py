"""The hidden note beside a live run's table, model or picture.

It says that the file cannot be made again, and holds what the next live run needs to go on with it.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from bgcli.media.writing.stage import flush_to_disk

FORMAT = 1


def note_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.live")


def has_note(path: Path) -> bool:
    return os.path.exists(note_of(path))  # noqa: PTH110  (Path raises if its name is too long)


def read_note(path: Path) -> dict[str, Any]:
    """Empty if there is none that can be read."""
    with contextlib.suppress(OSError, ValueError):
        note = json.loads(note_of(path).read_bytes())
        if isinstance(note, dict) and note.get("format") == FORMAT:
            return note
    return {}


def write_note(path: Path, stage: Path, note: dict[str, Any]) -> None:
    """It is drafted in the stage, where the next run clears what a kill leaves."""
    (draft := stage / "note").write_text(json.dumps({"format": FORMAT, **note}))
    flush_to_disk(draft)
    draft.replace(note_of(path))
