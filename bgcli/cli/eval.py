from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from bgcli.cli.console import print_json, print_table
from bgcli.cli.options import Console, command, new_app
from bgcli.errors import UsageError
from bgcli.jobs.scoring import Counts, find_scenes, mean_measures, score_masks, score_scene
from bgcli.jobs.settings import (
    DeviceOptions,
    ParameterOptions,
)
from bgcli.jobs.values import words
from bgcli.models import DEFAULT_METHOD, create
from bgcli.models.groups import choose_methods
from bgcli.options import option

app = new_app()


class EvalOptions(ParameterOptions, DeviceOptions):
    algo: tuple[str, ...] = option(
        (),
        f"May be repeated. Default: {DEFAULT_METHOD}.",
        read=words(),
        metavar="NAME",
        repeated=True,
    )
    seed: int = option(0, "For methods that draw at random.", 0, 2**32 - 1)


@command(app, "eval")
def evaluate(
    first: Annotated[str, typer.Argument(metavar="MASKS|DATASET", hidden=True)],
    truth: Annotated[str | None, typer.Argument(metavar="TRUTH", hidden=True)] = None,
    *,
    options: EvalOptions,
    console: Console,
) -> None:
    """Score MASKS against TRUTH, which has CDnet's labels; each is a video or a folder of images.
    Or run methods over a DATASET folder, whose scenes hold input.mp4 and truth.mp4, or CDnet's
    input/ and groundtruth/.

    \b
    bgcli eval mask.mp4 truth.mp4
    bgcli eval dataset --algo gsoc --algo mog2
    """
    if truth is not None:
        if options.algo or options.parameters:
            raise UsageError("--algo and --set are for a data set; masks are scored as they are")
        _report_masks(score_masks(first, truth), console.json)
        return
    group = choose_methods(options.algo or [DEFAULT_METHOD], options.parameters)
    chosen, scenes = options.open_device(), find_scenes(Path(first))
    scores: dict[str, dict[str, Counts]] = {name: {} for name in group}
    with console.progress("scenes") as report:
        for done, scene in enumerate(scenes):
            report(done, len(scenes))
            models = {
                name: create(name, device=chosen, seed=options.seed, **own)
                for name, own in group.items()
            }
            for name, counts in score_scene(scene, models).items():
                scores[name][scene.name] = counts
    _report_methods(scores, console.json)


def _fraction(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _report_masks(counts: Counts, json: bool) -> None:
    if json:
        print_json(counts.measures() | asdict(counts))
    else:
        rows = [(name, "-" if x is None else f"{x:.4f}") for name, x in counts.measures().items()]
        print_table(["measure", "value"], [*rows, ("frames", counts.frames)])


def _report_methods(scores: dict[str, dict[str, Counts]], json: bool) -> None:
    means = {name: mean_measures(scenes) for name, scenes in scores.items()}
    first = next(iter(scores))
    if json:
        methods = {
            name: {
                **means[name],
                "scenes": {s: c.measures() | asdict(c) for s, c in scenes.items()},
            }
            for name, scenes in scores.items()
        }
        print_json({"algo": first, **means[first], "methods": methods})
        return
    rows = [
        [scene, *(_fraction(each[scene].measures()["f_measure"]) for each in scores.values())]
        for scene in scores[first]
    ]
    labels = {"f_measure": "mean", "precision": "mean precision", "recall": "mean recall"}
    rows += [
        [text, *(_fraction(mean[key]) for mean in means.values())] for key, text in labels.items()
    ]
    print_table(["F-measure", *scores], rows)
