"""Launches on the CPU, one or a whole chain, each in one native call on a team of threads."""

import ctypes
import functools
import math
import os
import struct
import sys
import time
from collections.abc import Sequence
from ctypes import c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from bgcli.compiler.llvm.machine_code import Compiled, compile_scheduler
from bgcli.compiler.llvm.scheduler import COUNTER_WORDS
from bgcli.devices.cpu_arrays import address_of
from bgcli.kernels.language import Kernel
from bgcli.threads import ThreadPool

# Waking a thread takes tens of microseconds, so each must get at least this much work.
SECONDS_WORTH_A_THREAD = 80e-6
CHUNKS_PER_THREAD = 8


@functools.cache
def _pool(workers: int) -> ThreadPool:
    return ThreadPool(workers, "bgcli-kernel")


if sys.platform == "win32":
    _YIELD = ctypes.windll.kernel32.SwitchToThread
else:
    _YIELD = ctypes.CDLL(None).sched_yield
    os.register_at_fork(after_in_child=_pool.cache_clear)


@functools.cache
def _scheduler() -> Any:
    kinds = c_void_p, c_int64, c_void_p, c_int64, c_int64, c_void_p
    return ctypes.CFUNCTYPE(None, *kinds)(compile_scheduler())


@dataclass(slots=True)
class CpuStep:
    launcher: "CpuLauncher"
    words: bytes
    vectors: int
    chunk: int
    arrays: list[Any]
    """Held, since `words` has only their addresses."""

    def row(self) -> bytes:
        """As the scheduler reads it."""
        words = c_void_p.from_buffer(ctypes.c_char_p(self.words)).value
        return struct.pack("=QQqq", self.launcher.compiled.address, words, self.vectors, self.chunk)

    def __call__(self) -> None:
        launcher = self.launcher
        seconds = self.vectors * launcher.seconds_per_vector
        if self.chunk < self.vectors and seconds > 2 * SECONDS_WORTH_A_THREAD:
            plan = CpuPlan([self], launcher.threads, seconds)
            plan()
            seconds = plan.seconds
        else:
            began = time.perf_counter()
            launcher.function(self.words, 0, self.vectors)
            seconds = time.perf_counter() - began
        launcher.seconds_per_vector = seconds / self.vectors


class CpuLauncher:
    def __init__(self, kernel: Kernel, compiled: Compiled, threads: int) -> None:
        self.kernel, self.compiled, self.threads = kernel, compiled, threads
        self.function = ctypes.CFUNCTYPE(None, c_void_p, c_int64, c_int64)(compiled.address)
        self.layout = struct.Struct(f"={kernel.axes}q{compiled.layout}")
        self.seconds_per_vector = math.inf

    def __call__(self, grid: Sequence[int], arguments: list[Any]) -> CpuStep:
        chunk = vectors = math.prod(grid[:-1]) * -(-grid[-1] // self.compiled.lanes)
        if self.threads > 1 and not self.kernel.local_atomics:
            chunk = -(-vectors // (self.threads * CHUNKS_PER_THREAD))
        elif self.threads > 1 and len(grid) > 1:
            chunk = vectors // grid[0]
        values = [address_of(each) if isinstance(each, np.ndarray) else each for each in arguments]
        return CpuStep(self, self.layout.pack(*grid, *values), vectors, chunk, arguments)


class CpuPlan:
    def __init__(self, steps: Sequence[CpuStep], threads: int, seconds: float = math.inf) -> None:
        self.steps, self.threads = list(steps), threads
        self.seconds = seconds
        """What it took last time, summed over the threads."""
        self._table = b"".join(step.row() for step in steps)

    def __call__(self) -> None:
        threads = max(int(min(self.threads, self.seconds / SECONDS_WORTH_A_THREAD)), 1)
        counters = (c_int64 * COUNTER_WORDS * (threads + 1) * len(self.steps))()
        work = functools.partial(self._work, _scheduler(), counters, threads)
        helpers = [_pool(self.threads - 1).submit(work, thread) for thread in range(1, threads)]
        began = time.perf_counter()
        work(0)
        self.seconds = (time.perf_counter() - began) * threads
        for helper in helpers:
            helper.cancel()  # one that has begun will find nothing left

    def _work(self, scheduler: Any, counters: Any, threads: int, thread: int) -> None:
        scheduler(self._table, len(self.steps), counters, threads, thread, _YIELD)
