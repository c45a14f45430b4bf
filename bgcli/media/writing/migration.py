"""The JSON notes of versions 0.1.0 and 0.2.0, read as claims. A note goes once it is outdone.

| Note | Version | Says |
| .NAME.live, beside a live table or model | 0.2.0 | its state |
| .bgcli/KEY.output, for an output | 0.2.0 | its input, and its files' fingerprints |
| .bgcli/KEY.owns, for an input | 0.1.0 | the names of its outputs |
| .bgcli/KEY.json, for an input | both | that it is done, and how |
"""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bgcli.media.reading.fingerprints import ends_of
from bgcli.media.writing.ledger import FOLDER, Claim, key_of

_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError)
_UNKNOWN = "0@"  # the fingerprint of an input that was never finished


def live_claims(target: Path) -> list[Claim]:
    note = target.with_name(f".{target.name}.live")
    if not os.path.exists(note):  # noqa: PTH110  (Path raises if its name is too long)
        return []
    return [Claim(target.name, _read(note), 0, kept_in=note)]


def batch_claims(out_dir: Path, sources: Iterable[Path]) -> list[Claim]:
    """Version 0.1.0 gave only the key of an input that was not done, so it needs the `sources`."""
    claims: list[Claim] = []
    if lists := list(out_dir.glob(f"{FOLDER}/*.owns")):
        by_key = {key_of(source): str(source) for source in sources}
        for note in lists:
            with contextlib.suppress(*_DAMAGE):
                claims += _of_input(note, by_key.get(note.stem, ""))
    for note in out_dir.glob(f"{FOLDER}/*.output"):
        with contextlib.suppress(*_DAMAGE):
            owner = _read(note)
            name, source = owner["output"], owner["source"]
            state = _done(note.with_name(f"{key_of(source)}.json"), name)
            state["files"] = owner["files"]
            claims.append(Claim(name, state, 1, source, owner["source_fingerprint"], note))
    return claims


def _of_input(note: Path, source: str) -> Iterator[Claim]:
    """It knows an input only by its size and time, and an output by its size."""
    done = note.with_suffix(".json")
    inputs = _read(done).get("job", {}).get("inputs", {})
    source = next(iter(inputs), source)
    fingerprint = "{}@{}".format(*inputs[source]) if inputs else _UNKNOWN
    for name in os.fsdecode(note.read_bytes()).split("\0")[:-1]:
        state, path = _done(done, name), note.parents[1] / name
        is_changed = (
            state.get("seen") and path.is_file() and state["seen"][0] != path.stat().st_size
        )
        yield Claim(
            name, state | {"files": {} if is_changed else None}, 0, source, fingerprint, note
        )


def _done(note: Path, name: str) -> dict[str, Any]:
    done = _read(note)
    with contextlib.suppress(*_DAMAGE):
        for option, seen in done["outputs"].items():
            if done["job"]["settings"][option] == name:
                return {"seen": seen, "job": done["job"], "result": done["result"]}
    return {}


def _read(note: Path) -> dict[str, Any]:
    with contextlib.suppress(*_DAMAGE):
        return dict(json.loads(note.read_bytes()))
    return {}


def discard_note(claim: Claim) -> None:
    if (note := claim.kept_in) and note.suffix != ".db":
        note.unlink(missing_ok=True)
        if claim.source:
            note.with_name(f"{key_of(claim.source)}.json").unlink(missing_ok=True)


def old_size(fingerprint: str) -> int | None:
    """The footage's, if this is one of the old fingerprints."""
    size = fingerprint.replace("@", ":").partition(":")[0]
    return int(size) if size.isdecimal() else None


def fits_old_fingerprint(claim: Claim, footage: Path) -> bool:
    if claim.fingerprint == _UNKNOWN:
        return str(footage) == claim.source and footage.exists()
    if "@" in claim.fingerprint:
        return claim.fingerprint == f"{footage.stat().st_size}@{footage.stat().st_mtime_ns}"
    return claim.fingerprint == ends_of(footage, old_size(claim.fingerprint))
