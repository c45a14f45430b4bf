from typing import Annotated

from bgcli.cli.console import exit_if_damaged, print_json
from bgcli.cli.options import Argument, Console, command, new_app
from bgcli.jobs.compare import CompareJob, CompareSettings

app = new_app()


@command(app)
def compare(
    source: Annotated[str, Argument("INPUT", "A video, or a folder of images.")],
    settings: CompareSettings,
    console: Console,
) -> None:
    """Show INPUT beside each method's mask. A picture shows the frame with the most motion.

    bgcli compare in.mp4 --out grid.mp4
    bgcli compare in.mp4 --out grid.png --algo gsoc --algo mog2 --end 30
    """
    with console.progress() as report:
        job = CompareJob(source, settings, progress=report, new_outputs=console.outputs)
        result = job.run()
    if console.json:
        print_json(result)
    exit_if_damaged(job.video.damage)
