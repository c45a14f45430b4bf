"""Notices neighbours that never part: people by their heads, and other things by a waist."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import Blob
from bgcli.kernels.image.blobs import AREA
from bgcli.tracking.sizes import Sizes

_NECK = 0.07  # of a height; the outline dips by this much between two heads
_WAIST = 0.75  # of the slighter of two things' widths
_ANGLES = np.linspace(0, np.pi, 8, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_CUTS = np.linspace(0, 1, 13)[1:-1]


def heads(blob: Blob, sizes: Sizes) -> list[tuple[float, float]]:
    """The tops of the people who stand side by side in a blob, from the left."""
    height = sizes.height(blob.bottom)
    xs, tops = blob.skyline()
    peaks: list[int] = []
    peak, dip = 0, -math.inf
    for column, top in enumerate([*tops, math.inf]):
        if peak >= 0 and top > tops[peak] + _NECK * height:
            peaks.append(peak)
            peak, dip = -1, top
        elif peak >= 0:
            peak = column if top < tops[peak] else peak
        elif top < dip - _NECK * height:
            peak = column
        else:
            dip = max(dip, top)
    return [(xs[n], tops[n]) for n in peaks if blob.bottom - tops[n] > 0.75 * height]


def halves(blob: Blob, sizes: Sizes) -> list[Blob]:
    """The two sides of its narrowest waist, the larger first, if each could be a whole thing."""
    areas, places, _ = blob.patches()
    side = (blob.right - blob.left) / blob.columns
    along = _DIRECTIONS @ places.T
    low, high = along.min(axis=1, keepdims=True), along.max(axis=1, keepdims=True)
    cuts = low + _CUTS * (high - low)
    widths = np.maximum(0, 1 - np.abs(along[:, None] - cuts[..., None]) / (1.5 * side)) @ areas
    before = np.maximum.accumulate(widths, axis=1)
    after = np.maximum.accumulate(widths[:, ::-1], axis=1)[:, ::-1]
    waists = (widths + 1e-9) / (np.minimum(before, after) + 1e-9)
    direction, cut = np.unravel_index(waists.argmin(), waists.shape)
    if waists[direction, cut] > _WAIST:
        return []
    is_before = along[direction] < cuts[direction, cut]
    parts = [_part(blob, own, side) for own in (is_before, ~is_before)]
    are_whole = all(sizes.could_be_whole(part.area, part.bottom) for part in parts)
    return sorted(parts, key=lambda part: -part.area) if are_whole else []


def _part(blob: Blob, own: NDArray[np.bool_], side: float) -> Blob:
    part = replace(blob, sums=blob.sums[blob.sums[:, AREA] > 0][own], columns=1)
    areas, places, _ = part.patches()
    part.area = float(areas.sum())
    part.x, part.y = (areas @ places / part.area).tolist()
    part.left, part.top = (places.min(axis=0) - side / 3).tolist()
    part.right, part.bottom = (places.max(axis=0) + side / 3).tolist()
    return part
