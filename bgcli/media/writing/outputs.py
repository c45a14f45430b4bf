"""Outputs that appear only when they are complete, and never on top of an input."""

import contextlib
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Protocol, Self

from bgcli.errors import BgcliError, UsageError
from bgcli.files import put_in_place
from bgcli.media.addresses import is_address, redact
from bgcli.media.pixels import Name
from bgcli.media.reading.info import VideoInfo
from bgcli.media.writing.notes import has_note, note_of, write_note
from bgcli.media.writing.protection import what_would_be_lost
from bgcli.media.writing.stage import Stage, flush_to_disk, root_of, set_aside

STANDARD_OUTPUT = "-"
_FULL = ("no space", "quota", "too large", "size limit")
_FLUSH_EVERY = 2.0  # seconds
_WARN_EVERY = 600.0

log = logging.getLogger("bgcli")


class Writer(Protocol):
    def close(self) -> None:
        """Finish the output, or raise."""

    def abort(self) -> None:
        """Stop at once, and raise nothing."""


class CannotWrite(BgcliError):
    def __init__(self, name: Name, cause: OSError | str) -> None:
        text = cause if isinstance(cause, str) else cause.strerror or str(cause)
        is_full = any(word in text.lower() for word in _FULL)
        remedy = "free some space" if is_full else "check the folder"
        super().__init__(f"cannot write {name}: {text}; {remedy}, or write elsewhere")
        self.name = name

    def __reduce__(self) -> tuple[object, ...]:
        return BgcliError, self.args


def _identity(path: Path | int) -> object:
    """Equal for every spelling of, and link to, one file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return os.path.realpath(str(path))
    return status.st_dev, status.st_ino


def is_device(name: Name) -> bool:
    """Or a pipe, which must not be replaced either."""
    path = Path(name)
    is_descriptor = os.fspath(name).startswith(("/dev/std", "/dev/fd/"))
    return is_descriptor or (os.path.exists(path) and not (path.is_file() or path.is_dir()))  # noqa: PTH110


@contextlib.contextmanager
def writing(name: Name) -> Iterator[None]:
    """Turn a failure to write into a message that names the user's file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CannotWrite(name, error) from None


class Outputs:
    """All outputs of one job. A `with` block that ends well puts them in place; any other end
    leaves the disk as it was.

    `inputs` are the files that the job reads. `json` says that standard output is taken. Videos
    that bgcli did not make, clips, and what a live run wrote are replaced only with `overwrite`.

    What comes from a `live` source cannot be made again. Once the job has begun, its outputs are
    kept whatever happens, one that fails leaves the others alone, and earlier ones are kept too.
    """

    def __init__(
        self,
        inputs: Iterable[Name | None] = (),
        *,
        json: bool = False,
        overwrite: bool = False,
        live: VideoInfo | None = None,
    ) -> None:
        self.overwrite, self.live = overwrite, live
        self.last_numbers = {"event": 0, "track": 0}  # in what earlier live runs left
        self._stages: list[Stage] = []
        self._growing: list[Path] = []
        self._outdated: list[Path] = []
        self._beginnings: list[Callable[[], None]] | None = []
        self._failure: BgcliError | None = None
        self._warned: dict[Name, float] = {}
        self._taken = {_identity(Path(name)): f"the input {name}" for name in inputs if name}
        self._taken.setdefault(_identity(0), "the file on standard input")
        self._standard_output = "--json" if json else None
        self._files: dict[Path, Stage] = {}
        self._folders: dict[Path, Stage] = {}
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
        if is_device(name):
            return Path(name)
        stage = self._reserve(name, option)
        path = stage.folder / f"output{Path(name).suffix}"
        self._files[path] = stage
        return path

    def growing_file(self, name: Name, option: str) -> Path:
        """Reserve a live source's file, which is written in place once the job has begun."""
        self._growing.append(target := self._reserve(name, option).target)
        return target

    def scratch_file(self) -> IO[bytes]:
        """It goes when the job does. It lies beside an output, as /tmp may be held in memory."""
        folder = next((stage.folder for stage in self._files.values()), None)
        return self._cleanup.enter_context(tempfile.TemporaryFile(dir=folder))

    def draft_of(self, target: Path) -> Path:
        """A place to prepare the next version of a growing file."""
        return next(each.folder for each in self._stages if each.target == target) / "draft"

    def _reserve(self, name: Name, option: str) -> Stage:
        if os.fspath(name) == STANDARD_OUTPUT:
            raise UsageError(f"{option} cannot go to standard output; give a file name")
        target = self._resolve(name, option)
        with writing(name):
            if target.is_dir() or os.fspath(name).endswith(("/", os.sep)):
                raise UsageError(f"{option} needs a file name, and {name} is a folder")
            self._take(name, target, option)
            if not self.overwrite:
                suffix = Path(name).suffix.lower()
                if lost := what_would_be_lost(target, suffix, by_live_run=bool(self.live)):
                    raise UsageError(
                        f"{option} {name} would replace {lost}; "
                        "choose another name, or give --overwrite"
                    )
            return self._stage(name, target)

    def folder(
        self,
        name: Name,
        option: str,
        is_result: Callable[[str], bool],
        is_outdated: Callable[[Path], bool] = lambda _: False,
    ) -> Path:
        """Reserve the names in a folder that `is_result` accepts. Returns where to write them.

        Such files that are there already are refused, unless they are empty or `is_outdated`,
        which makes them go. A live source adds to them.
        """
        target = self._resolve(name, option)
        with writing(name):
            if target.exists() and not target.is_dir():
                raise UsageError(f"{option} needs a folder, and {name} is a file")
            for other in self._stages:
                if other not in self._folders.values() and (
                    other.target == target
                    or (other.target.parent == target and is_result(other.target.name))
                ):
                    raise _clash(option, name, self._taken[_identity(other.target)])
            stage = self._stage(name, target, option)
            for path in self.results_in(target, is_result):
                if self.overwrite or (
                    not self.live and (not path.stat().st_size or is_outdated(path))
                ):
                    if (owner := self._taken.get(_identity(path))) is not None:
                        raise _clash(option, name, owner)
                    self._outdated.append(path)
                elif not self.live:
                    raise UsageError(
                        f"{name} already holds results, such as {path.name}; "
                        f"give {option} another folder, or give --overwrite"
                    )
        self._numbered.append((target, is_result, option))
        self._folders[stage.folder] = stage
        return stage.folder

    def results_in(self, folder: Path, is_result: Callable[[str], bool]) -> list[Path]:
        """Those of a reserved folder, with what a killed run was about to add."""
        target = Path(os.path.realpath(folder))
        found = list(target.iterdir()) if target.exists() else []
        found += [
            path for each in self._stages if each.target == target for path in each.cut_short()
        ]
        return [path for path in found if is_result(path.name)]

    def cut_short(self) -> list[Path]:
        """The clips that killed live runs were about to add to any reserved folder."""
        return [path for stage in self._stages for path in stage.cut_short()]

    def number_on(self, kind: str, last: int) -> None:
        self.last_numbers[kind] = max(self.last_numbers[kind], last)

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

    def _stage(self, name: Name, target: Path, key: str = "") -> Stage:
        if not target.parent.is_dir():
            raise BgcliError(
                f"cannot write {name}: the folder {target.parent} does not exist; create it first"
            )
        if target.exists() and not os.access(target, os.W_OK):
            raise CannotWrite(name, "it is read-only")
        roots = [root_of(target, target.parent, key)]
        if target.is_dir():  # it may be a mount point, or have a parent that we cannot write to
            roots = [*filter(Path.exists, roots), root_of(target, target, key)]
        for root in roots:
            stage = Stage(target, root, bool(self.live))
            self._cleanup.callback(stage.remove)  # first, since a signal may come at any moment
            stage.open()
            self._stages.append(stage)
        return self._stages[-1]

    def add(self, writer: Writer) -> None:
        """Have a writer closed before the outputs are put in place, or aborted."""
        self._writers.append(writer)
        self._cleanup.callback(writer.abort)

    def when_begun(self, action: Callable[[], None]) -> None:
        """Put off a change to the disk until nothing can refuse the job any more."""
        if self._beginnings is None:
            action()
        else:
            self._beginnings.append(action)

    def begin(self) -> None:
        """Everything is reserved, and the job goes ahead."""
        if (actions := self._beginnings) is None:
            return
        self._beginnings = None
        for stage in self._stages:
            for path in stage.cut_short():
                if path not in self._outdated:
                    stage.target.mkdir(exist_ok=True)
                    self.keep_aside(stage.target / path.name)
                    path.replace(stage.target / path.name)
            stage.clear_stale()
            if stage.target.is_dir() and stage.folder not in self._folders:
                stage.remove()  # it only held what a run left that had not yet made the folder
        if self.live:
            self._remove_outdated()
            ended = threading.Event()
            self._cleanup.callback(ended.set)
            threading.Thread(target=self._flush_until, args=(ended,), daemon=True).start()
        for action in actions:
            action()

    def keep_aside(self, path: Path) -> None:
        """Make way for a live source's file."""
        if self.overwrite:
            path.unlink(missing_ok=True)
        elif kept := set_aside(path):
            log.info("the earlier %s is kept as %s", path.name, kept.name)

    def _flush_until(self, ended: threading.Event) -> None:
        while not ended.wait(_FLUSH_EVERY):
            with contextlib.suppress(OSError):
                staged = [path for folder in self._folders for path in folder.iterdir()]
                for path in (*self._growing, *staged):
                    flush_to_disk(path)

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        """For a live source, a failure to write is a warning now and an error in the end."""
        try:
            yield
        except CannotWrite as failure:
            if not self.live:
                raise
            self._failure = self._failure or failure
            if time.monotonic() > self._warned.get(failure.name, 0):
                self._warned[failure.name] = time.monotonic() + _WARN_EVERY
                log.warning("%s. The other outputs go on", failure)
            for path, stage in list(self._files.items()):
                if stage.target == Path(os.path.realpath(failure.name)):
                    path.unlink(missing_ok=True)

    def settle(self) -> None:
        """Every writer has now been given the same results."""

    def publish(self, path: Path) -> None:
        """Put one staged file in place now. A live source's results cannot wait for its end."""
        if stage := self._files.get(path):
            self._put_file_in_place(path, stage)
        elif stage := self._folders.get(path.parent):
            stage.target.mkdir(exist_ok=True)
            path.replace(stage.target / path.name)

    def _put_file_in_place(self, path: Path, stage: Stage) -> None:
        if self.live and has_note(stage.target):
            self.keep_aside(stage.target)
        put_in_place(path, stage.target)
        with contextlib.suppress(OSError):  # a name may be too long to have a note
            if self.live:
                write_note(stage.target, stage.folder, {})
            else:
                note_of(stage.target).unlink(missing_ok=True)

    def _remove_outdated(self) -> None:
        while self._outdated:
            self._outdated.pop().unlink(missing_ok=True)

    def commit(self) -> None:
        self.begin()
        while self._writers:
            with self.surviving(), contextlib.suppress(*[BrokenPipeError] * bool(self.live)):
                self._writers.pop(0).close()
        self._remove_outdated()
        for folder, stage in self._folders.items():
            with self.surviving(), writing(stage.target):
                stage.target.mkdir(exist_ok=True)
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
                if error is None or (self.live and self._beginnings is None):
                    self.commit()
            except OSError as failure:
                error = failure
            if isinstance(error, OSError):
                raise self._explain(error) from None
        if error is None and self._failure:
            raise self._failure

    def _explain(self, error: OSError) -> Exception:
        """Name the user's file, not our hidden one. A failed write names no file at all."""
        stages = [*self._files.values(), *self._folders.values()]
        if error.filename:
            stages = [stage for stage in stages if str(stage.folder) in str(error.filename)]
        if isinstance(error, BrokenPipeError) or not stages:
            return error
        return CannotWrite(" or ".join(str(stage.target) for stage in stages), error)


def _clash(option: str, name: Name, owner: str) -> UsageError:
    return UsageError(f"{option} {name} would overwrite {owner}; choose another name")
