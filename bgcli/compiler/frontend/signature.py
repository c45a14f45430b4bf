"""Reads a kernel's annotations, and checks and flattens the arguments of a launch."""

import functools
import inspect
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from bgcli.compiler.frontend.program import I32, PADDED, Buffer, KernelError, Program, Value
from bgcli.kernels.language import TILE, Kernel

_BUILT_IN = {int: "int32", float: "float32", bool: "bool"}
_ARRAY_KINDS = ("array", "pixels", "tiles")


class Parameter(NamedTuple):
    name: str
    kind: str
    """An array kind, "constant", "group" for a named tuple, or a scalar's dtype."""
    group: Any = None
    members: tuple["Parameter", ...] = ()


def _parameter(name: str, annotation: Any) -> Parameter:
    if annotation in _BUILT_IN:
        return Parameter(name, _BUILT_IN[annotation])
    if isinstance(annotation, type) and issubclass(annotation, tuple):
        members = tuple(_parameter(*item) for item in annotation.__annotations__.items())
        return Parameter(name, "group", annotation, members)
    if len(get_args(annotation)) != 2:
        raise KernelError(f"parameter {name} needs one of the annotations in docs/kernels.md")
    return Parameter(name, get_args(annotation)[1])


@functools.cache
def parameters_of(kernel: Kernel) -> tuple[Parameter, ...]:
    declared = list(inspect.signature(kernel.function).parameters.values())[kernel.axes :]
    return tuple(_parameter(each.name, each.annotation) for each in declared)


@functools.cache
def _leaves_of(kernel: Kernel) -> tuple[tuple[int, Any, str, str], ...]:
    """For each array or number: its argument's place, its getter, its kind and its name."""

    def within(parameter: Parameter, path: tuple[str, ...]) -> Iterator[tuple[Any, str, str]]:
        for member in parameter.members:
            yield from within(member, (*path, member.name))
        if not parameter.members:
            yield path and operator.attrgetter(".".join(path)), parameter.kind, parameter.name

    parameters = enumerate(parameters_of(kernel))
    return tuple((place, *leaf) for place, each in parameters for leaf in within(each, ()))


def flatten(
    kernel: Kernel, arguments: Sequence[Any], named: dict[str, Any], array_type: Any
) -> tuple[tuple[Any, ...], list[Any]]:
    """Split arguments into what is fixed at compile time and what is passed at each launch."""
    parameters = parameters_of(kernel)
    rest = parameters[len(arguments) :]
    if len(arguments) + len(named) != len(parameters) or (
        named and any(parameter.name not in named for parameter in rest)
    ):
        expected = ", ".join(parameter.name for parameter in parameters)
        raise KernelError(f"{kernel.function.__name__} takes {expected}")
    if named:
        arguments = [*arguments, *(named[parameter.name] for parameter in rest)]
    fixed: list[Any] = []
    passed: list[Any] = []
    for place, member_of, kind, name in _leaves_of(kernel):
        argument = member_of(arguments[place]) if member_of else arguments[place]
        if kind == "constant":
            value = argument.item() if isinstance(argument, np.generic) else argument
            fixed.append((value, repr(value)))  # 1, 1.0 and True are equal, but compile apart
        elif kind not in _ARRAY_KINDS:
            passed.append(operator.index(argument) if "int" in kind else argument)
        elif isinstance(argument, array_type) and argument.flags.c_contiguous:
            free, known = _split_shape(kind, argument.shape)
            padded = getattr(argument.base, "dtype", None) is PADDED
            fixed.append((argument.dtype.char, len(free), known, padded))
            passed.append(argument)
            passed += free
        else:
            raise KernelError(
                f"{kernel.function.__name__}: {name} must be a contiguous array "
                f"on the device, got {type(argument).__name__}"
            )
    return tuple(fixed), passed


def _split_shape(kind: str, shape: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The extents that a launch passes, and those that are compiled in."""
    if kind == "tiles":
        if shape[-1] != TILE:
            raise KernelError(f"shape {shape} is not tiled; make Tiles with device.tiles")
        return (shape[0] * TILE,), shape[1:-1]
    return (shape[:-1], shape[-1:]) if kind == "pixels" else (shape, ())


def stand_ins(kernel: Kernel, fixed: tuple[Any, ...], program: Program) -> list[Any]:
    """Declare the program's arguments, and return what the tracer binds to the parameters."""
    remaining: Iterator[Any] = iter(fixed)

    def stand_in(parameter: Parameter) -> Any:
        if parameter.kind == "group":
            return parameter.group(*map(stand_in, parameter.members))
        if parameter.kind == "constant":
            return next(remaining)[0]
        if parameter.kind in _ARRAY_KINDS:
            dtype, free, known, padded = next(remaining)
            if dtype == "?":
                raise KernelError(f"{parameter.name} is an array of bool; view it as uint8")
            extents = [Value("argument", I32) for _ in range(free)]
            tiled = parameter.kind == "tiles"
            buffer = Buffer(parameter.name, np.dtype(dtype), (*extents, *known), tiled, padded)
            program.arguments += [buffer, *extents]
            return buffer
        scalar = Value("argument", np.dtype(parameter.kind))
        program.arguments.append(scalar)
        return scalar

    return [stand_in(parameter) for parameter in parameters_of(kernel)]
