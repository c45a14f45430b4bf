"""What a recogniser is to learn: its settings, its window, and examples from class folders."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bgcli.detection.samples import Examples
from bgcli.detection.three_region import SEED
from bgcli.detection.windows import LARGEST_CELL, LARGEST_SIDE, SMALLEST_SIDE, Layout, eight_bit
from bgcli.errors import UsageError
from bgcli.image.folders import find_class, read_batches
from bgcli.media import read_image, resize
from bgcli.options import Options, option, suggest


class TrainingParameters(Options):
    owner = "haar train"

    features: str = option(
        "triples",
        "Three nearby boxes of any size, or projections of three-region features.",
        choices=("triples", "projections"),
    )
    pool: int = option(4000, "Random features that the trees choose from.", 1, 10**9)
    terms: int = option(3, "Three-region features in each projection.", 1, 1000)
    region: int = option(0, "The side of their regions in cells; 0 is 2/3 of the window.", 0, 256)
    box: int = option(2, "The side of their boxes in cells.", 1, 256)
    gradients: bool = option(True, "Give triples four gradient planes besides grey.")
    cell: int = option(0, "Boxes are made of cells this wide; 0 suits the window.", 0, LARGEST_CELL)
    boosting: str = option(
        "gradient",
        "Logistic gradient boosting, or discrete AdaBoost.",
        choices=("gradient", "adaboost"),
    )
    trees: int = option(1000, "Rounds of boosting.", 1, 100_000)
    depth: int = option(5, "Levels of each tree; 1 is a stump.", 1, 8)
    learning_rate: float = option(0.15, "The weight of each tree in gradient boosting.", 0.001, 1)
    feature_share: float = option(0.05, "The share of the pool that each tree sees.", 0.001, 1)
    mirror: bool = option(True, "Also learn from mirror images.")
    jitter: bool = option(True, "Also learn from slightly moved and scaled copies.")
    mining_rounds: int = option(
        3, "Searches for false alarms that the detector learns from.", 0, 10
    )
    finder_trees: int = option(
        400, "Rounds of boosting for the detector, after mining.", 1, 100_000
    )
    seed: int = option(0, SEED.help, SEED.low, SEED.high)


USUAL_WINDOW_AREA = 64 * 64
SCENE_WINDOWS = 3
"""A negative image this many windows wide and high is also searched for false alarms."""
SCENE_PIXELS = 1 << 20
MOST_SCENES = 200


def choose_layout(width: int, height: int, settings: TrainingParameters) -> Layout:
    if not SMALLEST_SIDE <= min(width, height) <= max(width, height) <= LARGEST_SIDE:
        raise UsageError(
            f"the window's sides must be from {SMALLEST_SIDE} to {LARGEST_SIDE}, got "
            f"{width}x{height}; choose another --window"
        )
    cell = settings.cell or int(np.clip(min(width, height) // 10, 1, LARGEST_CELL))
    gradients = settings.gradients and settings.features == "triples"
    return Layout(width, height, cell, gradients, settings.mirror)


def usual_window(paths: Sequence[Path]) -> tuple[int, int]:
    """The median width and height of some of the images, scaled down if that is large."""
    some = paths[:: -(-len(paths) // 100)]
    sides = np.median([read_image(path, "grey").shape for path in some], axis=0)
    sides *= min(1, math.sqrt(USUAL_WINDOW_AREA / sides.prod()), LARGEST_SIDE / sides.max())
    return round(sides[1]), round(sides[0])


def split_classes(
    classes: Mapping[str, Sequence[Path]], positive: str
) -> tuple[list[str], list[Path], list[Path]]:
    """The two names that the model will give, the positive images, and all the others."""
    if not (name := find_class(positive, classes)):
        raise UsageError(f"--positive {positive} is not a class; {suggest(positive, classes)}")
    others = [other for other in classes if other != name]
    rest = others[0] if len(others) == 1 else "other" if name != "other" else "not other"
    return [name, rest], list(classes[name]), [path for each in others for path in classes[each]]


def read_examples(layout: Layout, positives: Sequence[Path], negatives: Sequence[Path]) -> Examples:
    random = np.random.default_rng(0)
    wanted = [layout.cut(image) for batch in read_batches(positives) for image in batch.pixels]
    unwanted, scenes = [], []
    for image in (image for batch in read_batches(negatives) for image in batch.pixels):
        unwanted.append(layout.cut(image))
        height, width = image.shape
        room = min(height / layout.height, width / layout.width) / SCENE_WINDOWS
        if room >= 1:
            shrink = min(max(math.sqrt(image.size / SCENE_PIXELS), 1), room)
            scenes.append(resize(eight_bit(image), round(width / shrink), round(height / shrink)))
        if len(scenes) > MOST_SCENES:
            del scenes[random.integers(len(scenes))]
    return Examples(np.stack(wanted), np.stack(unwanted), scenes)
