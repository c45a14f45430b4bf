"""Finds each of several bodies within the blobs that they share.

Places are complex numbers here, so that turning is a product.
"""

import math
from collections.abc import Sequence

import numpy as np

from bgcli.image.blobs import Blob, Floats
from bgcli.kernels.image.blobs import BANDS
from bgcli.tracking.boxes import Bounds, overhang
from bgcli.tracking.sizes import Sizes
from bgcli.tracking.track import Body, Parts, View, union

CROWD = 6
"""A body is lost in a blob that holds this many times its area of what no track explains."""
_TINT = 24.0  # grey levels between a patch and the part of the body that it shows
_ROUNDS, _TURNING_ROUNDS = 2, 4
_REFIT = 0.11  # seconds for which motion alone will do, for bodies that do not turn
_GROWTH = 1.5  # of an area, in a second
_STIFFNESS = 0.1  # against turning


def divide(bodies: Sequence[Body], blobs: Sequence[Blob], time: float, sizes: Sizes) -> None:
    """Move the bodies so that between them they cover the blobs, each over its own colours.

    Each is a rigid row of coloured Gaussians, and all are fitted by expectation maximisation from
    where motion has taken them. A body is trusted as far as it shows, so a hidden one coasts.
    """
    whole = union(blobs)
    _rescale(bodies, whole, time, sizes)
    is_due = any(_is_stale(body, bodies[0], time) for body in bodies)
    unknown = whole.area - sum(body.area for body in bodies)
    if sizes.turns or (is_due and sum(CROWD * body.area > unknown for body in bodies) > 1):
        _fit(bodies, blobs, whole, time, sizes)
        return
    for body in bodies:
        centre = _within(body, whole, time)
        body.move_to(centre.real - body.lean[0], centre.imag - body.lean[1], time, 0.5)
        body.view = View.SHARED


def _is_stale(body: Body, other: Body, time: float) -> bool:
    elapsed = abs(time - body.fitted)
    drift = elapsed * math.hypot(body.speed_x - other.speed_x, body.speed_y - other.speed_y)
    return body.view is not View.SHARED or elapsed > _REFIT or drift > 0.1 * body.length


def _fit(
    bodies: Sequence[Body], blobs: Sequence[Blob], whole: Blob, time: float, sizes: Sizes
) -> None:
    areas, places, colours = blobs[0].patches()
    if len(blobs) > 1:
        each = zip(*(blob.patches() for blob in blobs), strict=True)
        areas, places, colours = map(np.concatenate, each)
    parts = [body.parts or _parts_of(body, sizes.turns) for body in bodies]
    table = np.array([each.table for each in parts])[..., None]  # body, field, part, patch
    bulks, offsets = table[:, 0, :, 0], table[:, 1] + 1j * table[:, 2]
    poses = np.array([[each.axis * body.zoom] for each, body in zip(parts, bodies, strict=True)])
    bulks = bulks * np.array([[body.area] for body in bodies])
    centres = expected = np.array([[_within(body, whole, time)] for body in bodies])

    tints = ((table[:, 6:] - colours.T[:, None]) ** 2).sum(axis=1)
    likeness = (1 + tints / _TINT**2) ** -1.5
    areas = areas * likeness.max(axis=(0, 1)) ** 0.5  # the ground between them counts for little
    likeness *= table[:, 5]
    points = places[:, 0] + 1j * places[:, 1]
    for _ in range(_TURNING_ROUNDS if sizes.turns else _ROUNDS):
        local = ((points - centres) / poses)[:, None] - offsets
        nearness = 1 / (1 + local.real**2 * table[:, 3] + local.imag**2 * table[:, 4])
        claims = likeness * nearness**4
        claims *= areas / claims.sum(axis=(0, 1))
        shown = claims.sum(axis=2)
        seen, weights = claims @ points / shown, np.minimum(shown, bulks)
        total = weights.sum(axis=1, keepdims=True)
        weights /= total
        trust = np.minimum(1, 1.3 * total / bulks.sum(axis=1, keepdims=True)) ** 2
        own = offsets[..., 0]
        if sizes.turns:
            arms = own - (weights * own).sum(axis=1, keepdims=True)
            turn = (weights * (seen - centres) * arms.conj()).sum(axis=1, keepdims=True)
            turn += _STIFFNESS * poses * np.abs(own * own).mean(axis=1, keepdims=True) + 1e-9
            poses = turn * np.abs(poses / turn)
        found = (weights * (seen - poses * own)).sum(axis=1, keepdims=True)
        centres = expected + trust * (found - expected)

    results = (each.ravel().tolist() for each in (centres, poses, trust))
    for body, own_parts, centre, pose, share in zip(bodies, parts, *results, strict=True):
        body.move_to(
            centre.real - body.lean[0],
            centre.imag - body.lean[1],
            time,
            share * (1 if sizes.turns else 0.5),
        )
        body.view, body.parts, body.fitted = View.SHARED, own_parts, time
        if sizes.turns:
            _turn(body, own_parts, pose)


def _turn(body: Body, parts: Parts, pose: complex) -> None:
    body.parts = parts._replace(axis=pose / abs(pose))
    body.width = math.hypot(parts.length * pose.real, parts.breadth * pose.imag)
    body.height = math.hypot(parts.length * pose.imag, parts.breadth * pose.real)
    body.x, body.y, body.lean = body.x + body.lean[0], body.y + body.lean[1], (0.0, 0.0)


def _within(body: Body, blob: Blob, time: float) -> complex:
    """Where its centre is expected, but no further out of the blob than it need be."""
    x, y = body.expected(time)
    half_width, half_height = body.width / 2, body.height / 2
    x += overhang(blob.left - x + half_width, blob.right - x - half_width)
    y += overhang(blob.top - y + half_height, blob.bottom - y - half_height)
    return complex(x + body.lean[0], y + body.lean[1])


def _rescale(bodies: Sequence[Body], blob: Blob, time: float, sizes: Sizes) -> None:
    """Each follows the scene's perspective. Together they fill the blob, and none is larger."""
    limit = _GROWTH ** abs(time - bodies[0].time)
    ratio = blob.area / sum(body.area for body in bodies)
    for body in bodies:
        body.follow_perspective(time, sizes)
        if sizes.is_upright or sizes.turns:
            continue
        if blob.area < body.area:
            body.scale(math.sqrt(max(blob.area / body.area, 1 / limit)))
        elif 1.1 < ratio < 2:
            body.scale(math.sqrt(min(ratio, limit)))


def _parts_of(body: Body, turns: bool) -> Parts:
    """Slices of its last whole view: from top to bottom, or along its length if it turns."""
    blob = body.specimen
    areas, places, colours = blob.patches()
    points = places[:, 0] - blob.x + 1j * (places[:, 1] - blob.y)
    axis = complex(np.exp(0.5j * np.angle(areas @ points**2))) if turns else 1j
    local = points / axis
    along, across = local.real, local.imag
    length, breadth = (float(each.max() - each.min()) + 2 for each in (along, across))
    slices = ((along - along.min() + 1) * (BANDS / length)).astype(np.intp)
    members = (slices == np.arange(BANDS)[:, None]) * areas + 1e-6 * areas
    bulks = members.sum(axis=1)
    means = np.vstack([along, across, across**2, colours.T]) @ members.T / bulks
    spread = np.sqrt(np.maximum(means[2] - means[1] ** 2, 0))
    return _parts(
        np.vstack([bulks / blob.area, means[:2], spread, means[3:]]), axis, length, breadth
    )


def _parts(slices: Floats, axis: complex, length: float, breadth: float) -> Parts:
    """A column of `slices` holds a share of the area, two offsets, a deviation and a colour."""
    blur = 0.5 + length * breadth / 200  # it will have bent a little since
    lengthwise = np.full(BANDS, (length / BANDS / 2) ** 2 + blur)
    crosswise = slices[3] ** 2 + blur
    density = slices[0] * length * breadth / np.sqrt(lengthwise * crosswise)
    # A Student's t with six degrees of freedom, whose tails still draw a body that has strayed.
    precisions = 1 / (6 * lengthwise), 1 / (6 * crosswise)
    return Parts(np.vstack([slices[:3], *precisions, density, slices[4:]]), axis, length, breadth)


def complete(body: Body, bounds: Bounds, sizes: Sizes) -> None:
    """What is still coming into view as it joins another is taken to be of the usual size."""
    left, top, right, bottom = body.box
    if body.area < sizes.area(bottom):
        height, x = sizes.height(bottom), body.x
        if left < 1:
            x = right - sizes.aspect * height / 2
        elif right > bounds.width - 1:
            x = left + sizes.aspect * height / 2
        _make_usual(body, x, bottom - height if top < 1 else top, height, sizes)


def stand_in(body: Body, x: float, top: float, sizes: Sizes) -> None:
    """Make a body the usual person whose head is at this place."""
    _make_usual(body, x, top, sizes.height(top + sizes.height(top + body.height)), sizes)


def _make_usual(body: Body, x: float, top: float, height: float, sizes: Sizes) -> None:
    body.width, body.height, body.area = sizes.aspect * height, height, sizes.bulk * height**2
    body.x, body.y, body.lean = x, top + height / 2, (0.0, 0.0)
    body.view, body.zoom = View.SHARED, 1.0
    along, even = (np.arange(BANDS) + 0.5) / BANDS - 0.5, np.ones(BANDS)
    colours = np.reshape(body.colours, (BANDS, 3)).T
    slices = np.vstack([even / BANDS, along * height, 0 * even, 0.24 * body.width * even, colours])
    body.parts = _parts(slices, 1j, height, body.width)
