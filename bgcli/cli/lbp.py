from typing import Any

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
from bgcli.errors import UsageError
from bgcli.jobs.settings import (
    DeviceOptions,
    FrameOptions,
)
from bgcli.jobs.values import size, words
from bgcli.options import REQUIRED, option

app = new_app("Local binary patterns, and texture classes.")


class CircleOptions(FrameOptions):
    points: int | None = option(None, "Samples on the circle. Default: 8.", 2, 32)
    radius: float | None = option(
        None, "The circle's radius in pixels. Default: 1.", 0.01, 8191, metavar="R"
    )

    @property
    def circle(self) -> tuple[int, float]:
        return self.points or 8, self.radius or 1.0


class MapOptions(CircleOptions):
    out: str = option(REQUIRED, "An image, video or folder/ to look at, or exact .npy.")
    method: str = option("riu2", "basic, plain, ri, u2, riu2 or var.", metavar="NAME")


@command(app, "map")
def map_codes(source: Source, options: MapOptions, console: Console) -> None:
    """Give each pixel its code.

    bgcli lbp map bark.jpg --out codes.png
    bgcli lbp map in.mp4 --points 16 --radius 2 --method u2 --out codes.npy
    """
    from bgcli.jobs.features import exports
    from bgcli.texture import patterns

    method = patterns.METHOD.check(options.method)
    points, radius = options.circle
    circle, chosen = patterns.circle_of(points, radius, method), options.open_device()

    def codes_of(batch: Any) -> Any:
        patterns.check_operator_fits(batch.size, circle, batch.names[0])
        return patterns.lbp(batch.frames, points, radius, method, chosen)

    with each_image(source, options, console) as job:
        opened, batches, outputs, result = job
        result["device"] = chosen.name
        if exports.is_array_name(options.out):
            exports.write_numbers(outputs, options.out, opened, batches, codes_of)
            return
        pictures = exports.Pictures(outputs, options.out, opened, "--out")
        for batch in batches:
            white = 256**batch.pixels.itemsize - 1
            pictures.write(batch, patterns.picture_of(codes_of(batch), method, points, white))


class HistOptions(NumberOptions, CircleOptions):
    scales: tuple[str, ...] = option(
        (),
        "Several circles instead, such as 8:1,16:2,24:3.",
        read=words(),
        metavar="P:R[:BLUR],...",
        repeated=True,
    )
    method: str = option("riu2", "basic, plain, ri, u2, riu2, var or completed.", metavar="NAME")
    var_bins: int = option(0, "Split each code's count by N levels of VAR.")
    blocks: tuple[int, int] = option(
        (1, 1),
        "Count each block of a grid by itself. Default: 1x1.",
        read=size,
        metavar="COLUMNSxROWS",
    )

    def check(self) -> None:
        if self.scales and (self.points or self.radius):
            raise UsageError("--scales replaces --points and --radius; give one or the other")


@command(app)
def hist(source: Source, options: HistOptions, console: Console) -> None:
    """Count the codes of each image. Counts go by scale, block, code and VAR level.

    bgcli lbp hist faces --method u2 --blocks 7x7 --out faces.npy
    bgcli lbp hist bark.jpg --scales 8:1,16:2,24:3 --var-bins 16 --out bark.csv
    """
    from bgcli.jobs.features.exports import write_numbers
    from bgcli.texture.histograms import Histograms

    circles = ",".join(options.scales) or [options.circle]
    chosen = options.open_device()
    histograms = Histograms(chosen, options.method, circles, options.var_bins, options.blocks)
    with each_image(source, options, console) as job:
        opened, batches, outputs, result = job
        write_numbers(
            outputs,
            options.out,
            opened,
            batches,
            lambda each: histograms.count(each.frames, each.names[0]),
        )
        result |= {"bins": histograms.length, "device": histograms.device.name}


class LbpTrainOptions(TrainOptions):
    owner = "lbp train"


@command(app)
def train(folder: ClassFolder, options: LbpTrainOptions, console: Console) -> None:
    """Learn texture classes. --set takes method, scales, var_bins, distance and neighbours.

    bgcli lbp train textures --out textures.npz
    bgcli lbp train textures --config ojala --out ojala.npz
    """
    from bgcli.texture.classifier import TextureClassifier, TextureParameters

    settings, chosen = TextureParameters.resolve(options.parameters), options.open_device()

    def learn(classes: Any, report: Any) -> TextureClassifier:
        return TextureClassifier.train(chosen, classes, settings, report)

    train_and_save(folder, options, console, "images", learn)


@command(app)
def test(model: Model, folder: ClassFolder, options: DeviceOptions, console: Console) -> None:
    """Print a model's accuracy and its worst confusions."""
    print_scores(_load(model, options), folder, console)


class ClassifyOptions(FrameOptions):
    out: str | None = option(None, ".csv or .jsonl. Default: print CSV.")


@command(app)
def classify(model: Model, source: Source, options: ClassifyOptions, console: Console) -> None:
    """Name the texture of each image."""
    from bgcli.jobs.features.accuracy import labelled
    from bgcli.jobs.features.exports import Rows

    classifier = _load(model, options)
    with each_image(source, options, console, model) as job:
        _, batches, outputs, result = job
        rows = Rows(outputs, options.out, ["label"], console.json)
        for batch, labels in labelled(classifier, batches):
            rows.write([(*place, name) for place, name in zip(batch.places(), labels, strict=True)])
        result |= {"labels": rows.kept, "device": classifier.device.name}


def _load(model: str, options: DeviceOptions) -> Any:
    from bgcli.jobs.features.stored import load_kind
    from bgcli.texture.classifier import TextureClassifier

    return load_kind(TextureClassifier, model, options.open_device())
