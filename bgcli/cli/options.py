"""Turns a function into a command, with a flag for each option that it takes."""

import glob
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, get_args

import typer

from bgcli.cli.console import progress, show_messages
from bgcli.cli.help import SWITCH, Command, Group
from bgcli.jobs.settings import CommandOptions
from bgcli.options import REQUIRED, Option, Panel, flag, option

if TYPE_CHECKING:
    from bgcli.media import Outputs


class JsonOption(CommandOptions):
    json: bool = option(
        False, "Print one JSON object on standard output.", flags=("--json",), panel=Panel.GENERAL
    )


class Console(JsonOption):
    quiet: bool = option(
        False, "Print only warnings and errors.", flags=("--quiet", "-q"), panel=Panel.GENERAL
    )

    def progress(
        self, unit: str = "frames"
    ) -> AbstractContextManager[Callable[[int, int | None], None]]:
        return progress(self.quiet, unit)

    def outputs(self, inputs: Any, **options: Any) -> "Outputs":
        """Outputs that leave standard output to --json."""
        from bgcli.media import Outputs

        return Outputs(inputs, json=self.json, **options)


class Argument(NamedTuple):
    """Annotates a command's positional parameter, which is a `str` or a `list[str]`."""

    metavar: str
    help: str | None = None


def new_app(help: str | None = None) -> typer.Typer:
    """A command module's `app`. With one command it stands for that command."""
    return typer.Typer(cls=Group, help=help, add_completion=False)


def command(
    app: typer.Typer, name: str | None = None, *, in_panels: bool = False
) -> Callable[[Callable[..., None]], None]:
    """The function's parameters are arguments, and then `Options` classes."""

    def register(function: Callable[..., None]) -> None:
        parameters = inspect.signature(function).parameters.values()
        arguments = [_argument(each) for each in parameters if get_args(each.annotation)]
        groups = {
            each.name: each.annotation for each in parameters if not get_args(each.annotation)
        }
        options = [each for group in groups.values() for each in group.declared.values()]
        if in_panels:
            options.sort(key=lambda each: list(Panel).index(each.panel or Panel.GENERAL))
        signature = [*arguments, *(_flag(each, in_panels) for each in options)]

        def call(**given: Any) -> None:
            show_messages(quiet=bool(given.get("quiet")))
            resolved = {
                key: group.resolve({each: given.pop(each) for each in group.declared})
                for key, group in groups.items()
            }
            function(**given, **resolved)

        call.__signature__ = inspect.Signature(signature)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in signature}
        app.command(name or function.__name__, cls=Command, help=_description(function))(call)

    return register


def _description(function: Callable[..., None]) -> str:
    """Its docstring. Prose is wrapped to the terminal, and examples keep their lines."""
    paragraphs = (inspect.getdoc(function) or "").split("\n\n")
    return "\n\n".join(p if p.startswith("bgcli ") else p.replace("\n", " ") for p in paragraphs)


def _parameter(name: str, kind: Any, details: Any, *, required: bool) -> inspect.Parameter:
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if required else None,
        annotation=Annotated[kind, details],
    )


def _argument(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, (metavar, help) = get_args(parameter.annotation)
    callback = _expand_wildcards if kind == list[str] and os.name == "nt" else None
    details = typer.Argument(metavar=metavar, help=help, hidden=not help, callback=callback)
    return _parameter(parameter.name, kind, details, required=parameter.default is parameter.empty)


def _expand_wildcards(names: list[str] | None) -> list[str]:
    """Windows' shells leave * and ? to the program. Square brackets are only letters there."""
    from bgcli.media.images import natural_order

    matches = (glob.glob(name.replace("[", "[[]")) or [name] for name in names or ())  # noqa: PTH207
    return [name for found in matches for name in sorted(found, key=natural_order)]


def _flag(declared: Option, in_panels: bool) -> inspect.Parameter:
    """Typer hands over text, or None where nothing is given; the option checks it."""
    name, default, help = declared.name, declared.default, declared.help
    kind: Any = list[str] if declared.repeated else str
    spellings, metavar = declared.flags or (flag(name),), SWITCH
    if declared.kind is bool:
        kind, spellings = bool, declared.flags or (f"{flag(name)}/{flag(f'no_{name}')}",)
        if not declared.flags and default is not None:
            help += f" Default: {'on' if default else 'off'}."
    else:
        metavar = declared.metavar or _usual_metavar(declared)
        if default and default is not REQUIRED and "Default:" not in help:
            help += f" Default: {','.join(default) if isinstance(default, tuple) else default}."
    panel = declared.panel if in_panels else None
    details = typer.Option(*spellings, metavar=metavar, help=help, rich_help_panel=panel)
    return _parameter(name, kind | None, details, required=default is REQUIRED)


def _usual_metavar(declared: Option) -> str:
    if declared.read:
        return declared.read.__name__.upper()
    return "NAME" if declared.choices else "FILE" if declared.kind is str else "N"
