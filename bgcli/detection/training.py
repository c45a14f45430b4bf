"""Trains a recogniser's two ensembles."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.detection.boosting import Boosted, Values, boost, load_lightgbm
from bgcli.detection.recogniser import Ensemble, Recogniser
from bgcli.detection.samples import Examples, jittered, mistakes, quiet_score
from bgcli.detection.training_set import choose_layout, read_examples, split_classes, usual_window
from bgcli.detection.windows import Layout, Patches, draw_projections, draw_triples
from bgcli.devices import Device, available_cores
from bgcli.image.arrays import check_memory
from bgcli.image.folders import Report, no_report
from bgcli.kernels.haar.boosted_boxes import LEAF, Features

ENOUGH_SAMPLES = 4000
"""A class is filled up to this with moved copies."""
MOST_COPIES = 24
FINDER = {"depth": 3, "learning_rate": 0.3, "feature_share": 0.3}
"""Small, bold trees let the finder reject most windows after a few."""
FINDER_FEATURES = 1000
FINDER_SAMPLES = 6000
"""The finder learns from at most this many of each class, besides its mistakes."""
MISTAKES_A_ROUND = 2500
CALIBRATION_SAMPLES = 2000
FALSE_ALARM_RATE = 1e-5
LEAST_RECALL = 0.6
"""The share of windows on an object that stays above 0, whatever the false alarms."""
MISSED_SHARE = 0.01
"""Each floor lies above this share of the windows that all the trees would accept."""
TREES_TO_FULL_SLACK = 24
"""Floors sink by up to 1 more, since new objects score lower than copies of learnt ones."""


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
    names, positives, negatives = split_classes(classes, positive)
    load_lightgbm()
    layout = choose_layout(*(window or usual_window(positives)), settings)
    _check_pool(settings, len(positives) + len(negatives))
    examples = read_examples(layout, positives, negatives)
    return Trainer(device, names, layout, settings, threads, report).train(examples)


def _check_pool(settings: Any, samples: int) -> None:
    remedy = "lower pool, or train on fewer images"
    check_memory(settings.pool, "features", remedy, items=samples, item_size=6)
    terms = settings.terms if settings.features == "projections" else 1
    check_memory(settings.pool * terms, "three-box terms", "lower pool", item_size=400)


class Trainer:
    def __init__(
        self,
        device: Device,
        classes: list[str],
        layout: Layout,
        settings: Any,
        threads: int | None = None,
        report: Report = no_report,
    ) -> None:
        self._device, self._classes, self._layout = device, classes, layout
        self._settings, self._threads = settings, threads or available_cores()
        self._random = np.random.default_rng(settings.seed)
        self._scout_trees = -(-settings.finder_trees // 4)
        total, done = settings.trees, itertools.count(1)
        if settings.mining_rounds:
            total += settings.mining_rounds * self._scout_trees + settings.finder_trees
        self._tick = lambda: report(next(done), total)

    def train(self, examples: Examples) -> Recogniser:
        layout, settings, random = self._layout, self._settings, self._random
        samples = [self._with_copies(each) for each in examples[:2]]
        _check_pool(settings, sum(map(len, samples)) + CALIBRATION_SAMPLES)
        if settings.features == "triples":
            pool = draw_triples(layout, settings.pool, random)
        else:
            pool = draw_projections(layout, settings.pool, settings, random)
        boosted = self._boost([self._measure(np.concatenate(samples), pool)], len(samples[0]))
        namer = Ensemble(_chosen(pool, boosted.tested), boosted.trees)
        unseen = jittered(layout, examples.positives, CALIBRATION_SAMPLES, random)
        if settings.mining_rounds:
            uses = np.bincount(boosted.tested, minlength=settings.pool)
            pool = _chosen(pool, np.argsort(-uses, kind="stable")[:FINDER_FEATURES])
            boosted = self._mine(examples, samples, pool, unseen)
        running = boosted.running_scores(self._measure(unseen, pool))
        finder = self._finder(pool, boosted, running)
        quiet = quiet_score(finder, examples, FALSE_ALARM_RATE, random)
        zero = max(min(quiet, float(np.quantile(running[:, -1], 1 - LEAST_RECALL))), 0)
        calibrated = self._finder(pool, boosted, running, zero).finder
        return Recogniser(self._device, self._classes, layout, namer, calibrated)

    def _mine(
        self, examples: Examples, samples: list[Patches], pool: Features, unseen: Patches
    ) -> Boosted:
        """Short ensembles scout for mistakes, and the finder learns from all that they made."""
        kept = [self._random.permutation(each)[:FINDER_SAMPLES] for each in samples]
        values = [self._measure(each, pool) for each in kept]
        calibration = self._measure(unseen, pool)
        for _ in range(self._settings.mining_rounds):
            boosted = self._boost(values, len(kept[0]), trees=self._scout_trees, **FINDER)
            scout = self._finder(pool, boosted, boosted.running_scores(calibration))
            wrong = mistakes(scout, examples, MISTAKES_A_ROUND, self._random)
            values.append(self._measure(wrong, pool))
        return self._boost(values, len(kept[0]), trees=self._settings.finder_trees, **FINDER)

    def _boost(self, parts: list[Values], positives: int, **changes: float) -> Boosted:
        """The positive samples come first."""
        values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        settings = self._settings.changed(**changes)
        return boost(
            values, np.arange(len(values)) < positives, settings, self._threads, self._tick
        )

    def _measure(self, patches: Patches, pool: Features) -> Values:
        return self._layout.measure(self._device, patches, pool)

    def _finder(
        self, pool: Features, boosted: Boosted, running: NDArray[Any], zero: float = 0
    ) -> Recogniser:
        """Move the score `zero` to 0, and set floors by the `running` scores of positives."""
        trees, accepted = boosted.trees, running[running[:, -1] > zero] - zero
        votes, first_tree = trees.votes.copy(), slice(trees.starts[1])
        votes[first_tree] -= zero * (trees.children[first_tree] == LEAF)
        floors = trees.floors
        if len(accepted):
            spared = np.quantile(accepted, MISSED_SHARE, axis=0, method="lower")
            slack = np.minimum(np.arange(1, len(floors) + 1) / TREES_TO_FULL_SLACK, 1)
            floors = (np.minimum(spared, 0) - slack).astype(np.float32)
        finder = Ensemble(_chosen(pool, boosted.tested), trees._replace(votes=votes, floors=floors))
        return Recogniser(self._device, self._classes, self._layout, finder, finder)

    def _with_copies(self, patches: Patches) -> Patches:
        if not self._settings.jitter:
            return np.concatenate([patches, patches[..., ::-1]]) if self._layout.mirror else patches
        copies = int(np.clip(math.ceil(ENOUGH_SAMPLES / len(patches)) - 1, 1, MOST_COPIES))
        moved = jittered(self._layout, patches, copies * len(patches), self._random)
        return np.concatenate([patches, moved])


def _chosen(pool: Features, numbers: NDArray[np.intp]) -> Features:
    return Features(pool.boxes[numbers], pool.weights[numbers])
