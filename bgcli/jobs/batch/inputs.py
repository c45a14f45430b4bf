"""The files that a batch's inputs stand for."""

import codecs
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bgcli.errors import BgcliError, UsageError
from bgcli.jobs.batch.owners import all_claims, wrote
from bgcli.media import is_stream
from bgcli.media.addresses import is_mistyped_address, without_secrets
from bgcli.media.images import natural_order
from bgcli.media.reading.folders import VIDEO_SUFFIXES
from bgcli.media.reading.sniffing import holds_video, made_by_bgcli
from bgcli.media.writing.formats import CONTAINERS
from bgcli.media.writing.ledger import FOLDER, Claim, latest
from bgcli.writers.names import is_clip

LIST_SUFFIXES = (".txt", ".list", ".lst")
# A camera's small copies of its recordings, and its thumbnails.
SIDECAR_SUFFIXES = (".lrv", ".lrf", ".glv", ".thm")
_UNFINISHED = ".partial", ".pieces"  # our own hidden folders


@dataclass(frozen=True)
class Input:
    path: Path  # as the user would name it
    folder: Path = Path()  # where its outputs go, inside the output folder
    passed_over: str = ""  # why, for a file that holds video and is not taken


def find_inputs(names: Sequence[str], out_dir: Path) -> list[Input]:
    """Each file once, in the order given. A missing one is kept, so that it is reported.

    There may be none, if a recorder has deleted all the footage that has results.
    """
    found: dict[str, Input] = {}
    out_dirs = [out_dir]
    for name in names:
        is_list = name == "-" or name.lower().endswith(LIST_SUFFIXES)
        for path in _listed(name) if is_list else [_local(name)]:
            is_folder = os.path.isdir(path)  # noqa: PTH112
            for item in _videos_in(path, out_dirs) if is_folder else [Input(path)]:
                key = os.path.abspath(item.path)  # noqa: PTH100
                if key not in found or (found[key].passed_over and not item.passed_over):
                    found[key] = item
    claims = {  # read last, since another shard may be adding to them
        folder / name: claim
        for folder in {each.resolve() for each in out_dirs}
        for name, claim in latest(all_claims(folder, ())).items()
    }
    inputs = [item for item in found.values() if not _is_output(item.path, claims)]
    if not found and not any(map(os.path.isdir, names)):
        raise UsageError(f"found no video in the list {names[0]}; give it one path to a line")
    ours = (one for path, one in claims.items() if path.is_relative_to(out_dir.resolve()))
    had_footage = (one.source and lies_in(one.source, name) for one in ours for name in names)
    if all(item.passed_over for item in inputs) and not any(had_footage):
        why = (
            f" but {inputs[0].path}: {inputs[0].passed_over}"
            if inputs
            else "; name the files, if bgcli made them"
        )
        raise UsageError(f"found no video in {', '.join(names[:3])}{why}")
    return inputs


def _is_output(file: Path, claims: dict[Path, Claim]) -> bool:
    file = Path(os.path.realpath(file))
    claim = claims.get(file) or (claims.get(file.parent) if is_clip(file.name) else None)
    return claim is not None and file.is_file() and wrote(claim, file)


def lies_in(source: str, place: str) -> bool:
    """Or is it. Neither need exist."""
    spellings = os.path.abspath, os.path.realpath
    return any(Path(spell(source)).is_relative_to(spell(place)) for spell in spellings)


def _local(name: str, where: str = "") -> Path:
    """An address is refused however it is typed, or the report and the page would show it."""
    is_address = not os.path.lexists(name) and is_mistyped_address(name)
    if is_address or is_stream(name):
        shown = without_secrets(name.strip("\"'")) if is_address else name
        raise UsageError(
            f"{shown}{where} is a stream, and a batch takes files; use `bgcli run` for it"
        )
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
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not (typed := line.strip()):
            continue
        spellings = [Path(line), Path(typed), Path(typed.strip("\"'"))]
        spellings += [Path(name).parent / path for path in spellings]
        if path := next(filter(os.path.lexists, spellings), None):
            yield path
        elif not typed.startswith("#"):
            yield _local(typed, f" in line {number} of the list")


def _videos_in(root: Path, out_dirs: list[Path]) -> Iterator[Input]:
    """The files that hold video. Earlier batches' folders are added to `out_dirs`."""
    for path in _walk(root, out_dirs):
        inside, suffix = path.relative_to(root), path.suffix.lower()
        is_usual, is_hidden = suffix in VIDEO_SUFFIXES, any(map(_is_hidden, inside.parts))
        if suffix in CONTAINERS and path.is_file() and made_by_bgcli(path):
            continue
        if is_usual and not is_hidden:
            yield Input(path, inside.parent)
            continue
        is_other = suffix in SIDECAR_SUFFIXES or (is_hidden and not is_usual)
        if not is_other and holds_video(path):
            why = "it is hidden" if is_hidden else "its suffix is not a usual one for video"
            yield Input(path, inside.parent, f"{why}; name the file to have it done")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("$RECYCLE.BIN", "System Volume Information", "@eaDir")


def _walk(root: Path, out_dirs: list[Path]) -> Iterator[Path]:
    """The files at any depth, but for those that bgcli is still writing."""

    def refuse(error: OSError) -> None:
        name = error.filename
        if not any(map(_is_hidden, Path(name).relative_to(root).parts)):
            raise BgcliError(f"cannot read {name}: {error.strerror}; check its permissions")

    visited = {os.path.realpath(root)}  # links can make loops
    for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        candidates, folders[:] = sorted(sorted(folders), key=natural_order), []
        for folder in candidates:
            real = os.path.realpath(Path(parent, folder))
            if folder == FOLDER:
                out_dirs.append(Path(parent))
            elif real not in visited and not (_is_hidden(folder) and folder.endswith(_UNFINISHED)):
                visited.add(real)
                folders.append(folder)
        yield from (Path(parent, file) for file in sorted(sorted(files), key=natural_order))
