from functools import partial
from typing import Annotated, Any

import typer

from bgcli.cli.console import exit_if_damaged, log, print_json, progress, show_messages
from bgcli.cli.options import BatchSize, Config, Device, Json, Quiet, Threads, new_app
from bgcli.errors import UsageError
from bgcli.presets import parse_assignments

app = new_app()

REPORTED = "frames device width height seconds guessed foreground warnings damage damaged"


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command()
def matte(
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A video, an image or a folder of images.")
    ],
    *,
    plate: Annotated[
        str | None,
        _option("IMAGE", "The OLD background: the same scene, empty. Default: built from INPUT."),
    ] = None,
    replace: Annotated[
        str | None,
        _option(
            "WHAT", "The NEW background: an image, a video, a colour (green, '#00b140') or blur."
        ),
    ] = None,
    out: Annotated[
        str | None,
        _option(
            "FILE",
            "The result, with sound. Without --replace transparent: .webm, .mov, .mkv or PNG.",
        ),
    ] = None,
    alpha: Annotated[
        str | None, _option("FILE", "The opacity, exactly, as a grey video or PNG.")
    ] = None,
    background: Annotated[str | None, _option("IMAGE", "Save the plate that was built.")] = None,
    model: Annotated[
        str | None, _option("ONNX", "Use this BackgroundMattingV2 export. Needs the onnx extra.")
    ] = None,
    start: Annotated[str | None, _option("TIME", "Begin here: seconds or H:MM:SS.")] = None,
    end: Annotated[str | None, _option("TIME", "Stop here.")] = None,
    scale: Annotated[float, _option("S", "Work and write at this share of the size.")] = 1.0,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="May be repeated. sensitivity (1; raise it for holes in the subject), shadows, "
            "exposure, align, steady (all on), refine (sampling, thresholding or full), "
            "refine_share, refine_threshold, blur.",
        ),
    ] = None,
    config: Config = None,
    device: Device = "auto",
    threads: Threads = None,
    batch: BatchSize = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Cut the subject out of a fixed camera's video, with soft edges and no green screen.
    It works best if the video shows the empty scene for a moment.

    \b
    bgcli matte me.mp4 --replace beach.jpg --out new.mp4
    bgcli matte me.mp4 --plate empty.png --out cutout.webm --alpha alpha.mp4
    """
    show_messages(quiet)
    if (out, alpha, background, json) == (None, None, None, False):
        raise UsageError("nothing to write; add an output, as in --replace blur --out new.mp4")
    from bgcli.jobs.matte import job
    from bgcli.media import Outputs

    with progress(quiet) as report:
        result = job.matte(
            source,
            plate=plate,
            replace=replace,
            out=out,
            alpha=alpha,
            background=background,
            model=model,
            start=start,
            end=end,
            scale=scale,
            set=parse_assignments(assignments),
            config=config,
            device=device,
            threads=threads,
            batch=batch,
            progress=report,
            new_outputs=partial(Outputs, json=json),
        )
    if json:
        print_json({key: getattr(result, key) for key in REPORTED.split()})
    frames = f"{result.frames} frame{'s' * (result.frames != 1)}"
    log.info("%s in %.1f s on %s", frames, result.seconds, result.device)
    exit_if_damaged(result.damaged)
