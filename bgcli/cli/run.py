from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

import typer

from bgcli.cli.console import exit_if_damaged, log, print_json, progress, show_messages
from bgcli.cli.options import Assignments, Config, Json, Quiet, new_app
from bgcli.cli.run_options import with_run_options
from bgcli.errors import UsageError
from bgcli.jobs.run import Result, resolve_settings, run_job
from bgcli.media import Outputs

app = new_app()


@app.command()
@with_run_options
def run(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", hidden=True)],
    *,
    assignments: Assignments = None,
    config: Config = None,
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Find what moves in INPUT: a video, an image, a folder of images, a pattern such as
    in%06d.jpg, an rtsp or http address, or - for standard input. Several videos are one recording.

    \b
    bgcli run in.mp4 --out mask.mp4 --overlay overlay.mp4
    bgcli run in.mp4 --config scan --events events.csv --clips clips
    """
    show_messages(quiet)
    settings = resolve_settings({**options, "set": assignments}, config)
    if not settings.outputs and not json:
        raise UsageError("nothing to write; add an output such as --out mask.mp4 or --events -")
    with progress(quiet) as report:
        result = run_job(
            inputs,
            settings,
            progress=report,
            config=config,
            new_outputs=partial(Outputs, json=json),
        )
    if json:
        print_json({**asdict(result), "damaged": result.damaged})
    log.info("%s", _summary(result))
    exit_if_damaged(result.damaged)


def _summary(result: Result) -> str:
    counts = {"frame": result.frames, "event": result.events, "track": result.tracks}
    found = [f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n is not None]
    rate = result.frames / max(result.seconds, 0.001)
    return f"{', '.join(found)} in {result.seconds:.1f} s ({rate:.0f} frames/s, {result.algo})"
