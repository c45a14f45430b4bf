"""Files that are replaced only by complete ones."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def put_in_place(draft: Path, target: Path) -> None:
    """Rename a finished file. It takes the permissions of the one that it replaces."""
    with contextlib.suppress(FileNotFoundError):
        shutil.copymode(target, draft)
    draft.replace(target)


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A file to write, which becomes `target` if the block ends well. A link is written through."""
    target = target.resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            yield file
        put_in_place(draft, target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
