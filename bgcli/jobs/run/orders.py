"""A piece as a worker gets it, and the folder in which finished ones wait."""

import contextlib
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bgcli.compiler.llvm.cache import cache_folder, why_unwritable
from bgcli.index.file import Index
from bgcli.jobs.run.measuring import Listener
from bgcli.jobs.run.pieces import Piece, measure
from bgcli.jobs.run.recorder import Recorder
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.jobs.workers.base import Place
from bgcli.media import Outputs, VideoInfo, VideoWriter, write_image
from bgcli.media.writing.formats import encoding_of, suffix_of
from bgcli.media.writing.outputs import is_device, writing
from bgcli.media.writing.stage import flush_to_disk
from bgcli.media.writing.writer import numbered_output
from bgcli.tracking.tracer import Block
from bgcli.writers.base import Analysis, Remarks

FOUND, BACKGROUND = "found.db", "background.png"
_DRAFT = "draft-"
_FORGOTTEN = 7 * 86_400  # seconds, after which pieces in the cache are removed


def masks_name(out: str) -> str:
    """Inside a piece's folder: a video, or a pattern."""
    return "masks.mp4" if encoding_of(out, "mask") else f"%06d{suffix_of(out)}"


@dataclass(frozen=True)
class Order:
    """Its folder appears once the piece is measured. A worker may have another current folder."""

    piece: Piece
    settings: Settings
    wanted: Wanted
    masks: str | None
    folder: Path
    details: dict[str, Any]

    def __call__(self, place: Place) -> None:
        with writing(self.folder.parent):
            self.folder.parent.mkdir(exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=self.folder.parent))
            try:
                shutil.copymode(draft.parent, draft)  # the run may be another user's than we are
                self._measure(place, draft)
                for name in FOUND, BACKGROUND, self.masks or FOUND:
                    flush_to_disk(draft / name)
                if not self.folder.exists():  # else a worker that seemed dead has finished it
                    draft.rename(self.folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def _measure(self, place: Place, draft: Path) -> None:
        piece, settings = self.piece, self.settings.changed(threads=place.threads)
        segmenter = Segmenter(settings, place.device, self.wanted)
        with place.device.current():
            segmenter.prepare(piece.info)
        segmenter.model.keeps_background &= piece.is_last
        with (
            Index.create(draft / FOUND, str(self.folder.parent), is_draft=True) as index,
            Outputs() as outputs,
        ):
            recorder = Recorder(index, piece.number, piece.info, segmenter.grid, place.device)
            listeners: list[Listener] = [recorder]
            if self.masks:
                listeners.append(_Masks(outputs, draft / self.masks, piece.info))
            for frames in measure(piece, settings, segmenter, listeners):
                place.report(frames)
            recorder.finish(self.details)
        if segmenter.model.keeps_background:
            with place.device.current():
                write_image(draft / BACKGROUND, segmenter.model.background())


class _Masks:
    """Their true times are given when the pieces are joined."""

    def __init__(self, outputs: Outputs, path: Path, info: VideoInfo) -> None:
        info = replace(info, frames=None, first_number=1)
        self._video = VideoWriter(outputs, path, info, "mask")
        self._count, self._interval = 0, min(info.interval, 1.0)

    def see(self, found: Analysis) -> None:
        first, self._count = self._count, self._count + len(found.masks)
        self._video.write(found.masks, np.arange(first, self._count, dtype=float) * self._interval)

    def follow(self, block: Block) -> None:
        pass

    def heed(self, remarks: Remarks) -> None:
        pass


@contextlib.contextmanager
def waiting_room(settings: Settings, key: str) -> Iterator[Path]:
    """A folder that the same command finds again. It goes when the run has ended well."""
    from filelock import FileLock, Timeout

    with contextlib.ExitStack() as resources:
        folder = _beside_outputs(settings) or _in_cache(key)
        with writing(folder or "a temporary folder"):
            if folder:
                folder.mkdir(exist_ok=True)
                lock = FileLock(folder / "lock", thread_local=False, fallback_to_soft=False)
                try:
                    resources.enter_context(lock.acquire(blocking=False))
                except Timeout:  # the same command is running already
                    folder = None
                except (OSError, NotImplementedError):
                    pass  # many network file systems have no locks
            if not folder:
                own = tempfile.TemporaryDirectory(prefix="bgcli-", ignore_cleanup_errors=True)
                folder = Path(resources.enter_context(own))
        _clear_drafts(folder)
        has_ended_well = False
        try:
            yield folder
            has_ended_well = True
        finally:
            resources.close()
            _clear_drafts(folder)
            if has_ended_well or not any(folder.glob(f"*/{FOUND}")):
                shutil.rmtree(folder, ignore_errors=True)


def _clear_drafts(folder: Path) -> None:
    for draft in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(draft, ignore_errors=True)


def _beside_outputs(settings: Settings) -> Path | None:
    names = [settings.index, *settings.outputs.values()]
    if not (name := next((n for n in names if n and n != "-" and not is_device(n)), None)):
        return None
    pattern = numbered_output(name)
    target = Path(os.path.realpath(pattern.folder if pattern else name))
    place = target if target.is_dir() else target.parent
    return place / f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}.pieces"


def _in_cache(key: str) -> Path | None:
    if why_unwritable(root := cache_folder() / "pieces"):
        return None
    for folder in root.iterdir():
        with contextlib.suppress(OSError):
            if folder.stat().st_mtime < time.time() - _FORGOTTEN:
                shutil.rmtree(folder)
    return root.absolute() / key
