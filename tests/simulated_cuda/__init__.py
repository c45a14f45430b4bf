"""The real CuPy, with two simulated cards in place of CUDA.

CuPy's compiled modules reach CUDA through tables of function pointers, which they read at import.
Entries are replaced before that. Streams are real queues, so a missing wait gives wrong results.
"""

import ctypes
import functools
import re
import shutil
import sys
import threading

import pytest

from bgcli.devices.choice import CudaUnavailable, check_driver
from bgcli.devices.cuda import CudaDevice
from tests.simulated_cuda.runtime import Runtime

C_TYPES = {
    "PyObject *": ctypes.py_object,
    "int": ctypes.c_int,
    "unsigned int": ctypes.c_uint,
    "intptr_t": ctypes.c_ssize_t,
    "size_t": ctypes.c_size_t,
}
# These are called while Python shuts down, when no Python function can answer.
RELEASES = re.compile(r"free|freeHost|moduleUnload|(stream|event|graph|graphExec)Destroy")

runtime = Runtime()
_one_call_at_a_time = threading.RLock()
_kept = []


@functools.cache
def simulated_cupy():
    if not shutil.which("g++"):
        pytest.skip("simulating a card needs g++")
    try:
        check_driver()
    except CudaUnavailable:
        pass
    else:
        pytest.skip("CuPy cannot serve a real card and a simulated one in one process")
    assert "cupy" not in sys.modules
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_kept))
    for name in "runtime", "driver":
        _replace_calls(pytest.importorskip(f"cupy_backends.cuda.api.{name}"))
    import cupy

    cupy._core.set_routine_accelerators([])
    cupy._core.set_reduction_accelerators([])

    def load_text(source, *_, **__):
        module = cupy.cuda.function.Module()
        module.load(source.encode())
        return module

    cupy.cuda.compiler._compile_module_with_cache = load_text
    cupy.cuda.Device(0).use()  # as a program does that has work of its own there
    return cupy


def _replace_calls(module):
    prototype = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )
    new_capsule = prototype(("PyCapsule_New", ctypes.pythonapi))
    for name, capsule in module.__pyx_capi__.items():
        signature = re.search(r'"(.*)"', repr(capsule))[1]
        if RELEASES.fullmatch(name):
            function = ctypes.pythonapi.PyLong_FromSsize_t  # harmless, and returns an object
        elif hasattr(runtime, name):
            result, given = re.fullmatch(r"(.*?) ?\((.*)\)", signature).groups()
            kinds = [C_TYPES[kind] for kind in given.split(", ") if kind in C_TYPES]
            setattr(module, name, call := _guarded(getattr(runtime, name)))
            function = ctypes.PYFUNCTYPE(C_TYPES[result], *kinds)(call)
        else:
            continue
        _kept.extend((function, label := signature.encode()))
        module.__pyx_capi__[name] = new_capsule(ctypes.cast(function, ctypes.c_void_p), label, None)


def _guarded(method):
    """An exception cannot pass through CuPy's C code, so it is kept for `check`."""

    def call(*arguments):
        with _one_call_at_a_time:
            try:
                return method(*arguments)
            except Exception as fault:
                runtime.faults.append(fault)
                return 0

    return call


def check():
    """Finish all queued work, and raise the first thing that went wrong on a card."""
    _guarded(runtime.finish)(0, 1)
    faults, runtime.faults = runtime.faults, []
    if faults:
        raise faults[0]


class SimulatedCard(CudaDevice):
    """The real device class, which here also remembers what it compiled."""

    def __init__(self, index=0):
        super().__init__(simulated_cupy(), index)
        self.compiled = set()

    def _compile(self, kernel, fixed):
        self.compiled.add((kernel, fixed))
        return super()._compile(kernel, fixed)
