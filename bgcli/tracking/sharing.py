"""Finds each of several bodies within the blobs that they share."""

import math
from collections.abc import Sequence

import numpy as np

from bgcli.image.blobs import Blob
from bgcli.kernels.image.blobs import BANDS
from bgcli.tracking.sizes import Sizes
from bgcli.tracking.track import Body, Bounds, View, overhang, union

_TINT = 30.0  # grey levels between a patch and the band of the body that it shows
_ROUNDS = 2
_GROWTH = 1.5  # of an area, in a second


def divide(bodies: Sequence[Body], blobs: Sequence[Blob], time: float, sizes: Sizes) -> None:
    """Move the bodies so that between them they cover the blobs, each over its own colours.

    This is a mixture of Gaussians whose shapes and weights are known, and whose means start where
    motion has taken them. A body is trusted as far as it shows, so a hidden one coasts.
    """
    whole = union(blobs)
    areas, places, colours = blobs[0].patches()
    if len(blobs) > 1:
        each = zip(*(blob.patches() for blob in blobs), strict=True)
        areas, places, colours = map(np.concatenate, each)
    _rescale(bodies, whole, time, sizes)
    expected = np.array([_within(body, whole, time) for body in bodies])
    shapes = np.array([_shape(body) for body in bodies])
    bulks = np.array([(body.area, body.height) for body in bodies])
    offsets, (xx, xy, yy, weight) = shapes[:, :2], shapes[:, 2:].T[..., None]
    means = expected + offsets

    band = (places[:, 1] - expected[:, 1:]) * (BANDS / bulks[:, 1:]) + BANDS / 2
    band = band.astype(np.intp).clip(0, BANDS - 1) + BANDS * np.arange(len(bodies))[:, None]
    tints = np.array([body.colours for body in bodies]).reshape(-1, 3)[band] - colours
    prior = weight / (1 + np.einsum("knc,knc->kn", tints, tints) / _TINT**2) ** 1.5
    for _ in range(_ROUNDS):
        across, down = places[:, 0] - means[:, :1], places[:, 1] - means[:, 1:]
        distances = (xx * across + xy * down) * across + yy * down * down
        claims = prior * (np.exp(-0.5 * distances) + 1e-4 / (1 + distances) ** 2)
        claims *= areas / claims.sum(axis=0)
        shown = claims.sum(axis=1)
        trust = np.minimum(1, shown / bulks[:, 0]) ** 2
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


def _rescale(bodies: Sequence[Body], blob: Blob, time: float, sizes: Sizes) -> None:
    """Each follows the scene's perspective. Together they fill the blob, and none is larger."""
    limit = _GROWTH ** abs(time - bodies[0].time)
    ratio = blob.area / sum(body.area for body in bodies)
    for body in bodies:
        body.follow_perspective(time, sizes)
        growth = min(ratio, limit) if 1.1 < ratio < 2 and not sizes.is_upright else 1.0
        if blob.area < body.area and not sizes.is_upright:
            growth = max(blob.area / body.area, 1 / limit)
        body.scale(math.sqrt(growth))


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
    x, y, xx, xy, yy, density = body.shape
    zoom, square = body.zoom, body.zoom**2
    return x * zoom, y * zoom, xx / square, xy / square, yy / square, density


def complete(body: Body, bounds: Bounds, sizes: Sizes) -> None:
    """What is still coming into view as it joins another is taken to be of the usual size."""
    left, top, right, bottom = body.box
    height = sizes.height(bottom)
    if body.area < sizes.area(bottom):
        width = sizes.aspect * height
        x = (
            right - width / 2
            if left < 1
            else left + width / 2
            if right > bounds.width - 1
            else body.x
        )
        _make_usual(body, x, bottom - height if top < 1 else top, height, sizes)


def stand_in(body: Body, x: float, top: float, sizes: Sizes) -> None:
    """Make a body the usual person whose head is at this place."""
    _make_usual(body, x, top, sizes.height(top + sizes.height(top + body.height)), sizes)


def _make_usual(body: Body, x: float, top: float, height: float, sizes: Sizes) -> None:
    body.width, body.height, body.area = sizes.aspect * height, height, sizes.bulk * height**2
    body.x, body.y, body.view, body.zoom = x, top + height / 2, View.SHARED, 1.0
    across, down = (0.24 * body.width) ** 2, (0.26 * height) ** 2
    body.shape = 0.0, 0.0, 1 / across, 0.0, 1 / down, body.area / math.sqrt(across * down)
