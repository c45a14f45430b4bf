"""Decides which tracks are objects, and not noise, leaves, rain or a lamp that blinks."""

import numpy as np

from bgcli.kernels.tracking.tables import SHARED, are_alike
from bgcli.tracking.activity import Journeys, find_journeys, find_stirring
from bgcli.tracking.clutter import Clutter
from bgcli.tracking.features import Features, features_of
from bgcli.tracking.nuisances import find_nuisances
from bgcli.tracking.tables import (
    Flags,
    Numbers,
    Rows,
    Runs,
    Scene,
    common_area,
    copied,
    lengths,
    norms,
    rise,
)
from bgcli.tracking.weather import find_weather


def confirm(rows: Rows, scene: Scene) -> Rows:
    """The rows, in order of track, with `confirmed` and `moving`.

    A track is an object if it travels, if it suddenly arrives, or if it is present and stirs.
    """
    tracks, tuning, judged = Runs.of(rows["track"]), scene.tuning, copied(rows)
    rows = _without_leaps(rows, tracks, scene)
    journeys, is_under_way = find_journeys(rows, tracks, scene)
    features, stirs = features_of(rows, tracks, journeys, scene), find_stirring(rows, tracks, scene)
    has_arrived = _arrivals(rows, tracks, features, scene)
    turns = tuning.hits * np.where(features.is_large, 2, 1)  # an animal has leeway
    sways = (features.path > turns * features.reach) & ~features.is_far & ~has_arrived
    travels = (
        _travel_scores(journeys, features, np.zeros(len(journeys.track)), scene) >= 1
    ) & ~sways

    is_nothing = features.is_fleeting | ~(
        (travels & ~features.is_small) | has_arrived | features.is_far
    )
    flickers = (rise(rows["frame"]) > 1) & ~features.is_far[tracks.index]
    failures = np.where(tracks.begins, is_nothing[tracks.index], flickers)
    is_rain = (travels & features.is_fleeting)[tracks.index]
    clutter = Clutter(rows, features.area[tracks.index], failures, is_rain, scene)
    own = journeys.track
    levels = (
        np.array([clutter.level(at) for at in (journeys.first, journeys.last)]) - is_nothing[own]
    )
    is_long = features.is_far[own] | (journeys.distance > 2 * features.length[own])
    # A long journey may begin or end among leaves.
    levels = np.where(
        is_long & (journeys.seconds > tuning.pause), levels.min(axis=0), levels.max(axis=0)
    )
    travels &= _travel_scores(journeys, features, levels.clip(0), scene) >= 1
    travels &= (features.seconds > tuning.pause) | (features.reach > tuning.minor * features.length)
    travels &= ~_is_cluster(rows, tracks, features, scene)
    has_arrived &= clutter.level(tracks.first) - is_nothing < tuning.calm

    is_present = _presences(rows, tracks, features, stirs, travels, sways, scene)
    around = (clutter.level((tracks.first + tracks.last) // 2) - is_nothing).clip(0)
    is_nuisance = find_nuisances(rows, tracks, features, journeys, around, scene)
    is_weather = find_weather(rows, tracks, features, scene) & (not scene.subjects)
    is_real = (travels | has_arrived | is_present) & ~is_nuisance & ~tracks.min(is_weather)
    is_real |= tracks.max(rows["confirmed"]) | bool(scene.subjects)
    is_visit = has_arrived[tracks.index] & (
        tracks.begins | (features.seconds < tuning.pause)[tracks.index]
    )
    judged["confirmed"] = is_real[tracks.index]
    is_idle = is_weather | (sways & (not scene.subjects))[tracks.index]
    judged["moving"] = ((is_under_way | stirs) & ~is_idle) | is_visit
    return judged


def _without_leaps(rows: Rows, tracks: Runs, scene: Scene) -> Rows:
    """Between samples a clock's jumps look like steps, so there only what gets away takes any."""
    pauses = rise(rows["time"]) / np.maximum(rise(rows["frame"]), 1)
    is_leap = (pauses > max(scene.tuning.moment, 2.5 * scene.interval)) & ~tracks.begins
    if not is_leap.any():
        return rows
    extent = np.hypot(*(tracks.max(each) - tracks.min(each) for each in rows["centre"].T))
    stays = extent < tracks.mean(lengths(rows["box"])) + scene.slack
    rows = copied(rows)
    rows["step"][is_leap & stays[tracks.index]] = 0
    return rows


def _travel_scores(
    journeys: Journeys, features: Features, clutter: Numbers, scene: Scene
) -> Numbers:
    """Each track's best journey over what is asked of it, which grows with its clutter."""
    tuning, own = scene.tuning, Features._make(each[journeys.track] for each in features)
    clutter = clutter * np.where(own.is_fleeting, tuning.similar, ~own.is_lasting)
    is_cluttered = clutter >= tuning.calm
    doubt = np.log2(1 + clutter / 2) * is_cluttered
    # What is tossed about for long enough will take a few steps in a row by chance.
    chances = np.floor(np.log2(np.maximum(1, own.path / np.maximum(journeys.distance, 1))))
    creeps = (journeys.steps >= tuning.hits) & (journeys.seconds > tuning.gap)
    creeps &= journeys.distance * tuning.slight > journeys.path
    steps = journeys.steps / (2 + own.is_small + doubt + chances * ~own.is_far)
    distance = journeys.distance / scene.least_travel(np.where(creeps, 0, own.area)) / (1 + doubt)
    seconds = journeys.seconds / (tuning.moment / tuning.hits * (own.is_small + 2 * doubt) + 1e-3)

    tolerated = tuning.calm * np.where(journeys.distance < 2 * own.length, 0.5, 2)
    is_leaf = own.is_small & ((own.reach < own.length) | (~own.is_far & (clutter > tolerated)))
    hops = is_cluttered & (journeys.roughness > tuning.step + own.length / tuning.similar)
    scores = np.zeros(len(features.area))
    np.maximum.at(
        scores, journeys.track, np.minimum.reduce([steps, distance, seconds]) * ~(is_leaf | hops)
    )
    return scores


def _is_cluster(rows: Rows, tracks: Runs, features: Features, scene: Scene) -> Flags:
    """A far cluster stays where it is while its members come and go, and they are never alone."""
    tuning, is_shared = scene.tuning, rows["view"] == SHARED
    is_vast = tracks.mean(np.log(scene.bulk(rows))) > np.log(tuning.crowd)
    is_whole = is_vast & tracks.max(is_shared) & (features.reach < features.length)
    is_member = (tracks.mean(~is_shared) < tuning.speck) & ~features.is_far
    is_cluster: Flags = (is_whole & scene.scale.is_known) | (
        is_member & (not are_alike(scene.scale))
    )
    return is_cluster


def _solidity(rows: Rows) -> Numbers:
    return np.asarray(np.divide(rows["area"], common_area(rows["box"], rows["box"])))


def _presences(
    rows: Rows,
    tracks: Runs,
    features: Features,
    stirs: Flags,
    travels: Flags,
    sways: Flags,
    scene: Scene,
) -> Flags:
    """What is solid and keeps stirring is a visitor if it is close, or of a passer's size."""
    tuning = scene.tuning
    counts = stirs & ((rows["view"] != SHARED) | scene.scale.is_upright)
    stirred = tracks.sum(counts * scene.frames_in(rows)) * scene.interval
    is_present: Flags = (features.area > tuning.close * scene.cells) & ~sways
    is_present &= stirred > np.maximum(tuning.pause, features.seconds / 2)
    if (passes := travels & features.is_far & (features.seconds > tuning.pause)).any():
        bulk = np.log(tracks.mean(scene.bulk(rows)))
        usual = np.median(bulk[passes].repeat(tracks.sizes[passes]))
        is_typical = features.is_large & (
            np.abs(bulk - usual) < np.log(tuning.similar * tuning.slight)
        )
        is_typical &= stirred > np.maximum(tuning.gap, features.seconds / tuning.similar)
        is_present |= is_typical & (2 * features.returns < features.seconds)
    has_outline = features.reach > tuning.speck * np.sqrt(features.area)  # a screen's never moves
    is_present &= has_outline & (tracks.mean(_solidity(rows)) * tuning.slight > tuning.solid)
    return is_present


def _arrivals(rows: Rows, tracks: Runs, features: Features, scene: Scene) -> Flags:
    """What is suddenly there, large, solid and alone, may be a visit in a time lapse.

    But not if the very same thing comes again and again, or like clockwork.
    """
    tuning, first, frames = scene.tuning, rows[tracks.first], rows["frame"] - rows["frame"].min()
    area, foreground = first["area"], np.bincount(frames, rows["area"])[frames[tracks.first]]
    has_arrived: Flags = (area > tuning.large * scene.cells) & (2 * area < scene.cells)
    has_arrived &= (2 * area > foreground) & (2 * first["changed"] > 1)
    has_arrived &= (_solidity(first) > tuning.solid) & (
        area > tuning.speck * lengths(first["box"]) ** 2
    )
    arrivals = np.flatnonzero(has_arrived)
    arrivals = arrivals[first["time"][arrivals].argsort(kind="stable")]
    times, memory = first["time"][arrivals], tuning.similar * tuning.memory
    for track, time in zip(arrivals, times, strict=True):
        near = arrivals[slice(*times.searchsorted([time - memory, time + memory]))]
        is_there = (
            norms(first["centre"][near] - first["centre"][track])
            < tuning.speck * features.length[track]
        )
        same = near[
            is_there & (np.abs(np.log(area[near] / area[track])) < 2 * np.log(tuning.slight))
        ]
        pauses, stays = np.diff(first["time"][same]), tracks.sizes[same]
        is_regular = len(pauses) > 1 and pauses.max() < tuning.slight * pauses.min()
        is_regular |= len(stays) > 1 and tuning.hits < stays.max() < tuning.slight * stays.min()
        is_frequent = len(same) >= 2 * tuning.hits or features.returns[track] >= tuning.hits
        has_arrived[track] = not (is_regular or is_frequent)
    return has_arrived
