"""Lane masks for processors without mask registers: integers that are all ones or all zeros.

Left to itself, LLVM packs a mask into bytes at each branch and unpacks it at each use. It also
turns a blend and a store into a masked store, which is slow on AMD's processors.
"""

from bgcli.compiler.llvm.text import Function, Operand, bytes_of, constant, overload, type_name

REGISTER_BYTES = 32


def mask_element(lanes: int) -> str:
    """The integers of a mask that is kept for later."""
    return "i8" if lanes >= 32 else "i32"


def _is_mask(operand: Operand | int) -> bool:
    return isinstance(operand, Operand) and operand.element == "i1" and operand.lanes > 0


def _is_zero(operand: Operand) -> bool:
    return operand.text.removeprefix("splat (").removesuffix(")").split()[-1].strip("0x") == ""


def _integer_like(element: str) -> str:
    return f"i{8 * bytes_of(element)}"


class NarrowFunction(Function):
    """Callers still see masks of i1, but each stands for integers that LLVM cannot see through."""

    def __init__(self, lanes: int) -> None:
        super().__init__()
        self._carrier = mask_element(lanes)
        self._integers: dict[Operand, Operand] = {}
        self._compared: dict[Operand, set[Operand | int]] = {}

    def binary(self, instruction: str, left: Operand, right: Operand | int) -> Operand:
        if "cmp" not in instruction and (_is_mask(left) or _is_mask(right)):
            sides = left, right if isinstance(right, Operand) else constant("i1", right)
            one, other = (self._as_integers(side, self._narrowest(*sides)) for side in sides)
            return self._as_mask(super().binary(instruction, one, other))
        result = super().binary(instruction, left, right)
        if _is_mask(result) and left.element != "i1":
            self._integers[result] = self._as_integers(result, _integer_like(left.element))
            self._compared[result] = {left, right}
        return result

    def convert(self, instruction: str, operand: Operand, element: str) -> Operand:
        if not _is_mask(operand):
            return super().convert(instruction, operand, element)
        ones = self._as_integers(operand, _integer_like(element))
        counts = super().binary("sub", constant(ones.element, 0), ones)
        return counts if instruction == "zext" else super().convert("sitofp", counts, element)

    def select(self, condition: Operand, chosen: Operand, other: Operand) -> Operand:
        lanes = condition.lanes or chosen.lanes or other.lanes
        if lanes and chosen.element == "i1":
            kept = self.binary("and", self.binary("xor", condition, 1), other)
            return self.spread(
                self.binary("or", self.binary("and", condition, chosen), kept), lanes
            )
        is_min_or_max = self._compared.get(condition) == {chosen, other}
        if not condition.lanes or is_min_or_max:
            return super().select(condition, chosen, other)
        ones = self._as_integers(condition, _integer_like(chosen.element))
        if _is_zero(chosen):
            chosen, other, ones = other, chosen, super().binary("xor", ones, -1)
        if _is_zero(other):
            bits = self._recast(self.spread(chosen, lanes), ones.element)
            return self._recast(super().binary("and", bits, ones), chosen.element)
        chosen, other = self.spread(chosen, lanes), self.spread(other, lanes)
        if ones.element != "i16":
            return super().select(self._signs(ones), chosen, other)
        # There is no blend of 16-bit lanes.
        ones, chosen, other = (self._recast(each, "i8") for each in (ones, chosen, other))
        return self._recast(super().select(self._signs(ones), chosen, other), "i16")

    def bits(self, mask: Operand) -> Operand:
        return super().bits(self._signs(self._as_integers(mask, self._narrowest(mask))))

    def any(self, mask: Operand) -> Operand:
        ones = self._as_integers(mask, self._narrowest(mask))
        while ones.lanes * bytes_of(ones.element) > REGISTER_BYTES:
            half = ones.lanes // 2
            halves = (self.shuffle(ones, range(start, start + half)) for start in (0, half))
            ones = super().binary("or", *halves)
        if ones.element == "i16":
            ones = self._recast(ones, "i8")
        return super().binary("icmp ne", super().bits(self._signs(ones)), 0)

    def slot(self, element: str, lanes: int) -> Operand:
        return super().slot(self._carrier if element == "i1" and lanes else element, lanes)

    def load(self, pointer: Operand, element: str, lanes: int = 0) -> Operand:
        if element == "i1" and lanes:
            return self._as_mask(super().load(pointer, self._carrier, lanes))
        return super().load(pointer, element, lanes)

    def store(self, pointer: Operand, operand: Operand) -> None:
        kept = self._as_integers(operand, self._carrier) if _is_mask(operand) else operand
        super().store(pointer, kept)

    def blended(self, mask: Operand, value: Operand, pointer: Operand) -> Operand:
        return self._opaque(super().blended(mask, value, pointer))

    def _opaque(self, vector: Operand) -> Operand:
        floats = self._recast(vector, "float")
        floats = self.call(f"arithmetic.fence.{overload(floats)}", "float", floats.lanes, floats)
        return self._recast(floats, vector.element)

    def _narrowest(self, *masks: Operand) -> str:
        known = (self._integers[mask].element for mask in masks if mask in self._integers)
        return min(known, key=bytes_of, default=self._carrier)

    def _as_integers(self, mask: Operand, element: str) -> Operand:
        source = self._integers.get(mask, mask)
        if source.element == element:
            return source
        shrinks = bytes_of(element) < bytes_of(source.element)
        ones = super().convert("trunc" if shrinks else "sext", source, element)
        return self._opaque(ones) if mask.lanes and mask.text.startswith("%") else ones

    def _as_mask(self, ones: Operand) -> Operand:
        mask = self._signs(ones)
        self._integers[mask] = ones
        return mask

    def _signs(self, ones: Operand) -> Operand:
        return super().binary("icmp slt", ones, 0)

    def _recast(self, vector: Operand, element: str) -> Operand:
        lanes = vector.lanes * bytes_of(vector.element) // bytes_of(element)
        return self.emit(element, lanes, f"bitcast {vector} to {type_name(element, lanes)}")
