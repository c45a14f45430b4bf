"""A far cluster is not a vehicle. A track ends where it is lost in one, and begins outside it."""

import numpy as np

from bgcli.kernels.tracking.tables import are_alike
from bgcli.tracking.tables import Rows, Runs, Scene, changes, copied, in_order


def leave_out_clusters(rows: Rows, scene: Scene, since: int, first_track: int) -> Rows:
    """Drop, from frame `since`, the far rows in which a track's blob holds more than its object.

    What follows them is a new track, from `first_track` on. `rows` stay in order of track.
    """
    tracks, tuning = Runs.of(rows["track"]), scene.tuning
    heights, bulk = scene.usual_height(rows["box"]), np.log(scene.bulk(rows))
    weights = np.where(scene.is_clear(rows), 1, 1e-3) * heights**4  # near views say what it is
    own_bulk, own_height = (
        (tracks.sum(weights * each) / tracks.sum(weights))[tracks.index] for each in (bulk, heights)
    )
    is_far, is_open = heights * tuning.similar < own_height, rows["frame"] >= since
    stretches = Runs.of(rows["track"], is_far)
    is_first = tracks.begins[stretches.first][stretches.index]
    is_last = np.isin(stretches.last, tracks.last)[stretches.index]
    # What goes into the distance among others and comes back is a vehicle in each direction.
    is_relayed = (heights * tuning.jump < own_height) & ~rows["seen"] & ~(is_first | is_last)
    is_relayed &= not are_alike(scene.scale)
    is_crowd = is_far & is_open & ((bulk > own_bulk + np.log(tuning.neared)) | is_relayed)
    if not is_crowd.any():
        return rows
    # Without having met another, it is only an object that does not keep to the scene's scale.
    has_met = (rows["neighbour"] > 0) | (rows["parent"] > 0) | np.isin(rows["body"], rows["parent"])
    is_lasting = stretches.sum(is_crowd * scene.frames_in(rows)) * scene.interval >= tuning.moment
    is_crowd &= (stretches.max(has_met) & is_lasting)[stretches.index]
    before = stretches.accumulate(is_crowd)
    after = before[stretches.last][stretches.index] - before + is_crowd
    is_lost = ((before > 0) | is_first) & ((after > 0) | is_last) & (before + after > 0) & is_open
    pieces, kept = Runs(tracks.begins | changes(is_lost)), copied(rows)
    numbers = np.where(
        tracks.begins[pieces.first],
        rows["track"][pieces.first],
        first_track + np.arange(len(pieces)),
    )
    kept["track"] = numbers[pieces.index]
    return in_order(kept[~is_lost], "track")
