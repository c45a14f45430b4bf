"""The files that a batch's inputs stand for."""

import codecs
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bgcli.errors import BgcliError, UsageError
from bgcli.media import is_stream
from bgcli.media.images import natural_order

LIST_SUFFIXES = (".txt", ".list", ".lst")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".3gp", ".ogv"),
    *(".mpg", ".mpeg", ".vob", ".mod", ".ts", ".mts", ".m2ts", ".mxf", ".dv", ".dav", ".nut"),
    *(".264", ".h264", ".265", ".h265", ".hevc", ".mjpg", ".mjpeg", ".y4m", ".ivf", ".gif"),
)


@dataclass(frozen=True)
class Input:
    path: Path  # as the user would name it
    folder: Path = Path()  # where its outputs go, inside the output folder


def find_inputs(names: Sequence[str], out_dir: Path) -> list[Input]:
    """Each file once, in the order given. A missing one is kept, so that it is reported."""
    found: dict[str, Input] = {}
    for name in names:
        is_list = name == "-" or name.lower().endswith(LIST_SUFFIXES)
        for path in _listed(name) if is_list else [_local(name)]:
            for item in _walk(path, out_dir) if os.path.isdir(path) else [Input(path)]:  # noqa: PTH112
                found.setdefault(os.path.abspath(item.path), item)  # noqa: PTH100
    if not found:
        raise UsageError(
            f"found no video in {', '.join(names[:3])}; name the files if their suffix is unusual"
        )
    return list(found.values())


def _local(name: str) -> Path:
    if is_stream(name):
        raise UsageError(f"{name} is a stream, and a batch takes files; use `bgcli run` for it")
    return Path(name)


def _listed(name: str) -> Iterator[Path]:
    """One path to a line. One that is not found from here is looked for beside the list."""
    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise BgcliError(f"cannot read the list {name}: {error.strerror}; check its name") from None
    text = os.fsdecode(content.removeprefix(codecs.BOM_UTF8))  # as the names are on disk
    if "\0" in text:
        raise UsageError(f"the list {name} is not UTF-8 text; save it as UTF-8, one path to a line")
    for line in text.replace("\r", "\n").split("\n"):
        if not (typed := line.strip()):
            continue
        spellings = [Path(line), Path(typed), Path(typed.strip("\"'"))]
        spellings += [Path(name).parent / path for path in spellings]
        if path := next(filter(os.path.lexists, spellings), None):
            yield path
        elif not typed.startswith("#"):
            yield _local(typed)


def _walk(root: Path, out_dir: Path) -> Iterator[Input]:
    """Videos at any depth, but none that is hidden or in the output folder."""

    def refuse(error: OSError) -> None:
        raise BgcliError(f"cannot read {error.filename}: {error.strerror}; check its permissions")

    visited = {os.path.realpath(out_dir), os.path.realpath(root)}  # links can make loops
    for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        candidates, folders[:] = sorted(sorted(folders), key=natural_order), []
        for folder in candidates:
            real = os.path.realpath(Path(parent, folder))
            if not folder.startswith(".") and real not in visited:
                visited.add(real)
                folders.append(folder)
        for file in sorted(sorted(files), key=natural_order):
            if file.lower().endswith(VIDEO_SUFFIXES) and not file.startswith("."):
                yield Input(Path(parent, file), Path(parent).relative_to(root))
