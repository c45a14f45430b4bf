"""Gives a track a row in each frame in which it was not found."""

import numpy as np

from bgcli.kernels.tracking.tables import HIDDEN
from bgcli.tracking.tables import Rows, Runs, Scene, joined, lengths, norms, ranges


def fill_gaps(rows: Rows, start: int, stop: int, scene: Scene) -> Rows:
    """The rows of the frames from `start` to `stop`, given rows in and around them, by track.

    What was hidden went straight on. What was gone for longer lay still, as a subject does before
    its first row and after its last.
    """
    tracks, frames = Runs.of(rows["track"]), rows["frame"]
    after = np.flatnonzero(~tracks.begins[1:] & (np.diff(frames) > 1)) + 1
    before = after - 1
    firsts, ends = frames[before] + 1, frames[after]
    was_resting = rows["time"][after] - rows["time"][before] > scene.gap + 1.5 * scene.interval
    after = np.where(was_resting, before, after)
    if scene.subjects:
        before, after = (
            np.concatenate([each, tracks.first, tracks.last]) for each in (before, after)
        )
        firsts = np.concatenate([firsts, np.full(len(tracks), start), frames[tracks.last] + 1])
        ends = np.concatenate([ends, frames[tracks.first], np.full(len(tracks), stop)])
    gaps, missing = ranges(np.maximum(firsts, start), np.minimum(ends, stop))
    filled, later = rows.take(before[gaps]), rows.take(after[gaps])
    part = (missing - filled["frame"]) / np.maximum(later["frame"] - filled["frame"], 1)
    filled["moving"] = norms(later["centre"] - filled["centre"]) > scene.tuning.travel * lengths(
        filled["box"]
    )
    filled["moving"] |= (
        (later["frame"] > filled["frame"])
        & (later["time"] - filled["time"] < scene.tuning.pause)
        & later["moving"]
    )
    filled["area"] += part * (later["area"] - filled["area"])
    for column in "box", "centre":
        filled[column] += part[:, None] * (later[column] - filled[column])
    filled["frame"], filled["view"], filled["label"] = missing, HIDDEN, 0
    filled["seen"], filled["changed"] = False, 0
    return joined(rows[(frames >= start) & (frames < stop)], filled)
