"""A kernel as typed scalar statements: what the tracer makes and both code writers read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]
BOOL, I32, F32 = np.dtype(bool), np.dtype(np.int32), np.dtype(np.float32)
MARGIN = 1024
PADDED = np.dtype([("cache_line", np.uint8, 64)])
"""Marks memory that has MARGIN spare bytes at each end, into which a wide load may stray."""
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class KernelError(TypeError):
    """A kernel or its launch breaks a rule of docs/kernels.md: a bug, never a user's mistake."""


@dataclass(eq=False)
class Value:
    """The result of one operation. It never changes."""

    operation: str
    dtype: DType
    operands: tuple["Value", ...] = ()
    detail: Any = None
    """A constant's number, the `Variable` that is read, or the `Buffer` that is accessed."""


@dataclass(eq=False)
class Variable:
    dtype: DType
    changes: bool = False


@dataclass(eq=False)
class Buffer:
    """An array argument. An `int` in its shape is fixed at compile time."""

    name: str
    dtype: DType
    shape: tuple[int | Value, ...]
    tiled: bool
    padded: bool


@dataclass(eq=False)
class Assign:
    variable: Variable
    value: Value
    declares: bool = False


@dataclass(eq=False)
class Access:
    """A store, or a prefetch when there is no value."""

    buffer: Buffer
    indices: tuple[Value, ...]
    value: Value | None


@dataclass(eq=False)
class If:
    condition: Value
    then: "Block"
    otherwise: "Block"


@dataclass(eq=False)
class Loop:
    """Runs `header`, which computes `condition`, then `body`, until the condition fails."""

    header: "Block"
    condition: Value
    body: "Block"


@dataclass(eq=False)
class Jump:
    keyword: str


Statement: TypeAlias = Value | Assign | Access | If | Loop | Jump
Block: TypeAlias = list[Statement]


@dataclass
class Program:
    name: str
    indices: list[Value]
    arguments: list[Buffer | Value] = field(default_factory=list)
    """In launch order; each buffer is followed by those of its extents that are not fixed."""
    body: Block = field(default_factory=list)


def walk(block: Block) -> Iterator[Statement]:
    """Every statement of a block, nested ones too."""
    for statement in block:
        yield statement
        if isinstance(statement, If):
            yield from walk(statement.then + statement.otherwise)
        elif isinstance(statement, Loop):
            yield from walk(statement.header + statement.body)


def used_values(block: Block) -> set[Value | None]:
    """The values that some statement reads."""
    used: set[Value | None] = set()
    for statement in walk(block):
        match statement:
            case Value(operands=operands):
                used.update(operands)
            case Assign(value=value) | If(condition=value) | Loop(condition=value):
                used.add(value)
            case Access(indices=indices, value=stored):
                used.update((*indices, stored))
    return used


def is_atomic(statement: Statement) -> bool:
    return isinstance(statement, Value) and statement.operation.startswith("atomic_")
