from typing import Annotated

from bgcli.cli.console import exit_if_damaged, log, print_json
from bgcli.cli.options import Argument, Console, command, new_app
from bgcli.errors import UsageError
from bgcli.jobs.matte.settings import MatteSettings

app = new_app()

REPORTED = "frames device width height seconds guessed foreground warnings damage damaged"


@command(app)
def matte(
    source: Annotated[str, Argument("INPUT", "A video, an image or a folder of images.")],
    settings: MatteSettings,
    console: Console,
) -> None:
    """Cut people out of a video, a photograph or a stream, with soft edges and no green screen.
    With a fixed camera, whatever else differs from the empty scene is kept too.

    --set takes sensitivity (1; raise it for holes in the subject), shadows, exposure, align, steady
    (all on), refine (sampling, thresholding or full), refine_share, refine_threshold and blur.

    bgcli matte me.mp4 --replace beach.jpg --out new.mp4
    bgcli matte me.mp4 --plate empty.png --out cutout.webm --alpha alpha.mp4
    """
    if not (settings.out or settings.alpha or settings.background or console.json):
        raise UsageError("nothing to write; add an output, as in --replace blur --out new.mp4")
    from bgcli.jobs.matte.job import MatteJob

    with console.progress() as report:
        result = MatteJob(source, settings, progress=report, new_outputs=console.outputs).run()
    if console.json:
        print_json({key: getattr(result, key) for key in REPORTED.split()})
    frames = f"{result.frames} frame{'s' * (result.frames != 1)}"
    log.info("%s in %.1f s on %s", frames, result.seconds, result.device)
    exit_if_damaged(result.damaged)
