"""What a file is, whatever it is called: whether it holds video, and whether bgcli made it."""

import hashlib
import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from bgcli.media.images import is_image

MADE_HERE = "Made by bgcli"  # how the comment in each of our videos begins
# FFmpeg shows text as a moving picture, and follows playlists to other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "hls", "dash", "concat", "sdp"}
_GLIMPSE = 1 << 14  # bytes


def holds_video(path: Path) -> bool:
    """Whether it has at least two pictures. Cover art and thumbnails do not count."""
    import av
    from PIL import Image

    try:
        if not path.is_file():
            return False
        if is_image(path):
            if path.suffix.lower() not in (".tif", ".tiff"):
                return False
            with Image.open(path, formats=["TIFF"]) as stack:
                return bool(getattr(stack, "is_animated", False))
        with av.open(
            f"file:{path}", options={"protocol_whitelist": "file"}, metadata_errors="replace"
        ) as container:
            if container.format.name in _NOT_VIDEO or not container.streams.video:
                return False
            return len(list(itertools.islice(container.decode(video=0), 2))) == 2
    except (av.FFmpegError, OSError, ValueError, Image.DecompressionBombError):
        return False


def comment_in(path: Path) -> str | None:
    """None if it cannot be opened. It decodes no frame, so a batch can ask of every file."""
    import av

    options = {"protocol_whitelist": "file", "probesize": "32", "skip_frame": "all"}
    try:
        with av.open(f"file:{path}", options=options, metadata_errors="replace") as file:
            return comment_of(file.metadata)
    except av.FFmpegError:
        return None


def comment_of(tags: Mapping[str, str]) -> str:
    return next((text for name, text in tags.items() if name.lower() == "comment"), "")


def made_by_bgcli(path: Path) -> bool:
    return (comment_in(path) or "").startswith(MADE_HERE)


def clip_comment(files: Sequence[Path]) -> str:
    """It names a recording by its content, so that a clip's source is known after a move."""
    if not files:
        return f"{MADE_HERE}: a clip of a stream"
    digest = hashlib.sha256(str(len(files)).encode())
    for path in (files[0], files[len(files) // 2], files[-1]):
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            digest.update(str(size).encode())
            for eighth in range(9):
                file.seek(max(0, size - _GLIMPSE) * eighth // 8)
                digest.update(file.read(_GLIMPSE))
    return f"{MADE_HERE}: a clip of {digest.hexdigest()[:24]}"
