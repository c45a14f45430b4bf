"""What is known of each track as a whole."""

from typing import NamedTuple

import numpy as np

from bgcli.tracking.activity import Journeys
from bgcli.tracking.tables import Flags, Numbers, Rows, Runs, Scene, lengths, norms, reach_of, rise


class Features(NamedTuple):
    """Of each track."""

    area: Numbers
    length: Numbers
    seconds: Numbers
    reach: Numbers
    path: Numbers
    """The sum of its steps, or of a long track's in the time for which clutter counts."""
    returns: Numbers
    """How often it was missed and found again."""
    is_small: Flags
    is_large: Flags
    is_lasting: Flags
    """Whether it is there for long without flickering, as no clutter is."""
    is_far: Flags
    """Whether it has gone further than anything sways."""
    is_fleeting: Flags
    is_straight: Flags
    sharpness: Numbers
    """Of its outline, from 0 to 1."""
    familiar: Numbers
    """The share of it that has the colours of the background nearby."""
    brighter: Numbers
    """The share of it that is brighter than the background."""


def features_of(rows: Rows, tracks: Runs, journeys: Journeys, scene: Scene) -> Features:
    tuning, area, length = (
        scene.tuning,
        tracks.mean(rows["area"]),
        tracks.mean(lengths(rows["box"])),
    )
    seconds, reach = rows["time"][tracks.last] - rows["time"][tracks.first], reach_of(rows, tracks)
    is_large, longest = area > tuning.large * scene.cells, np.zeros(len(tracks))
    np.maximum.at(longest, journeys.track, journeys.distance)
    far = np.minimum(2 * length, max(scene.width, scene.height) / 4) + scene.slack
    returns, is_small = (
        tracks.sum((rise(rows["frame"]) > 1) & ~tracks.begins),
        area < tuning.small * scene.cells,
    )
    # Leaves flicker, and may be linked into a chain. What never flickers need not go as far.
    is_steady = (seconds > tuning.looks) & (tuning.looks * returns < seconds)
    is_far, is_lasting = np.where(is_large | is_steady, reach, longest) > far, is_steady & ~is_small
    is_far |= is_lasting & (reach > length + scene.slack)
    # An animal in a well gets nowhere, but it roams. What sways keeps to a line.
    is_broad = _breadths(rows, tracks) > tuning.spread * length
    is_in_view = (seconds > tuning.looks) & (
        tracks.sum(scene.frames_in(rows)) * scene.interval * tuning.slight > seconds
    )
    is_far |= is_in_view & is_broad & (reach > tuning.similar * length)
    path = tracks.sum(norms(rows["step"])) * tuning.memory / np.maximum(seconds, tuning.memory)
    weights = np.sqrt(rows["area"]) + 1e-3  # a near view tells more
    blur, familiar, brighter = (
        tracks.sum(rows[sign] * weights) / tracks.sum(weights)
        for sign in ("blur", "familiar", "brighter")
    )
    return Features(
        area,
        length,
        seconds,
        reach,
        path=path,
        returns=returns,
        is_small=is_small,
        is_large=is_large,
        is_lasting=is_lasting,
        is_far=is_far,
        is_fleeting=(seconds < tuning.moment) & ~is_large,
        is_straight=(path < tuning.slight * reach) & (reach > length),
        sharpness=1 - blur,
        familiar=familiar,
        brighter=brighter,
    )


def _breadths(rows: Rows, tracks: Runs) -> Numbers:
    """The standard deviation of each track's places across their main axis."""
    x, y = (each - tracks.mean(each)[tracks.index] for each in tracks.accumulate(rows["step"]).T)
    xx, yy, xy = (tracks.mean(each) for each in (x * x, y * y, x * y))
    return np.asarray(np.sqrt(np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0)))
