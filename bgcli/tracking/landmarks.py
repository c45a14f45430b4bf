"""Finds what stands out in a still picture, for a subject that never moved."""

import numpy as np

from bgcli.image.blobs import Floats
from bgcli.kernels.tracking.tables import HIDDEN
from bgcli.tracking.tables import ROW, Rows, lengths, norms

_SURROUNDINGS = 1 / 12  # of the longer side
_FAINTEST = 20  # grey levels
_MOST = 2000


def landmarks(picture: Floats) -> Rows:
    """Spots of the `picture` of a `FrameBlobs`, the most striking first.

    Whatever reaches the border is part of the arena, and so is a ring, such as a well's rim.
    """
    from scipy import ndimage

    picture, watched = picture[..., :3], picture[..., 3] > 0
    stride = max(1, round(max(picture.shape) * _SURROUNDINGS / 8))
    coarse = ndimage.median_filter(picture[::stride, ::stride], (9, 9, 1), mode="nearest")
    ground = coarse.repeat(stride, 0).repeat(stride, 1)[: picture.shape[0], : picture.shape[1]]
    contrast = np.abs(picture - ground).max(axis=2).astype(float)
    labels, count = ndimage.label(contrast > _FAINTEST, np.ones((3, 3)))
    spots = np.zeros(count, ROW)
    spots["view"], spots["confirmed"] = HIDDEN, True
    if not count:
        return spots
    spots["box"] = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)]
    ys, xs = np.nonzero(labels)
    own, weights = labels[ys, xs] - 1, contrast[ys, xs] ** 2
    strength, spots["area"] = np.bincount(own, weights), np.bincount(own)
    spots["centre"] = (
        np.column_stack([np.bincount(own, weights * each) / strength for each in (xs, ys)]) + 0.5
    )
    is_inside = (spots["box"][:, :2] > 0) & (spots["box"][:, 2:] < labels.shape[::-1])
    x, y = spots["centre"].astype(int).T
    shades = np.column_stack([np.bincount(own, each) for each in picture[ys, xs].T])
    is_unlike = np.abs(picture[y, x] - shades / spots["area"][:, None]).max(axis=1) > _FAINTEST
    nearest = np.full(count, np.inf)  # from its centre to its cells
    np.minimum.at(nearest, own, norms(np.column_stack([xs, ys]) + 0.5 - spots["centre"][own]))
    is_ring = is_unlike & (nearest > lengths(spots["box"]) / 4)
    kept = np.flatnonzero(is_inside.all(axis=1) & watched[y, x] & ~is_ring)
    return spots[kept[np.argsort(-strength[kept], kind="stable")[:_MOST]]]
