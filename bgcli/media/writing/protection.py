"""Which existing files cannot be made again, and so are not replaced unasked."""

from pathlib import Path

from bgcli.media.reading.sniffing import (
    MADE_HERE,
    MADE_LIVE,
    comment_in,
    holds_video,
    is_fragmented,
)
from bgcli.media.writing.live_ledger import live_state

_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")
_NO_VIDEO_SUFFIXES = (".csv", ".jsonl", ".npz")
_LIVE = "what a live run wrote, which cannot be made again"


def what_would_be_lost(target: Path, suffix: str, *, by_live_run: bool) -> str | None:
    """In words, if an output with this suffix took its place.

    A live run keeps what an earlier one wrote, so it loses less.
    """
    if not target.exists():
        return None
    is_empty = not target.stat().st_size
    if not by_live_run and (state := live_state(target, is_needed=True)) is not None:
        # The row of an event that was open when its run was killed is only in the ledger.
        return _LIVE if not is_empty or state.get("open") else None
    if is_empty or suffix in _NO_VIDEO_SUFFIXES:
        return None
    if not (suffix in _VIDEO_SUFFIXES or holds_video(target)):
        return None
    comment = comment_in(target)
    if by_live_run and comment in (MADE_HERE, MADE_LIVE, None):
        return None
    if comment == MADE_LIVE or (comment == MADE_HERE and is_fragmented(target)):
        return _LIVE  # older versions did not mark it, but wrote no other MP4 in fragments
    if comment == MADE_HERE:
        return None
    return "a clip" if (comment or "").startswith(MADE_HERE) else "a video that bgcli did not make"
