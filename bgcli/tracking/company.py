"""Notices neighbours that never part: people by their heads, and other things by a waist."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import Blob
from bgcli.kernels.image.blobs import AREA
from bgcli.tracking.boxes import Bounds
from bgcli.tracking.pairing import Meeting
from bgcli.tracking.sharing import stand_in
from bgcli.tracking.sizes import Sizes
from bgcli.tracking.track import Moment, Track, View

_NECK = 0.07  # of a height; the outline dips by this much between two heads
_WAIST = 0.75  # of the slighter of two things' widths
_EXAMINING = 0.19  # seconds between searches for a waist
_ANGLES = np.linspace(0, np.pi, 8, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_CUTS = np.linspace(0, 1, 13)[1:-1]


def companion(meeting: Meeting, moment: Moment, sizes: Sizes, bounds: Bounds) -> Track | None:
    """A new track, if the blob has shown that it holds one more thing than it has tracks."""
    if sizes.is_upright:
        return _another_person(meeting, moment, sizes, bounds)
    if len(meeting.tracks) == 1 and sizes.is_known and not sizes.turns:
        return _another_thing(meeting.tracks[0], meeting.blobs[0], moment, sizes, bounds)
    return None


def _another_person(meeting: Meeting, moment: Moment, sizes: Sizes, bounds: Bounds) -> Track | None:
    blob, tracks = meeting.blobs[0], meeting.tracks
    usual = sizes.area(blob.bottom)
    tops = heads(blob, sizes) if blob.area > (0.85 * len(tracks) + 0.6) * usual else []
    is_crowded = len(tops) > len(tracks) and blob.area < 1.6 * len(tops) * usual
    if not _has_company(tracks[0], is_crowded, bounds):
        return None
    for track in tracks:
        head = min(tops, key=lambda head: abs(head[0] - track.x))
        tops.remove(head)
        if track.area > 1.3 * usual:
            stand_in(track, *head, sizes)
            track.stood = moment.time
            track.last.show(track)
    other = Track(blob, moment)
    stand_in(other, *tops[0], sizes)
    other.stood = moment.time
    return _going_with(other, min(tracks, key=lambda track: abs(track.x - other.x)))


def _another_thing(
    track: Track, blob: Blob, moment: Moment, sizes: Sizes, bounds: Bounds
) -> Track | None:
    if moment.time - track.examined <= (0 if track.crowding > 0.5 else _EXAMINING):
        return None
    track.examined = moment.time
    parts = halves(blob, sizes) if blob.area > 1.5 * sizes.area(blob.bottom) else []
    if not _has_company(track, bool(parts), bounds):
        return None
    track.become(parts[0])
    track.last.show(track)
    other = Track(parts[1], moment)
    track.view = other.view = View.SHARED
    return _going_with(other, track)


def _has_company(track: Track, seems_to: bool, bounds: Bounds) -> bool:
    """It must seem so several times running."""
    track.crowding = 0.7 * track.crowding + seems_to
    is_sure = seems_to and track.crowding > 2 and track.has_travelled
    if not is_sure or bounds.cuts(track.last.box):
        return False
    track.crowding = 0.0
    return True


def _going_with(other: Track, track: Track) -> Track:
    other.speed_x, other.speed_y, other.looks = track.speed_x, track.speed_y, track.looks
    other.parent, other.first = track, replace(other.first, x=other.x, y=other.y)
    other.progress.set_out()
    other.last.blobs, other.last.active = track.last.blobs, track.last.active
    other.last.show(other)
    return other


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
