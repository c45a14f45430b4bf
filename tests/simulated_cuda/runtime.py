"""Two cards behind the calls that CuPy makes of CUDA. Methods in camel case have CUDA's names."""

import bisect
import collections
import ctypes
import itertools
import threading

import numpy as np

from tests.simulated_cuda import kernels

SCHEDULES = "late", "copies first", "kernels first"
"""Which streams run as soon as they may. The others run only when something waits for them."""
PINNED = "pinned"
NOT_READY = 600


class Stream:
    def __init__(self, card, is_default=False):
        self.card, self.is_default = card, is_default
        self.queue = collections.deque()
        self.done = 0
        self.captured = None

    def mark(self):
        return Mark(self, self.done + len(self.queue))


class Mark(collections.namedtuple("Mark", "stream count")):
    """A place in a stream. In another stream's queue it is a wait."""

    def is_reached(self):
        return self.stream.done >= self.count

    def __call__(self):
        while not self.is_reached():
            try:
                self.stream.queue.popleft()()
            finally:
                self.stream.done += 1


class Runtime:
    def __init__(self):
        self.schedule = "late"
        self.counts = collections.Counter()
        self.contexts = set()
        self.faults = []
        self._thread = threading.local()
        self._starts, self._blocks = [], {}
        self._defaults = [Stream(card, is_default=True) for card in range(2)]
        self._streams = [*self._defaults]
        self._handles, self._numbers = {}, itertools.count(16)

    def _handle(self, thing):
        self._handles[number := next(self._numbers)] = thing
        return number

    # Cards

    def getDeviceCount(self):
        return 2

    def getDevice(self):
        return getattr(self._thread, "card", 0)

    def setDevice(self, card):
        self._thread.card = card
        self.contexts.add(card)

    def _ensure_context(self):
        self.setDevice(self.getDevice())

    def ctxGetCurrent(self):
        return getattr(self._thread, "card", -1) + 1

    def getDeviceProperties(self, card):
        return {"name": b"simulated card"}

    def deviceGetAttribute(self, attribute, card):
        compute_capability = {75: 9, 76: 0}
        return compute_capability.get(attribute, 0)

    def deviceCanAccessPeer(self, card, peer):
        return 0

    def driverGetVersion(self):
        return 12090

    runtimeGetVersion = driverGetVersion

    # Memory

    def memGetInfo(self):
        self._ensure_context()
        return 2**33, 2**33

    def malloc(self, size):
        self._ensure_context()
        return self._allocate(size, self.getDevice())

    def hostAlloc(self, size, flags):
        self._ensure_context()
        return self._allocate(size, PINNED)

    def _allocate(self, size, owner):
        rubbish = np.full(size + 512, 0xA5, np.uint8)
        start = rubbish.ctypes.data + -rubbish.ctypes.data % 512
        self._blocks[start] = start + size, owner, rubbish
        bisect.insort(self._starts, start)
        return start

    def owner(self, address):
        """A card's number, PINNED, or None for the host's ordinary memory."""
        place = bisect.bisect(self._starts, address) - 1
        end, owner, _ = self._blocks[self._starts[place]]
        return owner if place >= 0 and address < end else None

    def pointerGetMemoryType(self, address):
        return {None: 0, PINNED: 1}.get(self.owner(address), 2)

    def memsetAsync(self, address, value, size, stream):
        self._add(stream, lambda: ctypes.memset(address, value, size), [address])

    def memcpyAsync(self, target, source, size, kind, stream):
        """As in CUDA, ordinary memory is read before the call returns, and written too."""
        owners = self.owner(source), self.owner(target)
        ends = ("host" if owner in (None, PINNED) else "card" for owner in owners)
        self.counts["copies from {} to {}".format(*ends)] += 1
        self.counts["bytes fetched"] += size * (owners[1] in (None, PINNED))
        on_card = [each for each in (source, target) if self.owner(each) not in (None, PINNED)]
        content = ctypes.string_at(source, size) if owners[0] is None else source
        self._add(stream, lambda: ctypes.memmove(target, content, size), on_card)
        if owners[1] is None:
            self._stream(stream).mark()()

    # Streams and events

    def streamCreateWithFlags(self, *_):
        self._ensure_context()
        self._streams.append(Stream(self.getDevice()))
        return self._handle(self._streams[-1])

    streamCreateWithPriority = streamCreateWithFlags

    def _stream(self, handle):
        self._ensure_context()
        return self._handles.get(handle) or self._defaults[self.getDevice()]

    def _add(self, handle, work, addresses=()):
        stream = self._stream(handle)
        owners = {self.owner(address) for address in addresses if address}
        assert owners <= {stream.card}, f"work on card {stream.card} uses memory of {owners}"
        (stream.queue if stream.captured is None else stream.captured).append(work)
        self._run_early()

    def _run_early(self):
        for stream in self._streams if self.schedule != "late" else ():
            if stream.is_default == (self.schedule == "kernels first"):
                while stream.queue and getattr(stream.queue[0], "is_reached", lambda: True)():
                    Mark(stream, stream.done + 1)()

    def streamSynchronize(self, stream):
        self.counts["waits"] += 1
        assert self._stream(stream).captured is None, "a wait breaks a capture"
        self._stream(stream).mark()()
        self._run_early()

    def deviceSynchronize(self):
        self.counts["waits"] += 1
        on_card = (stream for stream in self._streams if stream.card == self.getDevice())
        assert all(stream.captured is None for stream in on_card), "a wait breaks a capture"
        self.finish(self.getDevice())

    def finish(self, *cards):
        for stream in self._streams:
            if stream.card in cards:
                stream.mark()()

    def eventCreateWithFlags(self, flags):
        return self._handle(None)

    def eventRecord(self, event, stream):
        self._handles[event] = self._stream(stream).mark()

    def eventQuery(self, event):
        return 0 if self._handles[event].is_reached() else NOT_READY

    def streamWaitEvent(self, stream, event):
        self._add(stream, self._handles[event])

    # Kernels and graphs

    def moduleLoadData(self, code):
        self._ensure_context()
        return self._handle(code.decode())

    def moduleGetFunction(self, module, name):
        return self._handle(kernels.load(self._handles[module], name))

    def launchKernel(self, kernel, blocks, rows, layers, threads, *rest):
        *_, stream, arguments, _ = rest
        assert 0 < blocks < 2**31 and rows == layers == 1 and 0 < threads <= 1024
        self.counts["kernel launches"] += self._stream(stream).captured is None
        self._add(stream, *self._handles[kernel].bind(blocks, threads, arguments))

    def streamBeginCapture(self, stream):
        self._stream(stream).captured = []

    def streamIsCapturing(self, stream):
        return self._stream(stream).captured is not None

    def streamEndCapture(self, handle):
        stream = self._stream(handle)
        graph, stream.captured = (stream.card, stream.captured), None
        return self._handle(graph)

    def graphInstantiate(self, graph):
        return graph

    def graphLaunch(self, graph, stream):
        card, nodes = self._handles[graph]
        assert card == self._stream(stream).card, "a graph is launched on another card"
        self.counts["graph launches"] += 1
        self._add(stream, lambda: [node() for node in nodes])
