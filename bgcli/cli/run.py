import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from bgcli.cli.console import exit_if_damaged, how_much_was_decoded, log, print_json
from bgcli.cli.options import Argument, Console, command, new_app
from bgcli.errors import UsageError
from bgcli.jobs.run import Result, Settings, job_for

app = new_app()

# Outputs, with the settings that say they are wanted. The first that fits is suggested.
_FITTING_OUTPUTS = {
    "--counts counts.csv": ("line",),
    "--tracks tracks.csv": ("zone", "subjects", "ground"),
    "--objects objects.csv": ("classify", "track_gap"),
    "--clips clips": ("clip_codec",),
    "--events events.csv": ("min_event", "max_gap", "pad", "min_share", "clock"),
    "--overlay overlay.mp4": ("draw",),
}


@command(app, in_panels=True)
def run(
    settings: Settings,
    console: Console,
    inputs: Annotated[list[str], Argument("INPUT")] = [],  # noqa: B006
) -> None:
    """Find what moves in INPUT: a video, an image, a folder of images, a pattern such as
    in%06d.jpg, an rtsp or http address, or - for standard input. Several videos, or a folder of
    them, are one recording. An index answers in place of its video. The presets of --config are
    scan, quick, night, traffic and animal.

    bgcli run in.mp4 --out mask.mp4 --overlay overlay.mp4
    bgcli run in.mp4 --config scan --events events.csv --clips clips
    """
    if not settings.outputs and not console.json:
        raise UsageError(f"nothing to write; add an output such as {_fitting_output(settings)}")
    source = source_of(inputs, settings)
    with console.progress() as report:
        result = job_for(source, settings, progress=report, new_outputs=console.outputs).run()
    if console.json:
        figures = {name: value for name, value in asdict(result).items() if name != "rows"}
        print_json(figures | {"damaged": result.damaged})
    log.info("%s", _summary(result, settings))
    exit_if_damaged(result.damaged)


def source_of(inputs: list[str], settings: Settings) -> list[str]:
    if inputs:
        return inputs
    if address := os.environ.get("BGCLI_ADDRESS") or settings.address:
        return [address]
    raise UsageError("missing INPUT; name a video or a camera, or see `bgcli run --help`")


def _fitting_output(settings: Settings) -> str:
    for output, names in _FITTING_OUTPUTS.items():
        if any(getattr(settings, name) != settings.declared[name].default for name in names):
            return output
    return "--out mask.mp4 or --events -"


def _summary(result: Result, settings: Settings) -> str:
    counts = {"frame": result.frames, "event": result.events, "track": result.tracks}
    counts["crossing"] = result.crossings
    found = [f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n is not None]
    rate = result.frames / max(result.seconds, 0.001)
    line = f"{', '.join(found)} in {result.seconds:.1f} s ({rate:.0f} frames/s, {result.algo})"
    line += how_much_was_decoded(result.decoded, result.why_decoded) if settings.shortest else ""
    review = result.outputs.get("review")
    return f"{line}; open {Path(review, 'index.html')}" if review else line
