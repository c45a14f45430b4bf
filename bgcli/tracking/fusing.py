"""Tracklets that move as one body are one: the pieces of a car, or a walker and their bag."""

import numpy as np

from bgcli.kernels.tracking.tables import PARTIAL, SHARED, are_alike
from bgcli.tracking.tables import Indices, Numbers, Rows, Runs, Scene, around, copied, roots

_NEIGHBOURS = 3


def fuse(rows: Rows, scene: Scene) -> Rows:
    """Add each piece to the larger body beside it. `rows` are in order of body, and stay so."""
    pieces, hosts = _pieces(rows, scene)
    is_open = (rows["track"][pieces] == 0) & (rows["track"][hosts] == 0)
    if not is_open.any():
        return rows
    hosts = roots(len(rows), pieces[is_open], hosts[is_open])
    pieces = np.unique(pieces[is_open])
    hosts, fused = hosts[pieces], copied(rows)
    were_sharing = hosts[rows["neighbour"][hosts] == rows["body"][pieces]]
    for column, value in ("view", PARTIAL), ("neighbour", 0), ("seen", True):
        fused[column][were_sharing] = value
    # A walker who is whole already gains nothing by a bag or a dog.
    grows = (scene.stature(rows["box"][hosts]) * scene.tuning.slight < 1) | (
        not scene.scale.is_upright
    )
    added, hosts = rows[pieces[grows]], hosts[grows]
    np.minimum.at(fused["box"][:, :2], hosts, added["box"][:, :2])
    np.maximum.at(fused["box"][:, 2:], hosts, added["box"][:, 2:])
    np.add.at(fused["area"], hosts, added["area"])
    pull = (added["centre"] - rows["centre"][hosts]) * (added["area"] / fused["area"][hosts])[
        :, None
    ]
    np.add.at(fused["centre"], hosts, pull)
    return fused.take(np.delete(np.arange(len(fused)), pieces))


def _pieces(rows: Rows, scene: Scene) -> tuple[Indices, Indices]:
    """The rows of bodies that never leave a larger one's side, and that one's rows."""
    bodies, tuning = Runs.of(rows["body"]), scene.tuning
    minor, major = _touching(rows, bodies, scene)
    order = np.lexsort([major, bodies.index[major], bodies.index[minor]])
    minor, major = minor[order], major[order]
    pairs = Runs.of(bodies.index[minor], bodies.index[major])
    one, other = (bodies.index[each[pairs.first]] for each in (minor, major))
    is_constant = pairs.sizes * tuning.slight >= _frames_together(rows, bodies, one, other)
    is_constant &= 2 * pairs.sizes >= bodies.sizes[one]
    if scene.scale.is_known:
        bulk = scene.bulk(rows)
        are_two = (bulk[minor] > tuning.minor) & (bulk[minor] + bulk[major] > tuning.pair)
        if not are_alike(scene.scale):  # size alone is then no proof
            are_two &= (rows["neighbour"][minor] == 0) | (
                rows["waist"][minor] < tuning.waist * tuning.slight
            )
        weights = np.sqrt(rows["area"][major])  # a near view tells more
        are_one = 2 * pairs.sum(are_two * weights) < pairs.sum(weights)
    else:
        were_one = (rows["view"][minor] == SHARED) | (rows["parent"][minor] == rows["body"][major])
        are_one = pairs.max(were_one)
    is_piece = (is_constant & are_one)[pairs.index]
    return minor[is_piece], major[is_piece]


def _frames_together(rows: Rows, bodies: Runs, one: Indices, other: Indices) -> Numbers:
    """For pairs of bodies, the most frames in which both may have a row."""
    first, last = rows["frame"][bodies.first], rows["frame"][bodies.last]
    start, end = np.maximum(first[one], first[other]), np.minimum(last[one], last[other])
    span = last.max() + 1
    keys = bodies.index * span + rows["frame"]
    counts = [
        keys.searchsorted(body * span + end, "right") - keys.searchsorted(body * span + start)
        for body in (one, other)
    ]
    return np.asarray(np.minimum(*counts))


def _touching(rows: Rows, bodies: Runs, scene: Scene) -> tuple[Indices, Indices]:
    """Pairs of rows of one frame whose boxes nearly meet, that of the slighter body first."""
    frames, tuning = rows["frame"] - rows["frame"].min(), scene.tuning
    crowded = np.flatnonzero(np.bincount(frames)[frames] > 1)
    if not len(crowded):
        return crowded, crowded
    from scipy.spatial import KDTree

    crowded = crowded[frames[crowded].argsort(kind="stable")]  # which keeps the search in cache
    apart = 4.0 * max(scene.width, scene.height)
    points = np.column_stack([rows["centre"][crowded], frames[crowded] * apart])
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    nearest = tree.query(points, _NEIGHBOURS + 1, distance_upper_bound=apart / 2)[1]
    asking, place = np.nonzero(nearest < len(points))
    minor, major = crowded[asking], crowded[nearest[asking, place]]
    rank = bodies.sum(rows["area"]).argsort(kind="stable").argsort()[bodies.index]
    is_slighter = rank[minor] < rank[major]
    minor, major = minor[is_slighter], major[is_slighter]
    one, other = rows["box"][minor], rows["box"][major]
    gaps = np.maximum(*np.maximum(one[:, :2] - other[:, 2:], other[:, :2] - one[:, 2:]).T)
    is_near = gaps <= tuning.spread * np.sqrt(rows["area"][major])
    if scene.scale.is_upright:  # a head and a pair of legs, with nothing found between them
        both = around(one, other)
        is_slim = both[:, 2] - both[
            :, 0
        ] < tuning.similar * scene.scale.aspect * scene.usual_height(both)
        bulk = scene.bulk(rows)
        is_near |= (
            is_slim
            & (scene.stature(both) < tuning.slight)
            & (bulk[minor] + bulk[major] > tuning.minor)
        )
    return minor[is_near], major[is_near]
