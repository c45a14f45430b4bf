"""Atomic operations in vector code. Where lanes and rows meet in one element, they are reduced."""

from typing import NamedTuple

from bgcli.compiler.llvm.memory import Memory, Place
from bgcli.compiler.llvm.text import Operand, constant, overload

_NOWHERE = Operand("ptr", 0, "null")


class _PartialSum(NamedTuple):
    """What one `atomic_add` in the source has gathered for the element that it named last."""

    address: Operand
    amounts: Operand
    zero: Operand


class Atomics:
    def __init__(self, memory: Memory, locks: bool) -> None:
        """Without `locks`, no other thread names the same elements."""
        self.code, self.memory, self.locks = memory.code, memory, locks
        self._partial_sums: list[_PartialSum] = []

    def update(
        self, place: Place, operation: str, value: Operand, active: Operand, wants_old: bool
    ) -> Operand:
        """`operation` is add, smin, smax, umin or umax."""
        code, element, lanes = self.code, place.element, self.memory.lanes
        if lanes > 1:
            value = code.spread(value, lanes)
        is_sum = operation == "add" and not wants_old and (self.locks or lanes > 1)
        if is_sum and not any(index.lanes for index in place.indices):
            self._gather(self.memory.first_address(place), value, active)
            return value
        if lanes == 1:
            return self._combine(operation, self.memory.first_address(place), value)
        values = code.slot_with(value)
        with self.memory.each_lane(place, active) as (lane, address):
            own = code.address(values, element, lane)
            code.store(own, self._combine(operation, address, code.load(own, element)))
        return code.load(values, element, lanes)

    def finish(self) -> None:
        for partial in self._partial_sums:
            self._hand_in(partial)

    def _gather(self, address: Operand, value: Operand, active: Operand) -> None:
        code, zero = self.code, value._replace(text="zeroinitializer")
        partial = _PartialSum(code.slot_from_start(_NOWHERE), code.slot_from_start(zero), zero)
        self._partial_sums.append(partial)
        with code.when(code.binary("icmp ne", code.load(partial.address, "ptr"), address)):
            self._hand_in(partial)
            code.store(partial.address, address)
        amounts = code.load(partial.amounts, zero.element, zero.lanes)
        added = code.select(active, value, constant(zero.element, 0))
        code.store(partial.amounts, code.binary("add", amounts, added))

    def _hand_in(self, partial: _PartialSum) -> None:
        code, element = self.code, partial.zero.element
        total = code.load(partial.amounts, element, partial.zero.lanes)
        if total.lanes:
            total = code.call(f"vector.reduce.add.{overload(total)}", element, 0, total)
        with code.when(code.binary("icmp ne", total, 0)):
            self._combine("add", code.load(partial.address, "ptr"), total)
        code.store(partial.amounts, partial.zero)

    def _combine(self, operation: str, address: Operand, amount: Operand) -> Operand:
        code, element = self.code, amount.element
        if self.locks:
            name = operation.removeprefix("s")
            return code.emit(element, 0, f"atomicrmw {name} {address}, {amount} monotonic")
        old = code.load(address, element)
        if operation == "add":
            code.store(address, code.binary("add", old, amount))
        else:
            code.store(address, code.call(f"{operation}.{element}", element, 0, old, amount))
        return old
