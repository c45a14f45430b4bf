"""What a batch's claims in the ledger mean: which files are its own, and from which footage.

A claim's `files` are the fingerprints of an output's files, or None while they are put in place.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from bgcli.media import Name
from bgcli.media.reading.fingerprints import ends_of, is_recording, last_size
from bgcli.media.writing import migration
from bgcli.media.writing.ledger import FOLDER, Claim, claims_in, key_of
from bgcli.media.writing.writer import numbered_output
from bgcli.writers.names import is_clip, is_review_file


def note_path(out_dir: Path, subject: Name, suffix: str) -> Path:
    """A hidden file for an input, which goes when the last of that input's results has."""
    return out_dir / FOLDER / f"{key_of(subject)}.{suffix}"


def name_inside(out_dir: Path, path: Name) -> str:
    return Path(os.path.relpath(path, out_dir)).as_posix()


def all_claims(out_dir: Path, sources: Iterable[Path]) -> list[Claim]:
    # The notes first, since another shard may be moving them into the ledger.
    return migration.batch_claims(out_dir, sources) + claims_in(out_dir / FOLDER)


def files_of(option: str, name: Name) -> list[Path]:
    """The files that stand where an output goes."""
    path = Path(name)
    is_result = {"clips": is_clip, "review": is_review_file}.get(option)
    if is_result and path.is_dir():
        return [file for file in path.iterdir() if is_result(file.name) and file.is_file()]
    if pattern := numbered_output(name):
        return pattern.existing()
    return [path] if path.is_file() else []


def wrote(claim: Claim, file: Path) -> bool:
    files = claim.state.get("files", {})
    return files is None or files.get(file.name) == ends_of(file)


def remove_output(out_dir: Path, claim: Claim) -> list[Path]:
    """Returns the files that stay, as they are not as the batch wrote them."""
    path = out_dir / claim.name
    files = {file for option in ("clips", "review", "") for file in files_of(option, path)}
    changed = [file for file in files if not wrote(claim, file)]
    for file in files.difference(changed):
        file.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        path.rmdir()
    return changed


def source_size(claim: Claim) -> int:
    return migration.old_size(claim.fingerprint) or last_size(claim.fingerprint)


def was_made_from(claim: Claim, footage: Path) -> bool:
    """By its content alone. It may have grown since."""
    try:
        if migration.old_size(claim.fingerprint) is not None:
            return migration.fits_old_fingerprint(claim, footage)
        return is_recording(claim.fingerprint, [footage])
    except (OSError, ValueError):
        return False


def is_input(claim: Claim, source: Path) -> bool:
    """The same footage may have moved. A copy beside it is another input."""
    earlier = Path(claim.source)
    return was_made_from(claim, source) and (
        not was_made_from(claim, earlier) or source.samefile(earlier)
    )
