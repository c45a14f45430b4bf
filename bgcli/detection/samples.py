"""More training samples from the images at hand: moved copies, and a detector's own mistakes."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bgcli.detection.detector import Detector
from bgcli.detection.overlaps import Boxes, shared_area
from bgcli.detection.recogniser import Recogniser
from bgcli.detection.windows import Layout, Patches

SCALE_JITTER = 0.09  # half the usual step between scales
MOSAIC_SIDE = 480
POSITIVE_SHARE = 0.3
FAR_OVERLAP = 0.4
"""A window with less intersection over union than this with every object is a false alarm."""
FEWEST_PICTURES, MOST_PICTURES = 12, 60
"""How many a search for mistakes goes through."""


class Examples(NamedTuple):
    positives: Patches
    negatives: Patches
    scenes: list[Patches]
    """Negative images that are large enough to search."""


def jittered(layout: Layout, patches: Patches, count: int, random: np.random.Generator) -> Patches:
    """Copies that are off by as much as a sliding window can be. Every other turn is mirrored."""
    size = np.array([layout.width, layout.height])
    sides = size * np.exp(random.uniform(-SCALE_JITTER, SCALE_JITTER, (count, 1)))
    corners = (size - sides) / 2 + random.uniform(-0.5, 0.5, (count, 2)) * layout.stride
    order = np.arange(count) if count >= len(patches) else random.permutation(len(patches))[:count]
    turns, sources = np.divmod(order, len(patches))
    boxes = np.hstack([corners, sides]).tolist()
    copies = np.stack([layout.cut(patches[n], box) for n, box in zip(sources, boxes, strict=True)])
    if layout.mirror:
        copies[turns % 2 == 0] = copies[turns % 2 == 0, :, ::-1]
    return copies


def mistakes(
    recogniser: Recogniser, examples: Examples, count: int, random: np.random.Generator
) -> Patches:
    """Up to `count` windows that score well and show no object squarely."""
    layout = recogniser.layout
    found: list[Patches] = []
    for picture, boxes, _ in _false_alarms(recogniser, examples, -1.0, random):
        some = random.permutation(boxes)[: -(-count // FEWEST_PICTURES), :4]
        found += [layout.cut(picture, box) for box in some.tolist()]
        if len(found) >= count:
            break
    return np.array(found[:count], np.uint8).reshape(-1, layout.height, layout.width)


def quiet_score(
    recogniser: Recogniser, examples: Examples, rate: float, random: np.random.Generator
) -> float:
    """The score, 0 at least, above which only `rate` of all windows are false alarms."""
    scores, allowed = [], 0.0
    for _, boxes, windows in _false_alarms(recogniser, examples, 0.0, random):
        scores += boxes[:, 4].tolist()
        allowed += windows * rate
        if allowed > 30:  # enough for a steady estimate
            break
    return float(sorted(scores)[-int(allowed) - 1]) if len(scores) > allowed else 0.0


def _false_alarms(
    recogniser: Recogniser, examples: Examples, threshold: float, random: np.random.Generator
) -> Iterator[tuple[Patches, Boxes, int]]:
    """Mosaics and scenes, each with its wrong windows and the number of windows tried."""
    detector = Detector(recogniser, {"threshold": threshold, "scales_per_octave": 3})
    scenes = [examples.scenes[n] for n in random.permutation(len(examples.scenes))]
    for turn in range(MOST_PICTURES):
        if scenes and turn % 3:
            picture, objects = scenes.pop(), np.empty((0, 4))
        else:
            picture, objects = _mosaic(examples, random)
        boxes = detector.candidates(picture[None, :, :, None])[0]
        for box in objects:
            shared = shared_area(boxes, box)
            union = boxes[:, 2] * boxes[:, 3] + box[2] * box[3] - shared
            boxes = boxes[shared < FAR_OVERLAP * union]
        windows = sum(math.prod(level.windows) for level in detector.levels(picture.shape))
        yield picture, boxes, windows


def _mosaic(examples: Examples, random: np.random.Generator) -> tuple[Patches, NDArray[Any]]:
    """Patches side by side, enlarged a little, and the boxes of the positive ones."""
    positives, negatives, _ = examples
    height, width = positives.shape[1:]
    zoom = 2 ** random.uniform(0, 1)
    rows, columns = (max(math.ceil(MOSAIC_SIDE / zoom / side), 3) for side in (height, width))
    tiles = negatives[random.integers(len(negatives), size=rows * columns)]
    chosen = np.flatnonzero(random.random(len(tiles)) < POSITIVE_SHARE * random.integers(2))
    tiles[chosen] = positives[random.integers(len(positives), size=len(chosen))]
    picture = tiles.reshape(rows, columns, height, width).swapaxes(1, 2).reshape(rows * height, -1)
    size = round(columns * width * zoom), round(rows * height * zoom)
    enlarged = np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))
    ones = np.ones_like(chosen)
    places = np.column_stack([chosen % columns, chosen // columns, ones, ones])
    return enlarged, places * np.tile(np.divide(size, (columns, rows)), 2)
