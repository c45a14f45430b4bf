"""Carries what was learnt late in a file back to its earlier frames."""

import numpy as np

from bgcli.tracking.store import Store
from bgcli.tracking.tables import TRACKED, Runs, in_order, joined


def look_back(store: Store, *, has_subjects: bool) -> None:
    """Give every row its track's last verdict and label, and every chunk its tracks' next rows."""
    later = np.zeros(0, TRACKED)
    for chunk in store.chunks(backward=True):
        if chunk.is_last:
            later = later[:0]
        elif not has_subjects:  # a subject was there before it was found
            later = later[np.isin(later["track"], chunk.rows["track"])]
        rows = in_order(joined(chunk.rows, later), "track")
        tracks = Runs.of(rows["track"])
        for column in "confirmed", "usual_label":
            rows[column] = rows[column][tracks.last][tracks.index]
        goes_on = (rows["frame"][tracks.last] >= chunk.start) | has_subjects
        rows = rows[rows["confirmed"] & goes_on[tracks.index]]
        store.put(chunk._replace(rows=rows))
        later = rows[rows["frame"] >= chunk.start]
        later = later[Runs.of(later["track"]).first]
