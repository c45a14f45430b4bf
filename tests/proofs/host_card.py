"""A stand-in for CuPy that runs the very CUDA text a card would get, compiled by g++.

It checks every array index, flushes denormals as a card does, visits threads in a scrambled
order, and fills fresh memory with rubbish. Streams and events do nothing, so it says nothing
about their ordering.
"""

import contextlib
import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from bgcli.devices.cuda import CudaDevice

SHIM = r"""
#include <math.h>
#include <string.h>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif
#define __global__
#define __device__
#define __launch_bounds__(...)
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
static struct { unsigned x; } blockIdx, blockDim, threadIdx;
static int outside;
static inline int checked(int index, int extent, int line) {
  if (index >= 0 && index < extent) return index;
  outside = line;
  return 0;
}
#define AT(index, extent) checked(index, extent, __LINE__)
static float __int_as_float(int bits) { float x; memcpy(&x, &bits, 4); return x; }
template <class T> T atomicAdd(T* at, T x) { T old = *at; *at += x; return old; }
template <class T> T atomicMin(T* at, T x) { T old = *at; if (x < old) *at = x; return old; }
template <class T> T atomicMax(T* at, T x) { T old = *at; if (x > old) *at = x; return old; }
#line 1
"""
DRIVER = r"""
extern "C" int over_grid(long long blocks, unsigned threads, void** values) {
  outside = 0;
  blockDim.x = threads;
#ifdef __SSE2__
  const unsigned modes = _mm_getcsr();
  _mm_setcsr(modes | 0x8040);
#endif
  for (long long turn = 0; turn < blocks; turn++) {
    blockIdx.x = (turn + 1) * 2147483647 %% blocks;
    for (threadIdx.x = threads; threadIdx.x--;) %s(%s);
  }
#ifdef __SSE2__
  _mm_setcsr(modes);
#endif
  return outside;
}
"""


class CardArray(np.ndarray):
    @property
    def data(self):
        return SimpleNamespace(ptr=self.ctypes.data)

    def get(self, stream=None, out=None, blocking=True):
        if out is None:
            return np.array(self)
        assert (out.shape, out.dtype, out.flags.c_contiguous) == (self.shape, self.dtype, True)
        out[...] = self
        return out

    def set(self, source, stream=None):
        assert (source.shape, source.dtype) == (self.shape, self.dtype)
        np.asarray(self)[...] = source

    def __setitem__(self, index, value):
        assert type(value) is not np.ndarray or value.ndim == 0, "upload host arrays first"
        super().__setitem__(index, value)


@functools.cache
def build(code, name):
    parameters = re.search(rf"{name}\((.*)\)", code)[1].split(", ")
    types = [parameter.rsplit(" ", 1)[0] for parameter in parameters]
    values = ", ".join(f"*({kind}*)values[{n}]" for n, kind in enumerate(types))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        subprocess.run(
            ["g++", "-O1", "-ffp-contract=off", "-shared", "-fPIC", "-xc++", "-", "-o", library],
            input=(SHIM + code + DRIVER % (name, values)).encode(),
            check=True,
        )
        return ctypes.CDLL(str(library)).over_grid, types


class RawKernel:
    def __init__(self, code, name, options):
        self.code, self.name, self.options = code, name, options
        self.launches = 0

    def compile(self):
        pass

    def __call__(self, grid, block, arguments):
        over_grid, types = build(self.code, self.name)
        self.launches += 1
        cells = []
        for kind, argument in zip(types, arguments, strict=True):
            assert isinstance(argument, CardArray if kind.endswith("*") else np.generic)
            cells.append(np.array(argument.ctypes.data if kind.endswith("*") else argument))
        values = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        line = over_grid(ctypes.c_longlong(grid[0]), ctypes.c_uint(block[0]), values)
        assert not line, f"{self.name} leaves an array: {self.code.splitlines()[line - 1]}"


class Stream:
    def __init__(self, non_blocking=False):
        pass

    def record(self):
        return "event"

    def wait_event(self, event):
        assert event == "event"

    def synchronize(self):
        pass


class Card(contextlib.nullcontext):
    def synchronize(self):
        pass


def rubbish(shape, dtype):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8).fill(0xA5)
    return array.view(CardArray)


class HostCard(CudaDevice):
    """The real CUDA device class over the stand-in. Remembers what it compiled."""

    def __init__(self):
        self.raw_kernels = []
        self.kernels = set()
        runtime = SimpleNamespace(
            memGetInfo=lambda: (2**33, 2**33),
            getDeviceProperties=lambda index: {"name": b"host stand-in"},
        )
        cupy = SimpleNamespace(
            ndarray=CardArray,
            RawKernel=self.raw_kernel,
            empty=rubbish,
            zeros=lambda shape, dtype: np.zeros(shape, dtype).view(CardArray),
            asarray=lambda x: x if isinstance(x, CardArray) else np.array(x).view(CardArray),
            ascontiguousarray=lambda x: np.ascontiguousarray(x).view(CardArray),
            get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
            cuda=SimpleNamespace(
                Device=Card,
                Stream=Stream,
                get_current_stream=Stream,
                alloc_pinned_memory=bytearray,
                runtime=runtime,
            ),
        )
        super().__init__(cupy, 0)

    def plan(self, steps):
        steps = list(steps)
        return lambda: [step() for step in steps]

    def raw_kernel(self, code, name, options):
        self.raw_kernels.append(RawKernel(code, name, options))
        return self.raw_kernels[-1]

    def _compile(self, kernel, fixed):
        self.kernels.add(kernel)
        return super()._compile(kernel, fixed)
