"""Joins segments into tracks by one assignment over their ends (after Jaqaman and others, 2008)."""

import numpy as np

from bgcli.tracking.assignment import best_paths, match
from bgcli.tracking.segments import Segments, cut, tints
from bgcli.tracking.subjects import rewards_of
from bgcli.tracking.tables import (
    Flags,
    Indices,
    Numbers,
    Rows,
    Runs,
    Scene,
    by_frame,
    changes,
    in_order,
    joined,
    norms,
    ranges,
    roots,
)

_NEAREST, _NEXT = 12, 48  # candidates for an end: in space and time, and after a long wait
_CHOICES = 4  # of those, the cheapest that a subject's path may take at each end
_CERTAIN = 1e4  # what a subject's track earns by going on


def link(rows: Rows, scene: Scene, first_track: int, spots: Rows) -> Rows:
    """The rows with their tracks, in that order. New tracks are numbered from `first_track`.

    With subjects there are at most that many tracks, and other rows are left out. `spots` are then
    what stands out in the background.
    """
    is_open = rows["track"] == 0
    rows = joined(in_order(rows[~is_open], "track"), rows[is_open])
    segments = cut(rows, scene)
    known = segments.heads.rows["track"]
    if scene.subjects:
        rewards = rewards_of(rows, segments, scene, spots)
        is_wanted = (rewards > 0) | (known > 0)
        tails, heads = _candidates(segments, is_wanted, np.where(is_wanted, np.inf, -np.inf), scene)
        costs = _costs(segments, tails, heads, scene)
        is_cheap = (_ranks(tails, costs) < _CHOICES) | (_ranks(heads, costs) < _CHOICES)
        tails, heads, costs = tails[is_cheap], heads[is_cheap], costs[is_cheap]
        entries = np.where(known > 0, -_CERTAIN, scene.tuning.entry)
        is_used, is_linked = best_paths(rewards, entries, tails, heads, costs, scene.subjects)
    else:
        tails, heads = _candidates(segments, segments.travels, segments.patience, scene)
        gains = scene.tuning.link - _costs(segments, tails, heads, scene)
        tails, heads, gains = tails[gains > 0], heads[gains > 0], gains[gains > 0]
        is_used, is_linked = np.ones(len(known), bool), match(tails, heads, gains)
    origins = roots(len(known), heads[is_linked], tails[is_linked])
    tracks = np.where(known > 0, known, first_track + np.arange(len(known)))[origins] * is_used
    # Where two segments overlap, a row that was settled stays, and otherwise the later one's does.
    index = segments.runs.index
    precedence = np.where(known > 0, -np.inf, -segments.heads.rows["time"])
    order = np.lexsort([precedence[index], by_frame(tracks[index], rows)])
    own = tracks[index[order]]
    is_kept = changes(own, rows["frame"][order]) & (own > 0)
    linked = rows.take(order[is_kept])
    linked["track"] = own[is_kept]
    return linked


def _ranks(ends: Indices, costs: Numbers) -> Indices:
    """Of each link among those of its end, from 0 for the cheapest."""
    order = np.lexsort([costs, ends])
    runs, ranks = Runs.of(ends[order]), np.empty(len(ends), np.intp)
    ranks[order] = np.arange(len(ends)) - runs.first[runs.index]
    return ranks


def _candidates(
    segments: Segments, may_follow: Flags, patience: Numbers, scene: Scene
) -> tuple[Indices, Indices]:
    """Pairs of a tail and a head: of one body, near each other, or next after a long wait."""
    ends, starts = segments.tails.rows, segments.heads.rows
    is_open = starts["track"] == 0
    lingering = scene.tuning.moment + scene.interval  # after its successor has begun
    order = np.lexsort([starts["frame"], ends["body"]])
    pairs = [(order[:-1], order[1:])]
    waiting, later = np.flatnonzero(patience >= 0), np.flatnonzero(may_follow & is_open)
    if len(waiting) and len(later):
        pairs.append(_nearest(segments, waiting, later, scene))
        later = later[starts["time"][later].argsort(kind="stable")]
        waiting = waiting[patience[waiting] > scene.gap]
        after = starts["time"][later].searchsorted(ends["time"][waiting] - lingering)
        owners, members = ranges(after, np.minimum(after + _NEXT, len(later)))
        pairs.append((waiting[owners], later[members]))
    keys = np.sort(np.concatenate([tail * len(ends) + head for tail, head in pairs]))
    tails, heads = np.divmod(keys[changes(keys)], len(ends))  # np.unique is several times slower

    unseen = starts["time"][heads] - ends["time"][tails] - scene.interval
    is_same = (ends["body"][tails] == starts["body"][heads]) & ~ends["closed"][tails]
    limit = np.maximum(patience[tails], np.where(is_same, scene.rest, -np.inf)) + scene.interval / 2
    is_possible = (
        is_open[heads] & (is_same | may_follow[heads]) & (unseen <= limit) & (unseen >= -lingering)
    )
    for frames in starts["frame"], ends["frame"]:
        is_possible &= frames[heads] > frames[tails]
    return tails[is_possible], heads[is_possible]


def _nearest(
    segments: Segments, tails: Indices, heads: Indices, scene: Scene
) -> tuple[Indices, Indices]:
    """The heads nearest to each tail, and to where it would be half a gap later."""
    if len(heads) <= _NEXT:
        return tails.repeat(len(heads)), np.tile(heads, len(tails))
    from scipy.spatial import KDTree

    ends, starts = segments.tails, segments.heads
    pace = 2 * np.median(ends.length[tails])  # the distance that counts as a second
    tree = KDTree(np.column_stack([starts.rows["centre"], pace * starts.rows["time"]])[heads])
    found = []
    for ahead in 0, scene.gap / 2:
        places = ends.rows["centre"] + ahead * ends.velocity, pace * (ends.rows["time"] + ahead)
        found.append(tree.query(np.column_stack(places)[tails], _NEAREST)[1])
    return tails.repeat(2 * _NEAREST), heads[np.hstack(found).ravel()]


def _costs(segments: Segments, tails: Indices, heads: Indices, scene: Scene) -> Numbers:
    """By motion, size and colour. A link that the filter made holds, unless another is better."""
    tuning, old, new = scene.tuning, segments.tails, segments.heads
    tint = tints(new.colours[heads], old.colours[tails]) / segments.colour_noise
    growth = (new.size[heads] - old.size[tails]) / segments.size_noise
    doubt = 1 + tuning.hits / np.minimum(new.views[heads], old.views[tails]).clip(tuning.spread)
    costs: Numbers = _motion_costs(segments, tails, heads, scene)
    costs += tuning.likeness * np.log1p((tint**2 + growth**2) / doubt / 2)
    was_out = old.is_out[tails] & new.is_out[heads] & (not scene.subjects)  # and another came in
    is_steady = np.abs(np.log(new.rows["area"][heads] / old.rows["area"][tails])) < np.log(
        tuning.jump
    )
    is_followed = (old.rows["body"][tails] == new.rows["body"][heads]) & is_steady & ~was_out
    turns_back = np.sum(old.velocity[tails] * new.velocity[heads], axis=1) < 0
    is_followed &= ~(turns_back & scene.cuts(new.rows["box"][heads])) | bool(scene.subjects)
    costs[is_followed] = np.minimum(costs[is_followed], tuning.link) - tuning.loyalty
    costs[was_out] += tuning.link
    return costs


def _motion_costs(segments: Segments, tails: Indices, heads: Indices, scene: Scene) -> Numbers:
    """An object either went on as it was going, or waited."""
    tuning, old, new = scene.tuning, segments.tails, segments.heads
    elapsed = new.rows["time"][heads] - old.rows["time"][tails]
    moved = new.rows["centre"][heads] - old.rows["centre"][tails]
    before, after = old.velocity[tails], new.velocity[heads]
    length, velocity = np.maximum(old.length[tails], new.length[heads]), (before + after) / 2
    spread = tuning.link_spread * length
    went_on = norms(moved - velocity * elapsed[:, None])
    went_on /= spread + tuning.drift * norms(velocity) * np.abs(elapsed)
    turn = norms(after - before) / (norms(before) + norms(after) + length)
    waited = norms(moved) / spread + np.log1p(norms(before) / length)
    costs = np.minimum(went_on + 2 * turn, waited + turn)
    if scene.subjects:  # it must be somewhere, so a leap is unlikely but no more
        return np.asarray(np.minimum(costs, 2 + 2 * np.log1p(norms(moved) / length)))
    return np.asarray(costs)
