"""Outputs that appear only when they are complete, and never on top of an input."""

import contextlib
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol, Self

from bgcli.errors import BgcliError, UsageError
from bgcli.files import put_in_place
from bgcli.media.addresses import is_address, redact
from bgcli.media.pixels import Name

STANDARD_OUTPUT = "-"


class Writer(Protocol):
    def close(self) -> None:
        """Finish the output, or raise."""

    def abort(self) -> None:
        """Stop at once, and raise nothing."""


def cannot_write(name: Name, cause: OSError | str) -> BgcliError:
    text = cause if isinstance(cause, str) else cause.strerror or str(cause)
    if any(word in text.lower() for word in ("no space", "quota", "too large", "size limit")):
        return BgcliError(f"cannot write {name}: {text}; free some space, or write elsewhere")
    return BgcliError(f"cannot write {name}: {text}; check the folder, or write elsewhere")


def _identity(path: Path | int) -> object:
    """Equal for every spelling of, and link to, one file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return os.path.realpath(str(path))
    return status.st_dev, status.st_ino


class _Stage:
    """A hidden folder beside a target. Its name follows from the target's, so that the next run
    clears what a killed one left; a lock tells a killed run from one that is still going."""

    def __init__(self, target: Path, place: Path, key: str) -> None:
        self.target = target
        label = f"{target.name[:40]}.{zlib.crc32(os.fsencode(target.name + key)):08x}"
        self._root = place / f".{label}.partial"
        self._root.mkdir(exist_ok=True)
        from filelock import FileLock, Timeout

        self._lock = FileLock(self._root / "lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise BgcliError(
                f"another run is writing {target}; wait for it, or choose another name"
            ) from None
        except (OSError, NotImplementedError):
            pass  # many network file systems have no locks
        for stale in self._root.iterdir():
            shutil.rmtree(stale, ignore_errors=True)
        self.folder = self._root / os.urandom(4).hex()  # out of reach of a killed run's ffmpeg
        self.folder.mkdir()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.release()
        with contextlib.suppress(OSError):
            (self._root / "lock").unlink(missing_ok=True)
            self._root.rmdir()


@contextlib.contextmanager
def writing(name: Name) -> Iterator[None]:
    """Turn a failure to write into a message that names the user's file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(name, error) from None


class Outputs:
    """All outputs of one job. A `with` block that ends well puts them in place; any other end
    leaves the disk as it was.

    `inputs` are the files that the job reads. `json` says that standard output is taken.
    """

    def __init__(
        self, inputs: Iterable[Name | None] = (), *, json: bool = False, overwrite: bool = False
    ) -> None:
        self.overwrite = overwrite
        self._taken = {_identity(Path(name)): f"the input {name}" for name in inputs if name}
        self._taken.setdefault(_identity(0), "the file on standard input")
        self._standard_output = "--json" if json else None
        self._files: dict[Path, _Stage] = {}
        self._folders: dict[Path, _Stage] = {}
        self._numbered: list[tuple[Path, Callable[[str], bool], str]] = []
        self._writers: list[Writer] = []
        self._cleanup = contextlib.ExitStack()

    def standard_output(self, option: str) -> None:
        """Reserve standard output for one writer."""
        if self._standard_output:
            raise UsageError(
                f"{self._standard_output} and {option} both use standard output; "
                "send one of them to a file"
            )
        self._standard_output = option

    def file(self, name: Name, option: str) -> Path:
        """Reserve a file. Returns the path to write to, which has the same suffix."""
        if os.fspath(name) == STANDARD_OUTPUT:
            raise UsageError(f"{option} cannot go to standard output; give a file name")
        target = self._resolve(name, option)
        try:
            if target.is_dir() or os.fspath(name).endswith(("/", os.sep)):
                raise UsageError(f"{option} needs a file name, and {name} is a folder")
            is_descriptor = os.fspath(name).startswith(("/dev/std", "/dev/fd/"))
            if is_descriptor or (Path(name).exists() and not Path(name).is_file()):
                return Path(name)  # a device or pipe must not be replaced
            self._take(name, target, option)
            stage = self._stage(name, target)
        except OSError as error:
            raise cannot_write(name, error) from None
        path = stage.folder / f"output{Path(name).suffix}"
        self._files[path] = stage
        return path

    def folder(self, name: Name, option: str, is_result: Callable[[str], bool]) -> Path:
        """Reserve the names in a folder that `is_result` accepts. Returns where to write them."""
        target = self._resolve(name, option)
        try:
            if target.exists() and not target.is_dir():
                raise UsageError(f"{option} needs a folder, and {name} is a file")
            held = target.iterdir() if target.exists() and not self.may_replace(target) else ()
            if result := next((path.name for path in held if is_result(path.name)), None):
                raise UsageError(
                    f"{name} already holds results, such as {result}; "
                    f"empty it, or give {option} another folder"
                )
            for other in self._files.values():
                if other.target == target or (
                    other.target.parent == target and is_result(other.target.name)
                ):
                    raise _clash(option, name, self._taken[_identity(other.target)])
            stage = self._stage(name, target, option)
        except OSError as error:
            raise cannot_write(name, error) from None
        self._numbered.append((target, is_result, option))
        self._folders[stage.folder] = stage
        return stage.folder

    def may_replace(self, folder: Path) -> bool:
        """Whether the results in a folder are known to be an earlier attempt at this job."""
        return self.overwrite

    def targets(self) -> list[Path]:
        """The files and folders that are reserved, and not yet in place."""
        return [stage.target for stage in (*self._files.values(), *self._folders.values())]

    def check_free(self, path: Path, option: str) -> None:
        """Refuse a name that is one of another option's numbered files."""
        target = Path(os.path.realpath(path))
        for folder, is_result, owner in self._numbered:
            if folder == target or (folder == target.parent and is_result(target.name)):
                raise _clash(option, path, f"the output of {owner}")

    def _resolve(self, name: Name, option: str) -> Path:
        if is_address(name) or not os.fspath(name) or "\0" in os.fspath(name):
            raise UsageError(f"{option} must name a local file; got {redact(os.fspath(name))!r}")
        return Path(os.path.realpath(name))

    def _take(self, name: Name, target: Path, option: str) -> None:
        if owner := self._taken.get(_identity(target)):
            raise _clash(option, name, owner)
        self.check_free(target, option)
        self._taken[_identity(target)] = f"the output of {option}"

    def _stage(self, name: Name, target: Path, key: str = "") -> _Stage:
        if not target.parent.is_dir():
            raise BgcliError(
                f"cannot write {name}: the folder {target.parent} does not exist; create it first"
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise cannot_write(name, "it is read-only")
        if target.is_dir():
            with contextlib.suppress(
                OSError
            ):  # left by a run that was killed as it made the folder
                _Stage(target, target.parent, key).remove()
        # A folder that exists may be a mount point, or have a parent that we cannot write to.
        stage = _Stage(target, target if target.is_dir() else target.parent, key)
        self._cleanup.callback(stage.remove)
        return stage

    def add(self, writer: Writer) -> None:
        """Have a writer closed before the outputs are put in place, or aborted."""
        self._writers.append(writer)
        self._cleanup.callback(writer.abort)

    def publish(self, path: Path) -> None:
        """Put one staged file in place now. A live source's results cannot wait for its end."""
        if stage := self._files.pop(path, None):
            put_in_place(path, stage.target)
        elif stage := self._folders.get(path.parent):
            stage.target.mkdir(exist_ok=True)
            path.replace(stage.target / path.name)

    def commit(self) -> None:
        while self._writers:
            self._writers.pop(0).close()
        self.put_in_place()

    def put_in_place(self) -> None:
        for target, is_result, _ in self._numbered:
            target.mkdir(exist_ok=True)
            for path in list(target.iterdir()) if self.may_replace(target) else ():
                if is_result(path.name):
                    path.unlink()
        for folder in self._folders:
            for path in list(folder.iterdir()):
                self.publish(path)
        for path in list(self._files):
            if path.exists():
                self.publish(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._cleanup:
            try:
                if error is None:
                    self.commit()
            except OSError as failure:
                error = failure
            if isinstance(error, OSError):
                raise self._explain(error) from None

    def _explain(self, error: OSError) -> Exception:
        """Name the user's file, not our hidden one. A failed write names no file at all."""
        stages = [*self._files.values(), *self._folders.values()]
        if error.filename:
            stages = [stage for stage in stages if str(stage.folder) in str(error.filename)]
        if isinstance(error, BrokenPipeError) or not stages:
            return error
        return cannot_write(" or ".join(str(stage.target) for stage in stages), error)


def _clash(option: str, name: Name, owner: str) -> UsageError:
    return UsageError(f"{option} {name} would overwrite {owner}; choose another name")
