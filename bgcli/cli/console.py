"""Everything that commands print. Results go to standard output, and the rest to standard error."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer

DAMAGED = 3

log = logging.getLogger("bgcli")


def one_line(text: str) -> str:
    """Text that is safe to show: no password, line break or terminal code."""
    text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    if re.search(r"//|[:;][/\\]|[@=]|rtsp|http", text, re.IGNORECASE):  # the import is slow
        from bgcli.media.addresses import redact

        return redact(text)
    return text


def complain(message: str) -> None:
    print(f"bgcli: error: {one_line(message)}", file=sys.stderr)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(f"bgcli: {level}{one_line(record.getMessage())}", file=sys.stderr)


_MESSAGES = _Messages()


def show_messages(quiet: bool = False) -> None:
    """Print the "bgcli" logger's notes and warnings; when quiet, only the warnings."""
    log.addHandler(_MESSAGES)
    log.setLevel(logging.WARNING if quiet else logging.INFO)


def print_json(result: Mapping[str, Any]) -> None:
    """One object on one line. NumPy's values and paths are converted."""
    print(json.dumps(result, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)))


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]], title: str = "") -> None:
    """A table on standard output. No cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, title=title or None, box=box.SIMPLE_HEAD, title_justify="left")
    for row in rows:
        table.add_row(*(one_line(str(cell)) for cell in row))
    width = None if sys.stdout.isatty() else 1000  # a script wants each row on one line
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def exit_if_damaged(damaged: object) -> None:
    if damaged:
        raise typer.Exit(DAMAGED)


@contextmanager
def progress(
    quiet: bool = False, unit: str = "frames"
) -> Iterator[Callable[[int, int | None], None]]:
    """Yields `report(done, total)`, which draws a bar with the rate and time left on a terminal."""
    if quiet or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    with Progress(
        BarColumn(),
        TextColumn("{task.fields[text]}", markup=False),
        TimeRemainingColumn(),
        console=Console(file=sys.stderr, markup=False, highlight=False),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=None, text="")

        def report(done: int, total: int | None) -> None:
            count = f"{done}/{max(done, total)}" if total else str(done)
            text = f"{count} {unit}, {bar.tasks[0].speed or 0:.1f} a second"
            bar.update(task, completed=done, total=total, text=text)

        yield report


def how_much_was_decoded(share: float, why: str | None) -> str:
    """For a closing line."""
    return f"; decoded {share:.0%}{f', since {why}' if why else ''}" if share else ""
