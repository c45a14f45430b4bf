from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from bgcli.cli.console import exit_if_damaged, log, print_json, progress, show_messages
from bgcli.cli.options import Assignments, Config, Json, Quiet, new_app
from bgcli.cli.run_options import with_run_options
from bgcli.jobs.batch import run_batch
from bgcli.jobs.run import resolve_settings

app = new_app()


@app.command()
@with_run_options
def batch(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", hidden=True)],
    out_dir: Annotated[Path, typer.Option(metavar="DIR", help="Where all outputs go.")],
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Files at once. Default: one a core."),
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Do only the Ith of N equal parts.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    report: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A row for each file. Default: report.csv in DIR."),
    ] = None,
    *,
    assignments: Assignments = None,
    config: Config = None,
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Run on many videos, each by itself. INPUT is a file, a folder (searched at any depth, and
    mirrored in DIR), or a list of paths (.txt, or - for standard input).

    Each output is a name inside DIR, made with {stem}, {name} or {parent}. With none, each file
    gets {stem}.mask.mp4. A second run skips the files that are done.

    \b
    bgcli batch footage --out-dir results --config scan --events '{stem}.csv'
    """
    show_messages(quiet)
    settings = resolve_settings({**options, "set": assignments}, config)
    with progress(quiet, "files") as advance:
        summary = run_batch(
            inputs,
            settings,
            out_dir,
            jobs=jobs,
            shard=shard,
            scheduler=scheduler,
            report=report,
            progress=advance,
        )
    if json:
        print_json(asdict(summary))
    log.info(
        "%d ok, %d damaged, %d failed (%d already done) in %.1f s; see %s",
        *(summary.ok, summary.damaged, summary.failed, summary.skipped),
        *(summary.seconds, summary.report),
    )
    exit_if_damaged(summary.damaged or summary.failed)
