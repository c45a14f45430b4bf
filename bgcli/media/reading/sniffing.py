"""What a file is, whatever it is called: whether it holds video, and whether bgcli made it."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from bgcli.media.images import is_image

MADE_HERE = "Made by bgcli"  # how the comment in each of our videos begins
MADE_LIVE = f"{MADE_HERE} from a live source"
# FFmpeg shows text as a moving picture, and follows playlists to other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "hls", "dash", "concat", "sdp"}
_MP4_HEAD = 1 << 12  # bytes; an index that lists no frames is shorter


def holds_video(path: Path) -> bool:
    """Whether it has at least two pictures. Cover art and thumbnails do not count."""
    import av
    from PIL import Image

    from bgcli.media.reading.containers import ONLY_FILES, open_container

    try:
        if not path.is_file():
            return False
        if is_image(path):
            if path.suffix.lower() not in (".tif", ".tiff"):
                return False
            with Image.open(path, formats=["TIFF"]) as stack:
                return bool(getattr(stack, "is_animated", False))
        with open_container(f"file:{path}", ONLY_FILES) as container:
            if container.format.name in _NOT_VIDEO or not container.streams.video:
                return False
            return len(list(itertools.islice(container.decode(video=0), 2))) == 2
    except (av.FFmpegError, OSError, ValueError, Image.DecompressionBombError):
        return False


def comment_in(path: Path) -> str | None:
    """None if it cannot be opened. It decodes no frame, so a batch can ask of every file."""
    import av

    from bgcli.media.reading.containers import ONLY_FILES, open_container

    try:
        with open_container(
            f"file:{path}", ONLY_FILES | {"probesize": "32"}, skip_frame="all"
        ) as file:
            return comment_of(file.metadata)
    except av.FFmpegError:
        return None


def comment_of(tags: Mapping[str, str]) -> str:
    return next((text for name, text in tags.items() if name.lower() == "comment"), "")


def made_by_bgcli(path: Path) -> bool:
    return (comment_in(path) or "").startswith(MADE_HERE)


def is_fragmented(path: Path) -> bool:
    """Whether it is an MP4 that was written to be played while it grew."""
    with path.open("rb") as file:
        head = file.read(_MP4_HEAD)
    return head[4:8] == b"ftyp" and b"mvex" in head.partition(b"mdat")[0]
