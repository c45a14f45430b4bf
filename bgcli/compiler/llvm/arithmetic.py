"""A program's arithmetic in LLVM, on scalars and vectors alike, and the ramps that it keeps."""

from bgcli.compiler.frontend.program import COMPARISONS, I32, Value
from bgcli.compiler.llvm.memory import Ramp
from bgcli.compiler.llvm.text import Function, Operand, constant, element_of, overload

# For floats, signed integers, and unsigned ones or truth values.
_INSTRUCTIONS = {
    "+": ("fadd", "add", "add"),
    "-": ("fsub", "sub", "sub"),
    "*": ("fmul", "mul", "mul"),
    "/": ("fdiv", "", ""),
    "//": ("", "sdiv", "udiv"),
    "&": ("", "and", "and"),
    "|": ("", "or", "or"),
    "^": ("", "xor", "xor"),
    "<<": ("", "shl", "shl"),
    ">>": ("", "ashr", "lshr"),
    "<": ("fcmp olt", "icmp slt", "icmp ult"),
    "<=": ("fcmp ole", "icmp sle", "icmp ule"),
    ">": ("fcmp ogt", "icmp sgt", "icmp ugt"),
    ">=": ("fcmp oge", "icmp sge", "icmp uge"),
    "==": ("fcmp oeq", "icmp eq", "icmp eq"),
    "!=": ("fcmp une", "icmp ne", "icmp ne"),
}
_INTRINSICS = {"sqrt": "sqrt", "floor": "floor", "rint": "rint", "count_ones": "ctpop"}


def compute(code: Function, value: Value, operands: list[Operand]) -> Operand:
    operation, first = value.operation, operands[0]
    kind = value.operands[0].dtype.kind
    family = {"f": 0, "i": 1}.get(kind, 2)

    def intrinsic(name: str, *flags: Operand) -> Operand:
        return code.call(f"{name}.{overload(first)}", first.element, first.lanes, first, *flags)

    if operation == "cast":
        return _cast(code, value, first)
    if operation == "select":
        return code.select(*operands)
    if operation in ("min", "max"):
        comparison = _INSTRUCTIONS["<" if operation == "min" else ">"][family]
        return code.select(code.binary(comparison, *operands), *operands)
    if operation == "abs":
        return intrinsic("fabs") if kind == "f" else intrinsic("abs", constant("i1", 0))
    if operation == "saturating_add":
        left, right = (code.spread(each, first.lanes or operands[1].lanes) for each in operands)
        name = f"{'s' if kind == 'i' else 'u'}add.sat.{overload(left)}"
        return code.call(name, left.element, left.lanes, left, right)
    if operation == "trailing_zeros":
        return intrinsic("cttz", constant("i1", 0))
    if operation in _INTRINSICS:
        return intrinsic(_INTRINSICS[operation])
    if operation == "//" and _divides_as_doubles(value, operands):
        sign = "s" if kind == "i" else "u"
        doubles = [code.convert(f"{sign}itofp", each, "double") for each in operands]
        return code.convert(f"fpto{sign}i", code.binary("fdiv", *doubles), first.element)
    assert operation in COMPARISONS or value.dtype.kind == kind
    return code.binary(_INSTRUCTIONS[operation][family], *operands)


def _divides_as_doubles(value: Value, operands: list[Operand]) -> bool:
    """CPUs have no vector integer division, and doubles are exact up to 32 bits."""
    is_vector = any(operand.lanes for operand in operands)
    return is_vector and value.dtype.itemsize <= 4 and value.operands[1].operation != "constant"


def _cast(code: Function, value: Value, operand: Operand) -> Operand:
    source, target = value.operands[0].dtype, value.dtype
    element = element_of(target)
    if element == operand.element:
        return operand
    grows = source.kind == "b" or target.itemsize > source.itemsize
    if source.kind == "f" and target.kind == "f":
        instruction = "fpext" if grows else "fptrunc"
    elif source.kind == "f":
        instruction = "fptosi" if target.kind == "i" else "fptoui"
    elif target.kind == "f":
        instruction = "sitofp" if source.kind == "i" else "uitofp"
    else:
        instruction = ("sext" if source.kind == "i" else "zext") if grows else "trunc"
    return code.convert(instruction, operand, element)


def ramp_of(
    code: Function, value: Value, operands: list[Operand], ramps: list[Ramp | None], lanes: int
) -> Ramp | None:
    """The ramp of a result, when one operand is a ramp and the other is the same in all lanes."""
    varying = [side for side, operand in enumerate(operands) if operand.lanes]
    if value.dtype != I32 or len(varying) != 1 or len(operands) > 2:
        return None
    side = varying[0]
    ramp = ramps[side]
    if ramp is None:
        return None
    operation = value.operation
    scalars = [ramp.first if operand.lanes else operand for operand in operands]
    if operation in ("+", "-"):
        step = -ramp.step if operation == "-" and side == 1 else ramp.step
        return Ramp(compute(code, value, scalars), step, ramp.holds)
    if operation == "*" and value.operands[1 - side].operation == "constant":
        step = ramp.step * value.operands[1 - side].detail
        return Ramp(compute(code, value, scalars), step, ramp.holds)
    if operation not in ("min", "max", "abs"):
        return None
    ends = [ramp.first, code.binary("add", ramp.first, ramp.step * (lanes - 1))]
    lowest, highest = ends if ramp.step > 0 else ends[::-1]
    if operation == "min":
        holds = code.binary("icmp sle", highest, operands[1 - side])
    else:
        holds = code.binary("icmp sge", lowest, 0 if operation == "abs" else operands[1 - side])
    return ramp._replace(holds=code.binary("and", holds, ramp.holds) if ramp.holds else holds)
