"""Writes a program as CUDA C++: one thread for each index of the grid."""

import math
from typing import Any

import numpy as np

from bgcli.compiler.frontend.program import (
    Access,
    Assign,
    Block,
    Buffer,
    DType,
    If,
    Jump,
    Loop,
    Program,
    Value,
    used_values,
)
from bgcli.kernels.language import TILE

# Fused multiply-add rounds once where the CPU rounds twice.
OPTIONS = ("--fmad=false",)
BLOCK_THREADS = 128

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}
_ATOMICS = {"atomic_add": "atomicAdd", "atomic_min": "atomicMin", "atomic_max": "atomicMax"}
# The tests define AT as a bounds check when they run this text on the host.
_PRELUDE = "#ifndef AT\n#define AT(index, extent) (index)\n#endif\n"
# A warp whose threads all name one element adds up first. It sums 32 bits at most, so wider
# numbers go in parts that cannot overflow.
_WARP_SUM = """template <class T> __device__ inline void reduce_add(T* element, T amount) {
#if __CUDA_ARCH__ >= 800
const unsigned warp = __activemask();
int is_shared;
__match_all_sync(warp, (unsigned long long)element, &is_shared);
if (is_shared) {
const int bits = sizeof(T) == 4 ? 32 : 26;
T total = 0;
for (int low = 0; low < 8 * sizeof(T); low += bits)
total += (T)__reduce_add_sync(warp, (unsigned)(amount >> low) & (~0u >> (32 - bits))) << low;
if (threadIdx.x % 32 != __ffs(warp) - 1) return;
amount = total;
}
#endif
atomicAdd(element, amount);
}
"""


def cuda_text(program: Program) -> str:
    """The source of `run_<name>(grid extents..., arguments...)`."""
    return _Writer(program).write()


def _c_type(dtype: DType) -> str:
    if dtype.kind in "iu":
        return f"{'signed' if dtype.kind == 'i' else 'unsigned'} {_INTEGERS[dtype.itemsize]}"
    return {"bool": "bool", "float32": "float", "float64": "double"}[dtype.name]


def _literal(value: Value) -> str:
    if value.dtype.kind == "f":
        number = value.detail.hex() if math.isfinite(value.detail) else f"{value.detail:.0f}"
        number = number.replace("inf", "__int_as_float(0x7f800000)")
    else:
        number = f"{value.detail % 2**64}ull" if abs(value.detail) >> 31 else f"{value.detail:d}"
    return f"({_c_type(value.dtype)}){number}"


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program, self.used = program, used_values(program.body)
        self.prelude = _PRELUDE
        self.names: dict[Any, str] = {}
        self.lines: list[str] = []

    def name(self, thing: Any) -> str:
        if isinstance(thing, int):
            return str(thing)
        if isinstance(thing, Value) and thing.operation == "constant":
            return _literal(thing)
        stem = f"{thing.name}_" if isinstance(thing, Buffer) else "v"
        return self.names.setdefault(thing, f"{stem}{len(self.names)}")

    def write(self) -> str:
        program = self.program
        *outer, last = program.indices
        parameters = [f"int extent{axis}" for axis in range(len(program.indices))] + [
            f"{_c_type(each.dtype)}{'*' if isinstance(each, Buffer) else ''} {self.name(each)}"
            for each in program.arguments
        ]
        self.lines += [
            f'extern "C" __global__ void __launch_bounds__({BLOCK_THREADS}, 1)',
            f"run_{program.name}({', '.join(parameters)}) {{",
            f"const unsigned blocks = (extent{len(outer)} + blockDim.x - 1) / blockDim.x;",
            f"const int {self.name(last)} = blockIdx.x % blocks * blockDim.x + threadIdx.x;",
            f"if ({self.name(last)} >= extent{len(outer)}) return;",
        ]
        row = "blockIdx.x / blocks"
        for axis, index in reversed(list(enumerate(outer))):
            self.lines.append(f"const int {self.name(index)} = {row} % extent{axis};")
            row += f" / extent{axis}"
        self.block(program.body)
        return self.prelude + "\n".join(self.lines) + "\n}\n"

    def block(self, block: Block) -> None:
        name, add = self.name, self.lines.append
        for statement in block:
            match statement:
                case Value("atomic_add") if statement not in self.used:
                    self.prelude = _PRELUDE + _WARP_SUM
                    add(f"reduce_add({self.addition(statement)});")
                case Value():
                    c_type = _c_type(statement.dtype)
                    add(f"const {c_type} {name(statement)} = ({c_type})({self.value(statement)});")
                case Assign(variable, value, declares):
                    c_type = f"{_c_type(variable.dtype)} " if declares else ""
                    add(f"{c_type}{name(variable)} = {name(value)};")
                case Access(buffer, indices, value) if value is not None:
                    add(f"{self.element(buffer, indices)} = {name(value)};")
                case If(condition, then, otherwise):
                    add(f"if ({name(condition)}) {{")
                    self.block(then)
                    add("} else {")
                    self.block(otherwise)
                    add("}")
                case Loop(header, condition, body):
                    add("#pragma unroll 4")  # unrolled whole, a long loop hoards registers
                    add("for (;;) {")
                    self.block(header)
                    add(f"if (!{name(condition)}) break;")
                    self.block(body)
                    add("}")
                case Jump(keyword):
                    add(f"{keyword};")

    def element(self, buffer: Buffer, indices: tuple[Value, ...]) -> str:
        places = [
            (f"AT({self.name(index)}, {self.name(extent)})", self.name(extent))
            for index, extent in zip(indices, buffer.shape, strict=True)
        ]
        if buffer.tiled:
            pixel = f"(unsigned){places[0][0]}"
            places = [(f"({pixel} / {TILE})", ""), *places[1:], (f"{pixel} % {TILE}", str(TILE))]
        offset = f"(long long){places[0][0]}"
        for place, extent in places[1:]:
            offset = f"({offset}) * {extent} + {place}"
        return f"{self.name(buffer)}[{offset}]"

    def addition(self, value: Value) -> str:
        """The arguments of an atomic sum, unsigned since there is none of signed 64-bit ones."""
        *indices, amount = value.operands
        unsigned = f"unsigned {_INTEGERS[value.dtype.itemsize]}"
        element = self.element(value.detail, tuple(indices))
        return f"({unsigned}*)&{element}, ({unsigned}){self.name(amount)}"

    def value(self, value: Value) -> str:
        operation, dtype = value.operation, value.dtype
        operands = [self.name(operand) for operand in value.operands]
        wide = dtype.itemsize == 8
        unsigned = "unsigned long long" if wide else "unsigned"
        match operation, operands:
            case "read", _:
                return self.name(value.detail)
            case "load", _:
                return self.element(value.detail, value.operands)
            case "atomic_add", _:
                return f"atomicAdd({self.addition(value)})"
            case "atomic_min" | "atomic_max", [*_, amount]:
                element = self.element(value.detail, value.operands[:-1])
                return f"{_ATOMICS[operation]}(&{element}, {amount})"
            case "cast" | "any_lane" | "sum_to_lane" | "sum_of_lanes", [x]:
                return x
            case "select", [condition, x, y]:
                return f"{condition} ? {x} : {y}"
            case "min" | "max", [x, y]:
                return f"{x} {'<' if operation == 'min' else '>'} {y} ? {x} : {y}"
            case "saturating_add", [x, y]:
                low, high, total = np.iinfo(dtype).min, np.iinfo(dtype).max, f"{x} + {y}"
                return f"{total} < {low} ? {low} : {total} > {high} ? {high} : {total}"
            case "abs", [x] if dtype.kind == "i":
                return f"{x} < 0 ? 0 - ({unsigned}){x} : {x}"
            case "abs" | "sqrt" | "floor" | "rint", [x]:
                return f"{operation.replace('abs', 'fabs')}{'' if wide else 'f'}({x})"
            case "count_ones" | "trailing_zeros", [x]:
                bits = f"({unsigned}){x}"
                if operation == "trailing_zeros":
                    bits = f"~{bits} & ({bits} - 1)"
                return (
                    f"__popc{'ll' if wide else ''}((unsigned {_INTEGERS[dtype.itemsize]})({bits}))"
                )
            case "+" | "-" | "*" | "<<", [x, y] if dtype.kind != "f":  # wrap, as on the CPU
                return f"({unsigned}){x} {operation} ({unsigned}){y}"
        return f"{operands[0]} {operation.replace('//', '/')} {operands[1]}"
