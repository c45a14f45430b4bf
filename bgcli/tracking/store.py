"""Where a file's tables wait until its end, so that memory does not grow with its length."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bgcli.errors import BgcliError
from bgcli.tracking.tables import FRAME, TRACKED, Rows


class Chunk(NamedTuple):
    """Some frames, and their rows in order of track.

    A track that goes on from earlier frames, or into later ones, also has its nearest row there.
    """

    start: int
    frames: Rows
    rows: Rows
    is_last: bool
    """Whether every track ends with it."""

    @property
    def stop(self) -> int:
        return self.start + len(self.frames)


class Store:
    """Chunks in a temporary SQLite file, which vanishes with the process."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        self.close = weakref.finalize(self, self._database.close)
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute(
            "CREATE TABLE chunks (start INTEGER PRIMARY KEY, frames BLOB, rows BLOB, is_last INT)"
        )

    def put(self, chunk: Chunk) -> None:
        """It replaces one with the same start."""
        values = chunk.start, chunk.frames.tobytes(), chunk.rows.tobytes(), chunk.is_last
        with _worded():
            self._database.execute("REPLACE INTO chunks VALUES (?, ?, ?, ?)", values)

    def chunks(self, *, backward: bool = False) -> Iterator[Chunk]:
        """One at a time, so a chunk may be put back meanwhile."""
        beyond, way = ("<", "DESC") if backward else (">", "ASC")
        query = f"SELECT * FROM chunks WHERE start {beyond} ? ORDER BY start {way} LIMIT 1"
        start = 2**62 if backward else -1
        while True:
            with _worded():
                found = self._database.execute(query, [start]).fetchall()
            if not found:
                return
            ((start, frames, rows, is_last),) = found
            yield Chunk(
                start, np.frombuffer(frames, FRAME), np.frombuffer(rows, TRACKED), bool(is_last)
            )


@contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise BgcliError(
            f"cannot keep the tracks in a temporary file: {error}; "
            "make room, or set TMPDIR to a folder that has some"
        ) from None
