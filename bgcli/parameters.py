"""Parameters are declared once; --set, configs, checks and the reference all come from that."""

import difflib
import math
import numbers
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from bgcli.errors import UsageError

_TRUTH = {
    **dict.fromkeys(["true", "yes", "on", "1"], True),
    **dict.fromkeys(["false", "no", "off", "0"], False),
}


@dataclass(frozen=True)
class Parameter:
    """A setting whose type is that of its default. Its bounds are inclusive."""

    name: str
    default: bool | int | float | str
    help: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        if isinstance(self.default, bool):
            return "true or false"
        if self.choices:
            return f"{', '.join(self.choices[:-1])} or {self.choices[-1]}"
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        if self.high == math.inf:
            return f"{kind} from {self.low:.10g} up"
        return f"{kind} from {self.low:.10g} to {self.high:.10g}"

    def check(self, given: object) -> Any:
        """The value of `given`, which may be text."""
        value = self._convert(given)
        if value is None:
            raise UsageError(f"{self.name} must be {self.allowed}, got {given!r}")
        return value

    def _convert(self, given: object) -> Any:
        text = str(given).strip().lower()
        if isinstance(self.default, bool):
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
        if isinstance(self.default, int):
            return int(number) if number.is_integer() else None
        return number


class Values(SimpleNamespace):
    """Checked values. Arrays are sized by them, so they stay as they are."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{name} cannot be changed; make a new model with it")

    def replace(self, **changes: object) -> Any:
        return Values(**vars(self) | changes)


def resolve(declared: Sequence[Parameter], given: Mapping[str, object], owner: str) -> Any:
    """Every parameter's value as an attribute: the given one, checked, or the default."""
    by_name = {parameter.name: parameter for parameter in declared}
    spelt = respelt(given, by_name)
    if unknown := [name for name in spelt if name not in by_name]:
        names = ", ".join(map(repr, unknown))
        raise UsageError(f"{owner} has no parameter {names}; {suggest(unknown[0], by_name)}")
    values = {parameter.name: parameter.default for parameter in declared}
    values |= {name: by_name[name].check(value) for name, value in spelt.items()}
    return Values(**values)


def respelt(given: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Keys that differ from a name only in case, dashes and underscores become that name."""
    by_letters = {_letters(name): name for name in names}
    return {by_letters.get(_letters(key), key): value for key, value in given.items()}


def _letters(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower())


def suggest(wrong: str, names: Collection[str]) -> str:
    """The remedy for a name that is not among `names`."""
    close = difflib.get_close_matches(wrong, names, n=1, cutoff=0.75)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"
