"""Texture classes: the nearest training images by their LBP histograms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device
from bgcli.errors import UsageError
from bgcli.image.classifiers import Classifier
from bgcli.image.folders import Report, batches_of, no_report, read_batches
from bgcli.kernels.texture.histograms import chi_square, weighted_sums
from bgcli.options import Options, option
from bgcli.storage import StoredModel, Target, save_model
from bgcli.texture.histograms import METHOD, VAR_BINS, Histograms

DEFAULT_SCALES = "8:1,16:2,16:3:0.7,16:5:1.2,8:8:2"


class TextureParameters(Options):
    owner = "lbp train"

    method: str = option("completed", METHOD.help, choices=METHOD.choices)
    scales: str = option(
        DEFAULT_SCALES,
        "POINTS:RADIUS or POINTS:RADIUS:BLUR for each scale.",
        read=lambda value, _: value,
    )  # Histograms checks them
    var_bins: int = option(0, VAR_BINS.help, VAR_BINS.low, VAR_BINS.high)
    distance: str = option(
        "chi-square", "How histograms are compared.", choices=("chi-square", "log-likelihood")
    )
    neighbours: int = option(1, "The nearest training images that vote.", 1, 1000)


VARIANCES_KEPT = 1 << 21
"""About how many values of VAR, for each scale, its levels are learnt from."""


def histograms_for(device: Device, settings: TextureParameters) -> Histograms:
    return Histograms(device, settings.method, settings.scales, settings.var_bins)


class TextureClassifier(Classifier):
    KIND = "texture"

    def __init__(
        self,
        histograms: Histograms,
        settings: TextureParameters,
        classes: list[str],
        counts: NDArray[np.int32],
        members: NDArray[np.int32],
    ) -> None:
        """Row n of `counts` is a training image of class `members[n]`."""
        super().__init__(histograms.device)
        self.histograms, self.settings, self.classes = histograms, settings, classes
        self.counts, self.members = counts, members
        if settings.distance == "chi-square":
            self._distance, known = chi_square, self._shares(counts)
        else:
            self._distance, known = weighted_sums, -np.log(self._shares(np.maximum(counts, 1)))
        self._known = self.device.upload(known.T)

    @classmethod
    def train(
        cls,
        device: Device,
        classes: Mapping[str, Sequence[Path]],
        settings: TextureParameters,
        report: Report = no_report,
    ) -> Self:
        histograms = histograms_for(device, settings)
        paths = [path for group in classes.values() for path in group]
        if settings.neighbours > len(paths):
            raise UsageError(f"{settings.neighbours} neighbours need as many images; use fewer")
        histograms.check_memory(len(paths), item_size=16)
        if histograms.var_bins > 1:
            histograms.edges = _equal_count_edges(histograms, paths)
        batches = read_batches(paths, report)
        counts = [histograms.count(each.frames, each.names[0]) for each in batches]
        members = np.repeat(np.arange(len(classes), dtype="i4"), list(map(len, classes.values())))
        return cls(histograms, settings, list(classes), np.concatenate(counts), members)

    def check_fits(self, size: tuple[int, ...], name: object) -> None:
        self.histograms.check_fits(size, name)

    def distances(self, images: Sequence[NDArray[Any]]) -> NDArray[np.float32]:
        """From each grey image to each training image, summed over the scales."""
        batches = batches_of(("the image", image) for image in images)
        counts = [self.histograms.count(each.frames, each.names[0]) for each in batches]
        shares = self.device.upload(self._shares(np.concatenate(counts)))
        distances = self.device.empty((len(images), len(self.members)), np.float32)
        self.device.launch(self._distance, distances.shape, shares, self._known, distances)
        return self.device.download(distances)

    def classify_grey(self, images: Sequence[NDArray[Any]]) -> list[str]:
        by_size = sorted(range(len(images)), key=lambda n: images[n].shape)  # for longer batches
        distances = self.distances([images[n] for n in by_size])[np.argsort(by_size)]
        order = np.argsort(distances, axis=1, kind="stable")
        nearest: list[list[int]] = self.members[order[:, : self.settings.neighbours]].tolist()
        # Counter keeps the order of first appearance, so a tie goes to the nearest.
        return [self.classes[Counter(each).most_common(1)[0][0]] for each in nearest]

    def label_grey(self, frame: NDArray[Any], boxes: NDArray[np.int64]) -> list[str]:
        """A box keeps its scale. One that is smaller than the operator is widened."""
        self.check_fits(frame.shape, "frame")
        sides = np.maximum(boxes[:, 2:], self.histograms.least_side)
        starts = (boxes[:, :2] - (sides - boxes[:, 2:]) // 2).clip(0, frame.shape[::-1] - sides)
        places = np.hstack([starts, starts + sides]).tolist()
        return self.classify_grey([frame[y:bottom, x:right] for x, y, right, bottom in places])

    def _shares(self, counts: NDArray[Any]) -> NDArray[np.float32]:
        """Each scale's counts over their sum."""
        parts = np.split(counts, np.cumsum(self.histograms.bins)[:-1], axis=1)
        return np.hstack([np.divide(p, p.sum(axis=1, keepdims=True), dtype="f4") for p in parts])

    def save(self, target: Target) -> None:
        settings = vars(self.settings) | {"scales": self.histograms.scales}
        arrays = {"counts": self.counts, "members": self.members, "edges": self.histograms.edges}
        save_model(target, self.KIND, {"classes": self.classes, "settings": settings}, arrays)

    @classmethod
    def restore(cls, stored: StoredModel, device: Device) -> Self:
        try:
            settings = TextureParameters.resolve(dict(stored.details["settings"]))
            histograms = histograms_for(device, settings)
        except UsageError as error:
            raise stored.damaged(str(error).partition(";")[0]) from None
        classes = list(map(str, stored.details["classes"]))
        histograms.edges = stored.array("edges", histograms.edges.shape, np.float32)
        counts = stored.array("counts", (None, histograms.length), np.int32)
        members = stored.array("members", (len(counts),), np.int32)
        if not 0 <= members.min() <= members.max() < len(classes) or counts.min() < 0:
            raise stored.damaged("its histograms do not fit its classes")
        return cls(histograms, settings, classes, counts, members)


def _equal_count_edges(histograms: Histograms, paths: Sequence[Path]) -> NDArray[np.float32]:
    """Borders that cut the training set's VAR into levels of equal count."""
    random = np.random.default_rng(0)
    kept: list[list[NDArray[np.float32]]] = [[] for _ in histograms.scales]
    for batch in read_batches(paths):
        histograms.check_fits(batch.size, batch.names[0])
        wanted = -(-VARIANCES_KEPT * len(batch.pixels) // len(paths))
        for samples, values in zip(kept, histograms.relative_variances(batch.pixels), strict=True):
            samples.append(random.choice(values.ravel(), wanted))
    shares = np.arange(1, histograms.var_bins) / histograms.var_bins
    return np.array([np.quantile(np.concatenate(each), shares) for each in kept], np.float32)
