"""Trains a recogniser from patches of two classes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, available_cores
from bgcli.errors import UsageError
from bgcli.features.arrays import check_memory
from bgcli.features.boosting import Boosted, boost, load_lightgbm
from bgcli.features.folders import Report, find_class, no_report, read_stacks
from bgcli.features.recogniser import Recogniser
from bgcli.features.regions import SEED
from bgcli.features.samples import false_alarms, jittered
from bgcli.features.windows import (
    LARGEST_CELL,
    LARGEST_SIDE,
    SMALLEST_SIDE,
    Layout,
    Patches,
    draw_projections,
    draw_triples,
)
from bgcli.kernels.boosted_boxes import Features
from bgcli.parameters import Parameter, resolve, suggest
from bgcli.video import read_image

PARAMETERS = (
    Parameter(
        "features",
        "triples",
        "Three nearby boxes of any size, or projections of three-region features.",
        choices=("triples", "projections"),
    ),
    Parameter("pool", 3000, "Random features that the trees choose from.", 1, 10**9),
    Parameter("terms", 3, "Three-region features in each projection.", 1, 1000),
    Parameter("gradients", True, "Give triples four gradient planes besides grey."),
    Parameter("cell", 0, "Boxes are made of cells this wide; 0 suits the window.", 0, LARGEST_CELL),
    Parameter(
        "boosting",
        "gradient",
        "Logistic gradient boosting, or discrete AdaBoost.",
        choices=("gradient", "adaboost"),
    ),
    Parameter("trees", 600, "Rounds of boosting.", 1, 100_000),
    Parameter("depth", 4, "Levels of each tree; 1 is a stump.", 1, 8),
    Parameter("learning_rate", 0.2, "The weight of each tree in gradient boosting.", 0.001, 1),
    Parameter("feature_share", 0.1, "The share of the pool that each tree sees.", 0.001, 1),
    Parameter("mirror", True, "Also learn from mirror images."),
    Parameter("jitter", True, "Also learn from slightly moved and scaled copies."),
    Parameter("mining_rounds", 2, "Searches of mosaics of the patches for false alarms.", 0, 10),
    SEED,
)
USUAL_WINDOW_AREA = 64 * 64
ENOUGH_SAMPLES = 4000
"""A class is filled up to this with moved copies."""
MOST_COPIES = 24
CALIBRATION_SAMPLES = 4000
MISSED_SHARE = 0.01
"""Early rejection may lose this share of the windows that all the trees would accept."""


def training_settings(given: Mapping[str, object]) -> Any:
    return resolve(PARAMETERS, given, "haar train")


def choose_layout(width: int, height: int, settings: Any) -> Layout:
    if not SMALLEST_SIDE <= min(width, height) <= max(width, height) <= LARGEST_SIDE:
        raise UsageError(
            f"the window's sides must be from {SMALLEST_SIDE} to {LARGEST_SIDE}, got "
            f"{width}x{height}; choose another --window"
        )
    cell = settings.cell or int(np.clip(min(width, height) // 10, 1, LARGEST_CELL))
    return Layout(width, height, cell, settings.gradients and settings.features == "triples")


def usual_window(paths: Sequence[Path]) -> tuple[int, int]:
    """The median width and height of some of the images, scaled down if that is large."""
    some = paths[:: -(-len(paths) // 100)]
    sides = np.median([read_image(path, "grey").shape for path in some], axis=0)
    sides *= min(1, math.sqrt(USUAL_WINDOW_AREA / sides.prod()), LARGEST_SIDE / sides.max())
    return round(sides[1]), round(sides[0])


def train_on_folders(
    device: Device,
    classes: Mapping[str, Sequence[Path]],
    positive: str,
    window: tuple[int, int] | None,
    settings: Any,
    threads: int | None = None,
    report: Report = no_report,
) -> Recogniser:
    """Tell the class `positive` from all the others."""
    if not (name := find_class(positive, classes)):
        raise UsageError(f"--positive {positive} is not a class; {suggest(positive, classes)}")
    load_lightgbm()
    others = [other for other in classes if other != name]
    rest = others[0] if len(others) == 1 else "other" if name != "other" else "not other"
    layout = choose_layout(*(window or usual_window(classes[name])), settings)
    _check_pool(settings, sum(map(len, classes.values())))

    def patches(names: list[str]) -> Patches:
        stacks = read_stacks([path for each in names for path in classes[each]])
        return np.stack([layout.cut(image) for stack in stacks for image in stack.pixels])

    both = patches([name]), patches(others)
    return train_recogniser(device, [name, rest], layout, both, settings, threads, report)


def _check_pool(settings: Any, samples: int) -> None:
    remedy = "lower pool, or train on fewer images"
    check_memory(settings.pool, "features", remedy, items=samples, item_size=10)
    if settings.features == "projections":
        check_memory(settings.pool * settings.terms, "terms", "lower pool", item_size=300)


def train_recogniser(
    device: Device,
    classes: list[str],
    layout: Layout,
    patches: tuple[Patches, Patches],
    settings: Any,
    threads: int | None = None,
    report: Report = no_report,
) -> Recogniser:
    """`patches` holds the positive class's and then the others, each cut to the window."""
    random = np.random.default_rng(settings.seed)
    positives, negatives = (_with_copies(layout, each, settings, random) for each in patches)
    to_mine = max(len(negatives) // 6, min(len(negatives), 2000))
    mined = to_mine * settings.mining_rounds
    _check_pool(settings, len(positives) + len(negatives) + mined + CALIBRATION_SAMPLES)
    if settings.features == "triples":
        pool = draw_triples(layout, settings.pool, random)
    else:
        pool = draw_projections(layout, settings.pool, settings.terms, random)
    values = layout.measure(device, np.concatenate([positives, negatives]), pool)
    unseen = jittered(layout, patches[0], CALIBRATION_SAMPLES, settings.mirror, random)
    calibration = layout.measure(device, unseen, pool)
    stages = [-(-settings.trees // 8)] * settings.mining_rounds + [settings.trees]
    done = iter(range(1, sum(stages) + 1))

    def fit(trees: int) -> Recogniser:
        positive = np.arange(len(values)) < len(positives)
        boosted = boost(
            values,
            positive,
            settings,
            trees,
            threads or available_cores(),
            lambda: report(next(done), sum(stages)),
        )
        features = Features(*(each[boosted.tested] for each in pool))
        floors = _floors(boosted, calibration)
        return Recogniser(device, classes, layout, features, boosted.trees._replace(floors=floors))

    for trees in stages[:-1]:
        mistakes = false_alarms(fit(trees), *patches, to_mine, random)
        values = np.concatenate([values, layout.measure(device, mistakes, pool)])
    return fit(stages[-1])


def _with_copies(
    layout: Layout, patches: Patches, settings: Any, random: np.random.Generator
) -> Patches:
    if not settings.jitter:
        return np.concatenate([patches, patches[..., ::-1]]) if settings.mirror else patches
    copies = int(np.clip(math.ceil(ENOUGH_SAMPLES / len(patches)) - 1, 1, MOST_COPIES))
    moved = jittered(layout, patches, copies * len(patches), settings.mirror, random)
    return np.concatenate([patches, moved])


def _floors(boosted: Boosted, positives: NDArray[np.float32]) -> NDArray[np.float32]:
    """After each tree, a score that nearly every accepted window has reached."""
    scores = boosted.running_scores(positives)
    scores = scores[scores[:, -1] > 0]
    if not len(scores):
        return boosted.trees.floors
    spared = np.quantile(scores, MISSED_SHARE / 4, axis=0, method="lower")
    floors: NDArray[np.float32] = (np.minimum(spared, 0) - 1e-3).astype(np.float32)
    return floors
