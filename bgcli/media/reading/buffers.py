"""Memory for batches. Fresh pages are slow to touch, so what nobody holds any more is reused."""

import math
import weakref

import numpy as np
from numpy.typing import NDArray


class Buffers:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._free: list[NDArray[np.uint8]] = []

    def take(self) -> NDArray[np.uint8]:
        memory = self._free.pop() if self._free else np.empty(math.prod(self._shape), np.uint8)
        # Through a memoryview, every slice refers to `lent` and not to `memory`.
        lent = np.frombuffer(memory.data, np.uint8)
        weakref.finalize(lent, self._free.append, memory).atexit = False
        return lent.reshape(self._shape)
