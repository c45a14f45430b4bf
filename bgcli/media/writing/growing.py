"""A live run's table, which goes on from run to run.

A hidden note beside it says whose it is, how far its numbers have come, and which rows were still
open. The note is written after the rows, so whatever lies past its `length` is newer than it.
"""

import contextlib
import csv
import json
import logging
import math
import os
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bgcli.media.pixels import Name
from bgcli.media.writing.notes import read_note, write_note
from bgcli.media.writing.outputs import Outputs, writing

NUMBERED = ("event", "track")
_EVERY = 1.0  # seconds between flushes to the disk
_HEAD = 1024  # bytes by which the table is recognised
_MOST_WAITING = 16 << 20  # bytes of rows that are kept while the disk is full

log = logging.getLogger("bgcli")


class GrowingTable:
    """Rows that cannot be written wait in memory until they can."""

    def __init__(
        self, outputs: Outputs, name: Name, path: Path, columns: Sequence[str], header: bytes
    ) -> None:
        assert outputs.live
        self._outputs, self._name, self._path, self._header = outputs, name, path, header
        self._form = {"columns": list(columns), "size": [outputs.live.width, outputs.live.height]}
        self._numbered = {name: columns.index(name) for name in NUMBERED if name in columns}
        self._last = dict.fromkeys(self._numbered, 0)
        self._waiting, self._open = bytearray(), ""
        self._length = 0  # of whole rows
        self._noted: object = None
        self._flushed_at = -math.inf
        self._is_earlier = self._goes_on = False
        if not outputs.overwrite:
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                self._look_back()
        outputs.when_begun(self._begin)

    def _look_back(self) -> None:
        note = read_note(self._path)
        with self._path.open("rb") as file:
            if zlib.crc32(file.read(min(_HEAD, note["length"]))) != note["head"]:
                return
            file.seek(noted := min(note["length"], file.seek(0, os.SEEK_END)))
            newer = file.read().rpartition(b"\n")  # a kill may have torn the last row
        self._length, self._is_earlier = noted + len(newer[0] + newer[1]), True
        last, lines = dict(note["last"]), newer[0].decode(errors="replace").splitlines()
        for line in lines:
            with contextlib.suppress(ValueError, LookupError, csv.Error):
                cells = zip(note["columns"], next(csv.reader([line])), strict=False)
                row = json.loads(line) if line.startswith("{") else dict(cells)
                last |= {key: max(last[key], int(row[key])) for key in last}
        for key, number in last.items():
            self._outputs.number_on(key, int(number))
        self._goes_on = bool(self._form["columns"]) and all(
            note[k] == v for k, v in self._form.items()
        )
        self._last = last if self._goes_on else self._last
        if not lines:  # else they begin with the open rows' final form
            self._waiting += note["open"].encode()

    def _begin(self) -> None:
        with self._outputs.surviving(), writing(self._name):
            if self._is_earlier:
                os.truncate(self._path, self._length)
                self._append()
        with writing(self._name):
            if self._goes_on:
                log.info(
                    "adding to %s, which a live run left; --overwrite starts afresh", self._name
                )
            else:
                self._outputs.keep_aside(self._path)
                self._length, self._waiting = 0, bytearray(self._header)
        self.write(b"", ())

    def write(self, text: bytes, rows: Sequence[Sequence[Any]], still_open: str = "") -> None:
        """A later run adds `still_open`, should this one be killed before its next rows."""
        for key, column in self._numbered.items():
            self._last[key] = max([self._last[key], *(row[column] for row in rows)])
        if len(self._waiting) < _MOST_WAITING:
            self._waiting += text
        is_news = bool(still_open) and (bool(text) or not self._open)
        self._open = still_open or ("" if text else self._open)
        with self._outputs.surviving(), writing(self._name):
            if self._waiting or self._noted is None:
                self._append()
            if is_news or time.monotonic() > self._flushed_at + _EVERY:
                self._flush()

    def _append(self) -> None:
        """It is opened each time, so that a table which is moved away is simply begun again."""
        with self._path.open("ab", buffering=0) as file:
            if (size := file.seek(0, os.SEEK_END)) < self._length and not size:
                self._waiting[:0] = self._header
            self._length = size
            try:
                rest = bytes(self._waiting)
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                file.truncate(self._length)
                raise
        self._length += len(self._waiting)
        self._waiting.clear()

    def _flush(self) -> None:
        self._flushed_at = time.monotonic()
        if (state := (self._length, self._open)) != self._noted:
            with self._path.open("r+b") as file:
                os.fsync(file.fileno())
                head = zlib.crc32(file.read(min(_HEAD, self._length)))
            known = {"length": self._length, "head": head, "last": self._last, "open": self._open}
            write_note(self._path, self._outputs.draft_of(self._path).parent, self._form | known)
            self._noted = state

    def close(self) -> None:
        self._flushed_at = -math.inf
        self.write(b"", ())
