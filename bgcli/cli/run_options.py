"""The options that `run` and `batch` share, made from their declarations."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from bgcli.jobs.options import flag
from bgcli.jobs.run.settings import OPTIONS, Settings


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command's `**options` every option of `run`, as text, or None where not given."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    first = [parameter for parameter in own if parameter.kind is not parameter.KEYWORD_ONLY]
    parameters = [*first, *map(_parameter, OPTIONS), *own[len(first) :]]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _parameter(name: str) -> inspect.Parameter:
    declared, default = OPTIONS[name], getattr(Settings, name)
    kind: Any = list[str] | None if declared.repeated else str | None
    spelling, help = flag(name), declared.help
    if not declared.metavar:
        kind, spelling = bool | None, f"{flag(name)}/{flag(f'no_{name}')}"
        help += f" Default: {'on' if default else 'off'}."
    elif default:
        help += f" Default: {','.join(default) if isinstance(default, tuple) else default}."
    option = typer.Option(spelling, metavar=declared.metavar or None, help=help, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )
