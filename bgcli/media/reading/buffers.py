"""The memory of frames."""

import math
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def rows_of(plane: Any, kind: DTypeLike = np.uint8) -> NDArray[Any]:
    """A view of a decoder's plane as (rows, line size)."""
    return np.frombuffer(plane, kind).reshape(plane.height, -1)


class Buffers:
    """For batches. Fresh pages are slow to touch, so what nobody holds any more is reused."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._free: list[NDArray[np.uint8]] = []

    def take(self) -> NDArray[np.uint8]:
        memory = self._free.pop() if self._free else np.empty(math.prod(self.shape), np.uint8)
        # Through a memoryview, every slice refers to `lent` and not to `memory`.
        lent = np.frombuffer(memory.data, np.uint8)
        weakref.finalize(lent, self._free.append, memory).atexit = False
        return lent.reshape(self.shape)
