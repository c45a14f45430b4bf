"""Who wrote which output: the one record that batches and live runs keep.

A folder's ledger is the SQLite files in its `.bgcli`. Each belongs to one writer, which replaces it
whole, so it needs no locks and a kill leaves the old one or the new. Of two claims on one name, the
later counts.
"""

import errno
import hashlib
import json
import logging
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bgcli.database import Database, is_database
from bgcli.errors import BgcliError
from bgcli.media.pixels import Name
from bgcli.media.writing.stage import flush_to_disk

FOLDER = ".bgcli"

State = dict[str, Any]

log = logging.getLogger("bgcli")


@dataclass(frozen=True)
class Claim:
    name: str  # of the output, inside the folder
    state: State  # what the next run needs
    time: float
    source: str = ""  # a batch's input
    fingerprint: str = ""  # of that input
    kept_in: Path | None = field(default=None, compare=False)


class DamagedLedger(BgcliError):
    pass


class _File(Database):
    kind, mark, format = "a ledger of outputs", b"bgLG", 1
    schema = """CREATE TABLE claims (
        name TEXT PRIMARY KEY, state TEXT, time REAL, source TEXT, fingerprint TEXT
    ) WITHOUT ROWID"""

    def damaged(self, cause: object) -> BgcliError:
        return DamagedLedger(*super().damaged(cause).args)

    def unwritable(self, cause: object, *, is_full: bool) -> BgcliError:
        return _DiskError(os.strerror(errno.ENOSPC) if is_full else str(cause))


class _DiskError(OSError, BgcliError):
    """As any other failure of the disk, so that the message names the user's file."""


def key_of(subject: Name) -> str:
    return hashlib.sha256(os.fsencode(subject)).hexdigest()[:24]


def after(earlier: Iterable[Claim | None]) -> float:
    """The time for a new claim. Machines' clocks differ, and may be set back."""
    return max([time.time(), *(claim.time + 0.001 for claim in earlier if claim)])


def latest(claims: Iterable[Claim]) -> dict[str, Claim]:
    return {claim.name: claim for claim in sorted(claims, key=lambda claim: claim.time)}


def read_claims(path: Path, *, is_needed: bool = False) -> list[Claim]:
    """None if the file is missing. Unless it `is_needed`, a damaged one only gets a warning."""
    try:
        if not is_database(path):
            raise DamagedLedger(f"{path} cannot be read; use an intact copy, or delete it")
        with _File.open(path, str(path), is_final=True) as file:
            try:
                return [
                    Claim(os.fsdecode(name), json.loads(state), at, os.fsdecode(source), mark, path)
                    for name, state, at, source, mark in file.query("SELECT * FROM claims")
                ]
            except (ValueError, TypeError) as error:
                raise file.damaged(error) from None
    except (DamagedLedger, _DiskError) as error:
        if os.path.exists(path):  # noqa: PTH110  (Path raises if its folder cannot be read)
            if is_needed:
                raise
            log.warning("%s", error)
        return []


def claims_in(folder: Path, *, is_needed: bool = False) -> list[Claim]:
    paths = sorted(folder.glob("*.db"))
    return [claim for path in paths for claim in read_claims(path, is_needed=is_needed)]


def write_claims(path: Path, claims: Iterable[Claim]) -> None:
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    try:
        with _File.create(draft, str(path), is_draft=True) as file, file.transaction():
            rows = (
                (
                    _text(one.name),
                    json.dumps(one.state),
                    one.time,
                    _text(one.source),
                    one.fingerprint,
                )
                for one in claims
            )
            file.insert("claims", rows)
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _text(name: str) -> str | bytes:
    """SQLite takes a name that is not UTF-8 only as bytes."""
    return name if name.isprintable() else os.fsencode(name)
