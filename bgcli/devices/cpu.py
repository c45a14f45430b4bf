"""Runs kernels over NumPy arrays, as vector code on a pool of threads."""

import contextlib
import ctypes
import functools
import math
import os
import platform
import re
import struct
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.devices.base import BatchWork, Device, Launcher, Step
from bgcli.devices.host import available_memory
from bgcli.kernels.language import Kernel

CACHE_LINE = 64
# Waking a thread takes tens of microseconds, so each must get at least this much work.
SECONDS_WORTH_A_THREAD = 60e-6
SHARES_PER_THREAD = 8


@functools.cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="bgcli-kernel")


os.register_at_fork(after_in_child=_pool.cache_clear)


class CpuDevice(Device):
    name = "cpu"
    xp = np

    def __init__(self, threads: int, *, wide_vectors: bool | None = None) -> None:
        """`wide_vectors` asks for the code that a processor with, or without, AVX-512 gets."""
        super().__init__()
        self.threads = threads
        self._wide_vectors = wide_vectors

    def _compile(self, kernel: Kernel, fixed: tuple[Any, ...]) -> Launcher:
        from bgcli.compiler.llvm.machine_code import compile_kernel, has_wide_vectors

        wide = has_wide_vectors() if self._wide_vectors is None else self._wide_vectors
        return _Launcher(compile_kernel(kernel, fixed, wide), kernel.axes, self.threads)

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        return _aligned(np.empty, shape, dtype)

    def zeros(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        return _aligned(np.zeros, shape, dtype)

    def upload(self, array: Any) -> NDArray[Any]:
        return np.ascontiguousarray(array)

    def copy_in(self, target: NDArray[Any], source: NDArray[Any]) -> None:
        target[...] = source

    def download(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def map_batches(
        self, work: BatchWork, source: Any, item_shape: Sequence[int], dtype: DTypeLike, batch: int
    ) -> NDArray[Any]:
        results = np.empty((len(source), *item_shape), dtype)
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


def _aligned(allocate: Any, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """Vectors that straddle cache lines load at half the rate."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw: NDArray[Any] = allocate(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class _Launcher:
    def __init__(self, compiled: Any, axes: int, threads: int) -> None:
        self.compiled = compiled
        self.threads = threads
        self.layout = struct.Struct(f"={3 + axes}q{compiled.layout}")
        self.words_type = ctypes.c_int64 * (self.layout.size // 8)
        self.seconds_per_piece = math.inf

    def __call__(self, grid: Sequence[int], arguments: list[Any]) -> Step:
        pieces = math.prod(grid[:-1]) * -(-grid[-1] // self.compiled.lanes)
        share = -(-pieces // (self.threads * SHARES_PER_THREAD))
        if self.compiled.has_atomics:  # they meet within one index of the first axis
            share = pieces // grid[0] if len(grid) > 1 else pieces
        values = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments]
        words = self.words_type()
        self.layout.pack_into(words, 0, 0, pieces, share, *grid, *values)
        most_threads = min(self.threads, -(-pieces // share))
        return functools.partial(self._run, words, arguments, pieces, most_threads)

    def _run(self, words: Any, arguments: list[Any], pieces: int, most_threads: int) -> None:
        words[0] = 0
        if most_threads == 1:
            self.compiled.function(words)
            return
        worthwhile = pieces * self.seconds_per_piece / SECONDS_WORTH_A_THREAD
        threads = max(int(min(most_threads, worthwhile)), 1)
        helpers = [
            _pool(self.threads - 1).submit(self._help, words, arguments) for _ in range(threads - 1)
        ]
        started = time.perf_counter()
        self.compiled.function(words)
        self.seconds_per_piece = (time.perf_counter() - started) * threads / pieces
        for helper in helpers:
            if not helper.cancel():
                helper.result()

    def _help(self, words: Any, arguments: list[Any]) -> None:
        """Holds `arguments`, so that the arrays outlive a caller who is interrupted."""
        self.compiled.function(words)
