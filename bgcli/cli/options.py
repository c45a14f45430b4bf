"""Options that several commands share. Use them as `device: Device = "auto"`."""

from typing import Annotated

import typer


def new_app(help: str | None = None) -> typer.Typer:
    """A command module's `app`. With one command it is that command, and with more a group."""
    return typer.Typer(help=help, add_completion=False, rich_markup_mode=None)


Device = Annotated[
    str,
    typer.Option(
        "--device", metavar="DEVICE", help="auto, cpu, cuda or cuda:N. Only auto ever falls back."
    ),
]
Threads = Annotated[
    int | None,
    typer.Option("--threads", metavar="N", min=1, help="CPU threads. Default: every core."),
]
BatchSize = Annotated[
    int | None,
    typer.Option("--batch", metavar="N", min=1, help="Frames at a time. It never changes results."),
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter. May be repeated."),
]
Config = Annotated[
    str | None,
    typer.Option(
        "--config", metavar="FILE|PRESET", help="Settings from TOML. Options on the line win."
    ),
]
