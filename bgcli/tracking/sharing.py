"""Finds each of several bodies within the blobs that they share."""

import math
from collections.abc import Sequence

import numpy as np

from bgcli.image.blobs import Blob
from bgcli.kernels.image.blobs import BANDS
from bgcli.tracking.track import Body, View, overhang, union

_TINT = 30.0  # grey levels between a patch and the band of the body that it shows
_ROUNDS = 2
_GROWTH = 1.5  # of an area, in a second


def divide(bodies: Sequence[Body], blobs: Sequence[Blob], time: float) -> None:
    """Move the bodies so that between them they cover the blobs, each over its own colours.

    This is a mixture of Gaussians whose shapes and weights are known, and whose means start where
    motion has taken them. A body is trusted as far as it shows, so a hidden one coasts.
    """
    whole = union(blobs)
    areas, places, colours = blobs[0].patches()
    if len(blobs) > 1:
        each = zip(*(blob.patches() for blob in blobs), strict=True)
        areas, places, colours = map(np.concatenate, each)
    _rescale(bodies, whole, time)
    expected = np.array([_within(body, whole, time) for body in bodies])
    shapes = np.array([_shape(body) for body in bodies])
    sizes = np.array([(body.area, body.height) for body in bodies])
    offsets, (xx, xy, yy, weight) = shapes[:, :2], shapes[:, 2:].T[..., None]
    means = expected + offsets

    band = (places[:, 1] - expected[:, 1:]) * (BANDS / sizes[:, 1:]) + BANDS / 2
    band = band.astype(np.intp).clip(0, BANDS - 1) + BANDS * np.arange(len(bodies))[:, None]
    tints = np.array([body.colours for body in bodies]).reshape(-1, 3)[band] - colours
    prior = weight / (1 + np.einsum("knc,knc->kn", tints, tints) / _TINT**2) ** 1.5
    for _ in range(_ROUNDS):
        across, down = places[:, 0] - means[:, :1], places[:, 1] - means[:, 1:]
        distances = (xx * across + xy * down) * across + yy * down * down
        claims = prior * (np.exp(-0.5 * distances) + 1e-4 / (1 + distances) ** 2)
        claims *= areas / claims.sum(axis=0)
        shown = claims.sum(axis=1)
        trust = np.minimum(1, shown / sizes[:, 0]) ** 2
        found = claims @ places / shown[:, None]
        means = expected + offsets + trust[:, None] * (found - expected - offsets)

    for body, (x, y), own in zip(bodies, (means - offsets).tolist(), trust.tolist(), strict=True):
        body.move_to(x, y, time, 0.5 * own)
        body.view = View.SHARED


def _within(body: Body, blob: Blob, time: float) -> tuple[float, float]:
    x, y = body.expected(time)
    half_width, half_height = body.width / 2, body.height / 2
    return (
        x + overhang(blob.left - x + half_width, blob.right - x - half_width),
        y + overhang(blob.top - y + half_height, blob.bottom - y - half_height),
    )


def _rescale(bodies: Sequence[Body], blob: Blob, time: float) -> None:
    """Things that come nearer together grow together, and none is larger than the blob."""
    limit = _GROWTH ** abs(time - bodies[0].time)
    ratio = blob.area / sum(body.area for body in bodies)
    for body in bodies:
        growth = min(ratio, limit) if 1.1 < ratio < 2 else 1.0
        if blob.area < body.area:
            growth = max(blob.area / body.area, 1 / limit)
        body.area *= growth
        body.width *= math.sqrt(growth)
        body.height *= math.sqrt(growth)


def _shape(body: Body) -> tuple[float, ...]:
    """Its mean's offset from its box's middle, its inverse covariance, and its density."""
    if body.shape is None:
        blob = body.specimen
        areas, places, _ = blob.patches()
        places -= blob.x, blob.y
        (xx, xy), (_, yy) = ((places.T * areas) @ places / areas.sum()).tolist()
        blur = 0.5 + 0.04 * (xx + yy)  # it may have turned since
        xx, yy = xx + blur, yy + blur
        determinant = xx * yy - xy * xy
        body.shape = (
            blob.x - (blob.left + blob.right) / 2,
            blob.y - (blob.top + blob.bottom) / 2,
            *(yy / determinant, -2 * xy / determinant, xx / determinant),
            blob.area / math.sqrt(determinant),
        )
    return body.shape
