"""A live run's part of the ledger: one file in `.bgcli/live` of each folder that it writes to."""

import contextlib
import copy
import os
import shutil
from pathlib import Path

from bgcli.media.writing import migration
from bgcli.media.writing.ledger import (
    FOLDER,
    Claim,
    State,
    after,
    claims_in,
    key_of,
    latest,
    read_claims,
    write_claims,
)

GIVEN_UP: State = {"live": False}  # a run on a file has replaced the output


def live_state(target: Path, *, is_needed: bool = False) -> State | None:
    """What a live run noted of this output, if one wrote it."""
    claim = _claim_on(target, is_needed=is_needed)
    return claim.state if claim and claim.state != GIVEN_UP else None


def _claim_on(target: Path, *, is_needed: bool = False) -> Claim | None:
    claims = migration.live_claims(target) + claims_in(_folder_of(target), is_needed=is_needed)
    return latest(claims).get(target.name)


def _folder_of(target: Path) -> Path:
    is_shut_in = target.is_dir() and not os.access(target.parent, os.W_OK)
    return (target if is_shut_in else target.parent) / FOLDER / "live"


class LiveLedger:
    """A file is named after one of the outputs that its writer has locked, so it has no other."""

    def __init__(self) -> None:
        self._paths: dict[Path, Path] = {}  # by output
        self._claims: dict[Path, dict[str, Claim]] = {}  # by path
        self._unsaved: dict[Path, set[Path]] = {}  # outputs, by path

    def put(self, target: Path, state: State) -> None:
        if is_new := target not in self._paths:
            self._paths[target] = self._path_in(_folder_of(target), target.name)
        claims = self._claims[path := self._paths[target]]
        earlier = _claim_on(target) if is_new else claims[target.name]
        if is_new or not earlier or earlier.state != state:
            claims[target.name] = Claim(target.name, copy.deepcopy(state), after([earlier]))
            self._unsaved.setdefault(path, set()).add(target)

    def _path_in(self, folder: Path, name: str) -> Path:
        path = next((each for each in self._claims if each.parent == folder), None)
        if not path:
            path = folder / f"{key_of(name)}.db"
            self._claims[path] = latest(read_claims(path))
        return path

    def save(self, target: Path) -> None:
        """All that was put for the outputs of its folder, in one step."""
        if (path := self._paths.get(target)) not in self._unsaved:
            return
        for folder in reversed(path.parents[:2]):
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                with contextlib.suppress(OSError):  # so that other users' runs can share it
                    shutil.copymode(folder.parent, folder)
        write_claims(path, self._claims[path].values())
        for output in self._unsaved.pop(path):
            for claim in migration.live_claims(output):
                migration.discard_note(claim)
