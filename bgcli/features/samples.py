"""More training samples from the patches at hand: moved copies, and a detector's own mistakes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bgcli.features.detection import Detector, shared_area
from bgcli.features.recogniser import Recogniser
from bgcli.features.windows import Layout, Patches

SCALE_JITTER = 0.09  # half the usual step between scales
MOSAIC_SIDE = 480
MOST_MOSAICS = 120
MISTAKES_FROM_EACH = 10
"""So at least this many mosaics have a part in a round's mistakes."""
POSITIVE_SHARE = 0.3
FAR_OVERLAP = 0.4
"""A window with less intersection over union than this with every object is a false alarm."""


def jittered(
    layout: Layout, patches: Patches, count: int, mirror: bool, random: np.random.Generator
) -> Patches:
    """Copies that are off by as much as a sliding window can be. Every other turn is mirrored."""
    size = np.array([layout.width, layout.height])
    sides = size * np.exp(random.uniform(-SCALE_JITTER, SCALE_JITTER, (count, 1)))
    corners = (size - sides) / 2 + random.uniform(-0.5, 0.5, (count, 2)) * layout.stride
    order = np.arange(count) if count >= len(patches) else random.permutation(len(patches))[:count]
    turns, sources = np.divmod(order, len(patches))
    boxes = np.hstack([corners, sides]).tolist()
    copies = np.stack([layout.cut(patches[n], box) for n, box in zip(sources, boxes, strict=True)])
    if mirror:
        copies[turns % 2 == 0] = copies[turns % 2 == 0, :, ::-1]
    return copies


def false_alarms(
    recogniser: Recogniser,
    positives: Patches,
    negatives: Patches,
    count: int,
    random: np.random.Generator,
) -> Patches:
    """Up to `count` windows of random mosaics that score well and show no object squarely."""
    layout = recogniser.layout
    detector = Detector(recogniser, {"threshold": -1.0, "scales_per_octave": 3})
    found: list[Patches] = []
    for _ in range(MOST_MOSAICS):
        picture, objects = mosaic(positives, negatives, random)
        boxes = detector.candidates(picture[None, :, :, None])[0][:, :4]
        boxes = boxes[random.permutation(len(boxes))[: 4 * count]]
        shared = shared_area(boxes[:, None], objects)
        union = boxes[:, 2:].prod(axis=1)[:, None] + objects[:, 2:].prod(axis=1) - shared
        wrong = boxes[(shared < FAR_OVERLAP * union).all(axis=1)]
        found += [layout.cut(picture, box) for box in wrong[: -(-count // MISTAKES_FROM_EACH)]]
        if len(found) >= count:
            break
    return np.array(found[:count], np.uint8).reshape(-1, layout.height, layout.width)


def mosaic(
    positives: Patches, negatives: Patches, random: np.random.Generator
) -> tuple[Patches, NDArray[Any]]:
    """Patches side by side, enlarged a little, and the boxes of the positive ones."""
    height, width = positives.shape[1:]
    zoom = 2 ** random.uniform(0, 1)
    rows, columns = (max(math.ceil(MOSAIC_SIDE / zoom / side), 3) for side in (height, width))
    tiles = negatives[random.integers(len(negatives), size=rows * columns)]
    chosen = np.flatnonzero(random.random(len(tiles)) < POSITIVE_SHARE)
    tiles[chosen] = positives[random.integers(len(positives), size=len(chosen))]
    picture = tiles.reshape(rows, columns, height, width).swapaxes(1, 2).reshape(rows * height, -1)
    size = round(columns * width * zoom), round(rows * height * zoom)
    enlarged = np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))
    ones = np.ones_like(chosen)
    places = np.column_stack([chosen % columns, chosen // columns, ones, ones])
    return enlarged, places * np.tile(np.divide(size, (columns, rows)), 2)
