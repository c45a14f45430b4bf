"""When a track goes somewhere, and when it stirs in place."""

from typing import NamedTuple

import numpy as np

from bgcli.tracking.tables import (
    Flags,
    Indices,
    Numbers,
    Rows,
    Runs,
    Scene,
    changes,
    has_stepped,
    norms,
    rise,
)


class Journeys(NamedTuple):
    """Runs of steps, each of which goes on from the one before."""

    track: Indices
    first: Indices
    """The row of its first step."""
    last: Indices
    steps: Numbers
    distance: Numbers
    path: Numbers
    seconds: Numbers
    roughness: Numbers
    """By how much a step differs from the one before, on average."""


def find_journeys(rows: Rows, tracks: Runs, scene: Scene) -> tuple[Journeys, Flags]:
    """With whether each row lies between two steps that follow on from each other."""
    tuning, times, at = scene.tuning, rows["time"], np.flatnonzero(has_stepped(rows))
    owners, steps = tracks.index[at], rows["step"][at].astype(float)
    is_first, strides = changes(owners), norms(steps)
    paces = np.where(is_first, times[at] - times[tracks.first[owners]], rise(times[at]))
    # After a pause, only a small step is creeping. A large one is a jump, as in a clock.
    patience = np.where(strides < 2 * tuning.step, 2 * tuning.patience, tuning.pause)
    is_fresh = is_first | (paces > np.maximum(patience, 2.5 * scene.interval))
    before = np.roll(steps, 1, axis=0)
    heading = before + np.roll(np.where(is_fresh[:, None], 0, before), 1, axis=0)
    runs = Runs(is_fresh | (np.sum(heading * steps, axis=1) <= 0))
    journeys = Journeys(
        owners[runs.first],
        at[runs.first],
        at[runs.last],
        runs.sizes,
        norms(runs.sum(steps)),
        runs.sum(strides),
        times[at[runs.last]] - times[at[runs.first]] + scene.interval,
        runs.sum(np.where(runs.begins, 0, norms(steps - before))) / np.maximum(runs.sizes - 1, 1),
    )
    # One step alone may be the mask's doing. The first of several began a pace earlier.
    paces_on = paces * ~is_fresh
    rhythm = tuning.hits * np.maximum(np.roll(paces_on, 1), np.roll(paces_on, -1)) * ~runs.begins
    is_steady = ~is_fresh & (paces <= np.maximum(tuning.pause, rhythm))
    steady = np.flatnonzero(is_steady)
    lead = np.where(is_steady[steady - 1], 1, 2 * tuning.slight) * paces[steady]
    starts, stops = tracks.within(times, at[steady], -lead), at[steady] + 1
    edges = np.subtract(*(np.bincount(each, minlength=len(rows) + 1) for each in (starts, stops)))
    return journeys, edges.cumsum()[:-1] > 0


def find_stirring(rows: Rows, tracks: Runs, scene: Scene) -> Flags:
    """Whether its colours keep changing. A jolt or two, such as key frames, are never enough."""
    tuning, every = scene.tuning, np.arange(len(rows))
    votes = np.append(0, np.cumsum((rows["changed"] / tuning.stirring).clip(0, 1), dtype=float))
    reach = max(tuning.pause, 2.5 * scene.interval)
    since, until = (tracks.within(rows["time"], every, way * reach) for way in (-1, 1))
    stirs: Flags = (votes[until + 1] - votes[since] > 2 * tuning.slight) & (rows["changed"] > 0)
    return stirs
