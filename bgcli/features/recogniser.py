"""A trained recogniser: boosted trees over box features, which tell one class from the rest."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.features.classifiers import Classifier
from bgcli.features.windows import (
    LARGEST_CELL,
    LARGEST_SIDE,
    PATCHES_AT_A_TIME,
    SMALLEST_SIDE,
    Layout,
    Patches,
)
from bgcli.kernels.boosted_boxes import LEAF, REJECTED, Features, Trees, score_windows
from bgcli.storage import StoredModel, Target, save_model


class Recogniser(Classifier):
    KIND = "haar"

    def __init__(
        self, device: Device, classes: list[str], layout: Layout, features: Features, trees: Trees
    ) -> None:
        """`classes` names the positive class and then the rest."""
        super().__init__(device)
        self.classes, self.layout, self.features, self.trees = classes, layout, features, trees
        self.device_features = Features(*map(device.upload, features))
        self._all_trees = self.device_trees(np.full_like(trees.floors, REJECTED))

    def device_trees(self, floors: NDArray[Any]) -> Trees:
        return Trees(*map(self.device.upload, self.trees._replace(floors=floors.astype("f4"))))

    def scores(self, patches: Patches) -> NDArray[np.float32]:
        """The score of each window-sized patch: above 0 for the positive class."""
        device, window = self.device, self.layout.window

        def work(grey: DeviceArray, scores: DeviceArray) -> None:
            table = self.layout.tables(device, self._scratch, grey, (window.rows, window.columns))
            model = window, self.device_features, self._all_trees
            device.launch(score_windows, scores.shape, table, *model, 1, scores)

        scores: NDArray[np.float32]
        scores = device.map_batches(work, patches, (1, 1), np.float32, PATCHES_AT_A_TIME)
        return scores.ravel()

    def classify_grey(self, images: Sequence[NDArray[Any]]) -> list[str]:
        scores = self.scores(np.stack([self.layout.cut(image) for image in images]))
        return [self.classes[0 if score > 0 else 1] for score in scores]

    def save(self, target: Target) -> None:
        details = {"classes": self.classes, "layout": dataclasses.asdict(self.layout)}
        save_model(target, self.KIND, details, self.features._asdict() | self.trees._asdict())

    @classmethod
    def restore(cls, stored: StoredModel, device: Device) -> Self:
        layout = Layout(**stored.details["layout"])
        positive, rest = map(str, stored.details["classes"])
        boxes = stored.array("boxes", (None, None, 5), np.int32)
        floors = stored.array("floors", (None,), np.float32)
        nodes = len(boxes)
        features = Features(boxes, stored.array("weights", boxes.shape[:2], np.float32))
        trees = Trees(
            stored.array("starts", (len(floors) + 1,), np.int32),
            stored.array("thresholds", (nodes,), np.float32),
            stored.array("children", (nodes, 2), np.int32),
            stored.array("votes", (nodes, 2), np.float32),
            floors,
        )
        if not _is_sound(layout, features, trees):
            raise stored.damaged("its trees do not fit its window")
        return cls(device, [positive, rest], layout, features, trees)


def _is_sound(layout: Layout, features: Features, trees: Trees) -> bool:
    """Kernels check no index, so a stored one must not lead outside an array."""
    sides = layout.width, layout.height
    if not (
        all(type(number) is int for number in (*sides, layout.cell))
        and type(layout.gradients) is bool
        and all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in sides)
        and 1 <= layout.cell <= LARGEST_CELL
    ):
        return False
    planes, rows, columns, _ = layout.window
    boxes, nodes = features.boxes, len(features.boxes)
    numbers = features.weights, trees.thresholds, trees.votes, trees.floors
    return bool(
        boxes.size
        and ((boxes >= 0) & (boxes <= [planes - 1, rows, columns, rows, columns])).all()
        and ((trees.starts >= 0) & (trees.starts <= nodes)).all()
        and ((trees.children >= LEAF) & (trees.children < nodes)).all()
        and all(np.isfinite(each).all() for each in numbers)
    )
