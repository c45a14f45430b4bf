"""Finds what stands out in a still picture, for a subject that never moved."""

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import Blob
from bgcli.kernels.image.blobs import BANDS, PATCH_FIELDS

_SURROUNDINGS = 1 / 12  # of the longer side
_FAINTEST = 20  # grey levels


def landmarks(picture: NDArray[np.float64]) -> list[Blob]:
    """Spots of the `picture` of a `FrameBlobs`, the most striking first.

    Whatever reaches the border is part of the arena.
    """
    from scipy import ndimage

    picture, watched = picture[..., :3], picture[..., 3] > 0
    stride = max(1, round(max(picture.shape) * _SURROUNDINGS / 8))
    coarse = ndimage.median_filter(picture[::stride, ::stride], (9, 9, 1), mode="nearest")
    ground = coarse.repeat(stride, 0).repeat(stride, 1)[: picture.shape[0], : picture.shape[1]]
    contrast = np.abs(picture - ground).max(axis=2)
    labels, _ = ndimage.label(contrast > _FAINTEST, np.ones((3, 3)))
    scored = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        edges = columns.start, rows.start, columns.stop, rows.stop
        if min(edges) > 0 and rows.stop < labels.shape[0] and columns.stop < labels.shape[1]:
            ys, xs = np.nonzero(labels[rows, columns] == number)
            ys, xs = ys + rows.start, xs + columns.start
            weights = contrast[ys, xs] ** 2
            x, y = (float(np.average(each, weights=weights)) + 0.5 for each in (xs, ys))
            if not watched[int(y), int(x)]:
                continue
            sums = np.zeros((1, PATCH_FIELDS), np.int64)
            sums[0, :3] = len(xs), xs.sum(), ys.sum()
            colours = picture[ys, xs].mean(axis=0).tolist() * BANDS
            scored.append((weights.sum(), Blob(*edges, len(xs), x, y, 0, colours, sums, 1, 1)))
    return [blob for _, blob in sorted(scored, key=lambda pair: -pair[0])]
