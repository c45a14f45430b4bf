"""The index's tables. docs/index.md describes them, and must be kept true: they are a format."""

import contextlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.database import Database
from bgcli.errors import BgcliError
from bgcli.image.blobs import blob_tables, frames_of_blobs
from bgcli.media.writing.outputs import CannotWrite
from bgcli.tracking.tables import NO_ROWS, Runs
from bgcli.tracking.tracer import Block, Tracklets, Untraced
from bgcli.tracking.tracks import Tracks
from bgcli.writers.survey import Glance

Arrays = Mapping[str, NDArray[Any]]


class DamagedIndex(BgcliError):
    pass


class Index(Database):
    """A piece that waits to be linked is an index too, which has only its own rows."""

    kind, mark, format = "an index of bgcli's", b"bgix", 1
    schema = """
        CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT);
        CREATE TABLE pieces (piece INTEGER PRIMARY KEY, details TEXT);
        CREATE TABLE tracklets (piece INT, block INT, kind TEXT, before_break INT, arrays BLOB,
            PRIMARY KEY (piece, block));
        CREATE TABLE scenes (piece INT, start REAL, end REAL, frames INT, share REAL, picture BLOB,
            arrays BLOB, PRIMARY KEY (piece, start));
        CREATE TABLE objects (block INTEGER PRIMARY KEY, start REAL, end REAL, before_break INT,
            arrays BLOB);
        CREATE TABLE tracks (track INTEGER PRIMARY KEY, start REAL, end REAL, left INT, top INT,
            right INT, bottom INT, label TEXT)
    """

    def describe(self, about: Mapping[str, object]) -> None:
        self.insert("about", [(key, json.dumps(value)) for key, value in about.items()])

    def about(self) -> dict[str, Any]:
        with self.reading():
            return {key: json.loads(value) for key, value in self.query("SELECT * FROM about")}

    def put_details(self, piece: int, details: Mapping[str, object]) -> None:
        self.insert("pieces", [(piece, json.dumps(details))])

    def details(self, piece: int) -> dict[str, Any]:
        """Empty if it lacks the piece."""
        found = self.query("SELECT details FROM pieces WHERE piece = ?", piece)
        with self.reading():
            return dict(json.loads(found[0][0])) if found else {}

    def pieces(self) -> list[int]:
        return [piece for (piece,) in self.query("SELECT piece FROM pieces ORDER BY piece")]

    def copy_piece(self, other: "Index", piece: int) -> None:
        for table in "pieces", "tracklets", "scenes":
            for row in other._each(table, "*", "piece = ?", piece):
                self.insert(table, [row])

    def put_block(self, piece: int, number: int, block: Block) -> None:
        if isinstance(block, Untraced):
            kind, arrays = "blobs", {"lead_in": block.lead_in, **blob_tables(block.blobs)}
        else:
            kind = "first" if block.is_first else "later"
            arrays = {"rows": block.rows, "labels": np.array(block.labels)}
        arrays |= {"frames": block.frames} | ({"spots": block.spots} if len(block.spots) else {})
        packed = _packed(arrays, squeeze=True)
        self.insert("tracklets", [(piece, number, kind, block.before_break, packed)])

    def blocks(self, piece: int) -> Iterator[Block]:
        for _, _, kind, before_break, packed in self._each("tracklets", "*", "piece = ?", piece):
            with self.reading():
                arrays = _unpacked(packed)
                frames, spots = arrays["frames"], arrays.get("spots", NO_ROWS)
                block: Block
                if kind == "blobs":
                    block = Untraced(frames, arrays["lead_in"], frames_of_blobs(arrays), spots)
                else:
                    labels = arrays["labels"].tolist()
                    block = Tracklets(frames, arrays["rows"], labels, spots, kind == "first")
            yield block._replace(before_break=bool(before_break))

    def put_glance(self, piece: int, glance: Glance) -> None:
        *plain, heat = glance
        arrays = {"heat": heat, "checksum": np.array(zlib.crc32(glance.picture))}
        self.insert("scenes", [(piece, *plain, _packed(arrays, squeeze=True))])

    def glances(self, piece: int) -> Iterator[Glance]:
        for _, *plain, packed in self._each("scenes", "*", "piece = ?", piece):
            with self.reading():
                arrays = _unpacked(packed)
                glance = Glance._make([*plain, arrays["heat"]])
                if zlib.crc32(glance.picture) != arrays["checksum"]:
                    raise self.damaged("a picture has changed")
            yield glance

    def put_tracks(self, table: Tracks) -> None:
        arrays = {"frames": table.frames, "objects": table.objects, "ends": table.ends}
        packed = _packed(arrays | {"labels": np.array(table.labels)}, squeeze=False)
        times = table.frames["time"]
        self.insert("objects", [(None, times[0], times[-1], table.before_break, packed)])
        objects = table.objects.take(table.objects["track"].argsort(kind="stable"))
        if not len(objects):
            return
        runs, x, y = Runs.of(objects["track"]), objects["x"], objects["y"]
        first, last = objects[runs.first], objects[runs.last]
        columns = (
            *(first["track"], times[first["frame"]].round(6), times[last["frame"]].round(6)),
            *(runs.min(x), runs.min(y)),
            *(runs.max(x + objects["width"]), runs.max(y + objects["height"])),
            np.take(table.labels, last["usual_label"]),
        )
        for row in zip(*(column.tolist() for column in columns), strict=True):
            self.query(_EXTEND_TRACK, *row)

    def tracks(self, start: float = -np.inf, end: float = np.inf) -> Iterator[Tracks]:
        """The tables that have frames between these times."""
        wanted = "end >= ? AND start < ?", start, end
        for before_break, packed in self._each("objects", "before_break, arrays", *wanted):
            with self.reading():
                arrays = _unpacked(packed)
                tables = arrays["frames"], arrays["objects"], arrays["ends"]
                table = Tracks(*tables, arrays["labels"].tolist(), bool(before_break))
            yield table

    def _each(self, table: str, columns: str, condition: str, *values: object) -> Iterator[Any]:
        """One row at a time, since they are large, and so that a live run can go on writing."""
        for (row,) in self.query(
            f"SELECT rowid FROM {table} WHERE {condition} ORDER BY 1", *values
        ):
            yield from self.query(f"SELECT {columns} FROM {table} WHERE rowid = ?", row)

    def damaged(self, cause: object) -> BgcliError:
        return DamagedIndex(f"{self.name} is damaged ({cause}); delete it, and measure again")

    def unwritable(self, cause: object, *, is_full: bool) -> BgcliError:
        return CannotWrite(self.name, "no space is left" if is_full else str(cause))

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """For code that takes stored values apart."""
        try:
            yield
        except BgcliError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
            raise self.damaged("some of its arrays cannot be read") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self.damaged("it holds values that make no sense") from None


_EXTEND_TRACK = """
    INSERT INTO tracks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (track) DO UPDATE SET
    end = ?3, left = min("left", ?4), top = min(top, ?5), right = max("right", ?6),
    bottom = max(bottom, ?7), label = ?8
"""


def _packed(arrays: Arrays, *, squeeze: bool) -> bytes:
    """As `np.savez` would, but with no dates and the quickest compression. It has checksums."""
    method = zipfile.ZIP_DEFLATED if squeeze else zipfile.ZIP_STORED
    with zipfile.ZipFile(content := io.BytesIO(), "w", method, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    return content.getvalue()


def _unpacked(packed: bytes) -> Arrays:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        members = {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}
    return {name: np.load(io.BytesIO(content)) for name, content in members.items()}
