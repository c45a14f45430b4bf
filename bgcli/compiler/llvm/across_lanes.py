"""The primitives whose result depends on a vector's other active lanes."""

from bgcli.compiler.llvm.text import Function, Operand, constant, overload


def any_lane(code: Function, value: Operand, active: Operand) -> Operand:
    if not value.lanes:
        return value
    if value.element == "i1":
        return code.any(code.binary("and", active, value))
    bits = code.select(active, value, constant(value.element, 0))
    return code.call(f"vector.reduce.or.{overload(bits)}", bits.element, 0, bits)


def sum_to_lane(code: Function, value: Operand, active: Operand) -> Operand:
    """Sklansky's prefix sum, whose first steps stay within a register's halves."""
    sums, span = code.select(active, value, constant(value.element, 0)), 1
    while span < sums.lanes:
        picks = (n // span * span - 1 if n & span else sums.lanes for n in range(sums.lanes))
        sums = code.binary("add", sums, code.shuffle(sums, picks, "zeroinitializer"))
        span *= 2
    return sums


def sum_of_lanes(code: Function, value: Operand, active: Operand) -> Operand:
    sums = sum_to_lane(code, value, active)
    return code.emit(sums.element, 0, f"extractelement {sums}, i32 {sums.lanes - 1}")


ACROSS_LANES = {each.__name__: each for each in (any_lane, sum_to_lane, sum_of_lanes)}
