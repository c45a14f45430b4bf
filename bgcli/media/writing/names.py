"""The names that one job reads and writes, none of which may stand for another."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from bgcli.errors import UsageError
from bgcli.media.addresses import is_address, redact
from bgcli.media.pixels import Name

STANDARD_OUTPUT = "-"


def is_device(name: Name) -> bool:
    """Or a pipe, which must not be replaced either."""
    path = Path(name)
    is_descriptor = os.fspath(name).startswith(("/dev/std", "/dev/fd/"))
    return is_descriptor or (os.path.exists(path) and not (path.is_file() or path.is_dir()))  # noqa: PTH110


class Names:
    def __init__(self, inputs: Iterable[Name | None], *, json: bool) -> None:
        self._taken = {_identity(Path(name)): f"the input {name}" for name in inputs if name}
        self._taken.setdefault(_identity(0), "the file on standard input")
        self._standard_output = "--json" if json else None
        self._files: list[Path] = []
        self._numbered: list[tuple[Path, Callable[[str], bool], str]] = []

    def take_standard_output(self, option: str) -> None:
        if self._standard_output:
            raise UsageError(
                f"{self._standard_output} and {option} both use standard output; "
                "send one of them to a file"
            )
        self._standard_output = option

    def take_file(self, name: Name, option: str) -> Path:
        """Returns its real path."""
        if os.fspath(name) == STANDARD_OUTPUT:
            raise UsageError(f"{option} cannot go to standard output; give a file name")
        target = _resolve(name, option)
        if target.is_dir() or os.fspath(name).endswith(("/", os.sep)):
            raise UsageError(f"{option} needs a file name, and {name} is a folder")
        self.check_untaken(target, name, option)
        self.check_free(target, option)
        self._taken[_identity(target)] = f"the output of {option}"
        self._files.append(target)
        return target

    def take_folder(self, name: Name, option: str, is_result: Callable[[str], bool]) -> Path:
        """Only the names in it that `is_result` accepts. Returns its real path."""
        target = _resolve(name, option)
        if target.exists() and not target.is_dir():
            raise UsageError(f"{option} needs a folder, and {name} is a file")
        for file in self._files:
            if file == target or (file.parent == target and is_result(file.name)):
                self.check_untaken(file, name, option)
        self._numbered.append((target, is_result, option))
        return target

    def folder_of(self, option: str) -> Path | None:
        return next((folder for folder, _, owner in self._numbered if owner == option), None)

    def check_untaken(self, path: Path, name: Name, option: str) -> None:
        if owner := self._taken.get(_identity(path)):
            raise _clash(option, name, owner)

    def check_free(self, path: Path, option: str) -> None:
        """Refuse a name that is one of another option's numbered files."""
        target = Path(os.path.realpath(path))
        for folder, is_result, owner in self._numbered:
            if folder == target or (folder == target.parent and is_result(target.name)):
                raise _clash(option, path, f"the output of {owner}")


def _resolve(name: Name, option: str) -> Path:
    if is_address(name) or not os.fspath(name) or "\0" in os.fspath(name):
        raise UsageError(f"{option} must name a local file; got {redact(os.fspath(name))!r}")
    return Path(os.path.realpath(name))


def _identity(path: Path | int) -> object:
    """Equal for every spelling of, and link to, one file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return os.path.realpath(str(path))
    return status.st_dev, status.st_ino


def _clash(option: str, name: Name, owner: str) -> UsageError:
    return UsageError(f"{option} {name} would overwrite {owner}; choose another name")
