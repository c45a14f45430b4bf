"""Readers for options' values, as they come from the command line, a config or a call.

The type that a reader takes is the one that editors show for the option's keyword.
"""

import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from bgcli.errors import UsageError
from bgcli.options import Option, Reader, path
from bgcli.presets import key_name


def word(value: str, name: str) -> str:
    return path(value, name).strip().lower()


def words(*choices: str) -> Reader:
    """Several, as a list or with commas between them. With no `choices`, any will do."""
    check = Option("", "", choices=choices).check if choices else word

    def read(value: str | Sequence[str], name: str) -> tuple[str, ...]:
        texts: Any = value if isinstance(value, list | tuple) else [value]
        return tuple(check(each, name) for text in texts for each in path(text, name).split(","))

    return read


def paths(
    value: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], name: str
) -> tuple[str, ...]:
    listed: Any = value if isinstance(value, list | tuple) else [value]
    return tuple(path(each, name) for each in listed)


def share(value: float | str, name: str) -> Any:
    """A part of the picture: 0.25 or 25%."""
    if isinstance(value, str) and value.strip().endswith("%"):
        return Option(f"{name} as a percentage", 0.0, "", 0, 100).check(value.strip()[:-1]) / 100
    return Option(name, 0.0, "", 0, 1).check(value)


def time(value: float | str, name: str) -> float:
    from bgcli.media import parse_time  # --help does without NumPy where it can

    return parse_time(value, name)


def moment(value: float | str | datetime, name: str) -> float | datetime:
    from bgcli.media.times import parse_moment

    return parse_moment(value, name)


def value_range(value: str | Sequence[float], name: str) -> tuple[float, float]:
    from bgcli.media import parse_range

    return parse_range(value, name)


def size(value: str, name: str) -> tuple[int, int]:
    """Two numbers as in 100x40, or one for both."""
    found = re.fullmatch(r"([0-9]{1,5})(?:\s*[x,\xd7]\s*([0-9]{1,5}))?", str(value).strip().lower())
    sides = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not min(sides):
        raise UsageError(f"{name} must be two numbers from 1 up, such as 24x16; got {value!r}")
    return sides


def region(value: str | os.PathLike[str] | Sequence[Any], name: str) -> tuple[str, ...]:
    """One region or several, each as text. A region may also be given as a list of numbers."""
    listed: Any = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(listed, list | tuple):
        return (path(listed, name),)
    if listed and all(isinstance(item, int | float) for item in listed):
        return (",".join(map(str, listed)),)
    if listed and all(isinstance(item, list | tuple) and len(item) == 2 for item in listed):
        return (" ".join(f"{x},{y}" for x, y in listed),)
    return tuple(each for item in listed for each in region(item, name))


def named_places(value: str | Sequence[str] | Mapping[str, Any], name: str) -> tuple[str, ...]:
    """One or several of NAME=PLACE, or a table of them. One without a name is numbered."""
    if isinstance(value, Mapping):
        value = [f"{key}={text}" for key, each in value.items() for text in region(each, name)]
    places: dict[str, str] = {}
    for text in region(value, name):
        label, equals, place = map(str.strip, text.partition("="))
        if not equals:
            label, place = str(len(places) + 1), label
        if not (label and place and label.isprintable()) or ";" in label:
            raise UsageError(f"{name} must be NAME=PLACE, with no ; in the name; got {text!r}")
        if label in places:
            raise UsageError(f"{name} has the name {label!r} twice; give each its own")
        places[label] = place
    return tuple(f"{label}={place}" for label, place in places.items())


def joined_places(earlier: Sequence[str], later: Sequence[str]) -> tuple[str, ...]:
    """Two results of `named_places`. Of one name the later stays; an empty `later` clears all."""
    by_name = {place.partition("=")[0]: place for place in (*earlier, *later)}
    return tuple(by_name.values()) if later else ()


def clock(value: str | datetime, name: str) -> str:
    """A date and time, or a pattern that finds one in a file's name."""
    from bgcli.media.time_of_day import check_clock

    check_clock(text := str(value).strip(), name)
    return text


def assignments(value: Mapping[str, object] | Sequence[str], name: str) -> dict[str, object]:
    """A table, or the KEY=VALUE pairs of --set, whose values stay text. The last of a key wins."""
    if isinstance(value, Mapping):
        return {key_name(str(key)): each for key, each in value.items()}
    if not isinstance(value, str | list | tuple):
        raise UsageError(f"{name} must be a table of names and values, got {value!r}")
    table: dict[str, object] = {}
    for assignment in [value] if isinstance(value, str) else map(str, value):
        key, equals, text = assignment.partition("=")
        if not (key_name(key) and equals and text.strip()):
            raise UsageError(f"--set needs KEY=VALUE, such as history=200; got {assignment!r}")
        table[key_name(key)] = text.strip()
    return table
