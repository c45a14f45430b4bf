"""Tells subjects apart by their size and colour, once they have left a blob that they shared."""

import math
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from bgcli.tracking.boxes import Bounds
from bgcli.tracking.track import Moment, Sighting, Track, View

Floats = NDArray[np.float64]

_MEMORY, _FEWEST, _MOST = 300, 5, 50  # views
_NOISE = np.array([0.04, 10.0, 10.0, 10.0])  # of the features, however steady they have been
_SURE, _SURER = 3.0, 6.0  # evidence that overrules motion: where two overlapped, or only touched


def _features(sighting: Sighting) -> list[float]:
    return [math.log(sighting.area), *sighting.blobs[0].mean_colour()]


class Identities:
    """What each numbered track has looked like, in the frames that have been reported."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._views: dict[int, list[list[float]]] = {}

    def review(self, moment: Moment) -> None:
        """Exchange the numbers of tracks that are at their nearest now, if they leave exchanged."""
        meetings: dict[int, list[Track]] = {}
        for sighting in moment.sightings:
            if (track := sighting.track) and track.number:
                if sighting.view is View.SHARED:
                    meetings.setdefault(id(sighting.blobs), []).append(track)
                elif self._is_clear(sighting):
                    views = self._views.setdefault(track.number, [])
                    views.append(_features(sighting))
                    del views[:-_MEMORY]
        for tracks in meetings.values():
            for one, other in combinations(tracks, 2):
                if self._have_swapped(one, other):
                    one.number, other.number = other.number, one.number

    def _is_clear(self, sighting: Sighting) -> bool:
        return sighting.view is View.WHOLE and not self._bounds.cuts(sighting.box)

    def _have_swapped(self, one: Track, other: Track) -> bool:
        nearest = math.inf
        for a, b in zip(one.sightings, other.sightings, strict=False):
            apart = math.hypot(a.x - b.x, a.y - b.y)
            if a.blobs is not b.blobs:
                break
            if nearest == math.inf:
                nearest = apart
            elif apart < nearest:
                return False
        pasts = [self._views.get(track.number, []) for track in (one, other)]
        futures = [self._next_views(track) for track in (one, other)]
        if min(map(len, pasts)) < _FEWEST or max(map(len, futures)) < _FEWEST:
            return False
        means = [np.median(past, axis=0) for past in pasts]
        spread = sum(np.var(past, axis=0) for past in pasts) / 4 + _NOISE**2
        evidence = 0.0
        for own, future in enumerate(futures):
            if len(future) >= _FEWEST:
                later = np.median(future, axis=0)
                kept, swapped = ((later - means[n]) ** 2 / spread for n in (own, 1 - own))
                evidence += float((kept - swapped).sum()) / 2
        return evidence > (_SURE if nearest < 0.4 * max(one.length, other.length) else _SURER)

    def _next_views(self, track: Track) -> list[list[float]]:
        """Those of the next stretch in which it is alone."""
        views: list[list[float]] = []
        for sighting in islice(track.sightings, 1, None):
            if self._is_clear(sighting):
                views.append(_features(sighting))
            if len(views) >= (_FEWEST if sighting.view is View.SHARED else _MOST):
                break
        return views
