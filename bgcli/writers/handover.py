"""Before clips are replaced, a review that plays them gets them as its own.

Else its cards would play the new clips, whose numbers may stand for other events.
"""

import json
import logging
import os
import shutil
from pathlib import Path
from typing import Any

from bgcli.files import replacing
from bgcli.media.reading.fingerprints import PLAYED_BY
from bgcli.media.reading.sniffing import comment_in
from bgcli.writers.names import DATA, PAGE, follow, is_clip

log = logging.getLogger("bgcli")


def hand_over(clips: Path, *, unless_to: Path | None = None) -> None:
    """A clip's comment names the review that was made with it."""
    paths = sorted(path for path in clips.glob("event-*") if is_clip(path.name))
    links = {(comment_in(path) or "").partition(PLAYED_BY)[2] for path in paths}
    for review in {follow(link, clips) for link in links if link} - {unless_to}:
        try:
            _give(clips, review)
        except OSError as error:
            log.warning("%s may now play the wrong clips (%s); make it again", review, error)


def _give(clips: Path, review: Path) -> None:
    data = _data_of(review)
    recordings = [
        each
        for each in data.get("recordings", [])
        if each["clips"] and follow(each["clips"], review) == clips.resolve()
    ]
    for recording in recordings:
        recording["clips"] = None
        for event in recording["events"]:
            if (clip := clips / f"event-{event['number']:04}.mp4").exists():
                (preview := review / f"{clip.stem}.preview.mp4").unlink(missing_ok=True)
                try:
                    os.link(clip, preview)
                except OSError:
                    shutil.copy(clip, preview)
    if recordings:
        with replacing(review / DATA) as file:
            file.write(json.dumps(data).encode())
        log.info("%s keeps the clips of its own events", review)
    if (review / PAGE).exists():
        relink(review / PAGE)


def relink(page: Path) -> None:
    """Have a page play the clips that its reviews have been given."""
    from bgcli.writers.pages import data_in, replace_data

    data, is_changed = data_in(page), False
    for shown in data.get("recordings", []):
        if shown["clips"]:
            for own in _data_of(follow(shown["folder"], page.parent)).get("recordings", []):
                if own["scene"] == shown["scene"] and not own["clips"]:
                    shown["clips"], is_changed = None, True
    if is_changed:
        replace_data(page, data)


def _data_of(review: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((review / DATA).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
