"""What the `lbp` and `haar` commands share. Heavy modules are imported when a command runs."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bgcli.cli.console import exit_if_damaged, log, print_json, print_table, progress, show_messages
from bgcli.errors import UsageError
from bgcli.presets import config_path, load_config, parse_assignments

if TYPE_CHECKING:
    from bgcli.image.classifiers import Classifier
    from bgcli.image.folders import Input, Stack
    from bgcli.media import Outputs

WORST_CONFUSIONS = 10

Source = Annotated[
    str, typer.Argument(metavar="INPUT", help="An image, a folder of images or a video.")
]
ClassFolder = Annotated[
    str, typer.Argument(metavar="DIR", help="A folder with a subfolder of images for each class.")
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="What `train` saved.")]
ModelOut = Annotated[str, typer.Option("--out", metavar="MODEL", help="Where to save it (.npz).")]


def parse_size(text: str, option: str, form: str = "WIDTHxHEIGHT") -> tuple[int, int]:
    """Two numbers as in 100x40, or one for both."""
    found = re.fullmatch(r"([0-9]{1,5})(?:\s*[x,\xd7]\s*([0-9]{1,5}))?", text.strip().lower())
    sides = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not min(sides):
        raise UsageError(f"{option} must be {form}, both from 1 up, such as 24x16; got {text!r}")
    return sides


def given_settings(
    command: str, config: str | None, assignments: list[str] | None
) -> tuple[dict[str, Any], list[Any]]:
    """A config's settings under those of --set, and the file that they came from."""
    settings = load_config(config, command) | parse_assignments(assignments)
    return settings, [config_path(config, command)] if config else []


@contextmanager
def each_image(
    source: str, quiet: bool, json: bool, *, model: str | None = None, **options: Any
) -> Iterator[tuple["Input", Iterator["Stack"], "Outputs", dict[str, Any]]]:
    """Yields an input, its images, the outputs, and a dictionary for --json to print."""
    from bgcli.image.folders import Input
    from bgcli.media import Outputs

    show_messages(quiet)
    result: dict[str, Any] = {}
    with (
        Input(source, **options) as opened,
        Outputs([*opened.info.files, model], json=json) as outputs,
        progress(quiet) as report,
    ):
        yield opened, opened.stacks(report), outputs, result
    if json:
        frames = opened.info.frames if opened.stills else opened.video.frames_read
        print_json({"frames": frames, **result, "damaged": bool(opened.video.damage)})
    exit_if_damaged(opened.video.damage)


def train_and_save(
    folder: str,
    out: str,
    read: list[Any],
    quiet: bool,
    json: bool,
    unit: str,
    train: Callable[..., "Classifier"],
) -> None:
    """Call `train(classes, report)`, once `out` is known to be a place for its model."""
    from bgcli.image.folders import class_folders
    from bgcli.media import Outputs

    show_messages(quiet)
    classes = class_folders(folder)
    paths = [path for group in classes.values() for path in group]
    with Outputs([*paths, *read], json=json) as outputs, progress(quiet, unit) as report:
        staged = outputs.file(out, "--out")
        model = train(classes, report)
        with staged.open("wb") as file:
            model.save(file)
    log.info("learnt %d classes from %d images", len(model.classes), len(paths))
    if json:
        print_json({"classes": model.classes, "images": len(paths), "device": model.device.name})


def print_scores(model: "Classifier", folder: str, quiet: bool, json: bool) -> None:
    from bgcli.jobs.features.accuracy import score_folder

    with progress(quiet, "images") as report:
        scores = score_folder(model, folder, report)
    if json:
        print_json({**scores, "device": model.device.name})
        return
    shares = [name for name in ("accuracy", "recall", "false_alarm") if name in scores]
    parts = [f"{name.replace('_', ' ')} {scores[name]:.2%}" for name in shares]
    print(f"{', '.join(parts)} on {scores['images']} images")
    if worst := scores["confusions"][:WORST_CONFUSIONS]:
        print_table(["class", "taken for", "images"], [list(each.values()) for each in worst])
