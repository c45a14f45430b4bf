"""Turns a function into a command, with a flag for each option that it takes."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bgcli.cli.console import progress, show_messages
from bgcli.jobs.settings import CommandOptions
from bgcli.options import REQUIRED, Option, Options, flag, option

if TYPE_CHECKING:
    from bgcli.media import Outputs

Command = Callable[..., None]


class JsonOption(CommandOptions):
    json: bool = option(False, "Print one JSON object on standard output.", flags=("--json",))


class Console(JsonOption):
    quiet: bool = option(False, "Print only warnings and errors.", flags=("--quiet", "-q"))

    def progress(
        self, unit: str = "frames"
    ) -> AbstractContextManager[Callable[[int, int | None], None]]:
        return progress(self.quiet, unit)

    def outputs(self, inputs: Any, **options: Any) -> "Outputs":
        """Outputs that leave standard output to --json."""
        from bgcli.media import Outputs

        return Outputs(inputs, json=self.json, **options)


def new_app(help: str | None = None) -> typer.Typer:
    """A command module's `app`. With one command it is that command, and with more a group."""
    return typer.Typer(help=help, add_completion=False, rich_markup_mode=None)


def command(app: typer.Typer, name: str | None = None) -> Callable[[Command], None]:
    """The function's parameters are Typer's arguments, and then `Options` classes."""

    def register(function: Command) -> None:
        parameters = inspect.signature(function).parameters.values()
        groups = {
            each.name: each.annotation
            for each in parameters
            if inspect.isclass(each.annotation) and issubclass(each.annotation, Options)
        }
        arguments = [each for each in parameters if each.name not in groups]
        flags = [_flag(each) for group in groups.values() for each in group.declared.values()]

        def call(**given: Any) -> None:
            show_messages(quiet=bool(given.get("quiet")))
            resolved = {
                key: group.resolve({each: given.pop(each) for each in group.declared})
                for key, group in groups.items()
            }
            function(**given, **resolved)

        call.__signature__ = inspect.Signature([*arguments, *flags])  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in (*arguments, *flags)}
        app.command(name or function.__name__, help=inspect.getdoc(function))(call)

    return register


def _flag(declared: Option) -> inspect.Parameter:
    """Typer hands over text, or None where nothing is given; the option checks it."""
    default, help = declared.default, declared.help
    spellings, metavar = declared.flags or (flag(declared.name),), None
    kind: Any = list[str] | None if declared.repeated else str | None
    if declared.kind is not bool:
        metavar = declared.metavar or _usual_metavar(declared)
        if default and default is not REQUIRED and "Default:" not in help:
            help += f" Default: {','.join(default) if isinstance(default, tuple) else default}."
    else:
        kind = bool | None
        if not declared.flags:
            spellings = (f"{flag(declared.name)}/{flag(f'no_{declared.name}')}",)
            help += "" if default is None else f" Default: {'on' if default else 'off'}."
    details = typer.Option(*spellings, metavar=metavar, help=help, show_default=False)
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if default is REQUIRED else None,
        annotation=Annotated[kind, details],
    )


def _usual_metavar(declared: Option) -> str:
    if declared.read:
        return declared.read.__name__.upper()
    return "NAME" if declared.choices else "FILE" if declared.kind is str else "N"
