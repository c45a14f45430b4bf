"""Carries bodies across a cut. The pieces on both sides followed them through the lead-in."""

import numpy as np

from bgcli.tracking.assignment import match
from bgcli.tracking.tables import NO_ROWS, Numbers, Rows, Scene, common_area, joined, ranges
from bgcli.tracking.tracer import Tracklets

_LEAST_OVERLAP = 0.3  # the mean intersection over union of two bodies that are one


class Seams:
    """It numbers the bodies of all pieces as if one tracer had followed them."""

    def __init__(self, scene: Scene) -> None:
        self._compared = max(3, round(scene.tuning.moment / scene.interval))  # frames
        self._latest = NO_ROWS  # their frames are counted from the next one
        self._offset = self._highest = 0
        self._old_numbers = np.zeros(1, np.int64)  # by a body's number in its piece

    def join(self, block: Tracklets) -> Rows:
        """Its rows, without those of a lead-in."""
        is_own = block.rows["frame"] >= 0
        if block.is_first:
            self._begin(block.rows[~is_own & (block.rows["frame"] >= -self._compared)])
        rows = block.rows[is_own]
        for column in "body", "parent", "neighbour":
            rows[column] = self._renumbered(rows[column])
            self._highest = max(self._highest, int(rows[column].max(initial=0)))
        latest = joined(self._latest, rows[rows["frame"] >= len(block.frames) - self._compared])
        latest["frame"] -= len(block.frames)
        self._latest = latest[(latest["frame"] >= -self._compared) & (not block.before_break)]
        return rows

    def _renumbered(self, bodies: Numbers) -> Numbers:
        known = self._old_numbers
        old = known[np.where((bodies > 0) & (bodies < len(known)), bodies, 0)]
        return np.where(old > 0, old, np.where(bodies > 0, bodies + self._offset, bodies))

    def _begin(self, lead_in: Rows) -> None:
        self._offset = self._highest
        self._old_numbers = np.zeros(lead_in["body"].max(initial=0) + 1, np.int64)
        if not (len(lead_in) and len(self._latest)):
            return
        old, new = self._latest, lead_in[lead_in["frame"].argsort(kind="stable")]
        ones, others = ranges(*(new["frame"].searchsorted(old["frame"] + n) for n in (0, 1)))
        one, other = old["box"][ones], new["box"][others]
        shared = common_area(one, other)
        overlaps = shared / (common_area(one, one) + common_area(other, other) - shared + 1e-6)
        (olds, old_of, old_sizes), (news, new_of, new_sizes) = (
            np.unique(each["body"], return_inverse=True, return_counts=True) for each in (old, new)
        )
        keys = (old_of[ones] * len(news) + new_of[others])[shared > 0]
        pairs, pair_of = np.unique(keys, return_inverse=True)
        ones, others = np.divmod(pairs, len(news))
        gains = np.bincount(pair_of, overlaps[shared > 0], len(pairs))
        is_alike = gains > _LEAST_OVERLAP * np.minimum(old_sizes[ones], new_sizes[others])
        ones, others = ones[is_alike], others[is_alike]
        chosen = match(ones, others, gains[is_alike])
        self._old_numbers[news[others[chosen]]] = olds[ones[chosen]]
