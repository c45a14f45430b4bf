"""The rare sides of wide moves, at the ends of rows and arrays. Each is a function that all of a
kernel's accesses share, which keeps compiling short and the hot path free of their work."""

import contextlib
import functools
from collections.abc import Iterator

from bgcli.compiler.llvm.text import Function, Operand, constant, constants


def lane_bits(code: Function, mask: Operand) -> Operand:
    bits = code.bits(mask)
    return bits if mask.lanes == 64 else code.convert("zext", bits, "i64")


@contextlib.contextmanager
def each_bit(code: Function, bits: Operand) -> Iterator[Operand]:
    """A loop over the places of the ones."""
    remaining = code.slot_with(bits)
    with code.forever() as (_, end):
        left = code.load(remaining, "i64")
        code.go_on_if(code.binary("icmp ne", left, 0), end)
        code.store(remaining, code.binary("and", left, code.binary("sub", left, 1)))
        yield code.call("cttz.i64", "i64", 0, left, constant("i1", 1))


def _parameters(*kinds: str) -> list[Operand]:
    return [Operand(kind, 0, f"%a{n}") for n, kind in enumerate(kinds)]


@functools.cache
def copy_inside() -> Function:
    """Copies to `copy` those of `count` bytes at `source` that lie from `begin` up to `end`."""
    code = Function()
    copy, source, count, begin, end = _parameters("ptr", "ptr", "i64", "ptr", "ptr")
    with code.counting(count) as (place, _):
        address = code.address(source, "i8", place)
        is_inside = code.binary("icmp uge", address, begin), code.binary("icmp ult", address, end)
        with code.when(code.binary("and", *is_inside)):
            code.store(code.address(copy, "i8", place), code.load(address, "i8"))
    return code


@functools.cache
def copy_clamped(element: str, lanes: int, step: int, stride: int, width: int) -> Function:
    """Lays out in `copy` what the lanes in `mask` would find at `source`, had their `indices` kept
    going by `step` from `first`. An index is `stride` elements, of which `width` are wanted."""
    code = Function()
    kinds = "ptr", "ptr", "i1", "ptr", "i32", "i64"
    copy, source, is_inside, indices, first, mask = _parameters(*kinds)
    missing = code.slot_with(mask)
    with code.when(is_inside):
        code.store(copy, code.load(source, element, lanes * step * stride))
        ramp = code.binary("add", first, constants("i32", range(0, lanes * step, step)))
        strays = code.binary("icmp ne", code.load(indices, "i32", lanes), ramp)
        code.store(missing, code.binary("and", mask, lane_bits(code, strays)))
    with each_bit(code, code.load(missing, "i64")) as lane:
        index = code.binary("sub", code.load(code.address(indices, "i32", lane), "i32"), first)
        offset = code.binary("mul", code.convert("sext", index, "i64"), stride)
        found = code.load(code.address(source, element, offset), element, width)
        code.store(code.address(copy, element, code.binary("mul", lane, step * stride)), found)
    return code


@functools.cache
def store_some(element: str) -> Function:
    """Stores the `values` of the lanes in `mask`, `gap` elements apart from `target` on."""
    code = Function()
    target, gap, values, mask = _parameters("ptr", "i64", "ptr", "i64")
    with each_bit(code, mask) as lane:
        value = code.load(code.address(values, element, lane), element)
        code.store(code.address(target, element, code.binary("mul", lane, gap)), value)
    return code
