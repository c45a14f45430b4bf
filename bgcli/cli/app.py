"""The entry point: finds the command, and turns every way of ending into an exit status."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from bgcli import __version__
from bgcli.cli.console import complain, show_messages
from bgcli.cli.help import SWITCH, Command, Group
from bgcli.errors import BgcliError, UsageError
from bgcli.interrupts import Interrupted, raise_on_signals
from bgcli.options import suggest

BROKEN_PIPE = 141  # as a shell reports SIGPIPE

# Each is a module of bgcli.cli with a Typer called `app`, imported only when it is used.
COMMANDS = {
    "run": "Find what moves in a video: masks, objects, events and clips.",
    "batch": "Do the same for many files, each by itself.",
    "regions": "Draw regions, zones and lines with the mouse, for a config.",
    "compare": "Show several methods side by side.",
    "eval": "Score masks or methods against the truth.",
    "matte": "Replace a video's background, with soft edges.",
    "lbp": "Local binary patterns, and texture classes.",
    "haar": "Haar-like features, recognition and detection.",
    "bench": "Measure speed on this machine.",
    "algos": "List the methods and their parameters.",
    "doctor": "Check ffmpeg, CUDA and the compile cache.",
}


class _LazyCommands(Group):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            raise UsageError(f"{cmd_name!r} is not a command; {suggest(cmd_name, COMMANDS)}")
        return typer.main.get_command(import_module(f"bgcli.cli.{cmd_name}").app)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Lists the commands without importing them."""
        summaries = [Command(name, help=summary) for name, summary in COMMANDS.items()]
        listing = Group(commands=summaries, params=self.params, help=self.help)
        listing.format_help(ctx, formatter)


app = typer.Typer(
    name="bgcli",
    cls=_LazyCommands,
    add_completion=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"bgcli {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            metavar=SWITCH,
            help="Show the version.",
            callback=_show_version,
            is_eager=True,
        ),
    ] = False,
) -> None:
    """Find what moves in a video, on the CPU or with CUDA.

    bgcli run input.mp4 --out mask.mp4 --overlay overlay.mp4
    bgcli run --help
    """


def main() -> NoReturn:
    # Nothing here uses much linear algebra, and OpenBLAS's idle threads spin for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to clean up yet
    if os.name == "nt":  # its pipes and files would get a code page that lacks most letters
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    gc.disable()  # importing makes many objects and little garbage
    for name in COMMANDS.keys() & sys.argv[1:2]:
        import_module(f"bgcli.cli.{name}")
    gc.freeze()
    gc.enable()
    raise_on_signals()
    status = execute(sys.argv[1:])
    if status == BROKEN_PIPE:  # or Python complains when it flushes on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # or Python's last collections take a tenth of a second
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line in this process, and return its exit status."""
    show_messages()
    try:
        status = _dispatch(list(arguments))
        sys.stdout.flush()
        return status
    except BgcliError as error:
        complain(str(error))
        return error.exit_status
    except KeyboardInterrupt as stop:
        return 128 + (stop.signal if isinstance(stop, Interrupted) else signal.SIGINT)
    except SystemExit as end:
        if not isinstance(end.__context__, BrokenPipeError):  # which Rich turns into status 1
            raise
        return BROKEN_PIPE
    except MemoryError:
        complain("out of memory; lower --batch or --scale, or close other programs")
    except OSError as error:
        if isinstance(error, BrokenPipeError) or error.errno == errno.EPIPE:
            return BROKEN_PIPE
        where = f"{error.filename}: " if error.filename else ""
        complain(f"{where}{error.strerror or error}; check the name, its permissions and the disk")
    return 1


def _dispatch(arguments: list[str]) -> int:
    """Not `app()`, which gives every signal status 130, and a closed pipe status 1."""
    root = typer.main.get_command(app)
    if not arguments:
        with redirect_stdout(sys.stderr), suppress(typer.Exit):
            root.make_context("bgcli", ["--help"])
        return UsageError.exit_status
    try:
        with root.make_context("bgcli", [*arguments]) as context:
            root.invoke(context)
    except typer.Exit as end:
        return end.exit_code
    except typer.TyperException as error:
        named = " ".join(["bgcli", *(COMMANDS.keys() & arguments[:1])])
        path = getattr(getattr(error, "ctx", None), "command_path", named)
        raise UsageError(f"{error.format_message().rstrip('.')}; see `{path} --help`") from None
    return 0
