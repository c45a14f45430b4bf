"""Cuts tracklets where their identity is in doubt, and describes both ends of each segment."""

from typing import NamedTuple

import numpy as np

from bgcli.kernels.tracking.tables import PARTS
from bgcli.tracking.tables import (
    Flags,
    Numbers,
    Rows,
    Runs,
    Scene,
    has_stepped,
    lengths,
    rise,
)

_VIEWS, _SIZE, _LENGTH, _COLOURS = 0, 1, 2, slice(3, None)  # the columns of looks
_UNCLEAR = 1e-3  # the weight of a view that is not clear, which counts only where none is


class Ends(NamedTuple):
    """The first or the last ends of some segments."""

    rows: Rows
    velocity: Numbers
    length: Numbers
    size: Numbers
    """The logarithm of its area, with perspective taken out."""
    colours: Numbers
    views: Numbers
    """How many clear views its size and colours rest on."""
    is_out: Flags
    """Whether most of the object is then beyond the picture's border."""


class Segments(NamedTuple):
    runs: Runs
    heads: Ends
    tails: Ends
    travels: Flags
    """Whether its tracklet does."""
    patience: Numbers
    """For how many seconds after its end another may continue it."""
    size_noise: float
    """How far one object's size differs from one time to another, in this footage."""
    colour_noise: float


def cut(rows: Rows, scene: Scene) -> Segments:
    """`rows` are first those that have a track, by track, and then the rest by body.

    The rows of a track are one segment.
    """
    is_open = rows["track"] == 0
    owners = Runs.of(rows["track"], rows["body"] * is_open)
    runs = Runs(
        owners.begins | (is_open & _doubts(rows, scene)) if is_open.any() else owners.begins
    )
    sums = _running_looks(rows, scene)
    heads, tails = (_ends(rows, runs, way, sums, scene) for way in (1, -1))
    travels = scene.travels(rows, owners) | owners.max(rows["confirmed"])
    lasts = rows["time"][owners.last] - rows["time"][owners.first] > 2 * scene.tuning.pause
    travels |= lasts & (owners.mean(rows["area"]) > scene.tuning.large * scene.cells)
    travelling = rows["body"][owners.last[travels]]
    travels = travels[owners.index[runs.first]] | np.isin(heads.rows["body"], travelling)
    patience = np.where(travels, _patience(rows, runs, tails, scene), -np.inf)
    return Segments(runs, heads, tails, travels, patience, *_noises(runs, sums, travels, scene))


def _doubts(rows: Rows, scene: Scene) -> Flags:
    """Where a body was lost, changed its size, let another go, met one, or turned at the border."""
    tuning, bodies, is_inside = scene.tuning, Runs.of(rows["body"]), ~scene.cuts(rows["box"])
    doubts: Flags = rise(rows["time"]) > min(scene.gap, tuning.moment) + 1.5 * scene.interval
    has_jumped = np.abs(rise(np.log(rows["area"]))) > np.log(tuning.jump)
    doubts |= has_jumped & (is_inside | np.roll(is_inside, 1))

    frames, born = rows["frame"].max() + 1, bodies.first[bodies.sizes >= tuning.hits]
    partings = rows["parent"][born] * frames + rows["frame"][born]
    doubts |= np.isin(rows["body"] * frames + rows["frame"], partings)

    nearest = Runs.of(rows["body"], rows["neighbour"]).argmax(-rows["apart"])
    doubts[nearest] |= (rows["neighbour"][nearest] > 0) & (rows["apart"][nearest] < tuning.near)

    stays = Runs.of(rows["body"], is_inside)
    is_turn = ~(
        is_inside[stays.first] | bodies.begins[stays.first] | np.isin(stays.last, bodies.last)
    )
    doubts[stays.argmax(-rows["area"])[is_turn]] = True
    return doubts


def _running_looks(rows: Rows, scene: Scene) -> Numbers:
    """Weighted sums over the rows before each, and over all."""
    is_clear, size, colours = scene.is_clear(rows), np.log(scene.bulk(rows)), rows["colours"]
    if scene.scale.is_upright:  # a pair of legs is no view of a walker
        is_clear &= np.abs(size) < np.log(scene.tuning.similar * scene.tuning.slight)
    if scene.scale.turns:  # which end is its head is not known
        colours = colours.reshape(-1, PARTS, 3).mean(axis=1)
    length = lengths(rows["box"]) / scene.usual_height(rows["box"])
    sums = np.zeros((3 + colours.shape[1], len(rows) + 1))
    sums[_VIEWS, 1:] = weights = np.where(is_clear, 1, _UNCLEAR)
    for column, values in (_SIZE, size), (_LENGTH, length), (_COLOURS, colours.T):
        np.multiply(values, weights, out=sums[column, 1:])
    return sums.cumsum(axis=1, out=sums).T


def _ends(rows: Rows, runs: Runs, way: int, sums: Numbers, scene: Scene) -> Ends:
    """`way` is 1 for the first ends, from which the segments go on, and -1 for the last."""
    at, times, tuning = runs.first if way > 0 else runs.last, rows["time"], scene.tuning
    ends, other = rows[at], runs.within(times, at, way * max(tuning.moment, 1.5 * scene.interval))
    elapsed = np.maximum(np.abs(times[other] - times[at]), scene.interval)
    velocity = way * (rows["centre"][other] - ends["centre"]) / elapsed[:, None]

    is_clear = np.diff(sums[:, _VIEWS]) > 0.5
    nearest = runs.argmax(np.where(is_clear, len(rows), -len(rows)) - way * np.arange(len(rows)))
    other = runs.within(times, nearest, way * tuning.looks)
    totals = sums[np.maximum(at, other) + 1] - sums[np.minimum(at, other)]
    looks = totals / totals[:, [_VIEWS]]
    length, size = looks[:, _LENGTH] * scene.usual_height(ends["box"]), looks[:, _SIZE]
    is_out = scene.cuts(ends["box"]) & (scene.bulk(ends) * tuning.jump < np.exp(size))
    return Ends(ends, velocity, length, size, looks[:, _COLOURS], totals[:, _VIEWS], is_out)


def _patience(rows: Rows, runs: Runs, tails: Ends, scene: Scene) -> Numbers:
    """None for what has left the picture, and most for what lay still."""
    left, top, right, bottom = tails.rows["box"].T
    across, down = (tails.velocity / (scene.tuning.spread * tails.length[:, None])).T
    has_left = ((left < 1) & (across < -1)) | ((right > scene.width - 1) & (across > 1))
    has_left |= ((top < 1) & (down < -1)) | ((bottom > scene.height - 1) & (down > 1))
    stepped = runs.max(np.where(has_stepped(rows) | runs.begins, rows["time"], -np.inf))
    patience = np.where(tails.rows["time"] - stepped > scene.tuning.pause, scene.rest, scene.gap)
    return np.where(has_left | tails.is_out | tails.rows["closed"], -np.inf, patience)


def _noises(runs: Runs, sums: Numbers, travels: Flags, scene: Scene) -> tuple[float, float]:
    """From the two halves of each traveller's segment. Where there are few, a guess prevails."""
    tuning, middle = scene.tuning, (runs.first + runs.last) // 2
    early, late = sums[middle] - sums[runs.first], sums[runs.last + 1] - sums[middle]
    is_known = travels & (np.minimum(early[:, _VIEWS], late[:, _VIEWS]) > tuning.hits)
    early, late = (each[is_known] / each[is_known][:, [_VIEWS]] for each in (early, late))
    sizes, colours = np.abs(early - late)[:, _SIZE], tints(early[:, _COLOURS], late[:, _COLOURS])
    size, colour = (
        float(np.median(np.append(changes, [4 * least] * round(tuning.hits)))) + least
        for changes, least in ((sizes, tuning.size_noise), (colours, tuning.colour_noise))
    )
    return size, colour


def tints(one: Numbers, other: Numbers) -> Numbers:
    """How many grey levels lie between rows of colours."""
    return np.asarray(np.sqrt(np.mean((one - other) ** 2, axis=1)))
