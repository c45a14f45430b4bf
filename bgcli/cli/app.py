"""The entry point: finds the command, and turns every way of ending into an exit status."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from bgcli import __version__
from bgcli.cli.console import complain, show_messages
from bgcli.errors import BgcliError, UsageError
from bgcli.interrupts import Interrupted, raise_on_signals
from bgcli.options import suggest

BROKEN_PIPE = 141  # as a shell reports SIGPIPE

# Each is a module of bgcli.cli with a Click group called `app`, imported only when it is used.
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
    except MemoryError:
        complain("out of memory; lower --batch or --scale, or close other programs")
    except OSError as error:
        if isinstance(error, BrokenPipeError) or error.errno == errno.EPIPE:
            return BROKEN_PIPE
        where = f"{error.filename}: " if error.filename else ""
        complain(f"{where}{error.strerror or error}; check the name, its permissions and the disk")
    return 1


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "--help"
    if name in ("--help", "-h"):
        print(_help(), file=sys.stdout if arguments else sys.stderr)
        return 0 if arguments else UsageError.exit_status
    if name == "--version":
        print(f"bgcli {__version__}")
        return 0
    if name not in COMMANDS:
        raise UsageError(f"{name!r} is not a command; {suggest(name, COMMANDS)}")
    app = import_module(f"bgcli.cli.{name}").app
    command = app.commands.get(name, app)
    try:
        with command.make_context(
            f"bgcli {name}", arguments[1:], help_option_names=["--help", "-h"]
        ) as context:
            command.invoke(context)
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.ClickException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", f"bgcli {name}")
        raise UsageError(f"{error.format_message().rstrip('.')}; see `{path} --help`") from None
    return 0


def _help() -> str:
    commands = "\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items())
    return (
        "Usage: bgcli COMMAND [OPTIONS]\n\n"
        "  Find what moves in a video, on the CPU or with CUDA.\n\n"
        "  bgcli run input.mp4 --out mask.mp4 --overlay overlay.mp4\n\n"
        f"Commands:\n{commands}\n\n"
        "Options:\n"
        "  --version   Show the version.\n"
        "  -h, --help  Show this text, or after a command, its options."
    )
