import os
from typing import Annotated, Any

import typer

from bgcli.cli.console import log, show_messages
from bgcli.cli.feature_options import (
    ClassFolder,
    Model,
    ModelOut,
    Source,
    each_image,
    given_settings,
    parse_size,
    print_scores,
    train_and_save,
)
from bgcli.cli.options import Assignments, BatchSize, Config, Device, Json, Quiet, Threads, new_app

app = new_app("Haar-like features, recognition and detection.")


def _optional(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command()
def features(
    source: Source,
    out: Annotated[str, typer.Option(metavar="F", help=".npy, .csv or .jsonl, or - to print.")],
    kind: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="two-x, two-y, three-x, three-y, four, classic (those five), three-region, "
            "projection or integral.",
        ),
    ] = "classic",
    window: Annotated[str | None, _optional("WxH", "First stretch each image to this.")] = None,
    rectangle: Annotated[
        str | None, _optional("WxH", "Only rectangles of this size, at every place.")
    ] = None,
    region: Annotated[
        int | None, _optional("N", "Each region's side. Default: 2/3 of the window.")
    ] = None,
    box: Annotated[int | None, _optional("N", "The side of a region's box. Default: 2.")] = None,
    projections: Annotated[
        int | None, _optional("N", "The length of a projection. Default: 256.")
    ] = None,
    seed: Annotated[int | None, _optional("N", "Seeds the projection. Default: 0.")] = None,
    device: Device = "auto",
    threads: Threads = None,
    batch: BatchSize = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Write the features of each image, taken as one window.

    \b
    bgcli haar features cars --window 24x24 --out classic.npy
    bgcli haar features cars --window 24x24 --kind projection --out short.npy
    bgcli haar features in.mp4 --kind two-x --rectangle 8x16 --out edges.npy
    """
    from bgcli.devices import get_device
    from bgcli.jobs.features.exports import write_numbers
    from bgcli.jobs.features.haar import feature_function

    chosen = get_device(device, threads)
    compute = feature_function(
        chosen,
        kind,
        None if window is None else parse_size(window, "--window"),
        rectangle=None if rectangle is None else parse_size(rectangle, "--rectangle"),
        region=region,
        box=box,
        projections=projections,
        seed=seed,
    )
    with each_image(source, quiet, json, batch=batch, threads=threads) as job:
        opened, stacks, outputs, result = job
        _, shape = write_numbers(outputs, out, opened, stacks, compute)
        result |= {"shape": shape, "device": chosen.name}


@app.command()
def train(
    folder: ClassFolder,
    positive: Annotated[
        str, typer.Option(metavar="CLASS", help="The subfolder to tell from all the others.")
    ],
    out: ModelOut,
    window: Annotated[
        str | None, _optional("WxH", "The window. Default: the positive images' usual size.")
    ] = None,
    seed: Annotated[int | None, _optional("N", "Seeds every random choice. Default: 0.")] = None,
    assignments: Assignments = None,
    config: Config = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Learn to recognise one class. This needs the train extra; using the model does not.

    --set takes features, pool, terms, region, box, gradients, cell, boosting, trees, depth,
    learning_rate, feature_share, mirror, jitter, mining_rounds and finder_trees.

    \b
    bgcli haar train patches --positive vehicle --out vehicle.npz
    bgcli haar train patches --positive vehicle --config luo --out paper.npz
    """
    from bgcli.detection.training import train_on_folders
    from bgcli.detection.training_set import training_settings
    from bgcli.devices import get_device

    # LightGBM's idle threads spin otherwise, which on a busy machine is many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    given, read = given_settings("haar train", config, assignments)
    configured = given.pop("window", None)
    window = window if window is not None or configured is None else str(configured)
    size = None if window is None else parse_size(window, "--window")
    settings = training_settings(given if seed is None else given | {"seed": seed})
    chosen = get_device(device, threads)

    def learn(classes: Any, report: Any) -> Any:
        return train_on_folders(chosen, classes, positive, size, settings, threads, report)

    train_and_save(folder, out, read, quiet, json, "trees", learn)


@app.command()
def test(
    model: Model,
    folder: ClassFolder,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Print a model's accuracy, recall and share of false alarms."""
    from bgcli.detection.recogniser import Recogniser
    from bgcli.devices import get_device
    from bgcli.jobs.features.stored import load_kind

    show_messages(quiet)
    print_scores(load_kind(Recogniser, model, get_device(device, threads)), folder, quiet, json)


@app.command()
def detect(
    model: Model,
    source: Source,
    out: Annotated[str | None, _optional("F", "Boxes, as .csv or .jsonl. Default: print.")] = None,
    overlay: Annotated[str | None, _optional("F", "An image, video or folder/ with boxes.")] = None,
    threshold: Annotated[
        float | None, _optional("SCORE", "Raise it for fewer false alarms. Default: 0.")
    ] = None,
    min_width: Annotated[
        int | None, _optional("PIXELS", "The narrowest object. Default: the window's width.")
    ] = None,
    max_width: Annotated[
        int | None, _optional("PIXELS", "The widest object. Default: whatever fits.")
    ] = None,
    start: Annotated[str | None, _optional("TIME", "Begin at this time of a video.")] = None,
    end: Annotated[str | None, _optional("TIME", "Stop at this time.")] = None,
    step: Annotated[int, typer.Option(metavar="N", help="Take every Nth frame.")] = 1,
    assignments: Assignments = None,
    config: Config = None,
    device: Device = "auto",
    threads: Threads = None,
    batch: BatchSize = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Find the model's class at every place and size.

    --set also takes scales_per_octave, stride, overlap and min_windows.

    \b
    bgcli haar detect car.npz street.jpg --overlay found.png
    bgcli haar detect car.npz road.mp4 --min-width 200 --out cars.csv
    """
    from bgcli.detection.detector import Detector
    from bgcli.detection.recogniser import Recogniser
    from bgcli.devices import get_device
    from bgcli.jobs.features.exports import Pictures, Rows
    from bgcli.jobs.features.haar import BOX_COLUMNS, detect_in
    from bgcli.jobs.features.stored import load_kind

    show_messages(quiet)
    given, _ = given_settings("haar detect", config, assignments)
    flags = {"threshold": threshold, "min_width": min_width, "max_width": max_width}
    given |= {name: value for name, value in flags.items() if value is not None}
    detector = Detector(load_kind(Recogniser, model, get_device(device, threads)), given)
    reading = {"start": start, "end": end, "step": step, "batch": batch, "threads": threads}
    with each_image(source, quiet, json, model=model, grey=False, **reading) as job:
        opened, stacks, outputs, result = job
        pictures = None if overlay is None else Pictures(outputs, overlay, opened, "--overlay")
        rows = Rows(outputs, out, BOX_COLUMNS, json, needed=overlay != "-")
        found = sum(detect_in(detector, stack, rows, pictures) for stack in stacks)
        result |= {"detections": found, "boxes": rows.kept, "device": detector.device.name}
    log.info("%d found", found)
