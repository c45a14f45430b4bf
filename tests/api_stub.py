"""Writes bgcli/__init__.pyi from the options' declarations: python -m tests.api_stub

Editors read that file, since they can follow neither lazy imports nor `**options`.
"""

import inspect
import re
from pathlib import Path

import bgcli
from bgcli.jobs.matte.settings import MatteSettings
from bgcli.jobs.run import Settings
from bgcli.models import DEFAULT_METHOD, METHODS
from bgcli.options import path

STUB = Path(bgcli.__file__).with_suffix(".pyi")
HEAD = """\
# Written by `python -m tests.api_stub` from the options' declarations.
import collections.abc
import datetime
import os
from typing import Any, Literal, TypedDict, Unpack, overload

from bgcli.devices import Device
from bgcli.errors import BgcliError as BgcliError, UsageError as UsageError
from bgcli.jobs.runner import Progress
from bgcli.media import Pixels, Source
from bgcli.media.reading.arrays import Frames
from bgcli.models import Subtractor
"""
# The functions that take `**options`, with their source's type and the options' class.
JOBS = {
    "run": ("Source", Settings),
    "watch": ("Source | Frames", Settings),
    "matte": ("Source | Pixels", MatteSettings),
}


def spelling(annotation, imports):
    """A type as source text. bgcli's own classes are added to `imports`."""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    imports.update(re.findall(r"\b(bgcli[\w.]*)\.(\w+)", text))
    return re.sub(r"\b(bgcli[\w.]*|typing)\.", "", text)


def keywords(name, options, imports):
    lines = [f"class {name}(TypedDict, total=False):"]
    for key, declared in options.declared.items():
        if declared.choices:
            taken = f"Literal{list(declared.choices)}"
        elif declared.read or declared.kind is str:
            value, _ = inspect.signature(declared.read or path).parameters.values()
            taken = spelling(value.annotation, imports)
        else:
            taken = declared.kind.__name__
        taken += " | None" * (not name.endswith("Parameters"))  # in a job, None is unset
        lines.append(f"    {'set' if key == 'parameters' else key}: {taken}")
    return "\n".join(lines)


def function(name, parameters, returned):
    doc = inspect.getdoc(getattr(bgcli, name)).replace("\n", "\n    ").replace("    \n", "\n")
    return f'def {name}({parameters}) -> {returned}:\n    """{doc}"""'


def create_overloads(imports):
    common = "device: str | Device = ..., threads: int | None = ..., seed: int = ..., "
    common += "shadows: bool = ..., clean_up: CleanUp | None = ..."
    assert re.findall(r"(\w+):", common) == list(inspect.signature(bgcli.create).parameters)[1:-1]
    classes, overloads = [], []
    for name, method in METHODS.items():
        table = f"_{method.parameter_class.__name__}"
        classes.append(keywords(table, method.parameter_class, imports))
        algo = f"algo: Literal[{name!r}]" + " = ..." * (name == DEFAULT_METHOD)
        returned = spelling(method, imports)
        own = f"**parameters: Unpack[{table}]"
        overloads.append(f"def create({algo}, *, {common}, {own}) -> {returned}: ...")
    any_method = f"algo: str = ..., *, {common}, **parameters: Any"
    overloads.append(function("create", any_method, "Subtractor"))
    return [*classes, "\n".join(f"@overload\n{each}" for each in overloads)]


def stub_text():
    imports = set()
    parts, tables = create_overloads(imports), {}
    for name in JOBS.keys() & bgcli.__all__:
        options = JOBS[name][1]
        tables[options.__name__] = keywords(f"_{options.__name__}", options, imports)
    parts += [tables[name] for name in sorted(tables)]
    plain = []
    for name, home in bgcli._HOMES.items():
        if name in JOBS:
            source, options = JOBS[name]
            returned = inspect.signature(getattr(bgcli, name)).return_annotation
            parameters = f"source: {source}, *, progress: Progress | None = ..., "
            parameters += "rows: collections.abc.Collection[str] | None = ..., " * (name == "run")
            parameters += f"**options: Unpack[_{options.__name__}]"
            parts.append(function(name, parameters, spelling(returned, imports)))
        elif name != "create":
            plain.append(f"from {home} import {name} as {name}")
    lines = [f"from {home} import {name}" for home, name in sorted(imports)]
    return "\n\n".join([HEAD + "\n".join([*lines, *plain]), "__version__: str", *parts]) + "\n"


if __name__ == "__main__":
    STUB.write_text(stub_text(), newline="\n")
