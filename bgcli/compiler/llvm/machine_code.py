"""Makes a kernel's machine code with Numba's code generator, and loads it."""

import ctypes
import functools
import hashlib
import logging
import marshal
import os
import threading
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from bgcli.compiler.frontend.program import Buffer, is_atomic, walk
from bgcli.compiler.llvm import cache
from bgcli.kernels.language import Kernel

logger = logging.getLogger("bgcli")

# Eight bytes for each kind of argument.
_WORDS = {"bool": "q", "int32": "i4x", "uint32": "I4x", "float32": "f4x", "float64": "d"}
_loading = threading.Lock()


class Compiled(NamedTuple):
    function: Any
    """Takes the address of the words, and releases the GIL."""
    layout: str
    """The `struct` format of the arguments' words."""
    lanes: int
    has_atomics: bool


@functools.cache
def _processor() -> tuple[str, ...]:
    """All that decides what code Numba makes. Machines that share a cache may differ in it."""
    settings = sorted(f"{k}={v}" for k, v in os.environ.items() if k.startswith("NUMBA_"))
    features = llvm.get_host_cpu_features().flatten()
    return features, llvm.get_host_cpu_name(), llvmlite.__version__, *settings


def has_wide_vectors() -> bool:
    """Whether the processor has 512-bit vectors, and with them mask registers and masked stores."""
    return "+avx512bw" in _processor()[0]


@functools.cache
def compile_kernel(kernel: Kernel, fixed: tuple[Any, ...], wide: bool) -> Compiled:
    function = kernel.function
    identity = repr((cache.source_digest(function.__module__), fixed, _processor(), wide))
    symbol = f"{function.__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
    lanes = kernel.lanes if wide else kernel.narrow_lanes
    stored = cache.fetch(symbol)
    if stored is None:
        _announce()
        stored = marshal.dumps(_build(kernel, fixed, symbol, lanes, wide))
        cache.keep(symbol, stored)
    layout, has_atomics, object_code = marshal.loads(stored)
    with _loading:
        linker = _linker()
        if not linker.get_function_address(symbol):
            linker.add_object_file(llvm.ObjectFileRef.from_data(object_code))
            linker.finalize_object()
        entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(linker.get_function_address(symbol))
    return Compiled(entry, layout, lanes, has_atomics)


@functools.cache
def _announce() -> None:
    logger.info("compiling kernels for this processor; later runs reuse them")


@functools.cache
def _linker() -> Any:
    """Owns all loaded machine code, for as long as the process lives."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


def _build(
    kernel: Kernel, fixed: tuple[Any, ...], symbol: str, lanes: int, wide: bool
) -> tuple[str, bool, bytes]:
    # Imported late: Numba alone takes longer to import than a short run with a warm cache.
    from numba.core.codegen import JITCPUCodegen
    from numba.core.compiler_lock import global_compiler_lock

    from bgcli.compiler.frontend.tracing import trace
    from bgcli.compiler.llvm.vector_code import vector_code

    program = trace(kernel, fixed)
    with global_compiler_lock:
        module = llvm.parse_assembly(vector_code(program, symbol, lanes, wide))
        module.triple = llvm.get_process_triple()
        module.verify()
        library = JITCPUCodegen("bgcli").create_library(symbol)
        library.enable_object_caching()
        library.add_llvm_module(module)
        _, _, (object_code, _) = library.serialize_using_object_code()
    layout = "".join(
        "Q" if isinstance(each, Buffer) else _WORDS[each.dtype.name] for each in program.arguments
    )
    return layout, any(map(is_atomic, walk(program.body))), object_code
