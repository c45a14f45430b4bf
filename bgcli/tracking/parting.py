"""An object that broke away from another was in its blob before. This gives it those frames."""

import numpy as np

from bgcli.kernels.tracking.tables import SHARED
from bgcli.tracking.tables import (
    Numbers,
    Rows,
    Runs,
    Scene,
    around,
    common_area,
    copied,
    in_order,
    joined,
)


def trace_back(rows: Rows, scene: Scene, since: int) -> Rows:
    """Divide the parents' rows, back to frame `since`. `rows` stay in order of track."""
    tracks, tuning = Runs.of(rows["track"]), scene.tuning
    children = tracks.first[rows["confirmed"][tracks.first] & (rows["frame"][tracks.first] > since)]
    if not len(children):
        return rows
    hosts = np.flatnonzero(rows["confirmed"] & ~tracks.begins)
    hosts = hosts[rows["frame"][hosts].argsort(kind="stable")]
    frames, until = (
        rows["frame"][hosts],
        tracks.within(rows["time"], np.arange(len(rows)), tuning.pause),
    )
    rows, bulk, added = copied(rows), scene.bulk(rows), []
    for child in children[np.argsort(-rows["frame"][children], kind="stable")]:  # the latest first
        box, near = (
            rows["box"][child],
            hosts[slice(*frames.searchsorted(rows["frame"][child] + [0, 1]))],
        )
        cover = common_area(rows["box"][near - 1], box) / common_area(box, box)
        if cover.max(initial=0) < tuning.minor:
            continue
        parent = near[cover.argmax()]
        own, other = (float(np.median(bulk[each : until[each] + 1])) for each in (child, parent))
        start = tracks.first[tracks.index[parent]]
        start += rows["frame"][start:parent].searchsorted(since)
        span = slice(
            parent - _shared(rows[start:parent], bulk[start:parent], own, other, scene), parent
        )
        if span.start < parent:
            whole = around(box, rows["box"][parent])
            added.append(_share(rows[span], rows[child], whole, scene))
            rows[span] = _share(rows[span], rows[parent], whole, scene)
            bulk[span] = np.maximum(bulk[span] - own, other)
    return in_order(joined(rows, *added), "track") if added else rows


def _shared(blobs: Rows, bulk: Numbers, own: float, other: float, scene: Scene) -> int:
    """How many of these last rows were, on the whole, too large for the `other` object alone."""
    tuning, scale = scene.tuning, scene.scale
    are_halves = own < tuning.minor or own + other < (tuning.pair if scale.is_upright else 1)
    if own * tuning.crowd < other or (scale.is_known and are_halves):
        return 0
    surplus = np.clip((bulk - other) / own - tuning.minor, -tuning.minor, tuning.minor)
    surplus = np.where(scene.cuts(blobs["box"]), np.maximum(surplus, 1e-3), surplus)  # unknown
    return int(np.cumsum(np.append(0, surplus[::-1])).argmax())


def _share(blobs: Rows, later: np.void, whole: Numbers, scene: Scene) -> Rows:
    """It keeps its size, but for perspective, and its place between the blob's sides."""
    box, boxes = later["box"], blobs["box"]
    size, room = box[2:] - box[:2], boxes[:, 2:] - boxes[:, :2]
    zoom = (scene.usual_height(boxes) / scene.usual_height(whole))[:, None]
    sizes = np.minimum(size * zoom, room)
    place = (box[:2] - whole[:2] + 0.5) / (whole[2:] - whole[:2] - size + 1)
    corners = boxes[:, :2] + place * (room - sizes)
    shares = blobs.copy()
    shares["box"] = np.hstack([corners, corners + sizes])
    shares["centre"] = corners + (later["centre"] - box[:2]) / size * sizes
    shares["area"] = later["area"] * np.prod(sizes / size, axis=1)
    shares["view"], shares["label"], shares["seen"] = SHARED, 0, False
    for column in "track", "colours":
        shares[column] = later[column]
    shares["body"] = np.where(blobs["track"] == later["track"], blobs["body"], later["body"])
    return shares
