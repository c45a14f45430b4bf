"""The arithmetic of kernels. Types are settled here, once, so the devices cannot disagree."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bgcli.compiler.frontend.program import (
    BOOL,
    COMPARISONS,
    F32,
    I32,
    Access,
    Assign,
    Block,
    Buffer,
    DType,
    KernelError,
    Value,
    Variable,
)

_KINDS_ALLOWED = {
    **dict.fromkeys(["+", "-", "*", "min", "max", "<", "<=", ">", ">="], "iuf"),
    **dict.fromkeys(["//", "%", "<<", ">>", "count_ones", "trailing_zeros"], "iu"),
    **dict.fromkeys(["&", "|", "^"], "iub"),
    **dict.fromkeys(["==", "!="], "iufb"),
    **dict.fromkeys(["/", "sqrt", "floor", "rint"], "f"),
    "abs": "if",
    "any_lane": "bu",
    **dict.fromkeys(["sum_to_lane", "sum_of_lanes"], "iu"),
}


def is_scalar(thing: Any) -> bool:
    return isinstance(thing, Value | int | float | np.generic)


def typed(number: Any, dtype: DType | None = None) -> Value:
    """A number as a value. A Python number takes `dtype`; anything else must have it already."""
    if isinstance(number, np.generic):
        number = Value("constant", number.dtype, detail=number.item())
    if isinstance(number, Value):
        if dtype is not None and number.dtype != dtype:
            raise KernelError(f"expected {dtype}, got {number.dtype}; cast one of them")
        return number
    if not isinstance(number, int | float):
        raise KernelError(f"expected a number, got {type(number).__name__}")
    if dtype is None:
        dtype = BOOL if isinstance(number, bool) else I32 if isinstance(number, int) else F32
    if dtype.kind != "f" and (isinstance(number, float) or dtype.type(number) != number):
        raise KernelError(f"{number} is no {dtype}; cast one of them")
    return Value("constant", dtype, detail=dtype.type(number).item())


def alike(left: Any, right: Any) -> tuple[Value, Value]:
    """Two operands with one type."""
    leader: Any = next((x for x in (left, right) if isinstance(x, Value | np.generic)), None)
    if leader is None:
        leader = right if isinstance(right, float) else left
    dtype = typed(leader).dtype
    return typed(left, dtype), typed(right, dtype)


class Builder:
    """Appends typed operations to the current block."""

    def __init__(self, block: Block) -> None:
        self.block = block

    @contextlib.contextmanager
    def into(self, block: Block) -> Iterator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def emit(self, operation: str, dtype: DType, *operands: Value, detail: Any = None) -> Value:
        allowed = _KINDS_ALLOWED.get(operation)
        if allowed and operands[0].dtype.kind not in allowed:
            raise KernelError(f"{operation} does not take {operands[0].dtype}")
        value = Value(operation, dtype, operands, detail)
        self.block.append(value)
        return value

    def unary(self, operation: str, operand: Any) -> Value:
        value = typed(operand)
        return self.emit(operation, value.dtype, value)

    def binary(self, operation: str, first: Any, second: Any) -> Value:
        left, right = alike(first, second)
        if operation in ("//", "%") and left.dtype.kind in "iu":
            return self._divide(operation, left, right)
        if operation == "saturating_add" and (
            left.dtype.kind not in "iu" or left.dtype.itemsize > 2
        ):
            raise KernelError(f"{operation} takes 8- and 16-bit integers, not {left.dtype}")
        if operation in ("<<", ">>"):
            # Shifts past the width differ between devices.
            top = left.dtype.itemsize * 8 - 1
            if right.operation != "constant":
                right = self.binary("&", right, top)
            elif not 0 <= right.detail <= top:
                raise KernelError(f"cannot shift {left.dtype} by {right.detail}")
        return self.emit(operation, BOOL if operation in COMPARISONS else left.dtype, left, right)

    def _divide(self, operation: str, left: Value, right: Value) -> Value:
        """Python's floor division from the devices' truncating one. Divisors are positive."""
        if right.operation != "constant":
            right = self.binary("max", right, 1)  # idle lanes must not trap
        elif right.detail <= 0:
            raise KernelError(f"cannot divide by {right.detail}")
        elif right.detail.bit_count() == 1:
            if operation == "%":
                return self.binary("&", left, right.detail - 1)
            return self.binary(">>", left, right.detail.bit_length() - 1)
        quotient = self.emit("//", left.dtype, left, right)
        if left.dtype.kind == "i":
            overshot = self.binary(">", self.binary("*", quotient, right), left)
            quotient = self.binary("-", quotient, self.cast(overshot, left.dtype))
        if operation == "%":
            return self.binary("-", left, self.binary("*", quotient, right))
        return quotient

    def cast(self, number: Any, dtype: DType) -> Value:
        if not isinstance(number, Value):
            return typed(dtype.type(number))
        if number.dtype == dtype:
            return number
        if number.dtype.kind == "f" and dtype.itemsize < 4:
            number = self.cast(number, I32)
        return self.emit("cast", dtype, number)

    def select(self, condition: Value, first: Any, second: Any) -> Value:
        chosen, other = alike(first, second)
        return self.emit("select", chosen.dtype, condition, chosen, other)

    def declare(self, number: Any) -> Variable:
        value = typed(number)
        variable = Variable(value.dtype)
        self.block.append(Assign(variable, value, declares=True))
        return variable

    def assign(self, variable: Variable, number: Any) -> None:
        variable.changes = True
        self.block.append(Assign(variable, typed(number, variable.dtype)))

    def read(self, variable: Variable) -> Value:
        return self.emit("read", variable.dtype, detail=variable)

    def load(self, buffer: Buffer, index: Any) -> Value:
        return self.emit("load", buffer.dtype, *self._indices(buffer, index), detail=buffer)

    def store(self, buffer: Buffer, index: Any, number: Any) -> None:
        value = typed(number, buffer.dtype)
        self.block.append(Access(buffer, self._indices(buffer, index), value))

    def prefetch(self, buffer: Buffer, index: Any) -> None:
        self.block.append(Access(buffer, self._indices(buffer, index), None))

    def atomic(self, operation: str, buffer: Buffer, index: Any, number: Any) -> Value:
        if buffer.dtype.kind not in "iu" or buffer.dtype.itemsize < 4:
            raise KernelError(f"{operation} takes 32- and 64-bit integers, not {buffer.dtype}")
        operands = (*self._indices(buffer, index), typed(number, buffer.dtype))
        return self.emit(operation, buffer.dtype, *operands, detail=buffer)

    def _indices(self, buffer: Buffer, index: Any) -> tuple[Value, ...]:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) != len(buffer.shape):
            raise KernelError(f"{buffer.name} has {len(buffer.shape)} axes, not {len(indices)}")
        for place, extent in zip(indices, buffer.shape, strict=True):
            if typed(place).dtype.kind not in "iu":
                raise KernelError(f"an index of {buffer.name} is no integer")
            if isinstance(place, int) and (
                place < 0 or (isinstance(extent, int) and place >= extent)
            ):
                raise KernelError(f"index {place} is outside {buffer.name}")
        return tuple(self.cast(place, I32) for place in indices)
