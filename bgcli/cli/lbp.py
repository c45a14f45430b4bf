from typing import Annotated, Any

import typer

from bgcli.cli.console import show_messages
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
from bgcli.errors import UsageError

app = new_app("Local binary patterns, and texture classes.")

Points = Annotated[
    int | None, typer.Option(metavar="N", help="Samples on the circle, up to 32. Default: 8.")
]
Radius = Annotated[
    float | None, typer.Option(metavar="R", help="The circle's radius in pixels. Default: 1.")
]


@app.command("map")
def map_codes(
    source: Source,
    out: Annotated[
        str, typer.Option(metavar="F", help="An image, video or folder/ to look at, or exact .npy.")
    ],
    points: Points = None,
    radius: Radius = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="basic, plain, ri, u2, riu2 or var.")
    ] = "riu2",
    device: Device = "auto",
    threads: Threads = None,
    batch: BatchSize = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Give each pixel its code.

    \b
    bgcli lbp map bark.jpg --out codes.png
    bgcli lbp map in.mp4 --points 16 --radius 2 --method u2 --out codes.npy
    """
    from bgcli.devices import get_device
    from bgcli.jobs.features import exports
    from bgcli.texture import patterns

    method = patterns.METHOD.check(method)
    points, radius = _circle(points, radius)
    circle, chosen = patterns.circle_of(points, radius, method), get_device(device, threads)

    def codes_of(stack: Any) -> Any:
        patterns.check_operator_fits(stack.size, circle, stack.names[0])
        return patterns.lbp(stack.frames, points, radius, method, chosen)

    with each_image(source, quiet, json, batch=batch, threads=threads) as job:
        opened, stacks, outputs, result = job
        result["device"] = chosen.name
        if exports.is_array_name(out):
            exports.write_numbers(outputs, out, opened, stacks, codes_of)
            return
        pictures = exports.Pictures(outputs, out, opened, "--out")
        for stack in stacks:
            white = 256**stack.pixels.itemsize - 1
            pictures.write(stack, patterns.picture_of(codes_of(stack), method, points, white))


def _circle(points: int | None, radius: float | None) -> tuple[int, float]:
    from bgcli.texture.patterns import POINTS, RADIUS

    return (
        POINTS.check(POINTS.default if points is None else points),
        RADIUS.check(RADIUS.default if radius is None else radius),
    )


@app.command()
def hist(
    source: Source,
    out: Annotated[str, typer.Option(metavar="F", help=".npy, .csv or .jsonl, or - to print.")],
    points: Points = None,
    radius: Radius = None,
    scales: Annotated[
        list[str] | None,
        typer.Option(
            metavar="P:R[:BLUR],...", help="Several circles instead, such as 8:1,16:2,24:3."
        ),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="basic, plain, ri, u2, riu2, var or completed.")
    ] = "riu2",
    var_bins: Annotated[
        int, typer.Option(metavar="N", help="Split each code's count by N levels of VAR.")
    ] = 0,
    blocks: Annotated[
        str, typer.Option(metavar="COLUMNSxROWS", help="Count each block of a grid by itself.")
    ] = "1x1",
    device: Device = "auto",
    threads: Threads = None,
    batch: BatchSize = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Count the codes of each image. Counts go by scale, block, code and VAR level.

    \b
    bgcli lbp hist faces --method u2 --blocks 7x7 --out faces.npy
    bgcli lbp hist bark.jpg --scales 8:1,16:2,24:3 --var-bins 16 --out bark.csv
    """
    from bgcli.devices import get_device
    from bgcli.jobs.features.exports import write_numbers
    from bgcli.texture.histograms import Histograms

    if scales and (points, radius) != (None, None):
        raise UsageError("--scales replaces --points and --radius; give one or the other")
    circles = ",".join(scales) if scales else [_circle(points, radius)]
    grid = parse_size(blocks, "--blocks", "COLUMNSxROWS")
    histograms = Histograms(get_device(device, threads), method, circles, var_bins, grid)
    with each_image(source, quiet, json, batch=batch, threads=threads) as job:
        opened, stacks, outputs, result = job
        write_numbers(
            outputs, out, opened, stacks, lambda each: histograms.count(each.frames, each.names[0])
        )
        result |= {"bins": histograms.length, "device": histograms.device.name}


@app.command()
def train(
    folder: ClassFolder,
    out: ModelOut,
    assignments: Assignments = None,
    config: Config = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Learn texture classes. --set takes method, scales, var_bins, distance and neighbours.

    \b
    bgcli lbp train textures --out textures.npz
    bgcli lbp train textures --config ojala --out ojala.npz
    """
    from bgcli.devices import get_device
    from bgcli.texture.classifier import TextureClassifier, texture_settings

    given, read = given_settings("lbp train", config, assignments)
    settings, chosen = texture_settings(given), get_device(device, threads)

    def learn(classes: Any, report: Any) -> TextureClassifier:
        return TextureClassifier.train(chosen, classes, settings, report)

    train_and_save(folder, out, read, quiet, json, "images", learn)


@app.command()
def test(
    model: Model,
    folder: ClassFolder,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Print a model's accuracy and its worst confusions."""
    print_scores(_load(model, device, threads, quiet), folder, quiet, json)


@app.command()
def classify(
    model: Model,
    source: Source,
    out: Annotated[
        str | None, typer.Option(metavar="F", help=".csv or .jsonl. Default: print CSV.")
    ] = None,
    device: Device = "auto",
    threads: Threads = None,
    batch: BatchSize = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Name the texture of each image."""
    from bgcli.jobs.features.accuracy import labelled
    from bgcli.jobs.features.exports import Rows

    classifier = _load(model, device, threads, quiet)
    with each_image(source, quiet, json, model=model, batch=batch, threads=threads) as job:
        _, stacks, outputs, result = job
        rows = Rows(outputs, out, ["label"], json)
        for stack, labels in labelled(classifier, stacks):
            rows.write([(*place, name) for place, name in zip(stack.places(), labels, strict=True)])
        result |= {"labels": rows.kept, "device": classifier.device.name}


def _load(model: str, device: str, threads: int | None, quiet: bool) -> Any:
    from bgcli.devices import get_device
    from bgcli.jobs.features.stored import load_kind
    from bgcli.texture.classifier import TextureClassifier

    show_messages(quiet)
    return load_kind(TextureClassifier, model, get_device(device, threads))
