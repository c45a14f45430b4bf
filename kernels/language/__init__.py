"""The words that kernels share: declarations, types and primitives. See docs/kernels.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np

TILE = 64
"""Pixels in one tile of a `Tiles` array."""

Number: TypeAlias = Any
"""One scalar of any of the types below, or a truth value."""
Registers: TypeAlias = Any
"""A list or tuple of numbers whose length is known at compile time."""

# How a kernel receives each argument, besides `int` (i32), `float` (f32) and `bool`.
Array: TypeAlias = Annotated[Any, "array"]
Pixels: TypeAlias = Annotated[Any, "pixels"]
Tiles: TypeAlias = Annotated[Any, "tiles"]
Constant: TypeAlias = Annotated[Any, "constant"]
Unsigned: TypeAlias = Annotated[Any, "uint32"]
Double: TypeAlias = Annotated[Any, "float64"]

u8: Any = np.uint8
i8: Any = np.int8
u16: Any = np.uint16
i16: Any = np.int16
u32: Any = np.uint32
i32: Any = np.int32
u64: Any = np.uint64
i64: Any = np.int64
f32: Any = np.float32
f64: Any = np.float64


@dataclass(frozen=True, eq=False)
class Kernel:
    """A function that a device runs once for each index of a grid."""

    function: Callable[..., None]
    axes: int
    lanes: int
    narrow_lanes: int
    local_atomics: bool


def kernel(
    *, axes: int, lanes: int, narrow_lanes: int = 32, local_atomics: bool = False
) -> Callable[[Callable[..., None]], Kernel]:
    """Declare a kernel whose first `axes` parameters are its place in the grid.

    A CPU runs `lanes` neighbours of the last axis at once, but without AVX-512, which has more and
    wider registers, at most `narrow_lanes`. `local_atomics` promises that only elements with the
    same first index meet in an atomic, which spares a CPU the locking.
    """
    return lambda function: Kernel(function, axes, lanes, min(lanes, narrow_lanes), local_atomics)


@dataclass(frozen=True)
class Primitive:
    """An operation that each device supplies."""

    name: str

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.name} works only inside a kernel")


sqrt = Primitive("sqrt")
floor = Primitive("floor")
rint = Primitive("rint")
count_ones = Primitive("count_ones")
trailing_zeros = Primitive("trailing_zeros")
saturating_add = Primitive("saturating_add")
loop = Primitive("loop")
any_lane = Primitive("any_lane")
sum_to_lane = Primitive("sum_to_lane")
sum_of_lanes = Primitive("sum_of_lanes")
atomic_add = Primitive("atomic_add")
atomic_min = Primitive("atomic_min")
atomic_max = Primitive("atomic_max")
prefetch = Primitive("prefetch")


def clamp(value: Number, low: Number, high: Number) -> Number:
    return min(max(value, low), high)


def mirror(index: Number, size: Number) -> Number:
    """Reflect an index at the borders without repeating the edge."""
    last = size - 1
    return max(last - abs(last - abs(index)), 0)


def to_byte(value: Number) -> Number:
    """Round half to even and saturate."""
    return u8(rint(clamp(value, 0.0, 255.0)))


def scramble(bits: Number) -> Number:
    """Mix a u32 so that each input bit moves every output bit (Wellons's lowbias32 constants)."""
    bits = (bits ^ (bits >> 16)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * 0x846CA68B
    return bits ^ (bits >> 16)


def random_bits(seed: Number, frame: Number, pixel: Number, draw: Number) -> Number:
    """32 random bits that depend on nothing but the arguments."""
    stream = scramble(scramble(u32(seed) + u32(draw) * 0x9E3779B9) ^ u32(frame))
    return scramble(u32(pixel) * 0x9E3779B9 + stream)


def unit_interval(bits: Number) -> Number:
    """Turn random bits into a float in [0, 1)."""
    return f32(i32(bits >> 8)) * 2.0**-24
