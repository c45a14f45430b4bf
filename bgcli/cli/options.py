"""Turns a function into a command, with a flag for each option that it takes."""

import glob
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import click

from bgcli.cli.console import progress, show_messages
from bgcli.jobs.settings import CommandOptions
from bgcli.options import REQUIRED, Option, flag, option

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


class Argument(NamedTuple):
    """Annotates a command's positional parameter, which is a `str` or a `list[str]`."""

    metavar: str
    help: str | None = None


def new_app(help: str | None = None) -> click.Group:
    """A command module's `app`. With one command it stands for that command."""
    return click.Group(help=help, no_args_is_help=False)


def command(app: click.Group, name: str | None = None) -> Callable[[Command], None]:
    """The function's parameters are arguments, and then `Options` classes."""

    def register(function: Command) -> None:
        parameters = inspect.signature(function).parameters.values()
        arguments = [_argument(each) for each in parameters if get_args(each.annotation)]
        groups = {
            each.name: each.annotation for each in parameters if not get_args(each.annotation)
        }
        flags = [_flag(each) for group in groups.values() for each in group.declared.values()]

        def call(**parsed: Any) -> None:
            show_messages(quiet=bool(parsed.get("quiet")))
            given = {
                key: list(x) or None if isinstance(x, tuple) else x for key, x in parsed.items()
            }
            resolved = {
                key: group.resolve({each: given.pop(each) for each in group.declared})
                for key, group in groups.items()
            }
            function(**given, **resolved)

        title, help = name or function.__name__, inspect.getdoc(function)
        app.add_command(click.Command(title, callback=call, params=[*arguments, *flags], help=help))

    return register


def _argument(parameter: inspect.Parameter) -> click.Parameter:
    kind, (metavar, help) = get_args(parameter.annotation)
    count, required = -1 if kind == list[str] else 1, parameter.default is parameter.empty
    shown = (metavar if required else f"[{metavar}]") + "..." * (count < 0)
    callback = _expand_wildcards if count < 0 and os.name == "nt" else None
    return click.Argument(
        [parameter.name], required, help, nargs=count, metavar=shown, callback=callback
    )


def _expand_wildcards(_: object, __: object, names: tuple[str, ...]) -> tuple[str, ...]:
    """Windows' shells leave * and ? to the program. Square brackets are only letters there."""
    from bgcli.media.images import natural_order

    matches = (glob.glob(name.replace("[", "[[]")) or [name] for name in names)  # noqa: PTH207
    return tuple(name for found in matches for name in sorted(found, key=natural_order))


def _flag(declared: Option) -> click.Parameter:
    """Click hands over text, or None where nothing is given; the option checks it."""
    name, default, help = declared.name, declared.default, declared.help
    if declared.kind is bool:
        if not declared.flags and default is not None:
            help += f" Default: {'on' if default else 'off'}."
        spellings = declared.flags or (f"{flag(name)}/{flag(f'no_{name}')}",)
        return click.Option([name, *spellings], is_flag=True, default=None, help=help)
    if default and default is not REQUIRED and "Default:" not in help:
        help += f" Default: {','.join(default) if isinstance(default, tuple) else default}."
    return click.Option(
        [name, *(declared.flags or [flag(name)])],
        multiple=declared.repeated,
        required=default is REQUIRED,
        metavar=declared.metavar or _usual_metavar(declared),
        help=help,
    )


def _usual_metavar(declared: Option) -> str:
    if declared.read:
        return declared.read.__name__.upper()
    return "NAME" if declared.choices else "FILE" if declared.kind is str else "N"
