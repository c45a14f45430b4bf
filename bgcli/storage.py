"""Stored models: `.npz` files without pickle, with a JSON header that names kind and format."""

import contextlib
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.errors import BgcliError
from bgcli.files import replacing

FORMAT_VERSION = 2
LONGEST_HEADER = 2**20
_UNFIT = (LookupError, TypeError, ValueError, OverflowError, RuntimeError, SyntaxError, TokenError)
Target: TypeAlias = str | os.PathLike[str] | BinaryIO


def save_model(
    target: Target,
    kind: str,
    details: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    version: int = 1,
) -> None:
    """Write a model. A file at a path is replaced only by a complete one.

    `version` is the format in which this kind of model last changed.
    """
    header = json.dumps({"format": version, "kind": kind, **details}).encode()
    members: dict[str, Any] = {"bgcli": np.frombuffer(header, np.uint8), **arrays}
    if not isinstance(target, str | os.PathLike):
        np.savez(target, allow_pickle=False, **members)
        return
    try:
        with replacing(Path(target)) as file:
            np.savez(file, allow_pickle=False, **members)
    except OSError as error:
        raise BgcliError(
            f"cannot write {target}: {error.strerror}; choose a writable folder with free space"
        ) from error


class StoredModel:
    """An open model file, whose header has been checked."""

    def __init__(self, path: object, archive: zipfile.ZipFile) -> None:
        self.path = path
        self._archive = archive
        if "bgcli.npy" not in archive.namelist():
            raise _not_a_model(path)
        if archive.getinfo("bgcli.npy").file_size > LONGEST_HEADER:
            raise self.damaged("its header is too long")
        self.details: dict[str, Any] = json.loads(self.array("bgcli", (None,), np.uint8).tobytes())
        self.kind: str = self.details["kind"]
        if self.details["format"] > FORMAT_VERSION:
            raise BgcliError(
                f"{path} has model format {self.details['format']}, and this bgcli reads up to "
                f"{FORMAT_VERSION}; upgrade bgcli"
            )

    def damaged(self, how: str) -> BgcliError:
        return _damaged(self.path, how)

    def check(self, name: str, shape: Sequence[int | None], dtype: DTypeLike) -> None:
        """Refuse an array of another shape or type from its header alone. None is any length."""
        with self._archive.open(f"{name}.npy") as member:
            np.lib.format.read_magic(member)
            found, _, found_dtype = np.lib.format.read_array_header_1_0(member)
        fits = len(found) == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, found, strict=True)
        )
        if not fits or found_dtype != dtype:
            wanted = f"{np.dtype(dtype)} {tuple(shape)}"
            raise self.damaged(f"{name} is {found_dtype} {found}, not {wanted}")
        if math.prod(found) * found_dtype.itemsize > self._archive.getinfo(f"{name}.npy").file_size:
            raise self.damaged(f"{name} is cut short")

    def array(self, name: str, shape: Sequence[int | None], dtype: DTypeLike) -> NDArray[Any]:
        self.check(name, shape, dtype)
        with self._archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # the checksum is compared only at the end
                raise self.damaged(f"{name} is too long")
        return np.ascontiguousarray(array)


@contextlib.contextmanager
def open_model(path: Target, kinds: Sequence[str]) -> Iterator[StoredModel]:
    """Open a model of one of `kinds`. Within the block, a missing or unfit part reads as damage."""
    try:
        with contextlib.ExitStack() as stack:
            file = path
            if isinstance(file, str | os.PathLike):
                file = stack.enter_context(Path(file).open("rb"))
            if not b"PK\x03\x04".startswith(file.read(4)):
                raise _not_a_model(path)
            stored = StoredModel(path, stack.enter_context(zipfile.ZipFile(file)))
            if stored.kind not in kinds:
                wanted = " or ".join(kinds)
                raise BgcliError(f"{path} is a {stored.kind} model; give a {wanted} model here")
            yield stored
    except BgcliError:
        raise
    except OSError as error:
        raise BgcliError(f"cannot read {path}: {error.strerror}; check the path") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise _damaged(path, "it is cut short or has changed") from error
    except _UNFIT as error:
        raise _damaged(path, "a part is missing or unfit") from error


def _damaged(path: object, how: str) -> BgcliError:
    return BgcliError(f"{path} is a damaged model: {how}; copy or save it again")


def _not_a_model(path: object) -> BgcliError:
    return BgcliError(f"{path} is not a bgcli model; give a file that bgcli saved")
