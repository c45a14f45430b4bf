"""Runs what is launched: bgcli's CUDA text through g++, and CuPy's own kernels through NumPy.

The text runs with every index checked, threads in a scrambled order, and denormals flushed.
"""

import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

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

SIZES = {"bool": 1, "char": 1, "short": 2, "int": 4, "long": 8, "float": 4, "double": 8}
CUPYS_OWN = {"copy": np.asarray, "fill": np.asarray, "isfinite": np.isfinite, "all": np.all}


def dtype_of(c_type):
    last = c_type.split()[-1]
    kind = {"bool": "b", "float": "f", "double": "f"}.get(last, "iu"["unsigned" in c_type])
    return np.dtype(f"{kind}{SIZES[last]}")


def read(address, dtype, count=1):
    return np.frombuffer(ctypes.string_at(address, count * np.dtype(dtype).itemsize), dtype)


@functools.cache
def load(code, name):
    return (OurKernel if name.startswith(("run_", "probe")) else CupyKernel)(code, name)


class OurKernel:
    def __init__(self, code, name):
        self.code, self.name = code, name
        parameters = re.search(rf"{name}\((.*)\)", code)[1].split(", ")
        self.types = [each.rsplit(" ", 1)[0] for each in parameters if each]

    @functools.cached_property
    def over_grid(self):
        values = ", ".join(f"*({kind}*)values[{n}]" for n, kind in enumerate(self.types))
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "kernel.so")
            options = "-O1", "-ffp-contract=off", "-shared", "-fPIC", "-xc++"
            source = SHIM + self.code + DRIVER % (self.name, values)
            subprocess.run(["g++", *options, "-", "-o", library], input=source.encode(), check=True)
            return ctypes.CDLL(str(library)).over_grid

    def bind(self, blocks, threads, places):
        """Copy the arguments, as a launch does. Gives the work, and the addresses that it uses."""
        places = read(places, "u8", len(self.types)).tolist()
        cells = [
            read(place, "u8" if kind.endswith("*") else dtype_of(kind))
            for place, kind in zip(places, self.types, strict=True)
        ]

        def work():
            values = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
            line = self.over_grid(ctypes.c_longlong(blocks), ctypes.c_uint(threads), values)
            assert not line, f"{self.name} leaves an array: {self.code.splitlines()[line - 1]}"

        pairs = zip(cells, self.types, strict=True)
        return work, [int(cell[0]) for cell, kind in pairs if kind.endswith("*")]


class CupyKernel:
    """Those in CUPYS_OWN. Any other work on a card is for bgcli's own kernels."""

    def __init__(self, code, name):
        self.name = name
        aliases = {new: old for old, new in re.findall(r"typedef ([a-z ]+) (\w+);", code)}
        head = re.search(rf"{name}\((.*?)\)", code, re.DOTALL)[1].replace("const ", "")
        operands = re.findall(r"CArray<([\w ]+), (\d+)[^>]*> \w+|([\w ]+) \w+", head)[:2]
        self.operands = [
            (dtype_of(aliases.get(array or scalar, array or scalar)), int(axes) if array else None)
            for array, axes, scalar in operands
        ]

    def bind(self, blocks, threads, places):
        function = CUPYS_OWN[self.name.split("_")[1]]
        source, target = (
            read(place, dtype)[0] if axes is None else array_at(place, dtype, axes)
            for place, (dtype, axes) in zip(
                read(places, "u8", 2).tolist(), self.operands, strict=True
            )
        )
        addresses = [each.ctypes.data for each in (source, target) if isinstance(each, np.ndarray)]
        return lambda: np.copyto(target, function(source), "unsafe"), addresses


def array_at(place, dtype, axes):
    """The array that one of CuPy's `CArray`s describes."""
    address, _, *layout = read(place, "i8", 2 + 2 * axes).tolist()
    shape, strides = tuple(layout[:axes]), tuple(layout[axes:]) or None
    interface = {"data": (address, False), "typestr": dtype.str, "shape": shape, "strides": strides}
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"version": 3}))
