"""Compiled kernels on disk. Any trouble with the cache means compiling again, never failing."""

import contextlib
import functools
import hashlib
import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_dir

from bgcli import kernels
from bgcli.files import replacing

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("BGCLI_CACHE_DIR") or user_cache_dir("bgcli", appauthor=False))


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
