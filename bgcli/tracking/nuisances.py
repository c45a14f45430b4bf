"""Tracks that may move as objects do, but are light, insects, sway or a torn picture."""

import numpy as np

from bgcli.kernels.tracking.tuning import Tuning
from bgcli.tracking.activity import Journeys
from bgcli.tracking.features import Features
from bgcli.tracking.tables import Flags, Numbers, Rows, Runs, Scene, lengths, norms


def find_nuisances(
    rows: Rows, tracks: Runs, features: Features, journeys: Journeys, clutter: Numbers, scene: Scene
) -> Flags:
    """`clutter` is the level round each track."""
    away = _seconds_away(features, journeys, clutter, scene)
    return (
        _has_no_outline(rows, tracks, features, scene)
        | _sways(features, away, clutter, scene)
        | _is_dapple(features, away, clutter, scene)
        | _is_glint(rows, tracks, features, scene)
        | _is_torn(rows, tracks, features, scene)
    )


def _has_no_outline(rows: Rows, tracks: Runs, features: Features, scene: Scene) -> Flags:
    """Light has none. What is lit close to the lens has little, and is gone at once."""
    tuning = scene.tuning
    is_brief = tracks.sum(scene.frames_in(rows)) * scene.interval < tuning.pause
    needed = tuning.glimpse * (is_brief & (features.brighter > tuning.bright))
    doubt = np.where(features.is_far, 1, tuning.similar)
    doubt = np.maximum(doubt, (1 + 2 * features.familiar) * is_brief)
    return np.asarray(features.sharpness < np.maximum(needed, tuning.outline * doubt))


def _is_glint(rows: Rows, tracks: Runs, features: Features, scene: Scene) -> Flags:
    """Bright flecks that come and go beside something far larger are what its lamps light up."""
    tuning = scene.tuning
    is_fleck = (features.brighter > tuning.bright) & ~features.is_large
    is_fleck &= features.seconds < 2 * tuning.pause * (1 + features.returns)
    flecks = np.flatnonzero(is_fleck[tracks.index])
    lamps = rows[rows["area"] > tuning.large * scene.cells]
    lamps = lamps.take(lamps["frame"].argsort(kind="stable"))
    first, end = (
        lamps["frame"].searchsorted(rows["frame"][flecks], at) for at in ("left", "right")
    )
    is_lit = np.zeros(len(rows), bool)
    for turn in range((end - first).max(initial=0)):
        there = first + turn < end
        fleck, lamp = rows[flecks[there]], lamps[first[there] + turn]
        is_near = norms(fleck["centre"] - lamp["centre"]) < tuning.hits * lengths(lamp["box"])
        is_lit[flecks[there]] |= is_near & (lamp["area"] > tuning.crowd * fleck["area"])
    return np.asarray(tracks.mean(is_lit) > tuning.mostly)


def _doubt(clutter: Numbers, tuning: Tuning) -> Numbers:
    return np.asarray(1 + tuning.speck * np.log2(1 + clutter))


def _seconds_away(
    features: Features, journeys: Journeys, clutter: Numbers, scene: Scene
) -> Numbers:
    """Of each track's longest journey that gets anywhere. A straight track is one journey."""
    seconds = features.seconds * features.is_straight
    far = (features.length + scene.slack) * _doubt(clutter, scene.tuning)
    is_long = journeys.distance > far[journeys.track]
    np.maximum.at(seconds, journeys.track[is_long], journeys.seconds[is_long])
    return np.asarray(seconds)


def _sways(features: Features, away: Numbers, clutter: Numbers, scene: Scene) -> Flags:
    """What has only the colours of its surroundings may be a part of them.

    It is if it swings to and fro, or does not get away from a place where much comes to nothing.
    """
    tuning, path, reach, length = scene.tuning, features.path, features.reach, features.length
    seconds, familiar = features.seconds, features.familiar
    is_lively = path > tuning.minor * length * np.minimum(seconds, tuning.memory)
    swings = (path > tuning.hits * reach) & ~features.is_far & (is_lively | (2 * reach > length))
    flickers_about = (path > 2 * reach) & (2 * features.returns > seconds)
    is_cluttered = clutter > np.where(seconds < tuning.pause, 0, 2 * tuning.calm)
    doubt = np.minimum(_doubt(clutter, tuning), tuning.slight)
    weight = np.where(is_cluttered, doubt, swings | flickers_about)
    may_stand = features.is_lasting & (path < 2 * tuning.hits * reach)
    is_part = familiar * weight > tuning.familiar * np.where(may_stand, tuning.slight, 1)
    is_part |= swings & (clutter > 0) & (features.returns > 1)
    leaves = (away > 2 * tuning.pause) & (features.returns < seconds) & ~flickers_about
    leaves |= features.is_straight & (familiar < tuning.native)
    return np.asarray((is_part & ~leaves) | ((familiar > tuning.native) & (reach < length)))


def _is_dapple(features: Features, away: Numbers, clutter: Numbers, scene: Scene) -> Flags:
    """Flecks of sun under a tree run far, but not for long, with no colour or edge of their own."""
    tuning = scene.tuning
    dullness = features.familiar - features.sharpness
    is_plain = features.is_lasting | features.is_straight | (features.seconds < tuning.pause)
    is_doubtful = (away < tuning.gap) & ((clutter > tuning.calm) | ~is_plain)
    return np.asarray(is_doubtful & (dullness * _doubt(clutter, tuning) > tuning.dapple))


def _is_torn(rows: Rows, tracks: Runs, features: Features, scene: Scene) -> Flags:
    """What appears from side to side of the picture at once, and gets nowhere, is its damage."""
    first = rows[tracks.first]
    frames = first["frame"] - first["frame"].min()
    widths = (first["box"][:, 2] - first["box"][:, 0]) * (first["changed"] > scene.tuning.minor)
    is_wide = (
        np.bincount(frames, widths * ~features.is_small)[frames] > scene.tuning.torn * scene.width
    )
    return np.asarray(is_wide & ~features.is_far & ~features.is_lasting)
