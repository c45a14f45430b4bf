"""Wide loads stay within what may be read: an array, and the margins of one that bgcli made."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

from bgcli.compiler.frontend.program import MARGIN, PADDED
from bgcli.devices.cpu import CpuDevice
from bgcli.devices.cpu_arrays import address_of
from bgcli.kernels.language import Array, Pixels, clamp, kernel, mirror

PAGE = mmap.PAGESIZE


def fenced(margin, dtype):
    """A page of numbers, less the margins. Touching the page before or after it is a crash."""
    pages = np.frombuffer(mmap.mmap(-1, 3 * PAGE), PADDED if margin else np.uint8)
    for start in 0, 2 * PAGE:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address_of(pages) + start), PAGE, 0) == 0
    count = (PAGE - 2 * margin) // np.dtype(dtype).itemsize
    numbers = np.ndarray((count,), dtype, pages, PAGE + margin)
    numbers[:] = np.random.default_rng(0).integers(1, 100, count)
    return numbers


@kernel(axes=1, lanes=64)
def look_around(x: int, out: Array, pixels: Pixels, shift: int):
    last, place = pixels.shape[0] - 1, x + shift
    for channel in range(pixels.shape[1]):
        out[0, channel, x] = pixels[place, channel] if 0 <= place <= last else 0
        out[1, channel, x] = pixels[clamp(place, 0, last), channel]
        out[2, channel, x] = pixels[mirror(place, last + 1), channel]
        out[3, channel, x] = pixels[min(2 * x + 1, last), channel]


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("vectors", ["avx2", "avx512", "neon"])
@pytest.mark.parametrize("margin", [0, MARGIN])
@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u1", 3), ("f8", 4)])
def test_loads_beside_memory_that_cannot_be_read(vectors, margin, dtype, channels):
    device, numbers = CpuDevice(1, vectors=vectors), fenced(margin, dtype)
    count = len(numbers) // channels
    for pixels in numbers[: count * channels], numbers[-count * channels :]:
        pixels, x = pixels.reshape(count, channels), np.arange(count)
        for shift in -63, -31, -1, 0, 1, 31, 63:
            out = np.empty((4, channels, count), dtype)
            device.launch(look_around, (count,), out, pixels, shift)
            for found, mode in zip(out, ("constant", "edge", "reflect"), strict=False):
                expected = np.pad(pixels, [(63, 63), (0, 0)], mode)[x + 63 + shift]
                assert np.array_equal(found.T, expected)
            assert np.array_equal(out[3].T, pixels[np.minimum(2 * x + 1, count - 1)])


def test_the_arrays_that_bgcli_makes_have_margins():
    for length in range(0, 200, 7):
        array = CpuDevice(1).empty((length, 3), np.uint8)[1:]
        whole, start = array.base, array.ctypes.data
        assert whole.dtype is PADDED and address_of(array) == start
        assert whole.ctypes.data + MARGIN <= start
        assert start + array.nbytes + MARGIN <= whole.ctypes.data + whole.nbytes
