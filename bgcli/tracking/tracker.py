"""Gives each object a number that follows it from frame to frame."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_TRACK = np.dtype(
    [
        ("number", np.int64),
        ("sightings", np.int64),
        ("centre", np.float64, 2),
        ("velocity", np.float64, 2),
        ("size", np.float64, 2),
        ("area", np.float64),
        ("measured", np.float64),  # when it was last seen by itself
        ("seen", np.float64),  # or as part of a blob that it shares
    ]
)
_STEADY = 3  # sightings, after which its velocity is trusted
_SMOOTHING = 0.3
_SLACK = 0.01  # of the frame's longer side
_MEETING = 3  # objects may share a blob for this many times the gap


class Tracker:
    """Predicts each track at constant velocity, and pairs tracks with blobs, best fit first.

    Objects that meet become one blob. Their tracks then coast through it, so that each can be
    picked up again on the other side.
    """

    def __init__(self, gap: float, interval: float, frame_shape: tuple[int, ...]) -> None:
        self._gap, self._interval = gap, interval
        self._size = frame_shape[1::-1]
        self._slack = _SLACK * max(frame_shape[:2])
        self._tracks = np.zeros(0, _TRACK)
        self._previous = -np.inf
        self.count = 0

    def update(self, time: float, blobs: Floats) -> Indices:
        """The track of each blob. Blobs are rows of x, y, width, height, area, centre x and y."""
        numbers = np.zeros(len(blobs), np.int64)
        previous, self._previous = self._previous, time
        if not len(blobs):
            return numbers
        # A speck seen once is soon forgotten, or noise would leave tracks everywhere.
        patience = np.minimum(self._gap, 2 * self._interval * self._tracks["sightings"])
        tracks = self._tracks = self._tracks[previous - self._tracks["seen"] <= patience + 1e-6]
        predicted = tracks["centre"] + tracks["velocity"] * (time - tracks["measured"])[:, None]
        which, blob = self._candidates(time, predicted, blobs)
        paired, paired_blob = _best_pairs(which, blob)
        numbers[paired_blob] = tracks["number"][paired]
        # What comes in where an object has just left the picture is another object.
        gone = ((predicted < 0) | (predicted > self._size)).any(axis=1)
        tracks["seen"][gone] = -np.inf
        shared = self._coast_through_meetings(time, predicted, blobs, which, blob, paired)
        tracks["seen"][paired] = time
        alone = ~shared[paired_blob]
        self._measure(paired[alone], time, blobs[paired_blob[alone]])
        if (unclaimed := numbers == 0).any():
            numbers[unclaimed] = self._begin(time, blobs[unclaimed])
        return numbers

    def _candidates(self, time: float, predicted: Floats, blobs: Floats) -> tuple[Indices, Indices]:
        """Tracks and blobs that are near enough to be one object, best fit first."""
        tracks, centres = self._tracks, blobs[:, 5:7]
        extent, blob_extent = tracks["size"].max(axis=1), blobs[:, 2:4].max(axis=1)
        travel = np.hypot(*tracks["velocity"].T) * (time - tracks["measured"])
        unknown_speed = np.where(tracks["sightings"] == 1, 1.5 * extent + 3 * self._slack, 0)
        reach = 0.6 * extent + unknown_speed + np.minimum(travel, extent) + self._slack
        which, blob = _within(predicted, reach, centres)
        large_blob, inside = _within(centres, blob_extent / 2, predicted)
        which, blob = np.concatenate([which, inside]), np.concatenate([blob, large_blob])
        distance = np.hypot(*(predicted[which] - centres[blob]).T)
        cost = distance / np.maximum(extent[which], blob_extent[blob])
        cost += 0.5 * np.abs(np.log(tracks["area"][which] / blobs[blob, 4]))
        cost += 0.5 / tracks["sightings"][which]  # the older track keeps the object
        order = np.argsort(cost, kind="stable")
        return which[order], blob[order]

    def _coast_through_meetings(
        self,
        time: float,
        predicted: Floats,
        blobs: Floats,
        which: Indices,
        blob: Indices,
        paired: Indices,
    ) -> NDArray[np.bool_]:
        """Keep alive the tracks that are hidden in another's blob. Marks those blobs."""
        tracks, shared = self._tracks, np.zeros(len(blobs), bool)
        hidden = (tracks["sightings"] >= _STEADY) & (
            time - tracks["measured"] <= _MEETING * self._gap
        )
        hidden[paired] = False
        if hidden.any():
            offset = predicted[which] - blobs[blob, :2]
            inside = hidden[which] & ((offset >= 0) & (offset < blobs[blob, 2:4])).all(axis=1)
            tracks["seen"][which[inside]] = time
            # A crumb that rejoins its object is no reason to stop measuring the object.
            shared[blob[inside & (tracks["area"][which] > 0.2 * blobs[blob, 4])]] = True
        return shared

    def _measure(self, which: Indices, time: float, blobs: Floats) -> None:
        seen = self._tracks[which]
        velocity = (blobs[:, 5:7] - seen["centre"]) / (time - seen["measured"])[:, None]
        weight = np.maximum(_SMOOTHING, 1 / seen["sightings"])[:, None]
        seen["velocity"] += weight * (velocity - seen["velocity"])
        _record(seen, time, blobs)
        self._tracks[which] = seen

    def _begin(self, time: float, blobs: Floats) -> Indices:
        new = np.zeros(len(blobs), _TRACK)
        new["number"] = self.count + 1 + np.arange(len(new))
        self.count += len(new)
        _record(new, time, blobs)
        self._tracks = np.concatenate([self._tracks, new])
        return np.asarray(new["number"])


def _record(tracks: NDArray[np.void], time: float, blobs: Floats) -> None:
    tracks["size"], tracks["area"], tracks["centre"] = blobs[:, 2:4], blobs[:, 4], blobs[:, 5:7]
    tracks["measured"] = tracks["seen"] = time
    tracks["sightings"] += 1


def _within(centres: Floats, reach: Floats, points: Floats) -> tuple[Indices, Indices]:
    """Each centre with the points in a square around it. Sorting keeps this far from quadratic."""
    order = np.argsort(points[:, 0], kind="stable")
    xs = points[order, 0]
    first = xs.searchsorted(centres[:, 0] - reach)
    counts = xs.searchsorted(centres[:, 0] + reach, "right") - first
    centre = np.repeat(np.arange(len(centres)), counts)
    point = order[np.arange(len(centre)) + np.repeat(first - counts.cumsum() + counts, counts)]
    near = np.abs(points[point, 1] - centres[centre, 1]) <= reach[centre]
    return centre[near], point[near]


def _best_pairs(which: Indices, blob: Indices) -> tuple[Indices, Indices]:
    """As if going down the list and taking each pair whose track and blob are both still free.

    Each round takes all the pairs that are the first choice of both.
    """
    taken, left = np.zeros(len(which), bool), np.arange(len(which))
    while len(left):
        tracks, blobs = which[left], blob[left]
        track_choice, blob_choice = _first_place(tracks), _first_place(blobs)
        mutual = (track_choice == blob_choice) & (track_choice == np.arange(len(left)))
        taken[left[mutual]] = True
        left = left[~(mutual[track_choice] | mutual[blob_choice])]
    return which[taken], blob[taken]


def _first_place(values: Indices) -> Indices:
    """For each value, where it first occurs."""
    first = np.full(values.max() + 1, len(values))
    np.minimum.at(first, values, np.arange(len(values)))
    return first[values]
