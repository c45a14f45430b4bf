"""Find what moves in a video."""

import os
from importlib import import_module
from typing import Any

from bgcli.errors import BgcliError, UsageError

__version__ = "0.3.0"

# A checkout has kernels/ and configs/ beside this package. Links lead there, where git makes links.
if not os.path.isdir(f"{__path__[0]}/kernels"):  # noqa: PTH112  (pathlib is slow to import)
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

# Imported on first use, so that the command line starts quickly. Editors read __init__.pyi.
_HOMES = {
    "CleanUp": "bgcli.image.cleanup",
    "create": "bgcli.models",
    "frames": "bgcli.media",
    "lbp": "bgcli.features",
    "load": "bgcli.models",
    "matte": "bgcli.jobs.matte.job",
    "run": "bgcli.jobs.run",
    "watch": "bgcli.jobs.run.watch",
}

__all__ = ["BgcliError", "UsageError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bgcli' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
