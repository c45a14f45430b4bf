"""What the `lbp` and `haar` commands share. Heavy modules are imported when a command runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from bgcli.cli.console import exit_if_damaged, log, print_json, print_table
from bgcli.cli.options import Argument, Console
from bgcli.jobs.settings import ConfigOptions, DeviceOptions, FrameOptions, OutputOptions
from bgcli.options import REQUIRED, option

if TYPE_CHECKING:
    from bgcli.image.classifiers import Classifier
    from bgcli.image.folders import ImageBatch, Input
    from bgcli.media import Outputs

WORST_CONFUSIONS = 10

Source = Annotated[str, Argument("INPUT", "An image, a folder of images or a video.")]
ClassFolder = Annotated[str, Argument("DIR", "A folder with a subfolder of images for each class.")]
Model = Annotated[str, Argument("MODEL", "What `train` saved.")]


class TrainOptions(ConfigOptions, DeviceOptions, OutputOptions):
    out: str = option(REQUIRED, "Where to save the model (.npz).", metavar="MODEL")


class NumberOptions(FrameOptions):
    out: str = option(REQUIRED, ".npy, .csv or .jsonl, or - to print.")


@contextmanager
def each_image(
    source: str, options: FrameOptions, console: Console, model: str | None = None, **reading: Any
) -> Iterator[tuple["Input", Iterator["ImageBatch"], "Outputs", dict[str, Any]]]:
    """Yields an input, its images, the outputs, and a dictionary for --json to print."""
    from bgcli.image.folders import Input

    result: dict[str, Any] = {}
    with (
        Input(source, batch=options.batch, threads=options.threads, **reading) as opened,
        console.outputs([*opened.info.files, model], overwrite=options.overwrite) as outputs,
        console.progress() as report,
    ):
        yield opened, opened.batches(report), outputs, result
    if console.json:
        frames = opened.info.frames if opened.stills else opened.video.frames_read
        print_json({"frames": frames, **result, "damaged": bool(opened.video.damage)})
    exit_if_damaged(opened.video.damage)


def train_and_save(
    folder: str,
    options: TrainOptions,
    console: Console,
    unit: str,
    train: Callable[..., "Classifier"],
) -> None:
    """Call `train(classes, report)`, once --out is known to be a place for its model."""
    from bgcli.image.folders import class_folders

    classes = class_folders(folder)
    paths = [path for group in classes.values() for path in group]
    with (
        console.outputs([*paths, *options.config_files], overwrite=options.overwrite) as outputs,
        console.progress(unit) as report,
    ):
        staged = outputs.file(options.out, "--out")
        model = train(classes, report)
        with staged.open("wb") as file:
            model.save(file)
    log.info("learnt %d classes from %d images", len(model.classes), len(paths))
    if console.json:
        print_json({"classes": model.classes, "images": len(paths), "device": model.device.name})


def print_scores(model: "Classifier", folder: str, console: Console) -> None:
    from bgcli.jobs.features.accuracy import score_folder

    with console.progress("images") as report:
        scores = score_folder(model, folder, report)
    if console.json:
        print_json({**scores, "device": model.device.name})
        return
    shares = [name for name in ("accuracy", "recall", "false_alarm") if name in scores]
    parts = [f"{name.replace('_', ' ')} {scores[name]:.2%}" for name in shares]
    print(f"{', '.join(parts)} on {scores['images']} images")
    if worst := scores["confusions"][:WORST_CONFUSIONS]:
        print_table(["class", "taken for", "images"], [list(each.values()) for each in worst])
