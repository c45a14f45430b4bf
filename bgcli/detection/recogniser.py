"""A trained recogniser: boosted trees over box features, which tell one class from the rest."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bgcli.detection.windows import (
    LARGEST_CELL,
    LARGEST_SIDE,
    PATCHES_AT_A_TIME,
    SMALLEST_SIDE,
    Layout,
    Patches,
)
from bgcli.devices import Device, DeviceArray
from bgcli.image.classifiers import Classifier
from bgcli.kernels.haar.boosted_boxes import LEAF, REJECTED, Features, Trees, score_windows
from bgcli.storage import StoredModel, Target, save_model

FRAMINGS = (1.0, 1.25)
"""A moving object's box is tight, and training patches often have a margin."""
ABREAST = score_windows.lanes
_ROLES = ("namer", "finder")


class Ensemble(NamedTuple):
    features: Features
    trees: Trees

    def on(self, device: Device, slack: Any) -> "Ensemble":
        """A copy for kernels to read, with floors that are lower by `slack`."""
        trees = self.trees._replace(floors=(self.trees.floors - slack).astype(np.float32))
        return Ensemble(
            Features(*map(device.upload, self.features)), Trees(*map(device.upload, trees))
        )


class Recogniser(Classifier):
    """It has two ensembles. The namer asks whether a patch shows the object, however loosely it
    is framed. The finder asks whether a window is squarely on one, and may be the same."""

    KIND = "haar"

    def __init__(
        self, device: Device, classes: list[str], layout: Layout, namer: Ensemble, finder: Ensemble
    ) -> None:
        """`classes` names the positive class and then the rest."""
        super().__init__(device)
        self.classes, self.layout, self.namer, self.finder = classes, layout, namer, finder
        spread = namer.features.boxes * np.array([1, 1, ABREAST, 1, ABREAST], np.int32)
        self._device_namer = Ensemble(namer.features._replace(boxes=spread), namer.trees).on(
            device, slack=-REJECTED
        )

    def scores(self, patches: Patches) -> NDArray[np.float32]:
        """The score of each window-sized patch: above 0 for the positive class."""
        views = np.stack([patches, patches[..., ::-1]]) if self.layout.mirror else patches[None]
        count = len(views) * len(patches)
        groups = np.resize(views, (-(-count // ABREAST), ABREAST, *patches.shape[1:]))
        batch = PATCHES_AT_A_TIME // ABREAST
        each = self.device.map_batches(self._score_groups, groups, (1, ABREAST), "f4", batch)
        return np.asarray(each.ravel()[:count].reshape(len(views), -1).mean(axis=0))

    def _score_groups(self, groups: DeviceArray, scores: DeviceArray) -> None:
        """A group's tables are interleaved column by column, and the namer's boxes are spread to
        match. Its patches then lie as neighbouring windows do, and are scored together."""
        device, window = self.device, self.layout.window
        patches = groups.reshape(-1, *groups.shape[2:])
        tables = self.layout.tables(device, self._scratch, patches, (window.rows, window.columns))
        woven = device.upload(tables.reshape(len(groups), ABREAST, -1).transpose(0, 2, 1))
        table = woven.reshape(len(groups) * window.planes, window.rows + 1, -1)
        spread = window._replace(columns=window.columns * ABREAST)
        device.launch(score_windows, scores.shape, table, spread, *self._device_namer, 1, scores)

    def classify_grey(self, images: Sequence[NDArray[Any]]) -> list[str]:
        return self._names(self.scores(np.stack([self.layout.cut(image) for image in images])))

    def label_grey(self, frame: NDArray[Any], boxes: NDArray[np.int64]) -> list[str]:
        """A box grows to the window's shape: stretched, a person looks too much like a car."""
        window = np.array([self.layout.width, self.layout.height])
        snug = window * (boxes[:, 2:] / window).max(axis=1, keepdims=True)
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        views = np.vstack([np.hstack([centres - snug * f / 2, snug * f]) for f in FRAMINGS])
        scores = self.scores(np.stack([self.layout.cut(frame, view) for view in views.tolist()]))
        return self._names(scores.reshape(len(FRAMINGS), -1).max(axis=0))

    def _names(self, scores: NDArray[np.float32]) -> list[str]:
        return [self.classes[0 if score > 0 else 1] for score in scores]

    def save(self, target: Target) -> None:
        arrays = {
            f"{role}_{name}": array
            for role, ensemble in zip(_ROLES, (self.namer, self.finder), strict=True)
            for part in ensemble
            for name, array in part._asdict().items()
        }
        details = {"classes": self.classes, "layout": dataclasses.asdict(self.layout)}
        save_model(target, self.KIND, details, arrays)

    @classmethod
    def restore(cls, stored: StoredModel, device: Device) -> Self:
        layout = Layout(**stored.details["layout"])
        positive, rest = map(str, stored.details["classes"])
        namer, finder = (_read_ensemble(stored, role, layout) for role in _ROLES)
        return cls(device, [positive, rest], layout, namer, finder)


def _read_ensemble(stored: StoredModel, role: str, layout: Layout) -> Ensemble:
    boxes = stored.array(f"{role}_boxes", (None, None, 5), np.int32)
    floors = stored.array(f"{role}_floors", (None,), np.float32)
    features = Features(boxes, stored.array(f"{role}_weights", boxes.shape[:2], np.float32))
    trees = Trees(
        stored.array(f"{role}_starts", (len(floors) + 1,), np.int32),
        stored.array(f"{role}_thresholds", (len(boxes),), np.float32),
        stored.array(f"{role}_children", (len(boxes), 2), np.int32),
        stored.array(f"{role}_votes", (len(boxes), 2), np.float32),
        floors,
    )
    if not _is_sound(layout, features, trees):
        raise stored.damaged("its trees do not fit its window")
    return Ensemble(features, trees)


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
    later = (trees.children > np.arange(nodes)[:, None]) & (trees.children < nodes)
    numbers = features.weights, trees.thresholds, trees.votes, trees.floors
    return bool(
        boxes.size
        and ((boxes >= 0) & (boxes <= [planes - 1, rows, columns, rows, columns])).all()
        and (trees.starts[0], trees.starts[-1]) == (0, nodes)
        and (trees.starts[1:] > trees.starts[:-1]).all()
        and ((trees.children == LEAF) | later).all()
        and all(np.isfinite(each).all() for each in numbers)
    )
