"""Turns the many windows that fire on an object into one box."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float64]
"""Rows of x, y, width, height and score."""

NEAR_COPY = 0.5
"""The intersection over union from which two windows show the same thing."""
SCORE_SOFTNESS = 4
"""A window that scores this much less counts 1/e as much in the mean."""
_FAR = 1e6  # wider than any image


def shared_area(boxes: NDArray[Any], box: NDArray[Any]) -> NDArray[Any]:
    """The area that each (x, y, width, height) row has in common with one box."""
    width, height = (
        np.minimum(boxes[:, n] + boxes[:, n + 2], box[n] + box[n + 2])
        - np.maximum(boxes[:, n], box[n])
        for n in (0, 1)
    )
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def merge(boxes: Boxes, overlap: float, min_windows: int) -> Boxes:
    """The best box takes over those that overlap it, and moves to the mean of its near copies."""
    # Sorted by width and then x, the boxes that one can touch are a short run for each width.
    widths, rank = np.unique(boxes[:, 2], return_inverse=True)
    keys = rank * _FAR + boxes[:, 0]
    order = np.argsort(keys, kind="stable")
    boxes, keys, bands = boxes[order], keys[order], np.arange(len(widths)) * _FAR
    free = np.ones(len(boxes), bool)
    merged = []
    for number in np.argsort(-boxes[:, 4], kind="stable").tolist():
        if not free[number]:
            continue
        best = boxes[number]
        runs = np.searchsorted(keys, [bands + best[0] - widths, bands + best[0] + best[2]])
        near = np.concatenate(list(map(np.arange, *runs)))
        near = near[free[near]]
        others, area = boxes[near], best[2] * best[3]
        shared, areas = shared_area(others, best), others[:, 2] * others[:, 3]
        taken = (shared > overlap * np.minimum(areas, area)) | (near == number)
        copies = taken & (shared > NEAR_COPY * (areas + area - shared))
        if agreed := copies.sum() >= min_windows:
            weights = np.exp((others[copies, 4] - best[4]) / SCORE_SOFTNESS)
            merged.append([*(weights @ others[copies, :4] / weights.sum()), best[4]])
        free[near[taken if agreed else copies]] = False
    return np.array(merged).reshape(-1, 5)


def cropped(boxes: Boxes, size: tuple[int, int]) -> Boxes:
    """The part of each box that lies in an image of this height and width, in whole pixels."""
    starts = np.maximum(np.rint(boxes[:, :2]), 0)
    ends = np.minimum(np.rint(boxes[:, :2] + boxes[:, 2:4]), size[::-1])
    return np.column_stack([starts, ends - starts, boxes[:, 4]])
