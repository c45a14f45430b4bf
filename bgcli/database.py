"""SQLite files of bgcli's own: marked, versioned, and with errors that name a remedy.

Each has one writer at a time, and keeps a rollback journal, since WAL fails on network disks.
"""

import contextlib
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from bgcli.errors import BgcliError

_MAGIC = b"SQLite format 3\0"
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE")


def is_database(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():  # a pipe must not be read
            with path.open("rb") as file:
                return file.read(len(_MAGIC)) == _MAGIC
    return False


class Database:
    """A subclass states its mark, format and tables. Use `create` or `open`."""

    kind: ClassVar[str]  # for messages, with its article
    mark: ClassVar[bytes]  # four letters, which are its `application_id`
    format: ClassVar[int]  # its `user_version`
    schema: ClassVar[str]

    def __init__(self, address: str, name: str) -> None:
        self.name = name
        with self._worded():
            self._connection = sqlite3.connect(
                address, uri=True, check_same_thread=False, isolation_level=None
            )
        self.close = weakref.finalize(self, self._connection.close)

    @classmethod
    def create(cls, path: Path | None, name: str, *, is_draft: bool = False) -> Self:
        """Without a path it is temporary. A draft is worth nothing after a kill, so is quicker."""
        database = cls(f"{path.absolute().as_uri()}?nolock={is_draft:d}" if path else "", name)
        with database._worded():
            database._connection.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;" * (is_draft or not path)
                + f"BEGIN; PRAGMA application_id = {int.from_bytes(cls.mark)};"
                + f"PRAGMA user_version = {cls.format}; {cls.schema}; COMMIT;"
            )
        return database

    @classmethod
    def open(cls, path: Path, name: str, *, is_final: bool = False) -> Self:
        """It is opened for writing where that is allowed, so that a kill's journal is undone.

        One that `is_final` is only ever replaced, so is read without locks.
        """
        if not is_database(path):
            raise BgcliError(f"{name} is not {cls.kind}; check the name")
        mode = "ro&immutable=1" if is_final else "rw"
        database = cls(f"{path.absolute().as_uri()}?mode={mode}", name)
        with contextlib.ExitStack() as failing:
            failing.callback(database.close)
            ((mark,),) = database.query("PRAGMA application_id")
            ((version,),) = database.query("PRAGMA user_version")
            if mark != int.from_bytes(cls.mark):
                raise BgcliError(f"{name} is a database, but not {cls.kind}; check the name")
            if version > cls.format:
                raise BgcliError(
                    f"{name} has format {version}, and this bgcli reads up to {cls.format}; "
                    "upgrade bgcli"
                )
            failing.pop_all()
        return database

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._worded():
            return self._connection.execute(statement, values).fetchall()

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Each replaces a row with the same key."""
        if rows := list(rows):
            marks = ", ".join("?" * len(rows[0]))
            with self._worded():
                self._connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.query("BEGIN IMMEDIATE")
        with self._worded(), self._connection:
            yield

    def damaged(self, cause: object) -> BgcliError:
        return BgcliError(f"{self.name} is damaged ({cause}); use an intact copy, or delete it")

    def unwritable(self, cause: object, *, is_full: bool) -> BgcliError:
        remedy = "free some space" if is_full else "check its folder, and what else has it open"
        return BgcliError(f"cannot use {self.name}: {cause}; {remedy}")

    @contextlib.contextmanager
    def _worded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                raise self.damaged(error) from None
            raise self.unwritable(error, is_full=code in _FULL) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
