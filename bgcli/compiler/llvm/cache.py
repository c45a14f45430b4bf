"""Compiled kernels on disk. Any trouble with the cache means compiling again, never failing."""

import contextlib
import functools
import hashlib
import os
import tempfile
from pathlib import Path

from bgcli import kernels
from bgcli.files import replacing

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    if chosen := os.environ.get("BGCLI_CACHE_DIR"):
        return Path(chosen)
    # Unlike Path.home(), this does not raise for a user without a home.
    home = os.path.expanduser("~")  # noqa: PTH111
    return Path(os.environ.get("XDG_CACHE_HOME") or Path(home, ".cache"), "bgcli")


def why_unwritable(folder: Path) -> str | None:
    """Make a cache's folder, and try a file in it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.strerror
    return None


def fetch(key: str) -> bytes | None:
    try:
        stored = (cache_folder() / key).read_bytes()
    except OSError:
        return None
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def keep(key: str, content: bytes) -> None:
    folder = cache_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder / key) as file:
            file.write(hashlib.sha256(content).digest() + content)


@functools.cache
def source_digest() -> str:
    """A hash of the compiler and of the whole kernels package."""
    folders = Path(__file__).parents[1], Path(kernels.__file__).parent
    sources = [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
