"""Where a file's tables wait until its end, so that memory does not grow with its length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bgcli.database import Database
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


class Store(Database):
    """Chunks in a temporary file, which vanishes with the process."""

    kind, mark, format = "a store of tracks", b"bgtk", 1
    schema = "CREATE TABLE chunks (start INTEGER PRIMARY KEY, frames BLOB, rows BLOB, is_last INT)"

    def put(self, chunk: Chunk) -> None:
        """It replaces one with the same start."""
        values = chunk.start, chunk.frames.tobytes(), chunk.rows.tobytes(), chunk.is_last
        self.insert("chunks", [values])

    def chunks(self, *, backward: bool = False) -> Iterator[Chunk]:
        """One at a time, so a chunk may be put back meanwhile."""
        beyond, way = ("<", "DESC") if backward else (">", "ASC")
        query = f"SELECT * FROM chunks WHERE start {beyond} ? ORDER BY start {way} LIMIT 1"
        start = 2**62 if backward else -1
        while found := self.query(query, start):
            ((start, frames, rows, is_last),) = found
            yield Chunk(
                start, np.frombuffer(frames, FRAME), np.frombuffer(rows, TRACKED), bool(is_last)
            )
