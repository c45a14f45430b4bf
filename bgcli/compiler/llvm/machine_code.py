"""Makes machine code for this processor with llvmlite, keeps it on disk, and loads it."""

import functools
import hashlib
import logging
import threading
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from bgcli.compiler.frontend.program import Buffer
from bgcli.compiler.llvm import cache
from bgcli.compiler.llvm.scheduler import scheduler_code
from bgcli.compiler.llvm.text import Vectors
from bgcli.kernels.language import Kernel

logger = logging.getLogger("bgcli")

# Eight bytes for each kind of argument.
_WORDS = {"bool": "q", "int32": "i4x", "uint32": "I4x", "float32": "f4x", "float64": "d"}
_TRIPLE = llvm.get_process_triple()
# A constant near the code costs no instruction for its address. llvmlite's own memory manager keeps
# an object's parts together. Other systems keep the default, which reaches any address.
_IS_X86_LINUX = _TRIPLE.startswith("x86_64") and "linux" in _TRIPLE
_ADDRESSING = {"reloc": "pic", "codemodel": "small"} if _IS_X86_LINUX else {"reloc": "static"}
_NOTICEABLE_LINES = 3000  # a third of a second
_compiling = threading.Lock()
_lines_compiled: list[int] = []


class Compiled(NamedTuple):
    address: int
    layout: str
    """The `struct` format of the arguments' words."""
    lanes: int


@functools.cache
def _processor() -> tuple[str, str]:
    """Its name and its features. Machines that share a cache may differ in them."""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def host_vectors() -> Vectors:
    if _TRIPLE.startswith(("aarch64", "arm")):
        return "neon"
    return "avx512" if "+avx512bw" in _processor()[1] else "avx2"


def lanes_of(kernel: Kernel, vectors: Vectors) -> int:
    """NEON's registers are half as wide as AVX2's. With as many lanes, far more would spill."""
    neon = max(kernel.narrow_lanes // 2, min(kernel.narrow_lanes, 4))
    return {"avx512": kernel.lanes, "avx2": kernel.narrow_lanes, "neon": neon}[vectors]


@functools.cache
def compile_kernel(kernel: Kernel, fixed: tuple[Any, ...], vectors: Vectors) -> Compiled:
    """Code is stored under its LLVM text's hash. Tracing takes time, so for bgcli's own kernels,
    whose whole source is known, a second entry says which text they give."""
    function, lanes = kernel.function, lanes_of(kernel, vectors)
    name = function.__name__
    is_ours = function.__module__.startswith("bgcli.kernels.") and not function.__closure__
    shortcut = _key(name, cache.source_digest(), function.__module__, fixed, vectors)
    if is_ours and (known := cache.fetch(shortcut)):
        symbol, layout = known.decode().split(" ")
        if address := _address_of(symbol):
            return Compiled(address, layout, lanes)

    from bgcli.compiler.frontend.tracing import trace
    from bgcli.compiler.llvm.vector_code import vector_code

    program = trace(kernel, fixed)
    text = vector_code(program, lanes, vectors=vectors, locks=not kernel.local_atomics)
    layout = "".join(
        "Q" if isinstance(each, Buffer) else _WORDS[each.dtype.name] for each in program.arguments
    )
    symbol = _key(name, text)
    address = _address_of(symbol, text)
    if is_ours:
        cache.keep(shortcut, f"{symbol} {layout}".encode())
    return Compiled(address, layout, lanes)


@functools.cache
def compile_scheduler() -> int:
    text = scheduler_code()
    return _address_of(_key("scheduler", text), text)


def _key(name: str, *parts: object) -> str:
    identity = repr((parts, _processor(), _TRIPLE, _ADDRESSING, llvmlite.__version__))
    return f"{name}_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"


def _address_of(symbol: str, text: str = "") -> int:
    """Load a function from the cache, or else compile `text`. 0 if there is neither."""
    with _compiling:
        linker = _linker()
        if not linker.get_function_address(symbol):
            object_code = cache.fetch(symbol)
            if object_code is None and text:
                object_code = _build(text, symbol)
                cache.keep(symbol, object_code)
            if object_code:
                linker.add_object_file(llvm.ObjectFileRef.from_data(object_code))
                linker.finalize_object()
        return int(linker.get_function_address(symbol))


def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(_TRIPLE)
    return target.create_target_machine(*_processor(), opt=3, jit=True, **_ADDRESSING)


@functools.cache
def _linker() -> Any:
    """Owns all loaded machine code, for as long as the process lives."""
    return llvm.create_mcjit_compiler(
        llvm.parse_assembly(""), _target_machine(), use_lmm=_IS_X86_LINUX or None
    )


def _announce(text: str) -> None:
    """Once, and not for the one or two small kernels that a new frame size brings."""
    before = sum(_lines_compiled)
    _lines_compiled.append(text.count("\n"))
    if before < _NOTICEABLE_LINES <= sum(_lines_compiled):
        logger.info("compiling kernels for this processor; later runs reuse them")


def _helper_attributes() -> str:
    """On x86 a function ends by clearing the upper halves of all vector registers, even one that
    has promised to keep them. That is turned off for the functions that a kernel calls."""
    features = _processor()[1] + (",-vzeroupper" if _TRIPLE.startswith("x86") else "")
    return f'\nattributes #0 = {{ "target-features"="{features}" }}'


def _build(text: str, symbol: str) -> bytes:
    logger.debug("compiling %s", symbol)
    _announce(text)
    machine, module = _target_machine(), llvm.parse_assembly(text + _helper_attributes())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.get_function("entry").name = symbol
    module.verify()
    # The code is in vectors already. Higher levels take longer, and make it no faster.
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))
