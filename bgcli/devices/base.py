"""What every device offers."""

import copy
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.compiler.frontend.program import KernelError
from bgcli.compiler.frontend.signature import flatten
from bgcli.kernels.language import TILE, Kernel

DeviceArray: TypeAlias = Any
"""A NumPy array on the CPU, a CuPy array on CUDA."""
Step: TypeAlias = Callable[[], None]
Launcher: TypeAlias = Callable[[Sequence[int], list[Any]], Step]
BatchWork: TypeAlias = Callable[[DeviceArray, DeviceArray], None]


class Device(ABC):
    name: str
    """"cpu" or "cuda:N"."""
    reason = "as asked"
    """Why this device was chosen."""
    xp: Any
    """NumPy or CuPy."""

    def __init__(self) -> None:
        self._launchers: dict[tuple[Kernel, tuple[Any, ...]], Launcher] = {}
        self._dispatch: Callable[[Step], None] = operator.call

    def launch(self, kernel: Kernel, grid: Sequence[int], /, *arguments: Any, **named: Any) -> None:
        """Run `kernel` once for each index of `grid`, compiling it on first use."""
        if len(grid) != kernel.axes:
            raise KernelError(f"{kernel.function.__name__} has {kernel.axes} axes, got {grid}")
        fixed, passed = flatten(kernel, arguments, named, self.xp.ndarray)
        launcher = self._launchers.get((kernel, fixed))
        if launcher is None:
            launcher = self._launchers[kernel, fixed] = self._compile(kernel, fixed)
        if min(grid) > 0:
            self._dispatch(launcher(grid, passed))

    def recorder(self, steps: list[Step]) -> Self:
        """This device, except that a launch is only checked, packed and added to `steps`."""
        twin = copy.copy(self)
        twin._dispatch = steps.append
        return twin

    def lanes(self, kernel: Kernel) -> int:
        """How many neighbours on a kernel's last axis share a `sum_to_lane`."""
        return 1

    def tiles(self, pixels: int, fields: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        """Zeroed state that a kernel indexes as `[pixel, *fields]`."""
        return self.zeros((-(-pixels // TILE), *fields, TILE), dtype)

    @abstractmethod
    def _compile(self, kernel: Kernel, fixed: tuple[Any, ...]) -> Launcher: ...

    @abstractmethod
    def plan(self, steps: Sequence[Step]) -> Step:
        """Recorded launches as one call, which can be made again and again on the same arrays."""

    @abstractmethod
    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray: ...

    @abstractmethod
    def zeros(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray: ...

    @abstractmethod
    def upload(self, array: Any) -> DeviceArray:
        """A contiguous array on this device; the same one if it is that already."""

    @abstractmethod
    def copy_in(self, target: DeviceArray, source: NDArray[Any]) -> None:
        """Fill an array on this device from a host array of the same shape and type."""

    @abstractmethod
    def download(self, array: DeviceArray) -> NDArray[Any]:
        """The array on the host; on the CPU that is the array itself, not a copy."""

    def send(self, arrays: Sequence[NDArray[Any]]) -> list[DeviceArray]:
        """`upload` several arrays at once, while the device goes on with its work."""
        return [self.upload(array) for array in arrays]

    def fetch(self, arrays: Sequence[DeviceArray], *, wait: bool = True) -> list[NDArray[Any]]:
        """`download` several arrays at once, into memory that is not to be kept for long.

        Without `wait` they are filled only by the time that a later `fetch` has waited.
        """
        return [self.download(array) for array in arrays]

    def borrow_rows(self, picture: Any) -> DeviceArray:
        """A view, as (rows, line size) bytes, of a picture on this device that offers DLPack."""
        raise NotImplementedError

    @abstractmethod
    def map_batches(
        self, work: BatchWork, source: Any, item_shape: Sequence[int], dtype: DTypeLike, batch: int
    ) -> Any:
        """Call `work(items, results)` in order, on at most `batch` items of `source` at a time.

        The whole result comes back where `source` was: NumPy for NumPy, CuPy for CuPy.
        """

    @abstractmethod
    def current(self) -> Any:
        """A context in which array operations such as `fill` run on this device."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the work that this thread has launched."""

    @abstractmethod
    def free_memory(self) -> int: ...

    @abstractmethod
    def hardware(self) -> str:
        """The processor's or card's name."""


class Scratch:
    """Working arrays that are kept between calls, since fresh memory is slow to touch."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._arrays: dict[tuple[str, DTypeLike], DeviceArray] = {}

    def __call__(self, name: str, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        """The array called `name`, with arbitrary content."""
        size = math.prod(shape)
        flat = self._arrays.get((name, dtype))
        if flat is None or flat.size < size:
            flat = self._arrays[name, dtype] = self._device.empty((size,), dtype)
        return flat[:size].reshape(shape)


def untile(tiles: NDArray[Any], pixels: int) -> NDArray[Any]:
    """A copy of a tiled host array, as `[pixel, *fields]`."""
    return np.moveaxis(tiles, -1, 1).copy().reshape(-1, *tiles.shape[1:-1])[:pixels]


def tile(array: NDArray[Any]) -> NDArray[Any]:
    """A `[pixel, *fields]` host array as tiles."""
    padded = np.pad(array, [(0, -len(array) % TILE)] + [(0, 0)] * (array.ndim - 1))
    return np.moveaxis(padded.reshape(-1, TILE, *array.shape[1:]), 1, -1)
