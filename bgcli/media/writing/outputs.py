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
from bgcli.media.pixels import Name
from bgcli.media.reading.info import VideoInfo
from bgcli.media.writing.failures import CannotWrite, writing
from bgcli.media.writing.live_ledger import GIVEN_UP, live_state
from bgcli.media.writing.names import STANDARD_OUTPUT, Names, is_device
from bgcli.media.writing.protection import what_would_be_lost
from bgcli.media.writing.settlement import Settlement
from bgcli.media.writing.stage import Stage, flush_to_disk, root_of, set_aside

__all__ = ["STANDARD_OUTPUT", "CannotWrite", "Outputs", "is_device", "writing"]

_FLUSH_EVERY = 2.0  # seconds
_WARN_EVERY = 600.0

log = logging.getLogger("bgcli")


class Writer(Protocol):
    def close(self) -> None:
        """Finish the output, or raise."""

    def abort(self) -> None:
        """Stop at once, and raise nothing."""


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
        self.names, self.settlement = Names(inputs, json=json), Settlement(self.surviving)
        self.standard_output, self.check_free = (
            self.names.take_standard_output,
            self.names.check_free,
        )
        self._files: dict[Path, Stage] = {}
        self._folders: dict[Path, Stage] = {}
        self._rescues: list[Callable[[], None]] = []
        self._writers: list[Writer] = []
        self._cleanup = contextlib.ExitStack()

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
        with writing(name):
            target = self.names.take_file(name, option)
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
        with writing(name):
            target = self.names.take_folder(name, option, is_result)
            stage = self._stage(name, target, option)
            for path in self.results_in(target, is_result):
                if self.overwrite or (
                    not self.live and (not path.stat().st_size or is_outdated(path))
                ):
                    self.names.check_untaken(path, name, option)
                    self._outdated.append(path)
                elif not self.live:
                    raise UsageError(
                        f"{name} already holds results, such as {path.name}; "
                        f"give {option} another folder, or give --overwrite"
                    )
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

    def before_removing(self, rescue: Callable[[], None]) -> None:
        """Have it called while the folders' outdated files are still there, if there are any."""
        self._rescues.append(rescue)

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
        self.settle()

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
        self.settlement.settle()

    def publish(self, path: Path) -> None:
        """Put one staged file in place now. A live source's results cannot wait for its end."""
        if stage := self._files.get(path):
            self._put_file_in_place(path, stage)
        elif stage := self._folders.get(path.parent):
            stage.target.mkdir(exist_ok=True)
            path.replace(stage.target / path.name)

    def _put_file_in_place(self, path: Path, stage: Stage) -> None:
        if self.live and live_state(stage.target) is not None:
            self.keep_aside(stage.target)
        put_in_place(path, stage.target)
        self._note_writer(stage.target)

    def _note_writer(self, target: Path) -> None:
        """A live run claims the name, and any other run takes it from the live one that had it."""
        if self.live or live_state(target) is not None:
            with self.surviving(), writing(target):
                self.settlement.ledger.put(target, {} if self.live else GIVEN_UP)
                self.settlement.ledger.save(target)

    def _remove_outdated(self) -> None:
        for rescue in self._rescues if self._outdated else ():
            rescue()
        while self._outdated:
            self._outdated.pop().unlink(missing_ok=True)

    def commit(self) -> None:
        self.begin()
        try:
            while self._writers:
                with self.surviving(), contextlib.suppress(*[BrokenPipeError] * bool(self.live)):
                    self._writers.pop(0).close()
        finally:
            self.settlement.settle(is_last=True)
        self._remove_outdated()
        for folder, stage in self._folders.items():
            with self.surviving(), writing(stage.target):
                stage.target.mkdir(exist_ok=True)
                for path in list(folder.iterdir()):
                    self.publish(path)
            if not self.live:
                self._note_writer(stage.target)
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
