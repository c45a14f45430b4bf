"""Slides a recogniser's window over images at several scales."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bgcli.detection.overlaps import Boxes, cropped, merge
from bgcli.detection.recogniser import Recogniser
from bgcli.devices import DeviceArray, Scratch
from bgcli.errors import BgcliError, UsageError
from bgcli.image.arrays import as_images, check_fits, grey_of
from bgcli.kernels.haar.boosted_boxes import score_windows
from bgcli.kernels.image.resize import BOX, halve, resample_columns, resample_rows
from bgcli.options import Options, option


class DetectionParameters(Options):
    owner = "detection"

    threshold: float = option(0.0, "The least score of a detection.", -100, 100)
    min_width: int = option(0, "The narrowest object in pixels; 0 is the window's width.", 0, 2**16)
    max_width: int = option(0, "The widest object in pixels; 0 is whatever fits.", 0, 2**16)
    scales_per_octave: int = option(4, "Sizes tried from one width to twice that.", 1, 32)
    stride: int = option(0, "Pixels between windows, in whole cells; 0 suits the window.", 0, 16)
    overlap: float = option(0.4, "Boxes merge when this share of the smaller is covered.", 0, 0.9)
    min_windows: int = option(0, "Windows that must agree; 0 is 2, or 1 at a single size.", 0, 1000)


MOST_ENLARGEMENT = 4
MOST_CANDIDATES = 1_000_000
MARGIN = 1 / 8
"""The share of a window that may lie past each edge of the image."""
PIXELS_AT_A_TIME = 1 << 19


class Level(NamedTuple):
    """The image at one scale."""

    ratio: float
    size: tuple[int, int]
    windows: tuple[int, int]


class Detector:
    """Finds a recogniser's positive class. Use one from one thread at a time."""

    def __init__(self, recogniser: Recogniser, parameters: Mapping[str, object]) -> None:
        self.recogniser, self.device = recogniser, recogniser.device
        layout = recogniser.layout
        given = DetectionParameters.resolve(parameters)
        narrowest = given.min_width or min(layout.width, given.max_width or 2**16)
        self.settings = settings = given.changed(min_width=narrowest)
        if settings.min_width * MOST_ENLARGEMENT < layout.width:
            raise UsageError(
                f"a window {layout.width} pixels wide finds nothing narrower than "
                f"{math.ceil(layout.width / MOST_ENLARGEMENT)}, got {settings.min_width}; "
                "raise the width, or train a smaller window"
            )
        if 0 < settings.max_width < settings.min_width:
            raise UsageError(
                f"max_width {settings.max_width} is below min_width {settings.min_width}; swap them"
            )
        self.step = max((settings.stride or layout.stride) // layout.cell, 1)
        self.stride = self.step * layout.cell
        self._margins = [round(side * MARGIN) for side in (layout.height, layout.width)]
        trees = len(recogniser.finder.trees.floors)  # the floors suit a threshold of 0
        slack = max(-settings.threshold, 0) * np.sqrt(np.arange(1, trees + 1) / trees)
        self._finder = recogniser.finder.on(self.device, slack)
        self._scratch = Scratch(self.device)

    def detect(self, image: Any) -> Any:
        """Rows of x, y, width, height and score, best first, for a uint8 grey or BGR image.

        A batch gives a list of such arrays.
        """
        images = as_images(image, self.device, types=("uint8",))
        self.check_fits(images.size, "image")
        # The window that agrees with the best one is often of the next size.
        agreeing = self.settings.min_windows or min(2, len(self.levels(images.size)))
        found = []
        batch = max(1, PIXELS_AT_A_TIME // math.prod(images.size))
        for start in range(0, len(images.frames), batch):
            for boxes in self.candidates(images.frames[start : start + batch]):
                if len(boxes) > MOST_CANDIDATES:
                    raise BgcliError(
                        f"{len(boxes):,} windows of one image pass the threshold, and the limit is "
                        f"{MOST_CANDIDATES:,}; raise the threshold or the least width"
                    )
                merged = merge(boxes, self.settings.overlap, agreeing)
                found.append(cropped(merged, images.size))
        return images.like_input(found)

    def check_fits(self, size: tuple[int, int], name: object) -> None:
        layout, width = self.recogniser.layout, self.settings.min_width
        check_fits(size, (-(-layout.height * width // layout.width), width), name, "window")

    def candidates(self, frames: Any) -> list[Boxes]:
        """Every window above the threshold, for each of (T, H, W, channels) frames."""
        device, layout, count = self.device, self.recogniser.layout, len(frames)
        levels = self.levels(frames.shape[1:3])
        ends = np.cumsum([count * math.prod(level.windows) for level in levels])
        scores = self._scratch("scores", (int(ends[-1]),), np.float32)
        grey = grey_of(device, self._scratch, device.upload(frames))
        for level, shrunk, end in zip(levels, self._pyramid(grey, levels), ends, strict=True):
            shape = (count, *level.windows)
            self._scan(shrunk, scores[end - math.prod(shape) : end].reshape(shape))

        scores = device.download(scores)
        hits = np.flatnonzero(scores > self.settings.threshold)
        which = np.searchsorted(ends, hits, side="right")
        ratio, rows, columns = np.array([(each.ratio, *each.windows) for each in levels])[which].T
        frame, place = np.divmod(hits - ends[which] + count * rows * columns, rows * columns)
        top, left = np.divmod(place, columns)
        x, y = left * self.stride - self._margins[1], top * self.stride - self._margins[0]
        sides = [ratio * each for each in (x, y, layout.width, layout.height)]
        boxes = np.column_stack([*sides, scores[hits]])
        return [boxes[frame == number] for number in range(count)]

    def levels(self, size: tuple[int, ...]) -> list[Level]:
        layout, settings = self.recogniser.layout, self.settings
        first, window = settings.min_width / layout.width, (layout.height, layout.width)
        levels: list[Level] = []
        while True:
            ratio = first * 2 ** (len(levels) / settings.scales_per_octave)
            height, width = (int(side / ratio + 1e-6) for side in size)
            rows, columns = (
                (side + 2 * margin - part) // self.stride + 1
                for side, margin, part in zip((height, width), self._margins, window, strict=True)
            )
            too_wide = ratio * layout.width > (settings.max_width or math.inf) + 0.5
            if too_wide or min(rows, columns) < 1:
                return levels
            levels.append(Level(ratio, (height, width), (rows, columns)))

    def _pyramid(self, grey: DeviceArray, levels: list[Level]) -> Iterator[DeviceArray]:
        """The first octave is interpolated, and each later level is half of an earlier one."""
        halves = [grey]
        made: list[DeviceArray] = []
        octave = self.settings.scales_per_octave
        for number, level in enumerate(levels):
            if number >= octave:
                made.append(self._halve(made[number - octave], f"level {number}"))
            else:
                while level.ratio >= 2 ** len(halves):
                    halves.append(self._halve(halves[-1], f"half {len(halves)}"))
                ratio = level.ratio / 2 ** (len(halves) - 1)
                made.append(self._resample(halves[-1], ratio, level.size, f"level {number}"))
            yield made[-1]

    def _halve(self, source: DeviceArray, name: str) -> DeviceArray:
        count, height, width = source.shape
        target = self._scratch(name, (count, height // 2, width // 2), np.uint8)
        self.device.launch(halve, target.shape, source, target, BOX)
        return target

    def _resample(
        self, source: DeviceArray, ratio: float, size: tuple[int, int], name: str
    ) -> DeviceArray:
        if ratio == 1:
            return source
        pairs = self._scratch("pairs", (len(source), size[0], source.shape[2]), np.uint32)
        target = self._scratch(name, (len(source), *size), np.uint8)
        self.device.launch(resample_rows, pairs.shape, source, pairs, ratio)
        self.device.launch(resample_columns, target.shape, pairs, target, ratio)
        return target

    def _scan(self, grey: DeviceArray, scores: DeviceArray) -> None:
        layout, (_, rows, columns) = self.recogniser.layout, scores.shape
        window = layout.window
        cells = (rows - 1) * self.step + window.rows, (columns - 1) * self.step + window.columns
        corner = -self._margins[0], -self._margins[1]
        table = layout.tables(self.device, self._scratch, grey, cells, corner)
        model = window, *self._finder
        self.device.launch(score_windows, scores.shape, table, *model, self.step, scores)
