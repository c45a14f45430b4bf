"""Compiled kernels on disk. Any trouble with the cache means compiling again, never failing."""

import contextlib
import functools
import hashlib
import inspect
import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    if chosen := os.environ.get("BGCLI_CACHE_DIR"):
        return Path(chosen)
    # Unlike Path.home(), this does not raise for a user without a home.
    home = os.path.expanduser("~")  # noqa: PTH111
    return Path(os.environ.get("XDG_CACHE_HOME") or Path(home, ".cache"), "bgcli")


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
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            draft = Path(staging, key)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(folder / key)


@functools.cache
def source_digest(module_name: str) -> str:
    """A hash of the compiler, a kernel module, and every helper and constant that it imports."""
    digest = hashlib.sha256(_compiler_digest())
    pending, seen = [module_name], {module_name}
    while pending:
        module = sys.modules[pending.pop()]
        digest.update(Path(str(module.__file__)).read_bytes())
        for name, thing in vars(module).items():
            if inspect.isfunction(thing) or isinstance(thing, ModuleType):
                home = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
                if home not in seen and (inspect.isfunction(thing) or "kernels." in home):
                    seen.add(home)
                    pending.append(home)
            elif isinstance(thing, int | float | tuple):
                digest.update(f"{name}={thing!r}".encode())
    return digest.hexdigest()


@functools.cache
def _compiler_digest() -> bytes:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()
