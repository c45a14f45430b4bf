"""Which input each output was written for, so that a batch replaces nothing else.

Each output has a note, KEY.output, in the ledger's folder. It is written before the output is put
in place, and gets the files' fingerprints afterwards. Format 1 had only KEY.owns for each input,
which lists names; it counts where an output has no note of its own.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from bgcli.files import replacing
from bgcli.media import Name
from bgcli.media.writing.writer import numbered_output
from bgcli.writers.clips import is_clip
from bgcli.writers.review.files import is_review_file

FOLDER = ".bgcli"
_SAMPLE = 1 << 16  # bytes from each end of a file


def note_path(out_dir: Path, subject: Name, suffix: str) -> Path:
    return out_dir / FOLDER / f"{hashlib.sha256(os.fsencode(subject)).hexdigest()[:24]}.{suffix}"


def fingerprint(path: Path) -> str:
    """Tells files apart without reading them whole, and survives a copy."""
    with path.open("rb") as file:
        head = file.read(_SAMPLE)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _SAMPLE, len(head)))
        return f"{size}:{hashlib.sha256(head + file.read()).hexdigest()[:16]}"


def files_of(option: str, name: str) -> list[Path]:
    """The files that stand where an output goes."""
    path = Path(name)
    if path.is_dir():
        files = [file for file in path.iterdir() if file.is_file()]
        if option == "clips":
            return [file for file in files if is_clip(file.name)]
        if option == "review":
            return [file for file in files if is_review_file(file.name)]
    if pattern := numbered_output(name):
        return pattern.existing()
    return [path] if path.is_file() else []


@dataclass(frozen=True)
class Owner:
    output: str  # its name inside the output folder
    source: str
    source_fingerprint: str
    files: dict[str, str] | None = None  # their fingerprints; None while they are put in place

    @classmethod
    def read(cls, note: Path) -> Self | None:
        try:
            return cls(**json.loads(note.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, out_dir: Path) -> None:
        with replacing(note_path(out_dir, self.output, "output")) as file:
            file.write(json.dumps(asdict(self)).encode())

    def is_input(self, source: Path) -> bool:
        """By its path, or by its content if the footage has been moved."""
        if self.source == str(source):
            return True
        if Path(self.source).exists():
            return source.samefile(self.source)
        return self.source_fingerprint == fingerprint(source)

    def wrote(self, file: Path) -> bool:
        return self.files is None or self.files.get(file.name) == fingerprint(file)


def format_1_names(note: Path) -> list[str]:
    return os.fsdecode(note.read_bytes()).split("\0")[:-1] if note.exists() else []


class EarlierOutputs:
    """What batches have written into any of some output folders."""

    def __init__(self, out_dirs: Iterable[Path]) -> None:
        self._owners: dict[Path, Owner] = {}
        for out_dir in {folder.resolve() for folder in out_dirs}:
            for note in out_dir.glob(f"{FOLDER}/*.owns"):
                self._owners |= {
                    out_dir / name: Owner(name, "", "") for name in format_1_names(note)
                }
            owners = filter(None, map(Owner.read, out_dir.glob(f"{FOLDER}/*.output")))
            self._owners |= {out_dir / owner.output: owner for owner in owners}

    def __contains__(self, file: Path) -> bool:
        file = Path(os.path.realpath(file))
        owner = self._owners.get(file)
        if owner is None and is_clip(file.name):
            owner = self._owners.get(file.parent)
        return owner is not None and file.is_file() and owner.wrote(file)
