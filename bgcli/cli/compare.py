from typing import Annotated

import typer

from bgcli.cli.console import exit_if_damaged, print_json, progress, show_messages
from bgcli.cli.options import Assignments, Device, Json, Quiet, Threads, new_app
from bgcli.devices import get_device
from bgcli.jobs.compare import write_comparison
from bgcli.media import Outputs, open_video
from bgcli.models import METHODS, create
from bgcli.models.groups import choose_methods
from bgcli.presets import parse_assignments

app = new_app()


@app.command()
def compare(
    source: Annotated[str, typer.Argument(metavar="INPUT", help="A video, or a folder of images.")],
    out: Annotated[
        str, typer.Option(metavar="GRID", help="A video, or a picture such as grid.png.")
    ],
    algos: Annotated[
        list[str] | None,
        typer.Option("--algo", metavar="NAME", help="May be repeated. Default: every method."),
    ] = None,
    assignments: Assignments = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Seconds, or 1:30.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Stop before this time.")] = None,
    scale: Annotated[float, typer.Option(metavar="S", help="Work on smaller frames.")] = 1.0,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Show INPUT beside each method's mask. A picture shows the frame with the most motion.

    \b
    bgcli compare in.mp4 --out grid.mp4
    bgcli compare in.mp4 --out grid.png --algo gsoc --algo mog2 --end 30
    """
    show_messages(quiet)
    group = choose_methods(algos or list(METHODS), parse_assignments(assignments))
    chosen = get_device(device, threads)
    models = {name: create(name, device=chosen, **own) for name, own in group.items()}
    with (
        open_video(source, scale=scale, start=start, end=end, threads=threads) as video,
        Outputs(video.info.files, json=json) as outputs,
        progress(quiet) as report,
    ):
        write_comparison(video, models, outputs, out, report)
    if json:
        print_json({"frames": video.frames_read, "device": chosen.name, "algos": list(models)})
    exit_if_damaged(video.damage)
