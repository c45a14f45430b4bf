"""Array accesses in vector code: one wide move where lanes lie side by side, else one by one."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from bgcli.compiler.frontend.program import MARGIN
from bgcli.compiler.llvm import borders
from bgcli.compiler.llvm.text import Function, Operand, bytes_of, constant, constants, overload
from bgcli.kernels.language import TILE

# Past this many elements between lanes, a wide load reads more than it saves.
WIDEST_STEP = 16
CACHE_LINE = 64


class Ramp(NamedTuple):
    """An index that is `first + step * lane`, provided that `holds` is true or absent.

    A clamped or mirrored index is a ramp everywhere but at the borders.
    """

    first: Operand
    step: int
    holds: Operand | None = None


class Place(NamedTuple):
    """The elements that the lanes name."""

    pointer: Operand
    element: str
    shape: list[Operand | int]
    indices: list[Operand]
    ramps: list[Ramp | None]
    tiled: bool
    padded: bool
    own_tile: bool
    """Each lane names its own pixel of a tiled array, and all name the same field."""


class Run(NamedTuple):
    """Elements at even distances."""

    axis: int
    """The one that varies."""
    ramp: Ramp
    gap: int
    """The elements from lane to lane."""

    @property
    def stride(self) -> int:
        """The elements from index to index."""
        return self.gap // self.ramp.step


class Memory:
    def __init__(self, code: Function, lanes: int, masked_stores: bool) -> None:
        self.code = code
        self.lanes = lanes
        self.masked_stores = masked_stores
        self._last_load: tuple[Any, ...] = ()

    def load(self, place: Place, active: Operand) -> Operand:
        code, element, lanes = self.code, place.element, self.lanes
        if not any(index.lanes for index in place.indices):
            return code.load(self.first_address(place), element)
        if place.own_tile:
            return code.load(self.first_address(place), element, lanes)
        run = self.run_of(place)
        if run is None:
            return self._gather(place, active)
        channel, width = 0, 1
        if run.axis == len(place.shape) - 2 and place.indices[-1].text.isdigit():
            channel, width = int(place.indices[-1].text), run.stride
            place = place._replace(indices=[*place.indices[:-1], constant("i32", 0)])
        if self._last_load[:3] != (place, active, code.effects):  # else it has all the channels
            wide = self._load_wide(place, run, width, active)
            self._last_load = place, active, code.effects, wide
        return code.shuffle(self._last_load[3], range(channel, lanes * run.gap, run.gap))

    def _load_wide(self, place: Place, run: Run, width: int, active: Operand) -> Operand:
        """One move: from the array, or at a border from a copy in which the lanes are mended."""
        code, element, ramp = self.code, place.element, run.ramp
        count, address = self.lanes * run.gap, self.first_address(place)
        # Some lane is active, and its element is in the array, so the load ends within the margin.
        is_safe = place.padded and count * bytes_of(element) <= MARGIN
        checks = [ramp.holds] if ramp.holds else []
        checks += [] if is_safe else [self._is_inside(place, run.gap)]
        if not checks:
            return code.load(address, element, count)
        source = code.slot_with(address)
        regular = functools.reduce(functools.partial(code.binary, "and"), checks)
        with code.when(code.binary("xor", regular, 1), unlikely=True):
            copy = code.shared_slot("copy", element, count)
            if ramp.holds:
                indices = code.shared_slot("indices", "i32", self.lanes)
                code.store(indices, place.indices[run.axis])
                callee = borders.copy_clamped(element, self.lanes, ramp.step, run.stride, width)
                lanes = indices, ramp.first, borders.lane_bits(code, active)
                code.call_own(callee, copy, address, self._is_inside(place, run.gap), *lanes)
            else:
                size = constant("i64", count * bytes_of(element))
                end = code.address(place.pointer, element, self._size(place))
                code.call_own(borders.copy_inside(), copy, address, size, place.pointer, end)
            code.store(source, copy)
        return code.load(code.load(source, "ptr"), element, count)

    def store(self, place: Place, value: Operand, active: Operand, branch: Operand | None) -> None:
        """`branch` is `active` with the lanes past the grid's end, or None outside any branch."""
        code = self.code
        if not value.lanes and not any(index.lanes for index in place.indices):
            code.store(self.first_address(place), value)
            return
        value = code.spread(value, self.lanes)
        if place.own_tile:  # tiles are padded, and no other thread has a share in one
            address = self.first_address(place)
            code.store(address, code.blended(branch, value, address) if branch else value)
            return
        run = self.run_of(place)
        if run is None:
            self._scatter(place, value, active)
            return
        _, ramp, gap = run
        address, is_regular = self.first_address(place), ramp.holds or constant("i1", 1)
        is_done = self.is_whole_run(place, active)
        with code.when(is_done):  # a masked store is slower, even when no lane is masked
            self._store_all(address, value, gap)
        if self.masked_stores:
            with code.when(code.binary("xor", is_regular, is_done)):
                self._store_masked(address, value, active, gap)
            is_done = is_regular
        if self.masked_stores and not ramp.holds:
            return
        with code.when(code.binary("xor", is_done, 1), unlikely=True):
            if ramp.holds:
                self._scatter(place, value, active)
            else:
                values = code.shared_slot("copy", value.element, self.lanes)
                code.store(values, value)
                lanes = values, borders.lane_bits(code, active)
                code.call_own(
                    borders.store_some(value.element), address, constant("i64", gap), *lanes
                )

    def is_whole_run(self, place: Place, active: Operand) -> Operand:
        """Whether every lane is active, and names its own element of the run."""
        code, run = self.code, self.run_of(place)
        assert run
        all_active = code.binary("icmp eq", code.bits(active), -1)
        return code.binary("and", all_active, run.ramp.holds) if run.ramp.holds else all_active

    def prefetch(self, place: Place) -> None:
        """Ask for each cache line that the lanes would read. The address need not be valid."""
        code, run = self.code, self.run_of(place)
        size = self.lanes * (run.gap if run else 1) * bytes_of(place.element)
        first = self.first_address(place)
        hints = [constant("i32", hint) for hint in (0, 2, 1)]  # to read, into L2, as data
        for offset in range(0, size, CACHE_LINE):
            line = code.address(first, "i8", constant("i64", offset))
            code.call("prefetch.p0", "void", 0, line, *hints)

    def _store_all(self, address: Operand, value: Operand, gap: int) -> None:
        code, span = self.code, range((self.lanes - 1) * gap + 1)
        if gap == 1:
            code.store(address, value)
        elif self.masked_stores:
            self._store_masked(address, value, code.spread(constant("i1", 1), self.lanes), gap)
        else:
            spaced = code.shuffle(value, (position // gap for position in span))
            ours = constants("i1", (position % gap == 0 for position in span))
            old = code.load(address, value.element, len(span))
            code.store(address, code.select(ours, spaced, old))

    def _store_masked(self, address: Operand, value: Operand, active: Operand, gap: int) -> None:
        code, span = self.code, range(self.lanes * gap)
        spaced, mask = (code.shuffle(x, (n // gap for n in span)) for x in (value, active))
        mask = code.binary("and", mask, constants("i1", (n % gap == 0 for n in span)))
        name = f"masked.store.{overload(spaced)}.p0"
        code.call(name, "void", 0, spaced, address, constant("i32", 1), mask)

    def _gather(self, place: Place, wanted: Operand) -> Operand:
        code, element = self.code, place.element
        values = code.slot_with(Operand(element, self.lanes, "zeroinitializer"))
        with self.each_lane(place, wanted) as (lane, address):
            code.store(code.address(values, element, lane), code.load(address, element))
        return code.load(values, element, self.lanes)

    def _scatter(self, place: Place, value: Operand, active: Operand) -> None:
        code, element = self.code, place.element
        values = code.slot_with(value)
        with self.each_lane(place, active) as (lane, address):
            code.store(address, code.load(code.address(values, element, lane), element))

    @contextlib.contextmanager
    def each_lane(self, place: Place, mask: Operand) -> Iterator[tuple[Operand, Operand]]:
        """A loop over the lanes in `mask`; gives the lane and its element's address."""
        code = self.code
        spilled = [code.slot_with(index) if index.lanes else None for index in place.indices]
        with borders.each_bit(code, borders.lane_bits(code, mask)) as lane:
            indices = [
                code.load(code.address(slot, "i32", lane), "i32") if slot else index
                for index, slot in zip(place.indices, spilled, strict=True)
            ]
            yield lane, code.address(place.pointer, place.element, self._offset(place, indices))

    def run_of(self, place: Place) -> Run | None:
        varying = [axis for axis, index in enumerate(place.indices) if index.lanes]
        if place.tiled or len(varying) != 1:
            return None
        axis = varying[0]
        ramp, inner = place.ramps[axis], place.shape[axis + 1 :]
        known = [extent for extent in inner if isinstance(extent, int)]
        if ramp is None or len(known) != len(inner):
            return None
        gap = ramp.step * math.prod(known)
        return Run(axis, ramp, gap) if 0 < gap <= WIDEST_STEP else None

    def _is_inside(self, place: Place, gap: int) -> Operand:
        """Whether a wide load stays within the array. It may well read past the row."""
        code = self.code
        starts = code.binary("sub", self._size(place), self.lanes * gap - 1)
        starts = code.call("smax.i64", "i64", 0, starts, constant("i64", 0))
        return code.binary("icmp ult", self._first_offset(place), starts)

    def _size(self, place: Place) -> Operand:
        return functools.reduce(
            functools.partial(self.code.binary, "mul"), map(self._wide, place.shape)
        )

    def _first_offset(self, place: Place) -> Operand:
        firsts = []
        for index, ramp in zip(place.indices, place.ramps, strict=True):
            if index.lanes and not ramp:
                index = self.code.emit("i32", 0, f"extractelement {index}, i32 0")
            firsts.append(ramp.first if ramp else index)
        return self._offset(place, firsts)

    def first_address(self, place: Place) -> Operand:
        return self.code.address(place.pointer, place.element, self._first_offset(place))

    def _offset(self, place: Place, indices: list[Operand]) -> Operand:
        code = self.code
        places, shape = [self._wide(index) for index in indices], place.shape
        if place.tiled:
            tile = code.binary("ashr", places[0], TILE.bit_length() - 1)
            places = [tile, *places[1:], code.binary("and", places[0], TILE - 1)]
            shape = [*shape, TILE]
        offset = places[0]
        for index, extent in zip(places[1:], shape[1:], strict=True):
            offset = code.binary("add", code.binary("mul", offset, self._wide(extent)), index)
        return offset

    def _wide(self, number: Operand | int) -> Operand:
        if isinstance(number, int):
            return constant("i64", number)
        return self.code.convert("sext", number, "i64")
