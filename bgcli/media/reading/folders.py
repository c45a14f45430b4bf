"""Which files of a folder are its recording."""

from pathlib import Path

from bgcli.media.images import natural_order
from bgcli.media.reading.sniffing import made_by_bgcli

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx"),
    *(
        ".wmv",
        ".asf",
        ".wtv",
        ".flv",
        ".ogv",
        ".rm",
        ".rmvb",
        ".mxf",
        ".nut",
        ".y4m",
        ".ivf",
        ".gif",
    ),
    # Camcorders, dash cameras and action cameras
    *(".mpg", ".mpeg", ".mpe", ".m1v", ".m2v", ".vob", ".vro", ".mod", ".tod", ".dv"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".insv", ".360"),
    # Security recorders, time-lapse cameras and scientific cameras
    *(".dav", ".ifv", ".ps", ".264", ".h264", ".avc", ".265", ".h265", ".hevc"),
    *(".mjpg", ".mjpeg", ".mjp", ".tlv", ".cine", ".ser"),
)


def list_segments(folder: Path) -> list[Path]:
    """Its videos in natural order, without hidden ones and those that bgcli made."""
    videos = (
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")
    )
    return sorted((p for p in videos if p.is_file() and not made_by_bgcli(p)), key=natural_order)
