"""Copies between the host and a card, through pinned memory and beside the card's work."""

import functools
import itertools
import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.devices.base import BatchWork, Device, DeviceArray, Scratch
from bgcli.devices.host import available_cores
from bgcli.threads import ThreadPool

ALIGNMENT = 256
# One core copies at a fifth of the bus's rate or less.
MOST_COPYING_THREADS = 8
BYTES_WORTH_A_THREAD = 1 << 20


def send(device: Device, stream: Any, arrays: Sequence[NDArray[Any]]) -> list[DeviceArray]:
    cupy = device.xp
    sizes = (-(-array.nbytes // ALIGNMENT) * ALIGNMENT for array in arrays)
    *starts, total = itertools.accumulate(sizes, initial=0)

    def cut(whole: Any) -> list[Any]:
        return [
            whole[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
            for start, array in zip(starts, arrays, strict=True)
        ]

    staged = _pinned(cupy, (total,), np.uint8)
    _copy_on_host(zip(cut(staged), arrays, strict=True))
    with stream:  # the pool keeps each stream's memory apart
        on_card = cupy.empty(total, np.uint8)
        on_card.set(staged, stream=stream)
    stream.synchronize()
    compute = cupy.cuda.get_current_stream()

    def wait_for_readers() -> None:
        """The memory goes back to the pool, and the next upload may get it."""
        with device.current():
            stream.wait_event(compute.record())

    weakref.finalize(on_card, wait_for_readers).atexit = False
    return cut(on_card)


def fetch(cupy: Any, arrays: Sequence[DeviceArray], wait: bool) -> list[NDArray[Any]]:
    fetched = [
        array.get(out=_pinned(cupy, array.shape, array.dtype), blocking=False) for array in arrays
    ]
    if wait:
        cupy.cuda.get_current_stream().synchronize()
    return fetched


class CopyLane:
    """A stream with buffers on the card, which carries one part of a batch there and back."""

    def __init__(self, device: Device) -> None:
        self.cupy = device.xp
        self.stream = self.cupy.cuda.Stream(non_blocking=True)
        self.on_card = Scratch(device)
        self._last_buffers: tuple[int, int] | None = None
        self._pending: tuple[NDArray[Any], ...] | None = None

    def start(self, work: BatchWork, items: NDArray[Any], destination: NDArray[Any]) -> None:
        staged, fetched = (_pinned(self.cupy, x.shape, x.dtype) for x in (items, destination))
        card_items = self.on_card("in", items.shape, items.dtype)
        card_results = self.on_card("out", destination.shape, destination.dtype)
        compute = self.cupy.cuda.get_current_stream()
        if self._last_buffers != (buffers := (card_items.data.ptr, card_results.data.ptr)):
            # Fresh memory from the pool may still be in use by work that is queued.
            self.stream.wait_event(compute.record())
            self._last_buffers = buffers
        _copy_on_host([(staged, items)])
        card_items.set(staged, stream=self.stream)
        compute.wait_event(self.stream.record())
        work(card_items, card_results)
        self.stream.wait_event(compute.record())
        card_results.get(stream=self.stream, out=fetched, blocking=False)
        self._pending = staged, fetched, destination

    def finish(self) -> None:
        if self._pending:
            self.stream.synchronize()
            _, fetched, destination = self._pending
            _copy_on_host([(destination, fetched)])
            self._pending = None


def _pinned(cupy: Any, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """From CuPy's pool, to which it returns when it is dropped."""
    count = math.prod(shape)
    memory = cupy.cuda.alloc_pinned_memory(max(count, 1) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype, count).reshape(shape)


@functools.cache
def _copiers() -> tuple[ThreadPool, int]:
    count = min(available_cores(), MOST_COPYING_THREADS)
    return ThreadPool(count, "bgcli-kernel-copy"), count


def _copy_on_host(pairs: Iterable[tuple[NDArray[Any], NDArray[Any]]]) -> None:
    """Fill each contiguous target from its source, with as many threads as that is worth."""
    pool, most = _copiers()
    pieces = [
        (target.reshape(-1)[start : start + step], flat[start : start + step])
        for target, source in pairs
        for flat, step in [(source.reshape(-1), BYTES_WORTH_A_THREAD // source.itemsize)]
        for start in range(0, flat.size, step)
    ]
    threads = max(min(sum(each.nbytes for each, _ in pieces) // BYTES_WORTH_A_THREAD, most), 1)

    def copy(first: int) -> None:
        for target, source in pieces[first::threads]:
            target[...] = source

    others = pool.map(copy, range(1, threads))
    copy(0)
    list(others)
