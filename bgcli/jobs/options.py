"""How an option is declared, and how a value from the line, a config or a call is checked."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bgcli.errors import UsageError
from bgcli.media import parse_time
from bgcli.parameters import Parameter

Convert = Callable[[Any, str], Any]


@dataclass(frozen=True)
class Option:
    convert: Convert  # takes the value and the option's name
    metavar: str  # empty for a switch
    help: str
    repeated: bool = False


def option(default: Any, convert: Convert, metavar: str, help: str) -> Any:
    declared = Option(convert, metavar, help, repeated=convert is regions)
    return field(default=default, metadata={"option": declared})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def text(value: object, name: str) -> str:
    if isinstance(value, str | os.PathLike) and (found := os.fspath(value)) and "\0" not in found:
        return "-" if found == "/dev/stdout" else str(found)
    raise UsageError(f"{name} must be a name or path, got {value!r:.80}")


def word(value: object, name: str) -> str:
    return text(value, name).strip().lower()


def switch(value: object, name: str) -> Any:
    return Parameter(name, False, "").check(value)


def whole(low: int, high: float = math.inf) -> Convert:
    return lambda value, name: Parameter(name, low, "", low, high).check(value)


def number(low: float, high: float) -> Convert:
    return lambda value, name: Parameter(name, 0.0, "", low, high).check(value)


def share(value: object, name: str) -> Any:
    """A part of the picture: 0.25 or 25%."""
    if isinstance(value, str) and value.strip().endswith("%"):
        return number(0, 100)(value.strip()[:-1], f"{name} as a percentage") / 100
    return number(0, 1)(value, name)


def time(value: Any, name: str) -> float:
    return parse_time(value, name)


def words(*choices: str) -> Convert:
    def convert(value: object, name: str) -> tuple[str, ...]:
        listed = value if isinstance(value, list | tuple) else text(value, name).split(",")
        return tuple(Parameter(name, "", "", choices=choices).check(item) for item in listed)

    return convert


def regions(value: object, name: str) -> tuple[str, ...]:
    """One region or several, each as text. A region may also be given as a list of numbers."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return (text(value, name),)
    numbers = [isinstance(item, int | float) for item in value]
    points = [isinstance(item, list | tuple) and len(item) == 2 for item in value]
    if value and all(numbers):
        return (",".join(map(str, value)),)
    if value and all(points):
        return (" ".join(f"{x},{y}" for x, y in value),)
    return tuple(region for item in value for region in regions(item, name))
