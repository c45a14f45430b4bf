"""Runs kernels as CuPy RawKernels, and plans as CUDA graphs."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.compiler.cuda.text import BLOCK_THREADS, OPTIONS, cuda_text
from bgcli.compiler.frontend.program import Buffer
from bgcli.compiler.frontend.tracing import trace
from bgcli.devices.base import BatchWork, Device, DeviceArray, Launcher, Step
from bgcli.devices.cuda_copies import CopyLane, fetch, send
from bgcli.kernels.language import Kernel

WARP = 32
# A call is cut into at least this many parts, so that there is something to overlap.
PARTS_IN_FLIGHT = 2


class _CardScope:
    """Makes a card the thread's current one.

    CuPy's own scope always goes back to the card before, and selecting a card takes a context and
    memory on it. This one goes back only to a card that the thread was really using.
    """

    def __init__(self, cupy: Any, index: int) -> None:
        self._cuda, self._index = cupy.cuda, index
        self._before: int | None = None

    def __enter__(self) -> None:
        if not self._cuda.driver.ctxGetCurrent():
            self._cuda.runtime.setDevice(self._index)
        elif (before := self._cuda.runtime.getDevice()) != self._index:
            self._before = before
            self._cuda.runtime.setDevice(self._index)

    def __exit__(self, *_: object) -> None:
        if self._before is not None:
            self._cuda.runtime.setDevice(self._before)


class CudaDevice(Device):
    """One card. Work goes to CuPy's current stream, so it is ordered with the caller's."""

    def __init__(self, cupy: Any, index: int) -> None:
        super().__init__()
        self.xp = cupy
        self.index = index
        self.name = f"cuda:{index}"
        self._idle_lanes: list[CopyLane] = []

    def current(self) -> Any:
        return _CardScope(self.xp, self.index)

    def _compile(self, kernel: Kernel, fixed: tuple[Any, ...]) -> Launcher:
        program = trace(kernel, fixed)
        raw = self.xp.RawKernel(cuda_text(program), f"run_{program.name}", options=OPTIONS)
        with self.current():
            raw.compile()  # now, and not while a graph is captured

        def pack(grid: Sequence[int], arguments: list[Any]) -> Step:
            # RawKernel checks nothing: an array goes as its pointer, a scalar as its own bytes.
            values = [
                argument if isinstance(declared, Buffer) else declared.dtype.type(argument)
                for declared, argument in zip(program.arguments, arguments, strict=True)
            ]
            threads = min(BLOCK_THREADS, -(-grid[-1] // WARP) * WARP)
            blocks = math.prod(grid[:-1]) * -(-grid[-1] // threads)
            return partial(self._run, raw, (blocks,), (threads,), (*map(np.int32, grid), *values))

        return pack

    def _run(self, raw_kernel: Any, *launch: tuple[Any, ...]) -> None:
        with self.current():
            raw_kernel(*launch)

    def plan(self, steps: Sequence[Step]) -> Step:
        cuda = self.xp.cuda
        with self.current(), cuda.Stream(non_blocking=True) as stream:
            # Other threads go on copying and decoding meanwhile.
            stream.begin_capture(cuda.runtime.streamCaptureModeThreadLocal)
            try:
                for step in steps:
                    step()
            finally:
                graph = stream.end_capture()
        return partial(self._replay, graph, list(steps))

    def _replay(self, graph: Any, steps: list[Step]) -> None:
        """`steps` hold the arrays, of which the graph has only the addresses."""
        with self.current():
            graph.launch()

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        with self.current():
            return self.xp.empty(shape, dtype)

    def zeros(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        with self.current():
            return self.xp.zeros(shape, dtype)

    def upload(self, array: Any) -> DeviceArray:
        with self.current():
            return self.xp.ascontiguousarray(self.xp.asarray(array))

    def copy_in(self, target: DeviceArray, source: NDArray[Any]) -> None:
        with self.current():
            target.set(np.ascontiguousarray(source))

    def download(self, array: DeviceArray) -> NDArray[Any]:
        with self.current():
            result: NDArray[Any] = array.get()
        return result

    def send(self, arrays: Sequence[NDArray[Any]]) -> list[DeviceArray]:
        with self.current():
            return send(self, self._upload_stream, arrays)

    @cached_property
    def _upload_stream(self) -> Any:
        return self.xp.cuda.Stream(non_blocking=True)

    def fetch(self, arrays: Sequence[DeviceArray], *, wait: bool = True) -> list[NDArray[Any]]:
        with self.current():
            return fetch(self.xp, arrays, wait)

    def borrow_rows(self, picture: Any) -> DeviceArray:
        # Without a stream, since FFmpeg works on the default one, as the kernels of a run do.
        with self.current():
            view = self.xp.from_dlpack(picture.__dlpack__())
            return self.xp.ndarray((len(view), view.strides[0]), np.uint8, view.data)

    def map_batches(
        self, work: BatchWork, source: Any, item_shape: Sequence[int], dtype: DTypeLike, batch: int
    ) -> Any:
        shape = (len(source), *item_shape)
        with self.current():
            if not isinstance(source, self.xp.ndarray):
                return self._map_from_host(work, source, np.empty(shape, dtype), batch)
            results = self.empty(shape, dtype)
            for start in range(0, len(source), batch):
                work(self.upload(source[start : start + batch]), results[start : start + batch])
            return results

    def _map_from_host(
        self, work: BatchWork, source: NDArray[Any], results: NDArray[Any], batch: int
    ) -> NDArray[Any]:
        """While the card works on one part, the next is staged and the last is fetched."""
        size = max(min(batch, -(-len(source) // PARTS_IN_FLIGHT)), 1)
        # Taken out while in use, so that a nested or concurrent call gets lanes of its own.
        lanes = [self._take_lane() for _ in range(PARTS_IN_FLIGHT)]
        for turn, start in enumerate(range(0, len(source), size)):
            lane = lanes[turn % len(lanes)]
            lane.finish()
            lane.start(work, source[start : start + size], results[start : start + size])
        for lane in lanes:
            lane.finish()
        self._idle_lanes.extend(lanes)
        return results

    def _take_lane(self) -> CopyLane:
        try:
            return self._idle_lanes.pop()
        except IndexError:
            return CopyLane(self)

    def synchronize(self) -> None:
        # A wait for the whole card would break a graph that another thread is capturing.
        with self.current():
            self.xp.cuda.get_current_stream().synchronize()

    def free_memory(self) -> int:
        with self.current():
            free, _ = self.xp.cuda.runtime.memGetInfo()
            return int(free + self.xp.get_default_memory_pool().free_bytes())

    def hardware(self) -> str:
        return str(self.xp.cuda.runtime.getDeviceProperties(self.index)["name"].decode())
