"""Whether a file holds video, whatever it is called."""

import itertools
from pathlib import Path

from PIL import Image

from bgcli.media.images import is_image

# FFmpeg shows text as a moving picture, and follows playlists to other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "hls", "dash", "concat", "sdp"}


def holds_video(path: Path) -> bool:
    """Whether it has at least two pictures. Cover art and thumbnails do not count."""
    import av

    try:
        if not path.is_file():
            return False
        if is_image(path):
            if path.suffix.lower() not in (".tif", ".tiff"):
                return False
            with Image.open(path, formats=["TIFF"]) as stack:
                return bool(getattr(stack, "is_animated", False))
        with av.open(f"file:{path}", options={"protocol_whitelist": "file"}) as container:
            if container.format.name in _NOT_VIDEO or not container.streams.video:
                return False
            return len(list(itertools.islice(container.decode(video=0), 2))) == 2
    except (av.FFmpegError, OSError, ValueError, Image.DecompressionBombError):
        return False
