"""Reads a `steady` model of format 1 as one of today's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.kernels.steady.model import FIELDS, LASTING_LUMA, MEAN
from bgcli.kernels.steady.view import VIEW_FIELDS
from bgcli.storage import StoredModel

OLD_FIELDS = 19


class Format1(StoredModel):
    """It has no `view`, its `shadows` are `shades`, and its model lacks the last two fields."""

    def __init__(self, stored: StoredModel) -> None:
        self._stored, self.path, self.details = stored, stored.path, stored.details

    def check(self, name: str, shape: Sequence[int | None], dtype: DTypeLike) -> None:
        if name != "view":
            self._stored.check(*_as_stored(name, shape), dtype)

    def array(self, name: str, shape: Sequence[int | None], dtype: DTypeLike) -> NDArray[Any]:
        if name == "view":
            return np.zeros(VIEW_FIELDS, dtype)
        array = self._stored.array(*_as_stored(name, shape), dtype)
        if name == "model":
            array = np.pad(array, ((0, 0), (0, FIELDS - OLD_FIELDS), (0, 0)))
            array[:, LASTING_LUMA] = array[:, MEAN]
        return array


def _as_stored(name: str, shape: Sequence[int | None]) -> tuple[str, Sequence[int | None]]:
    if name == "model":
        return name, (shape[0], OLD_FIELDS, shape[2])
    return "shades" if name == "shadows" else name, shape
