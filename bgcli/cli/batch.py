from dataclasses import asdict
from typing import Annotated

import typer

from bgcli.cli.console import exit_if_damaged, log, print_json
from bgcli.cli.options import Console, command, new_app
from bgcli.jobs.batch import BatchOptions, run_batch
from bgcli.jobs.run import Settings

app = new_app()


@command(app)
def batch(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", hidden=True)],
    options: BatchOptions,
    settings: Settings,
    console: Console,
) -> None:
    """Run on many videos, each by itself. INPUT is a file, a folder (searched at any depth, and
    mirrored in DIR), or a list of paths (.txt, or - for standard input).

    Each output is a name inside DIR, made with {stem}, {name} or {parent}. With none, each file
    gets {stem}.mask.mp4. A second run skips the files that are done.

    \b
    bgcli batch footage --out-dir results --config scan --events '{stem}.csv'
    """
    with console.progress("files") as advance:
        summary = run_batch(inputs, settings, options, advance)
    if console.json:
        print_json(asdict(summary))
    log.info(
        "%d ok, %d damaged, %d failed (%d already done) in %.1f s; see %s",
        *(summary.ok, summary.damaged, summary.failed, summary.skipped),
        *(summary.seconds, summary.report),
    )
    exit_if_damaged(summary.damaged or summary.failed)
