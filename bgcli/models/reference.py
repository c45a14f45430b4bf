"""The methods and their parameters in words, from their declarations."""

from typing import Any

from bgcli.devices import get_device
from bgcli.models import DEFAULT_METHOD, METHODS, Subtractor
from bgcli.models.frame_checks import FrameShape

PARAMETER_COLUMNS = ("parameter", "default", "allowed", "meaning")


def describe(method: type[Subtractor]) -> dict[str, Any]:
    shape = FrameShape(1080, 1920, 3)
    return {
        "summary": method.summary,
        "default": method.name == DEFAULT_METHOD,
        "shadows": method.marks_shadows(),
        "warm_up": method.warm_up_text,
        "bytes_per_pixel": round(method(get_device("cpu"), {}).state_bytes(shape) / shape.pixels),
        "parameters": {
            each.name: {"default": each.default, "allowed": each.allowed, "help": each.help}
            for each in method.parameter_class.declared.values()
        },
    }


def parameter_rows(method: type[Subtractor]) -> list[tuple[str, str, str, str]]:
    return [
        (each.name, str(each.default).lower(), each.allowed, each.help)
        for each in method.parameter_class.declared.values()
    ]


def facts(method: type[Subtractor]) -> str:
    shadows = "Marks shadows" if method.marks_shadows() else "Does not mark shadows"
    size = describe(method)["bytes_per_pixel"]
    return f"{shadows}. Warm-up: {method.warm_up_text}. State: {size} bytes for each BGR pixel."


def reference_page() -> str:
    lines = [
        "# Parameters",
        "",
        "Set them with `--set NAME=VALUE`, in a config, or as keywords of `bgcli.create`.",
        "This page is the output of `bgcli algos --markdown`.",
    ]
    for method in METHODS.values():
        rows = [(f"`{name}`", *rest) for name, *rest in parameter_rows(method)]
        table = [PARAMETER_COLUMNS, ["---"] * len(PARAMETER_COLUMNS), *rows]
        lines += ["", f"## {method.name}", "", method.summary, facts(method), ""]
        lines += [f"| {' | '.join(row)} |" for row in table]
    return "\n".join(lines)
