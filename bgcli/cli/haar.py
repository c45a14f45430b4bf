import os
from typing import Any

from bgcli.cli.console import log
from bgcli.cli.feature_options import (
    ClassFolder,
    Model,
    NumberOptions,
    Source,
    TrainOptions,
    each_image,
    print_scores,
    train_and_save,
)
from bgcli.cli.options import Console, command, new_app
from bgcli.jobs.settings import (
    ConfigOptions,
    DeviceOptions,
    FrameOptions,
    TimeOptions,
)
from bgcli.jobs.values import size
from bgcli.options import REQUIRED, option

app = new_app("Haar-like features, recognition and detection.")


class FeatureOptions(NumberOptions):
    kind: str = option(
        "classic",
        "two-x, two-y, three-x, three-y, four, classic (those five), three-region, "
        "projection or integral.",
        metavar="NAME",
    )
    window: tuple[int, int] | None = option(
        None, "First stretch each image to this.", read=size, metavar="WxH"
    )
    rectangle: tuple[int, int] | None = option(
        None, "Only rectangles of this size, at every place.", read=size, metavar="WxH"
    )
    region: int | None = option(None, "Each region's side. Default: 2/3 of the window.")
    box: int | None = option(None, "The side of a region's box. Default: 2.")
    projections: int | None = option(None, "The length of a projection. Default: 256.")
    seed: int | None = option(None, "Seeds the projection. Default: 0.")


@command(app)
def features(source: Source, options: FeatureOptions, console: Console) -> None:
    """Write the features of each image, taken as one window.

    bgcli haar features cars --window 24x24 --out classic.npy
    bgcli haar features cars --window 24x24 --kind projection --out short.npy
    bgcli haar features in.mp4 --kind two-x --rectangle 8x16 --out edges.npy
    """
    from bgcli.jobs.features.exports import write_numbers
    from bgcli.jobs.features.haar import feature_function

    chosen = options.open_device()
    names = ("rectangle", "region", "box", "projections", "seed")
    own = {name: getattr(options, name) for name in names}
    compute = feature_function(chosen, options.kind, options.window, **own)
    with each_image(source, options, console) as job:
        opened, batches, outputs, result = job
        _, shape = write_numbers(outputs, options.out, opened, batches, compute)
        result |= {"shape": shape, "device": chosen.name}


class HaarTrainOptions(TrainOptions):
    owner = "haar train"
    shorthands = ("window", "seed")

    positive: str = option(REQUIRED, "The subfolder to tell from all the others.", metavar="CLASS")
    window: str | None = option(
        None, "The window. Default: the positive images' usual size.", metavar="WxH"
    )
    seed: int | None = option(None, "Seeds every random choice. Default: 0.")


@command(app)
def train(folder: ClassFolder, options: HaarTrainOptions, console: Console) -> None:
    """Learn to recognise one class. This needs the train extra; using the model does not.

    --set takes features, pool, terms, region, box, gradients, cell, boosting, trees, depth,
    learning_rate, feature_share, mirror, jitter, mining_rounds and finder_trees.

    bgcli haar train patches --positive vehicle --out vehicle.npz
    bgcli haar train patches --positive vehicle --config luo --out paper.npz
    """
    from bgcli.detection.training import train_on_folders
    from bgcli.detection.training_set import TrainingParameters

    # LightGBM's idle threads spin otherwise, which on a busy machine is many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    given = dict(options.parameters)
    window = size(str(given.pop("window")), "--window") if "window" in given else None
    settings, chosen = TrainingParameters.resolve(given), options.open_device()

    def learn(classes: Any, report: Any) -> Any:
        return train_on_folders(
            chosen, classes, options.positive, window, settings, options.threads, report
        )

    train_and_save(folder, options, console, "trees", learn)


@command(app)
def test(model: Model, folder: ClassFolder, options: DeviceOptions, console: Console) -> None:
    """Print a model's accuracy, recall and share of false alarms."""
    from bgcli.detection.recogniser import Recogniser
    from bgcli.jobs.features.stored import load_kind

    print_scores(load_kind(Recogniser, model, options.open_device()), folder, console)


class DetectOptions(TimeOptions, ConfigOptions, FrameOptions):
    owner = "haar detect"
    shorthands = ("threshold", "min_width", "max_width")

    out: str | None = option(None, "Boxes, as .csv or .jsonl. Default: print.")
    overlay: str | None = option(None, "An image, video or folder/ with boxes.")
    threshold: float | None = option(None, "Raise it for fewer false alarms. Default: 0.")
    min_width: int | None = option(None, "The narrowest, in pixels. Default: the window's width.")
    max_width: int | None = option(None, "The widest, in pixels. Default: whatever fits.")
    step: int = option(1, "Take every Nth frame.", 1, 10**9)


@command(app)
def detect(model: Model, source: Source, options: DetectOptions, console: Console) -> None:
    """Find the model's class at every place and size.

    --set also takes scales_per_octave, stride, overlap and min_windows.

    bgcli haar detect car.npz street.jpg --overlay found.png
    bgcli haar detect car.npz road.mp4 --min-width 200 --out cars.csv
    """
    from bgcli.detection.detector import Detector
    from bgcli.detection.recogniser import Recogniser
    from bgcli.jobs.features.exports import Pictures, Rows
    from bgcli.jobs.features.haar import BOX_COLUMNS, detect_in
    from bgcli.jobs.features.stored import load_kind

    detector = Detector(load_kind(Recogniser, model, options.open_device()), options.parameters)
    reading = {"start": options.start, "end": options.end, "step": options.step, "grey": False}
    overlay = options.overlay
    with each_image(source, options, console, model, **reading) as job:
        opened, batches, outputs, result = job
        pictures = None if overlay is None else Pictures(outputs, overlay, opened, "--overlay")
        rows = Rows(outputs, options.out, BOX_COLUMNS, console.json, needed=overlay != "-")
        found = sum(detect_in(detector, batch, rows, pictures) for batch in batches)
        result |= {"detections": found, "boxes": rows.kept, "device": detector.device.name}
    log.info("%d found", found)
