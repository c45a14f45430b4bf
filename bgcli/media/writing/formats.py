"""How each kind of picture is encoded in each container."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bgcli.errors import UsageError
from bgcli.media.images import ALPHA_SUFFIXES, EXACT_SUFFIXES, WRITABLE_SUFFIXES
from bgcli.media.pixels import Name
from bgcli.media.reading.reader import Matrix
from bgcli.media.writing.outputs import STANDARD_OUTPUT

Kind = Literal["mask", "colour", "alpha"]


@dataclass(frozen=True)
class Encoding:
    arguments: str
    filters: str = "null"


@dataclass(frozen=True)
class Colours:
    """Those of yuv420p pictures. The video keeps their matrix, which spares a conversion."""

    matrix: Matrix
    full_range: bool

    @property
    def filters(self) -> str:
        matrix = "bt709" if self.matrix == "bt709" else "smpte170m"
        tags = f"setparams=colorspace={matrix}:color_primaries=bt709:color_trc=bt709:range="
        if self.full_range:
            return f"{tags}pc,scale=out_color_matrix={matrix}:out_range=tv,format=yuv420p,{tags}tv"
        return f"{tags}tv"


@dataclass(frozen=True)
class Container:
    muxer: str
    sound_codec: str = "aac"
    copies: tuple[str, ...] = ("aac", "mp3")  # sound that goes in as it is, and plays anywhere


_TO_BT709 = "scale=out_color_matrix=bt709:out_range=tv"
_EVEN = "pad=ceil(iw/2)*2:ceil(ih/2)*2"
_TAGS = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709"
# Thread counts are fixed because they change the bytes of the file.
# Masks made only of key frames are both quicker to encode and smaller, given arithmetic coding.
MASK_CODING = {
    "preset": "ultrafast",
    "qp": "0",
    "g": "1",
    "coder": "1",
    "threads": "4",
    "color_range": "pc",
}
"""For x264 in this process: sending a mask to ffmpeg costs half as much again as encoding it."""
EXACT = Encoding("-c:v copy")
H264 = Encoding(
    "-c:v libx264 -preset superfast -crf 21 -bf 0 -threads 6",
    f"{_EVEN},{_TO_BT709},format=yuv420p,{_TAGS}",
)
_VP9 = "-c:v libvpx-vp9 -crf 26 -b:v 0 -deadline realtime -cpu-used 7 -row-mt 1 -threads 6"

_ENCODINGS: dict[Kind, dict[str, Encoding]] = {
    "mask": dict.fromkeys((".mp4", ".mkv", ".mov"), EXACT),
    "colour": {
        **dict.fromkeys((".mp4", ".mkv", ".mov"), H264),
        ".webm": Encoding(_VP9, f"{_TO_BT709},format=yuv420p,{_TAGS}"),
    },
    "alpha": {
        ".webm": Encoding(_VP9, f"{_TO_BT709},format=yuva420p,{_TAGS}"),
        ".mov": Encoding(
            "-c:v prores_ks -profile:v 4444 -qscale:v 4", f"{_TO_BT709},format=yuva444p10le,{_TAGS}"
        ),
        ".mkv": Encoding("-c:v ffv1 -level 3 -pix_fmt bgra"),
    },
}
CONTAINERS = {
    ".mp4": Container("mp4"),
    ".mov": Container("mov"),
    ".mkv": Container("matroska", copies=("aac", "mp3", "opus", "vorbis", "flac", "ac3")),
    ".webm": Container("webm", "libopus", ("opus", "vorbis")),
}
_IMAGES = {"mask": EXACT_SUFFIXES, "colour": WRITABLE_SUFFIXES, "alpha": ALPHA_SUFFIXES}
_WANTED = {"mask": "exact values", "colour": "pictures", "alpha": "transparency"}


def is_folder(name: Name) -> bool:
    return os.fspath(name).endswith(("/", os.sep)) or Path(name).is_dir()


def suffix_of(name: Name) -> str:
    """What decides the format: a folder holds PNG files, and a pipe or device gets Matroska."""
    path = Path(name)
    if os.fspath(name) == STANDARD_OUTPUT:
        return ".mkv"
    if is_folder(name) and path.suffix.lower() not in CONTAINERS:
        return ".png"
    return path.suffix.lower() or (".mkv" if path.exists() and not path.is_file() else "")


def can_hold(name: Name, kind: Kind) -> bool:
    return suffix_of(name) in (*_ENCODINGS[kind], *_IMAGES[kind])


def check_format(name: Name, kind: Kind, option: str) -> None:
    """Refuse a name whose format cannot hold this kind of picture, and list those that can."""
    if not can_hold(name, kind):
        raise UsageError(
            f"{option} cannot write {_WANTED[kind]} to {name}; use "
            f"{', '.join(_ENCODINGS[kind])}, or PNG images (a folder/, or frames/%06d.png)"
        )


def encoding_of(name: Name, kind: Kind) -> Encoding | None:
    """None for images."""
    return _ENCODINGS[kind].get(suffix_of(name))
