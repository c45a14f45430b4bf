"""Runs kernels over NumPy arrays, as vector code on a pool of threads."""

import contextlib
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.devices.base import BatchWork, Device, Launcher, Step
from bgcli.devices.cpu_arrays import padded
from bgcli.devices.host import available_memory
from bgcli.kernels.language import Kernel

if TYPE_CHECKING:
    from bgcli.compiler.llvm.text import Vectors


class CpuDevice(Device):
    name = "cpu"
    xp = np

    def __init__(self, threads: int, *, vectors: "Vectors | None" = None) -> None:
        """`vectors` asks for the code that another kind of processor gets."""
        super().__init__()
        self.threads = threads
        self._vectors = vectors

    def _compile(self, kernel: Kernel, fixed: tuple[Any, ...]) -> Launcher:
        from bgcli.compiler.llvm.machine_code import compile_kernel, host_vectors
        from bgcli.devices.cpu_plans import CpuLauncher

        compiled = compile_kernel(kernel, fixed, self._vectors or host_vectors())
        return CpuLauncher(kernel, compiled, self.threads)

    def lanes(self, kernel: Kernel) -> int:
        from bgcli.compiler.llvm.machine_code import host_vectors, lanes_of

        return lanes_of(kernel, self._vectors or host_vectors())

    def plan(self, steps: Sequence[Any]) -> Step:
        from bgcli.devices.cpu_plans import CpuPlan

        return CpuPlan(steps, self.threads)

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        return padded(np.empty, shape, dtype)

    def zeros(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        return padded(np.zeros, shape, dtype)

    def upload(self, array: Any) -> NDArray[Any]:
        return np.ascontiguousarray(array)

    def copy_in(self, target: NDArray[Any], source: NDArray[Any]) -> None:
        target[...] = source

    def download(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def map_batches(
        self, work: BatchWork, source: Any, item_shape: Sequence[int], dtype: DTypeLike, batch: int
    ) -> NDArray[Any]:
        results = self.empty((len(source), *item_shape), dtype)
        for start in range(0, len(source), batch):
            work(self.upload(source[start : start + batch]), results[start : start + batch])
        return results

    def current(self) -> Any:
        return contextlib.nullcontext()

    def synchronize(self) -> None:
        """A launch returns when its work is done."""

    def free_memory(self) -> int:
        return available_memory()

    def hardware(self) -> str:
        listing = Path("/proc/cpuinfo")
        found = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
        return found[1] if found else platform.processor() or platform.machine()
