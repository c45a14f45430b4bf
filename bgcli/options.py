"""An option is declared once. Flags, --set, configs, checks, types and the reference follow.

class Blur(Options):
    radius: float = option(2.0, "in pixels", 0, 100)
"""

import difflib
import math
import numbers
import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from types import UnionType
from typing import Any, ClassVar, Self, dataclass_transform, get_args

from bgcli.errors import UsageError

Reader = Callable[[Any, str], Any]
"""Takes what the user gave and the option's name. Returns the value, or raises UsageError."""

REQUIRED: Any = ...
_TRUTH = {
    **dict.fromkeys(["true", "yes", "on", "1"], True),
    **dict.fromkeys(["false", "no", "off", "0"], False),
}


class Panel(StrEnum):
    """Where a long --help shows an option. The most used come first."""

    BATCH = "The batch"
    VIDEOS = "Masks and videos"
    METHOD = "Method and presets"
    EVENTS = "Events"
    TRACKS = "Objects and tracks"
    COUNTS = "Counts and measures"
    SELECTION = "Where and when"
    SPEED = "Speed"
    CLEAN_UP = "Mask clean-up"
    MODEL = "The background model"
    SOURCE = "Cameras and other sources"
    GENERAL = "General"


@dataclass(frozen=True)
class Option:
    """Its bounds are inclusive. By itself, it checks one argument of a function."""

    name: str
    default: Any
    help: str = ""
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    read: Reader | None = None  # for what is no switch, number, choice or path
    metavar: str = ""
    repeated: bool = False  # on the command line
    flags: tuple[str, ...] = ()  # where they are not made from the name
    panel: Panel | None = None
    annotation: Any = None

    @property
    def kind(self) -> Any:
        """The type of its values, leaving None aside."""
        if isinstance(self.annotation, UnionType):
            return get_args(self.annotation)[0]
        return self.annotation or type(self.default)

    @property
    def allowed(self) -> str:
        if self.kind is bool:
            return "true or false"
        if self.choices:
            return f"{', '.join(self.choices[:-1])} or {self.choices[-1]}"
        kind = "a whole number" if self.kind is int else "a number"
        if self.high == math.inf:
            return kind if self.low == -math.inf else f"{kind} from {self.low:.10g} up"
        return f"{kind} from {self.low:.10g} to {self.high:.10g}"

    def check(self, given: object, name: str = "") -> Any:
        """The value of `given`, which may be text. `name` is what a message calls the option."""
        if self.read or (self.kind is str and not self.choices):
            read: Reader = self.read or path
            return read(given, name or self.name)
        value = self._convert(given)
        if value is None:
            raise UsageError(f"{name or self.name} must be {self.allowed}, got {given!r}")
        return value

    def _convert(self, given: object) -> Any:
        text = str(given).strip().lower()
        if self.kind is bool:
            return _TRUTH.get(text)
        if self.choices:
            return text if text in self.choices else None
        if isinstance(given, bool) or not isinstance(given, numbers.Real | str):
            return None
        try:
            number = float(given)
        except (ValueError, OverflowError):
            return None
        if not (math.isfinite(number) and self.low <= number <= self.high):
            return None
        if self.kind is int:
            return int(number) if number.is_integer() else None
        return number


def option(
    default: object, help: str, low: float = -math.inf, high: float = math.inf, **details: Any
) -> Any:
    """An attribute of an `Options` class, which names it. `details` are those of `Option`."""
    return Option("", default, help, low, high, **details)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """Values that stay as they are. `resolve` makes them from what a user gave.

    Subclasses are not made into dataclasses, since each of those adds to the time to start.
    """

    declared: ClassVar[dict[str, Option]] = {}
    owner: ClassVar[str] = "this"  # for messages

    def __init_subclass__(cls) -> None:
        annotations = cls.__annotations__  # from Python 3.14, reading them changes vars(cls)
        declared = {
            name: replace(each, name=name, annotation=annotations[name])
            for name, each in vars(cls).items()
            if isinstance(each, Option)
        }
        for base in cls.__bases__:
            inherited = getattr(base, "declared", {})
            declared |= {name: inherited[name] for name in inherited if name not in declared}
        cls.declared = declared

    def __init__(self, **values: Any) -> None:
        if unknown := values.keys() - self.declared.keys():
            raise TypeError(f"{type(self).__name__} has no option {min(unknown)}")
        vars(self).update({name: each.default for name, each in self.declared.items()} | values)
        self.check()

    @classmethod
    def resolve(cls, given: Mapping[str, Any]) -> Self:
        spelt = respelt(given, cls.declared)
        refuse_unknown(spelt, cls.declared, f"{cls.owner} has no parameter")
        return cls(**{name: cls.declared[name].check(value) for name, value in spelt.items()})

    def check(self) -> None:
        """Refuse values that cannot work together."""

    def changed(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{name} cannot be changed; make a new model with it")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({values})"


def path(value: str | os.PathLike[str], name: str) -> str:
    if isinstance(value, str | os.PathLike) and (found := os.fspath(value)) and "\0" not in found:
        return "-" if found == "/dev/stdout" else str(found)
    raise UsageError(f"{name} must be a name or path, got {value!r:.80}")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def respelt(given: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Keys that differ from a name only in case, dashes and underscores become that name."""
    by_letters = {_letters(name): name for name in names}
    return {by_letters.get(_letters(key), key): value for key, value in given.items()}


def _letters(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower())


def refuse_unknown(given: Collection[str], known: Collection[str], complaint: str) -> None:
    """Name all unknown keys at once."""
    if unknown := [name for name in given if name not in known]:
        names = ", ".join(map(repr, unknown))
        raise UsageError(f"{complaint} {names}; {suggest(unknown[0], known)}")


def suggest(wrong: str, names: Collection[str]) -> str:
    """The remedy for a name that is not among `names`."""
    close = difflib.get_close_matches(wrong, names, n=1, cutoff=0.75)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"
