"""Turns a kernel into a program: inlines helpers, unrolls constant loops, keeps the rest."""

import ast
import contextlib
import functools
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

from bgcli.compiler.frontend.expressions import Expressions, RegisterList, RuntimeRange
from bgcli.compiler.frontend.operations import Builder, alike, is_scalar, typed
from bgcli.compiler.frontend.program import (
    BOOL,
    I32,
    Block,
    Buffer,
    If,
    Jump,
    KernelError,
    Loop,
    Program,
    Value,
    Variable,
)
from bgcli.compiler.frontend.signature import stand_ins
from bgcli.kernels.language import Kernel


def trace(kernel: Kernel, fixed: tuple[Any, ...]) -> Program:
    """The program of `kernel` for the compile-time part of its arguments."""
    program = Program(kernel.function.__name__, [Value("index", I32) for _ in range(kernel.axes)])
    arguments = [*program.indices, *stand_ins(kernel, fixed, program)]
    _Call(Builder(program.body), None, {}).inline(kernel.function, arguments, {})
    return program


@functools.cache
def _body_of(function: Any) -> list[ast.stmt]:
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    return definition.body


def _names_set(statement: ast.stmt, *kinds: type[ast.Assign | ast.AugAssign | ast.For]) -> set[str]:
    """The names that statements of these kinds set, anywhere within `statement`."""
    targets = [
        target
        for node in ast.walk(statement)
        if isinstance(node, kinds)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
    ]
    return {
        node.id
        for target in targets
        for node in ast.walk(target)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }


class _Return(Exception):
    """Carries a helper's result out of its statements."""


class _Call(Expressions):
    """Runs the statements of one call."""

    runtime_depth = 0
    in_runtime_loop = False

    def inline(self, function: Any, positional: list[Any], named: dict[str, Any]) -> Any:
        bound = inspect.signature(function).bind(*positional, **named)
        bound.apply_defaults()
        try:
            _Call(self.builder, function, dict(bound.arguments)).run(_body_of(function))
        except _Return as finished:
            return finished.args[0]
        return None

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            try:
                self._run_one(statement)
            except _Return:
                raise
            except Exception as error:
                code = self.function.__code__
                line = code.co_firstlineno + statement.lineno - 1
                error.add_note(f"in {code.co_name}, {code.co_filename}:{line}")
                raise

    def _run_one(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets, value):
                thing = self.evaluate(value)
                for target in targets:
                    self._assign(target, thing)
            case ast.AugAssign(target, symbol, value):
                result = self.operate(symbol, self.evaluate(target), self.evaluate(value))
                self._assign(target, result)
            case ast.Expr(value):
                self.evaluate(value)
            case ast.If():
                self._branch(statement)
            case ast.For(orelse=[]):
                self._for(statement)
            case ast.While(orelse=[]):
                self._while(statement)
            case ast.Break() | ast.Continue():
                if not self.in_runtime_loop:
                    raise KernelError("an unrolled loop cannot jump; write loop() for range()")
                self.builder.block.append(Jump(type(statement).__name__.lower()))
            case ast.Return(value):
                if self.runtime_depth:
                    raise KernelError("return only outside run-time branches and loops")
                raise _Return(value and self.evaluate(value))
            case _:
                raise KernelError(f"{type(statement).__name__} is not part of the kernel language")

    def _assign(self, target: ast.expr, thing: Any) -> None:
        match target:
            case ast.Name(name) if isinstance(self.names.get(name), Variable):
                self.builder.assign(self.names[name], thing)
            case ast.Name(name):
                self.names[name] = thing
            case ast.Tuple(parts):
                for part, item in zip(parts, tuple(thing), strict=True):
                    self._assign(part, item)
            case ast.Subscript(owner_node, index_node):
                owner, index = self.evaluate(owner_node), self.evaluate(index_node)
                if isinstance(owner, Buffer):
                    self.builder.store(owner, index, thing)
                elif isinstance(owner, RegisterList) and isinstance(index, int):
                    owner[index] = thing
                else:
                    raise KernelError("assign to an array, or to a list at a constant index")
            case _:
                raise KernelError(f"cannot assign to {ast.unparse(target)}")

    @contextlib.contextmanager
    def _with_variables(self, statement: ast.stmt) -> Iterator[None]:
        """While a run-time branch or loop is traced, the names that it changes are variables.

        The counters of its loops end with it, so that none is read with an earlier value.
        """
        for name in _names_set(statement, ast.For):
            self.names.pop(name, None)
        promoted = []
        for name in sorted(_names_set(statement, ast.Assign, ast.AugAssign)):
            thing = self.names.get(name)
            if is_scalar(thing):
                self.names[name] = self.builder.declare(thing)
                promoted.append(name)
            elif not isinstance(thing, Variable):
                self.names.pop(name, None)
        yield
        for name in promoted:
            self.names[name] = self.builder.read(self.names[name])

    @contextlib.contextmanager
    def _inside(self, block: Block, *, looping: bool = False) -> Iterator[None]:
        """Trace into a nested block. Names that are first set there end with it."""
        names, was_looping = dict(self.names), self.in_runtime_loop
        self.runtime_depth += 1
        self.in_runtime_loop |= looping
        with self.builder.into(block):
            yield
        self.runtime_depth -= 1
        self.names, self.in_runtime_loop = names, was_looping

    def _branch(self, statement: ast.If) -> None:
        condition = self.evaluate(statement.test)
        if not isinstance(condition, Value):
            self.run(statement.body if condition else statement.orelse)
            return
        branch = If(typed(condition, BOOL), [], [])
        with self._with_variables(statement):
            with self._inside(branch.then):
                self.run(statement.body)
            with self._inside(branch.otherwise):
                self.run(statement.orelse)
            self.builder.block.append(branch)

    def _while(self, statement: ast.While) -> None:
        header: Block = []
        body: Block = []
        with self._with_variables(statement):
            with self._inside(header):
                condition = typed(self.evaluate(statement.test), BOOL)
            with self._inside(body, looping=True):
                self.run(statement.body)
            self.builder.block.append(Loop(header, condition, body))

    def _for(self, statement: ast.For) -> None:
        source = self.evaluate(statement.iter)
        if isinstance(source, RuntimeRange):
            self._count(statement, source)
            return
        was_looping, self.in_runtime_loop = self.in_runtime_loop, False
        for thing in source:
            self.bind(statement.target, thing)
            self.run(statement.body)
        self.in_runtime_loop = was_looping

    def _count(self, statement: ast.For, steps: RuntimeRange) -> None:
        builder = self.builder
        start, stop = alike(steps.start, steps.stop)
        downward = isinstance(steps.step, int) and steps.step < 0
        header: Block = []
        body: Block = []
        with self._with_variables(statement):
            counter = builder.declare(start)
            with self._inside(header):
                turn = builder.read(counter)
                condition = builder.binary(">" if downward else "<", turn, stop)
            with self._inside(body, looping=True):
                # Stepping first lets `continue` jump straight to the header.
                builder.assign(counter, builder.binary("+", turn, steps.step))
                self.bind(statement.target, turn)
                self.run(statement.body)
            builder.block.append(Loop(header, condition, body))
