"""Runs kernels as CuPy RawKernels, with copies that overlap the work."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.compiler.cuda.text import BLOCK_THREADS, OPTIONS, cuda_text
from bgcli.compiler.frontend.program import Buffer
from bgcli.compiler.frontend.tracing import trace
from bgcli.devices.base import BatchWork, Device, DeviceArray, Launcher, Scratch, Step
from bgcli.kernels.language import Kernel

WARP = 32
# A call is cut into at least this many parts, so that there is something to overlap.
PARTS_IN_FLIGHT = 2


class CudaDevice(Device):
    """One card. Work goes to CuPy's current stream, so it is ordered with the caller's."""

    def __init__(self, cupy: Any, index: int) -> None:
        super().__init__()
        self.xp = cupy
        self.index = index
        self.name = f"cuda:{index}"
        self._idle_lanes: list[_CopyLane] = []

    def current(self) -> Any:
        return self.xp.cuda.Device(self.index)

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
        result: NDArray[Any] = array.get()
        return result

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

    def _take_lane(self) -> "_CopyLane":
        try:
            return self._idle_lanes.pop()
        except IndexError:
            return _CopyLane(self)

    def synchronize(self) -> None:
        self.current().synchronize()

    def free_memory(self) -> int:
        with self.current():
            free, _ = self.xp.cuda.runtime.memGetInfo()
            return int(free + self.xp.get_default_memory_pool().free_bytes())

    def hardware(self) -> str:
        return str(self.xp.cuda.runtime.getDeviceProperties(self.index)["name"].decode())


class _CopyLane:
    """A stream with pinned and device buffers, which carries one part to the card and back."""

    def __init__(self, device: CudaDevice) -> None:
        self.cuda = device.xp.cuda
        self.stream = self.cuda.Stream(non_blocking=True)
        self.on_card = Scratch(device)
        self.pinned: dict[str, NDArray[np.uint8]] = {}
        self._last_buffers: tuple[int, int] | None = None
        self.pending: tuple[NDArray[Any], NDArray[Any]] | None = None

    def start(self, work: BatchWork, items: NDArray[Any], destination: NDArray[Any]) -> None:
        staged, fetched = self._pin("in", items), self._pin("out", destination)
        card_items = self.on_card("in", items.shape, items.dtype)
        card_results = self.on_card("out", destination.shape, destination.dtype)
        compute = self.cuda.get_current_stream()
        if self._last_buffers != (buffers := (card_items.data.ptr, card_results.data.ptr)):
            # Fresh memory from the pool may still be in use by work that is queued.
            self.stream.wait_event(compute.record())
            self._last_buffers = buffers
        staged[...] = items
        card_items.set(staged, stream=self.stream)
        compute.wait_event(self.stream.record())
        work(card_items, card_results)
        self.stream.wait_event(compute.record())
        card_results.get(stream=self.stream, out=fetched, blocking=False)
        self.pending = fetched, destination

    def finish(self) -> None:
        if self.pending:
            self.stream.synchronize()
            fetched, destination = self.pending
            destination[...] = fetched
            self.pending = None

    def _pin(self, name: str, like: NDArray[Any]) -> NDArray[Any]:
        if name not in self.pinned or self.pinned[name].size < like.nbytes:
            memory = self.cuda.alloc_pinned_memory(like.nbytes)
            self.pinned[name] = np.frombuffer(memory, np.uint8, like.nbytes)
        return self.pinned[name][: like.nbytes].view(like.dtype).reshape(like.shape)
