"""Small pieces of LLVM's text form: types, vectors, branches and stack slots."""

import contextlib
import struct
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from bgcli.compiler.frontend.program import DType

Vectors = Literal["avx512", "avx2", "neon"]
"""The instructions that code is shaped for. Code for any of them runs on every processor."""


class Operand(NamedTuple):
    element: str
    lanes: int
    """0 for a scalar."""
    text: str

    @property
    def type(self) -> str:
        return type_name(self.element, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def type_name(element: str, lanes: int) -> str:
    return f"<{lanes} x {element}>" if lanes else element


def element_of(dtype: DType) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" else f"i{dtype.itemsize * 8}"


def bytes_of(element: str) -> int:
    return {"float": 4, "double": 8}.get(element) or max(int(element[1:]) // 8, 1)


def constant(element: str, number: Any) -> Operand:
    if element in ("float", "double"):
        return Operand(element, 0, "0x" + struct.pack(">d", number).hex())
    return Operand(element, 0, str(int(number)))


def constants(element: str, numbers: Iterable[int]) -> Operand:
    items = [f"{element} {int(number)}" for number in numbers]
    return Operand(element, len(items), f"<{', '.join(items)}>")


def overload(operand: Operand) -> str:
    """The suffix that picks an intrinsic for an operand's type."""
    element = {"float": "f32", "double": "f64"}.get(operand.element, operand.element)
    return f"v{operand.lanes}{element}" if operand.lanes else element


class Function:
    """The text of one function, built line by line."""

    def __init__(self) -> None:
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._declarations: set[str] = set()
        self._count = 0
        self._known: dict[str, Operand] = {}
        """Results at hand here, by their expressions. Repeats would only cost LLVM time."""
        self._callees: dict[Function, str] = {}
        self._shared_slots: dict[tuple[str, str, int], Operand] = {}
        self.effects = 0
        """Changes with every store, call and jump."""

    def module(self, head: str) -> str:
        unlikely = '!0 = !{!"branch_weights", i32 1, i32 100}'
        return "\n".join([self._definition(head), *sorted(self._declarations), unlikely])

    def _definition(self, head: str) -> str:
        return "\n".join([f"{head} nounwind {{", *self._slots, *self._lines, "ret void", "}"])

    def call_own(self, callee: "Function", *arguments: Operand) -> None:
        """Call a function of this module, whose parameters are named `%a0`, `%a1` and so on.

        It saves the registers that it uses, so the caller spills nothing for a call that is rare.
        """
        if callee not in self._callees:
            name = self._callees[callee] = f"preserve_allcc void @{self.fresh()}"
            parameters = ", ".join(f"{each.type} %a{n}" for n, each in enumerate(arguments))
            head = f"define internal {name}({parameters}) noinline optsize #0"
            self._declarations |= {callee._definition(head), *callee._declarations}
        self.do(f"call {self._callees[callee]}({', '.join(map(str, arguments))})")

    def fresh(self) -> str:
        self._count += 1
        return f"n{self._count}"

    def do(self, line: str) -> None:
        self._lines.append(line)
        self.effects += 1

    def emit(self, element: str, lanes: int, expression: str) -> Operand:
        if result := self._known.get(expression):
            return result
        result = Operand(element, lanes, f"%{self.fresh()}")
        self._lines.append(f"{result.text} = {expression}")
        if expression.startswith("atomicrmw"):
            self.effects += 1
        elif not expression.startswith("load"):
            self._known[expression] = result
        return result

    def binary(self, instruction: str, left: Operand, right: Operand | int) -> Operand:
        other = right if isinstance(right, Operand) else constant(left.element, right)
        lanes = left.lanes or other.lanes
        element = "i1" if "cmp" in instruction else left.element
        left, other = self.spread(left, lanes), self.spread(other, lanes)
        return self.emit(element, lanes, f"{instruction} {left}, {other.text}")

    def convert(self, instruction: str, operand: Operand, element: str) -> Operand:
        target = type_name(element, operand.lanes)
        return self.emit(element, operand.lanes, f"{instruction} {operand} to {target}")

    def select(self, condition: Operand, chosen: Operand, other: Operand) -> Operand:
        lanes = condition.lanes or chosen.lanes or other.lanes
        sides = f"{self.spread(chosen, lanes)}, {self.spread(other, lanes)}"
        return self.emit(chosen.element, lanes, f"select {condition}, {sides}")

    def call(self, name: str, element: str, lanes: int, *arguments: Operand) -> Operand:
        head = f"{type_name(element, lanes)} @llvm.{name}"
        self._declarations.add(f"declare {head}({', '.join(each.type for each in arguments)})")
        line = f"call {head}({', '.join(map(str, arguments))})"
        if element == "void":
            self.do(line)
            return Operand(element, 0, "")
        return self.emit(element, lanes, line)

    def spread(self, operand: Operand, lanes: int) -> Operand:
        """A scalar in every lane; a vector as it is."""
        if operand.lanes or not lanes:
            return operand
        if not operand.text.startswith("%"):
            return Operand(operand.element, lanes, f"splat ({operand})")
        one = f"insertelement <1 x {operand.element}> poison, {operand}, i32 0"
        return self.shuffle(self.emit(operand.element, 1, one), [0] * lanes)

    def shuffle(self, vector: Operand, picks: Iterable[int], more: str = "poison") -> Operand:
        """Picks past the end of `vector` are from the vector of its type that is named `more`."""
        order = constants("i32", picks)
        line = f"shufflevector {vector}, {vector.type} {more}, {order}"
        return self.emit(vector.element, order.lanes, line)

    def interleave(self, vectors: list[Operand]) -> Operand:
        """The first lane of each vector, then the second of each, and so on."""
        count, lanes = len(vectors), vectors[0].lanes
        while len(vectors) > 2:
            pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
            vectors = [self.shuffle(a, range(2 * a.lanes), b.text) for a, b in pairs]
        order = (n * lanes + lane for lane in range(lanes) for n in range(count))
        return self.shuffle(vectors[0], order, vectors[1].text)

    def bits(self, mask: Operand) -> Operand:
        return self.emit(f"i{mask.lanes}", 0, f"bitcast {mask} to i{mask.lanes}")

    def any(self, mask: Operand) -> Operand:
        return self.binary("icmp ne", self.bits(mask), 0)

    def slot(self, element: str, lanes: int) -> Operand:
        """Room on the stack, which LLVM turns into a register where it can."""
        pointer = Operand("ptr", 0, f"%{self.fresh()}")
        self._slots.append(f"{pointer.text} = alloca {type_name(element, lanes)}, align 64")
        return pointer

    def shared_slot(self, name: str, element: str, lanes: int) -> Operand:
        """One slot for all who fill it and read it at once."""
        if (name, element, lanes) not in self._shared_slots:
            self._shared_slots[name, element, lanes] = self.slot(element, lanes)
        return self._shared_slots[name, element, lanes]

    def slot_with(self, operand: Operand) -> Operand:
        pointer = self.slot(operand.element, operand.lanes)
        self.store(pointer, operand)
        return pointer

    def slot_from_start(self, initial: Operand) -> Operand:
        """A slot that is filled once, when the function begins."""
        pointer = self.slot(initial.element, initial.lanes)
        self._slots.append(f"store {initial}, {pointer}")
        return pointer

    def address(self, pointer: Operand, element: str, offset: Operand) -> Operand:
        return self.emit("ptr", 0, f"getelementptr {element}, {pointer}, {offset}")

    def load(self, pointer: Operand, element: str, lanes: int = 0) -> Operand:
        return self.emit(element, lanes, f"load {type_name(element, lanes)}, {pointer}, align 1")

    def store(self, pointer: Operand, operand: Operand) -> None:
        self.do(f"store {operand}, {pointer}, align 1")

    def blended(self, mask: Operand, value: Operand, pointer: Operand) -> Operand:
        """`value` in the lanes of `mask`, and what `pointer` holds in the others."""
        return self.select(mask, value, self.load(pointer, value.element, value.lanes))

    def jump(self, label: str, then_start: str | None = None) -> None:
        self.do(f"br label %{label}")
        self.do(f"{then_start or self.fresh()}:")

    def go_on_if(self, condition: Operand, otherwise: str, *, unlikely: bool = False) -> None:
        onward, weights = self.fresh(), ", !prof !0" if unlikely else ""
        self.do(f"br {condition}, label %{onward}, label %{otherwise}{weights}")
        self.do(f"{onward}:")

    @contextlib.contextmanager
    def when(self, condition: Operand, *, unlikely: bool = False) -> Iterator[None]:
        end = self.fresh()
        self.go_on_if(condition, end, unlikely=unlikely)
        with self._scope():
            yield
        self.jump(end, end)

    @contextlib.contextmanager
    def forever(self) -> Iterator[tuple[str, str]]:
        """A loop; gives the labels of its top and of its way out."""
        top, end = self.fresh(), self.fresh()
        self.jump(top, top)
        with self._scope():
            yield top, end
        self.jump(top, end)

    @contextlib.contextmanager
    def _scope(self) -> Iterator[None]:
        """What is computed within is not at hand afterwards."""
        count = len(self._known)
        yield
        while len(self._known) > count:
            self._known.popitem()

    @contextlib.contextmanager
    def counting(self, stop: Operand) -> Iterator[tuple[Operand, str]]:
        """A loop from 0 up to an unsigned `stop`; gives its count, and the label of its way out."""
        counter = self.slot_with(constant(stop.element, 0))
        with self.forever() as (_, end):
            count = self.load(counter, stop.element)
            self.go_on_if(self.binary("icmp ult", count, stop), end)
            self.store(counter, self.binary("add", count, 1))
            yield count, end
