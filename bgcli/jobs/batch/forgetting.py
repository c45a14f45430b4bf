"""Removes the results of footage that is gone, when the user asks, and then its hidden files."""

import logging
import os
from collections.abc import Collection, Sequence

from bgcli.jobs.batch.footage import Footage
from bgcli.jobs.batch.inputs import lies_in
from bgcli.jobs.batch.owners import files_of, remove_output
from bgcli.media.writing.ledger import FOLDER, key_of
from bgcli.media.writing.migration import discard_note
from bgcli.media.writing.outputs import writing

log = logging.getLogger("bgcli")


def forget(footage: Footage, places: Sequence[str]) -> set[str]:
    """Each place is the path that some footage had, or a folder above it. Returns those paths."""
    forgotten: set[str] = set()
    for place in places:
        claims = [
            claim
            for source, of_source in footage.by_source.items()
            if source and lies_in(source, place)
            for claim in filter(footage.is_gone, of_source)
        ]
        for claim in claims:
            with writing(footage.out_dir / claim.name):
                for file in remove_output(footage.out_dir, claim):
                    log.warning("%s is kept, since it is not as the batch wrote it", file)
        if sources := {claim.source for claim in claims}:
            log.info("removed the results of %d missing file(s) at %s", len(sources), place)
        else:
            log.warning("no footage with results is gone from %s, so nothing is removed", place)
        forgotten |= sources
    return forgotten


def sweep(footage: Footage, forgotten: Collection[str]) -> None:
    """The claims and other hidden files of inputs that have neither footage nor results."""
    out_dir = footage.out_dir

    def has_results(source: str) -> bool:
        paths = (out_dir / claim.name for claim in footage.by_source.get(source, ()))
        return source not in forgotten and any(one.exists() or files_of("", one) for one in paths)

    sources = {claim.source for claim in footage.all_claims if claim.source}
    spent = {source for source in sources if not (os.path.lexists(source) or has_results(source))}
    keys = set(map(key_of, spent))
    with writing(out_dir):
        for claim in footage.all_claims:
            if claim.source in spent:
                discard_note(claim)
        for path in (out_dir / FOLDER).iterdir() if spent else ():
            if path.name.partition(".")[0] in keys:
                path.unlink(missing_ok=True)
