"""Compiles a kernel to machine code with Numba's code generator, or loads it from the cache."""

import ctypes
import functools
import hashlib
import logging
import marshal
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock

from bgcli.devices import cache
from bgcli.devices.program import Buffer, is_atomic, walk
from bgcli.kernels.vocabulary import Kernel

logger = logging.getLogger("bgcli")

# Eight bytes for each kind of argument.
_WORDS = {"bool": "q", "int32": "i4x", "uint32": "I4x", "float32": "f4x", "float64": "d"}


class Compiled(NamedTuple):
    function: Any
    """Takes the address of the words, and releases the GIL."""
    layout: str
    """The `struct` format of the arguments' words."""
    lanes: int
    has_atomics: bool
    library: Any
    """Owns the machine code."""


@functools.cache
def _codegen() -> Any:
    return JITCPUCodegen("bgcli")


@functools.cache
def _announce() -> None:
    logger.info("compiling kernels for this processor; later runs reuse them")


def has_wide_vectors() -> bool:
    """Whether the processor has 512-bit vectors, and with them masked stores of any type."""
    return "+avx512bw" in _codegen().magic_tuple()[2]


@functools.cache
@global_compiler_lock  # type: ignore[untyped-decorator]
def compile_kernel(kernel: Kernel, fixed: tuple[Any, ...], wide: bool) -> Compiled:
    function = kernel.function
    target = numba.__version__, _codegen().magic_tuple(), wide
    identity = repr((cache.source_digest(function.__module__), fixed, target))
    symbol = f"{function.__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
    lanes = kernel.lanes if wide else max(kernel.lanes // 2, 1)
    if stored := cache.fetch(symbol):
        layout, has_atomics, code = marshal.loads(stored)
        library = _codegen().unserialize_library(code)
    else:
        _announce()
        layout, has_atomics, library = _build(kernel, fixed, symbol, lanes, wide)
        code = library.serialize_using_object_code()
        cache.keep(symbol, marshal.dumps((layout, has_atomics, code)))
    entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(library.get_pointer_to_function(symbol))
    return Compiled(entry, layout, lanes, has_atomics, library)


def _build(
    kernel: Kernel, fixed: tuple[Any, ...], symbol: str, lanes: int, wide: bool
) -> tuple[str, bool, Any]:
    # Imported late: a run that finds its kernels in the cache needs neither.
    from bgcli.devices.tracing import trace
    from bgcli.devices.vector_code import vector_code

    program = trace(kernel, fixed)
    module = llvm.parse_assembly(vector_code(program, symbol, lanes, masked_stores=wide))
    module.triple = llvm.get_process_triple()
    module.verify()
    library = _codegen().create_library(symbol)
    library.enable_object_caching()
    library.add_llvm_module(module)
    library.finalize()
    layout = "".join(
        "Q" if isinstance(each, Buffer) else _WORDS[each.dtype.name] for each in program.arguments
    )
    return layout, any(map(is_atomic, walk(program.body))), library
