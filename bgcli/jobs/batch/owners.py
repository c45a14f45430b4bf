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
from bgcli.media.reading.fingerprints import is_recording, last_size
from bgcli.media.writing.writer import numbered_output
from bgcli.writers.clips import is_clip
from bgcli.writers.review.files import is_review_file

FOLDER = ".bgcli"
_SAMPLE = 1 << 16  # bytes from each end of a file


def note_path(out_dir: Path, subject: Name, suffix: str) -> Path:
    return out_dir / FOLDER / f"{hashlib.sha256(os.fsencode(subject)).hexdigest()[:24]}.{suffix}"


def name_inside(out_dir: Path, path: Name) -> str:
    return Path(os.path.relpath(path, out_dir)).as_posix()


def ends_of(path: Path, size: int | None = None) -> str:
    """A fingerprint of an output, or of its first `size` bytes. It survives a copy."""
    size = path.stat().st_size if size is None else size
    with path.open("rb") as file:
        head = file.read(min(_SAMPLE, size))
        tail = file.read(size - file.seek(max(size - _SAMPLE, len(head))))
    return f"{size}:{hashlib.sha256(head + tail).hexdigest()[:16]}"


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

    @classmethod
    def of(cls, out_dir: Path, output: Name) -> Self | None:
        return cls.read(note_path(out_dir, name_inside(out_dir, output), "output"))

    @property
    def source_size(self) -> int:
        size, is_of_ends, _ = self.source_fingerprint.partition(":")  # as older notes have it
        return int(size) if is_of_ends else last_size(self.source_fingerprint)

    def was_made_from(self, footage: Path) -> bool:
        """By its content alone. It may have grown since."""
        try:
            if ":" in self.source_fingerprint:
                return ends_of(footage, self.source_size) == self.source_fingerprint
            return is_recording(self.source_fingerprint, [footage])
        except (OSError, ValueError):
            return False

    def is_input(self, source: Path) -> bool:
        """The same footage may have moved. A copy beside it is another input."""
        earlier = Path(self.source)
        if not self.was_made_from(source):
            return False
        return not self.was_made_from(earlier) or source.samefile(earlier)

    def wrote(self, file: Path) -> bool:
        return self.files is None or self.files.get(file.name) == ends_of(file)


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
