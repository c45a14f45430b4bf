from typing import Annotated

from bgcli.cli.console import exit_if_damaged, log, print_json
from bgcli.cli.options import Argument, Console, command, new_app
from bgcli.cli.run import source_of
from bgcli.jobs.regions.job import RegionsJob, RegionsOptions

app = new_app()


@command(app)
def regions(
    options: RegionsOptions,
    console: Console,
    inputs: Annotated[list[str], Argument("INPUT")] = [],  # noqa: B006
) -> None:
    """Make a page with INPUT's empty scene and its heat map. Open it in a browser, draw regions,
    zones, lines and ground points with the mouse, and save them as a config.

    bgcli regions in.mp4 --out regions.html
    bgcli regions in.mp4 --config yard.toml --out regions.html
    """
    stored = options.run_settings()
    source = source_of(inputs, stored)
    with console.progress() as report:
        job = RegionsJob(source, options, stored, progress=report, new_outputs=console.outputs)
        result = job.run()
    if console.json:
        shown = {name: getattr(result, name) for name in ("frames", "width", "height", "damaged")}
        print_json({"out": options.out} | shown)
    log.info("open %s in a browser", options.out)
    exit_if_damaged(result.damaged)
