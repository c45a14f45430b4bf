"""Writes a program as LLVM vector code, in which neighbours on the last axis are lanes.

A branch that lanes take differently runs both sides, each with a mask of its lanes.
"""

import contextlib
from collections.abc import Iterator

from bgcli.compiler.frontend.program import (
    MARGIN,
    Access,
    Assign,
    Block,
    Buffer,
    If,
    Jump,
    Loop,
    Program,
    Statement,
    Value,
    Variable,
    is_atomic,
    used_values,
    walk,
)
from bgcli.compiler.llvm.across_lanes import ACROSS_LANES
from bgcli.compiler.llvm.arithmetic import compute, ramp_of
from bgcli.compiler.llvm.atomics import Atomics
from bgcli.compiler.llvm.channels import HeldStores
from bgcli.compiler.llvm.memory import Memory, Place, Ramp
from bgcli.compiler.llvm.narrow_masks import NarrowFunction, mask_element
from bgcli.compiler.llvm.text import Function, Operand, Vectors, constant, constants, element_of
from bgcli.compiler.llvm.uniformity import Uniformity

# Running this many idle operations costs about as much as one mispredicted jump over them.
CHEAP_BRANCH = 32
BLENDED_STORE = 3  # operations: a load, a blend and a store


def vector_code(program: Program, lanes: int, *, vectors: Vectors, locks: bool) -> str:
    """A module with `void entry(words, begin, end)`, which runs a range of the grid's vectors.

    The 8-byte words are the grid's extents, and then the program's arguments.
    """
    writer = _Writer(program, lanes, vectors, locks)
    writer.write()
    return writer.code.module("define void @entry(ptr %words, i64 %begin, i64 %end)")


class _Writer:
    def __init__(self, program: Program, lanes: int, vectors: Vectors, locks: bool) -> None:
        self.program, self.lanes = program, lanes
        # AVX-512 has mask registers, and NEON selects bit by bit; only AVX2 needs help with masks.
        self.code = NarrowFunction(lanes) if vectors == "avx2" and lanes > 1 else Function()
        self.memory = Memory(self.code, lanes, masked_stores=vectors == "avx512")
        self.stores = HeldStores(self.memory)
        self.atomics = Atomics(self.memory, locks)
        self.uniformity = Uniformity(program, lanes)
        self.operands: dict[Value | Variable | Buffer, Operand] = {}
        self.ramps: dict[Value | Variable, Ramp | None] = {}
        self.loops: list[tuple[str, str]] = []
        self.active = constant("i1", 1)
        self.branch: Operand | None = None
        self.used = used_values(program.body)

    def write(self) -> None:
        code, program = self.code, self.program
        words = Operand("ptr", 0, "%words")

        def word(position: int, element: str) -> Operand:
            return code.load(code.address(words, "i64", constant("i64", position)), element)

        extents = [word(axis, "i64") for axis in range(len(program.indices))]
        for position, argument in enumerate(program.arguments, len(extents)):
            element = "ptr" if isinstance(argument, Buffer) else element_of(argument.dtype)
            self.operands[argument] = word(position, element)
        self._load_fixed_elements()
        self._pieces(Operand("i64", 0, "%begin"), Operand("i64", 0, "%end"), extents)
        self.atomics.finish()

    def _load_fixed_elements(self) -> None:
        """Read elements such as `scene[GAIN]` once, so that LLVM can hoist all work on them."""
        statements = list(walk(self.program.body))
        written = {each.buffer for each in statements if isinstance(each, Access)}
        written |= {
            each.detail for each in statements if isinstance(each, Value) and is_atomic(each)
        }
        for each in statements:
            match each:
                case Value("load", dtype, (Value("constant", detail=index),), buffer) if (
                    self.lanes > 1
                    and buffer.padded  # so it can be read even where no lane would
                    and index * dtype.itemsize < MARGIN
                    and buffer not in written
                ):
                    self.operands[each] = self._value(each)

    def _pieces(self, begin: Operand, end: Operand, extents: list[Operand]) -> None:
        """Run the body over a range of pieces, row by row."""
        code, lanes = self.code, self.lanes
        *outer, last = self.program.indices
        per_row = code.binary("udiv", code.binary("add", extents[-1], lanes - 1), lanes)
        cursor = code.slot_with(begin)
        with code.forever() as (_, rows_done):
            first = code.load(cursor, "i64")
            code.go_on_if(code.binary("icmp slt", first, end), rows_done)
            row = code.binary("udiv", first, per_row)
            row_start = code.binary("mul", row, per_row)
            row_end = code.call("smin.i64", "i64", 0, code.binary("add", row_start, per_row), end)
            for index, extent in zip(outer[::-1], extents[-2::-1], strict=True):
                self.operands[index] = code.convert(
                    "trunc", code.binary("urem", row, extent), "i32"
                )
                row = code.binary("udiv", row, extent)
            with code.forever() as (_, row_done):
                piece = code.load(cursor, "i64")
                code.go_on_if(code.binary("icmp slt", piece, row_end), row_done)
                code.store(cursor, code.binary("add", piece, 1))
                column = code.binary("mul", code.binary("sub", piece, row_start), lanes)
                start = self.operands[last] = code.convert("trunc", column, "i32")
                if lanes > 1:
                    columns = code.binary("add", start, constants("i32", range(lanes)))
                    self.operands[last], self.ramps[last] = columns, Ramp(start, 1)
                    left = code.binary("sub", extents[-1], column)
                    left = code.call("smin.i64", "i64", 0, left, constant("i64", lanes))
                    element = mask_element(lanes)
                    places = constants(element, range(lanes))
                    self.active = code.binary(
                        "icmp slt", places, code.convert("trunc", left, element)
                    )
                self.block(self.program.body)

    def operand(self, value: Value) -> Operand:
        if value.operation == "constant":
            return constant(element_of(value.dtype), value.detail)
        return self.operands[value]

    def block(self, block: Block) -> None:
        for statement in block:
            if isinstance(statement, If | Loop | Jump) or self._reads_held(statement):
                self.stores.release()
            match statement:
                case Value() if statement not in self.operands:
                    self.operands[statement] = self._value(statement)
                case Assign():
                    self._assign(statement)
                case Access(buffer, indices, None):
                    self.memory.prefetch(self._place(buffer, indices))
                case Access(buffer, indices, Value() as value):
                    place = self._place(buffer, indices)
                    self.stores.store(place, self.operand(value), self.active, self.branch)
                case If():
                    self._if(statement)
                case Loop():
                    self._loop(statement)
                case Jump(keyword):
                    top, end = self.loops[-1]
                    self.code.jump(end if keyword == "break" else top)
        self.stores.release()

    def _reads_held(self, statement: Statement) -> bool:
        buffer = statement.detail if isinstance(statement, Value) else None
        return isinstance(buffer, Buffer) and self.stores.holds(self.operands[buffer])

    def _value(self, value: Value) -> Operand:
        code, operation = self.code, value.operation
        operands = [self.operand(each) for each in value.operands]
        if operation == "read":
            variable = value.detail
            if variable.changes:
                return self._load_variable(variable)
            self.ramps[value] = self.ramps[variable]
            return self.operands[variable]
        if operation == "load":
            return self.memory.load(self._place(value.detail, value.operands), self.active)
        if is_atomic(value):
            name = operation.removeprefix("atomic_")
            if name != "add":
                name = ("s" if value.dtype.kind == "i" else "u") + name
            place = self._place(value.detail, value.operands[:-1])
            return self.atomics.update(place, name, operands[-1], self.active, value in self.used)
        if across := ACROSS_LANES.get(operation):
            return across(code, operands[0], self.active) if self.lanes > 1 else operands[0]
        ramps = [self.ramps.get(each) for each in value.operands]
        self.ramps[value] = ramp_of(code, value, operands, ramps, self.lanes)
        return compute(code, value, operands)

    def _lanes_of(self, variable: Variable) -> int:
        return self.lanes if variable in self.uniformity.varying else 0

    def _load_variable(self, variable: Variable) -> Operand:
        element = element_of(variable.dtype)
        return self.code.load(self.operands[variable], element, self._lanes_of(variable))

    def _assign(self, statement: Assign) -> None:
        code, variable = self.code, statement.variable
        value = self.operand(statement.value)
        if not variable.changes:
            self.operands[variable], self.ramps[variable] = value, self.ramps.get(statement.value)
            return
        value = code.spread(value, self._lanes_of(variable))
        if statement.declares:
            self.operands[variable] = code.slot(value.element, value.lanes)
        if statement in self.uniformity.masked:
            assert self.branch
            value = code.select(self.branch, value, self._load_variable(variable))
        code.store(self.operands[variable], value)

    def _place(self, buffer: Buffer, indices: tuple[Value, ...]) -> Place:
        return Place(
            self.operands[buffer],
            element_of(buffer.dtype),
            [each if isinstance(each, int) else self.operand(each) for each in buffer.shape],
            [self.operand(index) for index in indices],
            [self.ramps.get(index) for index in indices],
            buffer.tiled,
            buffer.padded,
            self._is_own_tile(buffer, indices),
        )

    def _is_own_tile(self, buffer: Buffer, indices: tuple[Value, ...]) -> bool:
        own_pixel = self.lanes > 1 and self.program.indices == [indices[0]]
        return buffer.tiled and own_pixel and self.uniformity.varying.isdisjoint(indices[1:])

    @contextlib.contextmanager
    def _only(self, condition: Operand) -> Iterator[None]:
        outer = self.active, self.branch
        self.active = self.code.binary("and", self.active, condition)
        self.branch = self.code.binary("and", self.branch, condition) if self.branch else condition
        yield
        self.active, self.branch = outer

    def _if(self, statement: If) -> None:
        code = self.code
        condition = self.operand(statement.condition)
        opposite = code.binary("xor", condition, 1)
        for test, block in ((condition, statement.then), (opposite, statement.otherwise)):
            if not block:
                continue
            with contextlib.ExitStack() as scope:
                if not test.lanes:
                    scope.enter_context(code.when(test))
                else:
                    scope.enter_context(self._only(test))
                    if not self._is_cheap(block):
                        scope.enter_context(code.when(code.any(self.active)))
                self.block(block)

    def _is_cheap(self, block: Block) -> bool:
        """Whether a block is short, and harmless when no lane wants it."""
        work = 0
        for statement in walk(block):
            match statement:
                case Value("load", _, indices, buffer) | Access(buffer, indices):
                    if not self._is_own_tile(buffer, indices):
                        return False
                case Loop():
                    return False
                case Value("read"):
                    continue
            if is_atomic(statement):
                return False
            work += BLENDED_STORE if isinstance(statement, Access) else 1
        return work <= CHEAP_BRANCH

    def _loop(self, statement: Loop) -> None:
        code = self.code
        varies = statement.condition in self.uniformity.varying
        if varies:
            running = code.slot_with(code.spread(constant("i1", 1), self.lanes))
        with code.forever() as (top, end), contextlib.ExitStack() as scope:
            if varies:
                scope.enter_context(self._only(code.load(running, "i1", self.lanes)))
            self.block(statement.header)
            condition = self.operand(statement.condition)
            if varies:
                scope.enter_context(self._only(condition))
                code.store(running, self.active)
                condition = code.any(self.active)
            code.go_on_if(condition, end)
            self.loops.append((top, end))
            self.block(statement.body)
            self.loops.pop()
