"""Turns a device's name into a device, and says why CUDA cannot be used when it cannot."""

import ctypes
import importlib.util
import os
import re
from pathlib import Path
from typing import Any

from bgcli.compiler.llvm.cache import cache_folder, why_unwritable
from bgcli.devices.base import Device
from bgcli.devices.cpu import CpuDevice
from bgcli.devices.host import available_cores
from bgcli.errors import BgcliError, UsageError

MOST_THREADS = 1024
INSTALL_CUPY = "install bgcli with its cuda12 or cuda13 extra, to match the driver"


class CudaUnavailable(BgcliError):
    """CUDA cannot be used."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"cannot use CUDA: {cause}; {remedy}, or use --device cpu")
        self.cause, self.remedy = cause, remedy

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, self.remedy)


def get_device(name: str | Device = "auto", threads: int | None = None) -> Device:
    """The device called "auto", "cpu", "cuda" or "cuda:N". Only "auto" falls back to the CPU."""
    if isinstance(name, Device):
        return name
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MOST_THREADS):
        raise UsageError(f"threads must be from 1 to {MOST_THREADS}, got {threads!r}")
    found = re.fullmatch(r"auto|cpu|cuda(?::([0-9]{1,4}))?", str(name).strip().lower())
    if not found:
        raise UsageError(f"device must be auto, cpu, cuda or cuda:N, got {name!r}")
    if found[0].startswith("cuda"):
        return _open_card(int(found[1] or 0))
    cpu = CpuDevice(threads or available_cores())
    if found[0] == "cpu":
        return cpu
    try:
        card = _open_card(0)
    except CudaUnavailable as missing:
        cpu.reason = missing.cause
        return cpu
    card.reason = f"found {card.hardware()}"
    return card


def card_count() -> int:
    try:
        return int(load_cupy().cuda.runtime.getDeviceCount())
    except CudaUnavailable:
        return 0


def load_cupy() -> Any:
    """CuPy, once it is known to see a card."""
    check_cupy()
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        raise CudaUnavailable("CUDA_VISIBLE_DEVICES is empty", "unset it or name a card")
    check_driver()
    _find_cupy_a_cache()
    try:
        import cupy
    except (ImportError, OSError) as error:
        cause = f"CuPy does not load ({_first_line(error)})"
        raise CudaUnavailable(cause, INSTALL_CUPY) from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        cause = f"the driver offers no card ({_first_line(error)})"
        raise CudaUnavailable(cause, "check nvidia-smi and the driver's age") from error
    return cupy


def _find_cupy_a_cache() -> None:
    """CuPy fails at import, or at its first kernel, where it cannot write its cache."""
    usual = os.environ.get("CUPY_CACHE_DIR") or os.path.expanduser("~/.cupy/kernel_cache")  # noqa: PTH111
    if not why_unwritable(Path(usual)):
        return
    if why_unwritable(ours := cache_folder() / "cupy"):
        os.environ.update(CUPY_CACHE_DIR=os.curdir, CUPY_CACHE_IN_MEMORY="1")
    else:
        os.environ.update(CUPY_CACHE_DIR=str(ours))


def check_cupy() -> None:
    if importlib.util.find_spec("cupy") is None:
        raise CudaUnavailable("CuPy is not installed", INSTALL_CUPY)


def check_driver() -> None:
    """Asked before CuPy is imported, which takes longer than a short run."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        raise CudaUnavailable("no NVIDIA driver was found", "install NVIDIA's driver") from None


def _open_card(index: int) -> Device:
    cupy = load_cupy()
    from bgcli.devices.cuda import CudaDevice

    count = cupy.cuda.runtime.getDeviceCount()
    if index >= count:
        cause = f"there is no card {index} among the {count} visible"
        raise CudaUnavailable(cause, "count cards from 0")
    device = CudaDevice(cupy, index)
    try:
        # A card too old or too new for the installed compiler fails here, not in mid-run.
        with device.current():
            cupy.RawKernel('extern "C" __global__ void probe() {}', "probe")((1,), (1,), ())
        device.synchronize()
    except Exception as error:
        cause = f"card {index} cannot run a kernel ({_first_line(error)})"
        raise CudaUnavailable(cause, INSTALL_CUPY) from error
    return device


def _first_line(error: Exception) -> str:
    return next((line for line in str(error).splitlines() if line.strip(" =")), repr(error))
