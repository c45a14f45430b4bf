"""Evaluates a kernel's expressions. What is known at compile time stays a Python object."""

import ast
import builtins
import functools
import operator
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from bgcli.compiler.frontend.operations import Builder, alike, is_scalar, typed
from bgcli.compiler.frontend.program import (
    BOOL,
    Block,
    Buffer,
    If,
    KernelError,
    Value,
    Variable,
    is_atomic,
)
from bgcli.kernels.language import Primitive

_OPERATORS: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Is: ("is", operator.is_),
    ast.IsNot: ("is not", operator.is_not),
    ast.In: ("in", lambda item, items: item in items),
}
_REDUCTIONS = {sum: "+", any: "|", all: "&", min: "min", max: "max"}


class RuntimeRange(NamedTuple):
    """A range that becomes a real loop instead of being unrolled."""

    start: Any
    stop: Any
    step: Any = 1


class RegisterList:
    """A list made in a kernel: each number in it is a variable of its own."""

    def __init__(self, builder: Builder, items: list[Any]) -> None:
        self.builder = builder
        self.cells = [builder.declare(item) if is_scalar(item) else item for item in items]

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        cell = self.cells[index]
        return self.builder.read(cell) if isinstance(cell, Variable) else cell

    def __setitem__(self, index: int, number: Any) -> None:
        self.builder.assign(self.cells[index], number)


class Expressions:
    """One call of a kernel or helper: its names, and the meaning of each expression."""

    def __init__(self, builder: Builder, function: Any, names: dict[str, Any]) -> None:
        self.builder = builder
        self.function = function
        self.names = names

    def inline(self, function: Any, positional: list[Any], named: dict[str, Any]) -> Any:
        raise NotImplementedError

    def bind(self, target: ast.expr, thing: Any) -> None:
        """Give a loop's target its value, hiding whatever had the name before."""
        if isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, tuple(thing), strict=True):
                self.bind(part, item)
        elif isinstance(target, ast.Name):
            self.names[target.id] = thing

    def evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._look_up(name)
            case ast.Attribute(owner, name):
                return getattr(self.evaluate(owner), name)
            case ast.Tuple(items):
                return tuple(self._spread(items))
            case ast.List(items):
                return RegisterList(self.builder, self._spread(items))
            case ast.GeneratorExp(item, clauses):
                return tuple(self._comprehend(item, clauses))
            case ast.ListComp(item, clauses):
                return RegisterList(self.builder, self._comprehend(item, clauses))
            case ast.Slice(lower, upper, step):
                return slice(*(part and self.evaluate(part) for part in (lower, upper, step)))
            case ast.Subscript(owner, index):
                return self.item(self.evaluate(owner), self.evaluate(index))
            case ast.BinOp(left, symbol, right):
                return self.operate(symbol, self.evaluate(left), self.evaluate(right))
            case ast.UnaryOp(symbol, operand):
                return self._unary(symbol, self.evaluate(operand))
            case ast.Compare(left, symbols, rights):
                sides = [self.evaluate(side) for side in (left, *rights)]
                return self._reduce(all, list(map(self.operate, symbols, sides, sides[1:])))
            case ast.BoolOp(symbol, [first, *others]):
                rest = others[0] if len(others) == 1 else ast.BoolOp(symbol, others)
                left = self.evaluate(first)
                is_and = isinstance(symbol, ast.And)
                decisive = ast.Constant(not is_and if isinstance(left, Value) else left)
                return self._choose(left, *((rest, decisive) if is_and else (decisive, rest)))
            case ast.IfExp(test, chosen, other):
                return self._choose(self.evaluate(test), chosen, other)
            case ast.Call(callee, positional, keywords):
                named = {str(each.arg): self.evaluate(each.value) for each in keywords}
                return self._call(self.evaluate(callee), self._spread(positional), named)
        raise KernelError(f"{type(node).__name__} is not part of the kernel language")

    def item(self, owner: Any, index: Any) -> Any:
        if isinstance(owner, Buffer):
            return self.builder.load(owner, index)
        if isinstance(index, Value):
            raise KernelError("a list or tuple takes only an index known at compile time")
        return owner[index]

    def operate(self, symbol: ast.AST, left: Any, right: Any) -> Any:
        name, on_constants = _OPERATORS[type(symbol)]
        if name in ("is", "is not") or not _any_value(left, right):
            return on_constants(left, right)
        if name == "**" and right == 2:
            return self.builder.binary("*", left, left)
        if name in ("**", "in"):
            raise KernelError(f"{name} works only on constants, and for squares")
        return self.builder.binary(name, left, right)

    def _look_up(self, name: str) -> Any:
        if name in self.names:
            thing = self.names[name]
            return self.builder.read(thing) if isinstance(thing, Variable) else thing
        code = self.function.__code__
        if name in code.co_freevars:
            return self.function.__closure__[code.co_freevars.index(name)].cell_contents
        if name in code.co_varnames + code.co_cellvars:
            raise KernelError(f"{name} must be a number that is set before the branch or loop")
        namespace = self.function.__globals__
        return namespace[name] if name in namespace else getattr(builtins, name)

    def _spread(self, nodes: list[ast.expr]) -> list[Any]:
        things = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                things += list(self.evaluate(node.value))
            else:
                things.append(self.evaluate(node))
        return things

    def _comprehend(self, item: ast.expr, clauses: list[ast.comprehension]) -> list[Any]:
        if not clauses:
            return [self.evaluate(item)]
        source = self.evaluate(clauses[0].iter)
        if isinstance(source, RuntimeRange):
            raise KernelError("a comprehension's length must be known at compile time")
        outer, results = dict(self.names), []
        for thing in source:
            self.bind(clauses[0].target, thing)
            tests = [self.evaluate(test) for test in clauses[0].ifs]
            if _any_value(*tests):
                raise KernelError("a comprehension's `if` must be known at compile time")
            if all(tests):
                results += self._comprehend(item, clauses[1:])
        self.names = outer
        return results

    def _unary(self, symbol: ast.unaryop, operand: Any) -> Any:
        known = not isinstance(operand, Value)
        if isinstance(symbol, ast.Not):
            return not operand if known else self.builder.binary("^", typed(operand, BOOL), True)
        if isinstance(symbol, ast.Invert):
            return ~operand if known else self.builder.binary("^", operand, ~operand.dtype.type(0))
        if isinstance(symbol, ast.USub):
            return -operand if known else self.builder.binary("-", 0, operand)
        return operand

    def _choose(self, condition: Any, chosen: ast.expr, other: ast.expr) -> Any:
        """A conditional expression: a select, unless a side touches memory."""
        builder = self.builder
        if not isinstance(condition, Value):
            return self.evaluate(chosen if condition else other)
        blocks: tuple[Block, Block] = ([], [])
        sides = []
        for block, node in zip(blocks, (chosen, other), strict=True):
            with builder.into(block):
                sides.append(self.evaluate(node))
        if all(
            isinstance(each, Value) and each.operation != "load" and not is_atomic(each)
            for each in blocks[0] + blocks[1]
        ):
            builder.block += blocks[0] + blocks[1]
            return builder.select(typed(condition, BOOL), *sides)
        values = alike(*sides)
        result = builder.declare(values[0].dtype.type(0))
        for block, value in zip(blocks, values, strict=True):
            with builder.into(block):
                builder.assign(result, value)
        builder.block.append(If(typed(condition, BOOL), *blocks))
        return builder.read(result)

    def _reduce(self, reduction: Any, things: list[Any]) -> Any:
        if not _any_value(*things):
            return reduction(things)
        combine = functools.partial(self.builder.binary, _REDUCTIONS[reduction])
        return functools.reduce(combine, things)

    def _call(self, callee: Any, positional: list[Any], named: dict[str, Any]) -> Any:
        builder = self.builder
        if isinstance(callee, Primitive):
            return self._primitive(callee.name, positional)
        if isinstance(callee, FunctionType):
            return self.inline(callee, positional, named)
        if isinstance(callee, np.dtype) or (
            isinstance(callee, type) and issubclass(callee, np.generic)
        ):
            return builder.cast(positional[0], np.dtype(callee))
        if callee in _REDUCTIONS:
            return self._reduce(callee, list(positional[0]) if len(positional) == 1 else positional)
        if callee is abs and _any_value(*positional):
            return builder.unary("abs", *positional)
        if callee is range and _any_value(*positional):
            return self._primitive("loop", positional)
        if callee is list:
            return RegisterList(builder, list(*positional))
        if callee is bool and _any_value(*positional):
            return builder.binary("!=", positional[0], 0)
        return callee(*positional, **named)

    def _primitive(self, name: str, arguments: list[Any]) -> Any:
        if name == "loop":
            return RuntimeRange(0, *arguments) if len(arguments) == 1 else RuntimeRange(*arguments)
        if name == "prefetch":
            return self.builder.prefetch(*arguments)
        if name == "saturating_add":
            return self.builder.binary(name, *arguments)
        if name.startswith("atomic_"):
            return self.builder.atomic(name, *arguments)
        return self.builder.unary(name, *arguments)


def _any_value(*things: Any) -> bool:
    return any(isinstance(thing, Value) for thing in things)
