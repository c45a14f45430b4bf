"""Where outputs wait until they are whole, and where older ones go that must be kept."""

import contextlib
import itertools
import os
import shutil
import time
import zlib
from pathlib import Path

from bgcli.errors import BgcliError
from bgcli.media.reading.sniffing import made_by_bgcli

_LIVE = "live-"


def root_of(target: Path, place: Path, key: str) -> Path:
    return place / f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name + key)):08x}.partial"


class Stage:
    """A hidden folder for one target. Its name follows from the target's, so that the next run
    finds what a killed one left; a lock tells a killed run from one that is still going."""

    def __init__(self, target: Path, root: Path, live: bool) -> None:
        from filelock import FileLock

        self.target, self._root = target, root
        # A soft lock would outlive a killed run, and no other machine could tell that it had.
        self._lock = FileLock(root / "lock", thread_local=False, fallback_to_soft=False)
        # A fresh name is out of reach of a killed run's ffmpeg.
        self.folder = root / (_LIVE * live + os.urandom(4).hex())
        self._is_busy = False

    def open(self) -> None:
        from filelock import Timeout

        self._root.mkdir(exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            self._is_busy = True
            raise BgcliError(
                f"another run is writing {self.target}; wait for it, or choose another name"
            ) from None
        except (OSError, NotImplementedError):
            pass  # many network file systems have no locks
        self._stale = [path for path in self._root.iterdir() if path.is_dir()]
        self.folder.mkdir()

    def cut_short(self) -> list[Path]:
        """The clips that live runs were writing when they were killed, if they can be played."""
        folders = (folder for folder in self._stale if folder.name.startswith(_LIVE))
        return [path for each in folders for path in each.glob("event-*") if made_by_bgcli(path)]

    def clear_stale(self) -> None:
        for folder in self._stale:
            shutil.rmtree(folder, ignore_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.release()
        with contextlib.suppress(OSError):
            if not self._is_busy and not any(path.is_dir() for path in self._root.iterdir()):
                (self._root / "lock").unlink(missing_ok=True)
                self._root.rmdir()


def set_aside(path: Path) -> Path | None:
    """Give a file a name with the time at which it was last written. An empty one is not kept."""
    if not path.is_file() or not (status := path.stat()).st_size:
        return None
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(status.st_mtime))
    labels = itertools.chain([stamp], (f"{stamp}-{count}" for count in itertools.count(2)))
    names = (path.with_name(f"{path.stem}.{label}{path.suffix}") for label in labels)
    return path.rename(next(name for name in names if not name.exists()))


def flush_to_disk(path: Path) -> None:
    """So that a power cut does not take what was written minutes ago."""
    with contextlib.suppress(OSError), path.open("r+b") as file:
        os.fsync(file.fileno())
