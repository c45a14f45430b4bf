"""Writes the features of each image of an input: as .npy, as a table, or as pictures."""

import contextlib
import math
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import BgcliError, UsageError
from bgcli.image.arrays import check_memory
from bgcli.image.folders import PLACE, ImageBatch, Input
from bgcli.media import Name, Outputs, RecordWriter, VideoWriter, write_image
from bgcli.media.writing.formats import encoding_of, is_folder

Compute: TypeAlias = Callable[[ImageBatch], NDArray[Any]]
BYTES_AT_A_TIME = 1 << 26
BYTES_OF_A_TABLE_CELL = 200  # as Python objects, with its column's name


def is_array_name(name: Name) -> bool:
    return Path(name).suffix.lower() == ".npy"


def write_numbers(
    outputs: Outputs, name: Name, source: Input, batches: Iterable[ImageBatch], compute: Compute
) -> tuple[int, tuple[int, ...]]:
    """Write what `compute` gives for each image. Returns their count and the shape of one."""
    if not is_array_name(name) and Path(name).suffix.lower() not in ("", ".csv", ".jsonl"):
        raise UsageError(f"--out cannot be written as {name}; use .npy, .csv or .jsonl, or -")
    sink = _ArrayFile(outputs, name, source) if is_array_name(name) else _Table(outputs, name)
    first: tuple[object, tuple[int, ...], np.dtype[Any]] | None = None
    count, step = 0, 1  # one image shows how many results fit in memory at a time
    for batch in batches:
        start = 0
        while start < len(batch.pixels):
            part = ImageBatch(*(each[start : start + step] for each in batch))  # type: ignore[arg-type]
            results = compute(part)
            first = first or (part.names[0], results.shape[1:], results.dtype)
            if results.shape[1:] != first[1] or not np.can_cast(results.dtype, first[2]):
                raise BgcliError(
                    f"{part.names[0]} and {first[0]} differ in size or depth, so their results "
                    f"cannot share {name}; give such images one at a time"
                )
            sink.write(part, results.astype(first[2], copy=False))
            count, start = count + len(results), start + len(results)
            step = max(1, BYTES_AT_A_TIME // results[0].nbytes)
    if first is None:
        raise BgcliError(f"{source.info.name} has no frame that can be read; check the file")
    return count, first[1]


class _ArrayFile:
    """A .npy file that grows frame by frame. NumPy's header has room for any count."""

    def __init__(self, outputs: Outputs, name: Name, source: Input) -> None:
        self._name, self._source = name, source
        self._path = outputs.file(name, "--out")
        self._file = self._path.open("wb")
        self._count = 0
        outputs.add(self)

    def write(self, batch: ImageBatch, results: NDArray[Any]) -> None:
        if not self._count:
            self._shape, self._dtype = results.shape[1:], results.dtype
            self._check_room(results[0])
            self._write_header()
        self._file.write(np.ascontiguousarray(results).data)
        self._count += len(results)

    def _check_room(self, result: NDArray[Any]) -> None:
        frames = self._source.info.frames or 1
        if self._path.is_file() and frames * result.nbytes > shutil.disk_usage(self._path).free:
            raise UsageError(
                f"{result.size:,} numbers for each of {frames:,} images need "
                f"{frames * result.nbytes / 1e9:,.1f} GB, more than is free for {self._name}; "
                "ask for fewer, or write elsewhere"
            )

    def _write_header(self) -> None:
        shape = self._shape if self._source.single else (self._count, *self._shape)
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(self._file, header)

    def close(self) -> None:
        self._file.seek(0)
        self._write_header()
        self._file.close()

    def abort(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()


class _Table:
    """A row for each image. The numbers' columns are named by their place, from 0."""

    def __init__(self, outputs: Outputs, name: Name) -> None:
        self._outputs, self._name = outputs, name
        self._writer: RecordWriter | None = None

    def write(self, batch: ImageBatch, results: NDArray[Any]) -> None:
        if self._writer is None:
            length = math.prod(results.shape[1:])
            check_memory(length, "columns", "write .npy", item_size=BYTES_OF_A_TABLE_CELL)
            columns = [*PLACE, *map(str, range(length))]
            self._writer = RecordWriter(self._outputs, self._name, columns)
        rows = zip(batch.places(), results, strict=True)
        self._writer.write([*place, *numbers.ravel().tolist()] for place, numbers in rows)


class Rows:
    """Findings, after the columns of `PLACE`. With no file to go to, they are kept for --json or
    else printed, if they are `needed`."""

    def __init__(
        self,
        outputs: Outputs,
        name: Name | None,
        columns: Sequence[str],
        json: bool,
        *,
        needed: bool = True,
    ) -> None:
        self._columns = [*PLACE, *columns]
        self.kept: list[dict[str, object]] | None = [] if json and name is None else None
        name = "-" if name is None and needed and not json else name
        self._writer = None if name is None else RecordWriter(outputs, name, self._columns)

    def write(self, rows: Sequence[Sequence[object]]) -> None:
        if self._writer:
            self._writer.write(rows)
        elif self.kept is not None:
            self.kept += [dict(zip(self._columns, row, strict=True)) for row in rows]


class Pictures:
    """A picture for each image. A folder's images keep their names when they go to a folder."""

    def __init__(self, outputs: Outputs, name: Name, source: Input, option: str) -> None:
        self._name, self._option = name, option
        self._video: VideoWriter | None = None
        self._size: tuple[int, ...] | None = None
        if source.stills and is_folder(name):
            self._names = _picture_names(source)
            self._folder = outputs.folder(name, option, set(self._names.values()).__contains__)
        else:
            self._video = VideoWriter(outputs, name, source.info, "colour", option=option)

    def write(self, batch: ImageBatch, pictures: NDArray[np.uint8]) -> None:
        if self._video is None:
            for name, picture in zip(batch.names, pictures, strict=True):
                write_image(self._folder / self._names[name], picture)
            return
        self._size = self._size or batch.size
        if batch.size != self._size and encoding_of(self._name, "colour"):
            raise BgcliError(
                f"{batch.names[0]} differs in size from the first image, so {self._name} cannot "
                f"hold both; give {self._option} a folder/"
            )
        self._video.write(pictures, batch.times)


def _picture_names(source: Input) -> dict[object, str]:
    """Each image's own name as a PNG, with its subfolders in front, and numbered if it is taken."""
    names: dict[object, str] = {}
    uses: Counter[str] = Counter()
    for path in source.info.images:
        stem = "-".join(path.relative_to(source.folder or path.parent).with_suffix("").parts)
        while uses[stem.lower()]:
            uses[stem.lower()] += 1
            stem = f"{stem}-{uses[stem.lower()]}"
        uses[stem.lower()] = 1
        names[path] = f"{stem}.png"
    return names
