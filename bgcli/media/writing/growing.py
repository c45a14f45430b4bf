"""A live run's table, which goes on from run to run.

Its claim in the ledger says how far its numbers have come, and which rows were to follow its first
`length` bytes. Whatever else lies past those is newer than the claim.
"""

import contextlib
import csv
import json
import logging
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bgcli.media.pixels import Name
from bgcli.media.writing.ledger import State
from bgcli.media.writing.live_ledger import live_state
from bgcli.media.writing.outputs import Outputs, writing
from bgcli.media.writing.settlement import Growing

NUMBERED = ("event", "track")
_HEAD = 1024  # bytes by which the table is recognised
_MOST_WAITING = 16 << 20  # bytes of rows that are kept while the disk is full

log = logging.getLogger("bgcli")


class GrowingTable(Growing):
    """Rows that cannot be written wait in memory until they can."""

    def __init__(
        self, outputs: Outputs, name: Name, path: Path, columns: Sequence[str], header: bytes
    ) -> None:
        assert outputs.live
        super().__init__(name, path, lists_events="event" in columns)
        self._outputs, self._header = outputs, header
        self._form = {"columns": list(columns), "size": [outputs.live.width, outputs.live.height]}
        self._numbered = {name: columns.index(name) for name in NUMBERED if name in columns}
        self._last = dict.fromkeys(self._numbered, 0)
        self._waiting, self._open = bytearray(), ""
        self._length = 0  # of whole rows
        self._flushed = {"length": 0, "head": 0}
        self._is_earlier = self._goes_on = False
        if not outputs.overwrite:
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                self._look_back()
        outputs.when_begun(self._begin)

    def _look_back(self) -> None:
        state = live_state(self.target) or {}
        with self.target.open("rb") as file:
            if zlib.crc32(file.read(min(_HEAD, state["length"]))) != state["head"]:
                return
            file.seek(noted := min(state["length"], file.seek(0, os.SEEK_END)))
            newer = file.read().rpartition(b"\n")  # a kill may have torn the last row
        self._length, self._is_earlier = noted + len(newer[0] + newer[1]), True
        last, lines = dict(state["last"]), newer[0].decode(errors="replace").splitlines()
        for line in lines:
            with contextlib.suppress(ValueError, LookupError, csv.Error):
                cells = zip(state["columns"], next(csv.reader([line])), strict=False)
                row = json.loads(line) if line.startswith("{") else dict(cells)
                last |= {key: max(last[key], int(row[key])) for key in last}
        for key, number in last.items():
            self._outputs.number_on(key, int(number))
        self._goes_on = bool(self._form["columns"]) and all(
            state[k] == v for k, v in self._form.items()
        )
        self._last = last if self._goes_on else self._last
        to_follow, written = state["open"].encode(), newer[0] + newer[1]
        if to_follow.startswith(written):  # else it has the open rows' final form
            self._waiting += to_follow[len(written) :]

    def _begin(self) -> None:
        with self._outputs.surviving(), writing(self.name):
            if self._is_earlier:
                os.truncate(self.target, self._length)
                self._append()
        with writing(self.name):
            if self._goes_on:
                log.info(
                    "adding to %s, which a live run left; --overwrite starts afresh", self.name
                )
            else:
                self._outputs.keep_aside(self.target)
                self._length, self._waiting = 0, bytearray(self._header)
        with self._outputs.surviving(), writing(self.name):
            self._append()
        self._outputs.settlement.tables.append(self)

    def write(self, text: bytes, rows: Sequence[Sequence[Any]], still_open: str = "") -> None:
        """A later run adds `still_open`, should this one be killed before its next rows."""
        for key, column in self._numbered.items():
            self._last[key] = max([self._last[key], *(row[column] for row in rows)])
        if len(self._waiting) < _MOST_WAITING:
            self._waiting += text
        settlement = self._outputs.settlement
        if still_open and (text or not self._open):
            settlement.hurry()
        self._open = still_open or ("" if text else self._open)
        if not settlement.page:  # which must first be given the same events
            settlement.settle()

    def catch_up(self, *, is_last: bool) -> None:
        if self._waiting:
            self._append()

    def _append(self) -> None:
        """It is opened each time, so that a table which is moved away is simply begun again."""
        with self.target.open("ab", buffering=0) as file:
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

    def state(self) -> State:
        if self._length != self._flushed["length"]:
            with contextlib.suppress(FileNotFoundError), self.target.open("r+b") as file:
                os.fsync(file.fileno())
                head = zlib.crc32(file.read(min(_HEAD, self._length)))
                self._flushed = {"length": self._length, "head": head}
        to_follow = self._waiting.decode() + self._open
        return self._form | self._flushed | {"last": self._last, "open": to_follow}
