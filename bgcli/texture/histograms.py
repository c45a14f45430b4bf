"""Histograms of local binary patterns: whole or by blocks, at several scales."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.errors import UsageError
from bgcli.image.arrays import (
    WHOLE_TYPES,
    as_images,
    check_fits,
    check_memory,
    device_for,
    grey_of,
    scratch_for,
)
from bgcli.image.blur import gaussian_blur
from bgcli.kernels.image.intensity import add_moments
from bgcli.kernels.texture.histograms import count_codes, join_levels
from bgcli.kernels.texture.lbp import (
    CONTRAST_UNIT,
    Circle,
    add_contrast,
    label_completed,
    label_patterns,
)
from bgcli.options import Option
from bgcli.texture.patterns import METHODS, POINTS, RADIUS, circle_of, code_count, code_type

METHOD = Option("method", "riu2", "Which codes are counted.", choices=(*METHODS, "completed"))
VAR_BINS = Option("var_bins", 0, "Levels of VAR to join with each code; 0 is none.", 0, 1024)
BLUR = Option("blur", 0.0, "The deviation of a Gaussian blur, in pixels.", 0, 100)
MOST_SCALES = 32
DEFAULT_VAR_BINS = 16
VAR_OCTAVES = (-12, 2)
"""The span of VAR's fixed levels, as powers of two of the image's variance."""


class Scale(NamedTuple):
    points: int
    radius: float
    blur: float = 0.0

    def __str__(self) -> str:
        return f"{self.points}:{self.radius:.10g}" + (f":{self.blur:.10g}" if self.blur else "")


def parse_scales(scales: object) -> tuple[Scale, ...]:
    """From text such as "8:1,16:2,8:5:1.2", or a list of (points, radius) or (..., blur)."""
    listed = re.split(r"[,;\s]+", scales.strip()) if isinstance(scales, str) else scales
    listed = listed if isinstance(listed, list | tuple) else ()
    parts = [each.split(":") if isinstance(each, str) else each for each in listed]
    if not 1 <= len(parts) <= MOST_SCALES or not all(
        isinstance(each, list | tuple) and len(each) in (2, 3) for each in parts
    ):
        raise UsageError(
            f"scales must be up to {MOST_SCALES} of POINTS:RADIUS or POINTS:RADIUS:BLUR, "
            f"such as 8:1,16:2, got {scales!r:.80}"
        )
    checks = POINTS, RADIUS, BLUR
    return tuple(Scale(*map(Option.check, checks, each)) for each in parts)


class Histograms:
    """Counts codes in a grid of blocks. A row of counts goes by scale, block, code and VAR level.

    VAR is measured against the image's variance, so that contrast does not matter. `edges` holds
    each scale's borders between levels.
    """

    def __init__(
        self,
        device: Device,
        method: str,
        scales: object,
        var_bins: int = 0,
        blocks: tuple[int, int] = (1, 1),
    ) -> None:
        self.device, self.method, self.scales = device, METHOD.check(method), parse_scales(scales)
        self.var_bins = VAR_BINS.check(var_bins) or DEFAULT_VAR_BINS * (self.method == "var")
        if np.shape(blocks) != (2,):
            raise UsageError(f"blocks must be (columns, rows), got {blocks!r}")
        self.columns, self.rows = map(Option("blocks", 1, "", low=1).check, blocks)
        self.circles = [circle_of(each.points, each.radius, self.method) for each in self.scales]
        levels = max(self.var_bins, 1)
        self.bins = [code_count(self.method, each.points) * levels for each in self.scales]
        self.length: int = sum(self.bins) * self.rows * self.columns
        self.check_memory(1, item_size=16)
        edges = 2 ** np.linspace(*VAR_OCTAVES, levels + 1)[1:-1]
        self.edges: NDArray[np.float32] = np.tile(edges.astype(np.float32), (len(self.scales), 1))
        self.least_side = 2 * max(circle.reach for circle in self.circles) + 1
        self.scratch = Scratch(device)

    def check_memory(self, images: int, item_size: int = 4) -> None:
        remedy = "use fewer points or blocks, or method u2 or riu2"
        check_memory(self.length, "histogram bins", remedy, items=images, item_size=item_size)

    def check_fits(self, size: tuple[int, ...], name: object) -> None:
        least = self.least_side + self.rows - 1, self.least_side + self.columns - 1
        check_fits(
            size, least, name, "grid of blocks" if self.rows * self.columns > 1 else "operator"
        )

    def count(self, image: Any, name: object = "image") -> Any:
        """The int32 counts of a uint8 or uint16 image, or of each in a batch."""
        images = as_images(image, self.device, types=WHOLE_TYPES)
        self.check_fits(images.size, name)
        self.check_memory(len(images.frames))
        batch = max(1, min(images.batch, (1 << 24) // self.length))
        counts = self.device.map_batches(self._count, images.frames, (self.length,), "i4", batch)
        return images.like_input(counts)

    def relative_variances(self, grey: NDArray[Any]) -> Iterator[NDArray[np.float32]]:
        """For each scale, VAR over the image's variance, for (T, H, W) images."""
        on_device = self.device.upload(grey)
        _, variances = self._moments(on_device)
        for scale, circle in zip(self.scales, self.circles, strict=True):
            local = self._labels(self._blurred(on_device, scale.blur), circle, "var")
            yield (self.device.download(local) / variances[:, None, None]).astype(np.float32)

    def _count(self, frames: DeviceArray, counts: DeviceArray) -> None:
        device, grey = self.device, grey_of(self.device, self.scratch, frames)
        with device.current():
            counts.fill(0)
        if self.var_bins or self.method == "completed":
            means, variances = self._moments(grey)
        start = 0
        for scale, circle, bins, edges in zip(
            self.scales, self.circles, self.bins, self.edges, strict=True
        ):
            source = self._blurred(grey, scale.blur)
            if self.method == "completed":
                codes = self._completed(source, circle, means)
            elif self.method == "var":
                codes = device.zeros(_inside(source, circle), np.uint8)
            else:
                codes = self._labels(source, circle, self.method)
            if self.var_bins > 1:
                local = self._labels(source, circle, "var")
                borders = device.upload(np.outer(variances, edges).astype(np.float32))
                joint = self.scratch("joint", codes.shape, np.int32)
                device.launch(join_levels, codes.shape, codes, local, borders, joint)
                codes = joint
            _, height, width = codes.shape
            rows = start + np.arange(height) * self.rows // height * self.columns * bins
            columns = np.arange(width) * self.columns // width * bins
            starts = (device.upload(each.astype(np.int32)) for each in (rows, columns))
            device.launch(count_codes, codes.shape, codes, *starts, counts)
            start += self.rows * self.columns * bins

    def _moments(self, grey: DeviceArray) -> tuple[NDArray[Any], NDArray[Any]]:
        totals = self.device.zeros((len(grey), 2), np.int64)
        self.device.launch(add_moments, grey.shape, grey, totals)
        means, squares = self.device.download(totals).T / math.prod(grey.shape[1:])
        return means, np.maximum(squares - means**2, 1e-6)

    def _blurred(self, grey: DeviceArray, deviation: float) -> DeviceArray:
        if deviation < 0.1:  # the neighbours' weights would vanish
            return grey
        return gaussian_blur(self.device, self.scratch, grey, deviation)

    def _labels(self, grey: DeviceArray, circle: Circle, method: str) -> DeviceArray:
        labels = self.scratch(method, _inside(grey, circle), code_type(method, len(circle.points)))
        self.device.launch(label_patterns, labels.shape, grey, labels, circle, method)
        return labels

    def _completed(self, grey: DeviceArray, circle: Circle, means: NDArray[Any]) -> DeviceArray:
        device, shape = self.device, _inside(grey, circle)
        totals = device.zeros((len(grey),), np.int64)
        device.launch(add_contrast, shape, grey, totals, circle)
        samples = math.prod(shape[1:]) * len(circle.points) * CONTRAST_UNIT
        typical = np.column_stack([device.download(totals) / samples, means]).astype(np.float32)
        codes = self.scratch("completed", shape, np.uint16)
        device.launch(label_completed, shape, grey, codes, circle, device.upload(typical))
        return codes


def _inside(grey: DeviceArray, circle: Circle) -> tuple[int, int, int]:
    count, height, width = grey.shape
    return count, height - 2 * circle.reach, width - 2 * circle.reach


def lbp_histogram(
    image: Any,
    scales: str | Sequence[Sequence[float]] = "8:1",
    method: str = "riu2",
    *,
    var_bins: int = 0,
    blocks: tuple[int, int] = (1, 1),
    device: str | Device = "auto",
    threads: int | None = None,
) -> Any:
    """The int32 counts of a uint8 or uint16 image's codes, or a row of them for each of a batch.

    `scales` lists (points, radius) or (points, radius, blur), and `blocks` is (columns, rows).
    Counts go by scale, block, code and VAR level. A border as wide as the radius is left out.
    """
    histograms = Histograms(device_for(device, threads), method, scales, var_bins, blocks)
    histograms.scratch = scratch_for(histograms.device)
    return histograms.count(image)
