"""NumPy arrays as the CPU's kernels want them: aligned, with margins, and known by address."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.compiler.frontend.program import MARGIN, PADDED


def address_of(array: NDArray[Any]) -> int:
    """`array.ctypes.data` at a sixth of its cost. In NumPy's C interface it is the first field."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def padded(allocate: Any, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """Aligned too, since vectors that straddle cache lines load at half the rate."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    lines = allocate((size + 2 * MARGIN) // PADDED.itemsize + 2, PADDED)
    return np.ndarray(shape, dtype, lines, MARGIN + -address_of(lines) % PADDED.itemsize)
