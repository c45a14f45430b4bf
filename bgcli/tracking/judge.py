"""Decides which tracks are things, and not noise, leaves, rain or a lamp that blinks."""

import math
from collections import deque
from itertools import pairwise

from bgcli.image.blobs import Blob
from bgcli.tracking.boxes import Bounds
from bgcli.tracking.clutter import Clutter
from bgcli.tracking.sizes import Sizes
from bgcli.tracking.track import Moment, Sighting, Track

_SMALL, _LARGE, _NEAR = 0.001, 0.003, 0.02  # shares of the picture
_FLEETING = 0.5  # seconds
_CALM = 2.5  # the most clutter that raises no doubt
_FLASHES_REMEMBERED = 30.0  # seconds


class Judge:
    def __init__(self, bounds: Bounds, sizes: Sizes) -> None:
        self._cells, self._slack = bounds.width * bounds.height, bounds.slack
        self._sizes, self._clutter = sizes, Clutter(bounds)
        self._arrivals: deque[tuple[float, Blob]] = deque(maxlen=64)

    def note_birth(self, track: Track, moment: Moment) -> None:
        """A large, solid, lone thing that is suddenly there may be a visit in a time lapse."""
        blob = track.first
        width, height = blob.right - blob.left, blob.bottom - blob.top
        track.has_arrived = (
            _LARGE < blob.area / self._cells < 0.5
            and blob.area > max(0.45 * width * height, 0.5 * moment.blob_area)
            and min(width, height) > 0.15 * max(width, height)
            and blob.changed > 0.6 * blob.area
            and moment.unrest < 0.15
        )
        if track.has_arrived:
            self._arrivals.append((moment.time, blob))

    def note_return(self, track: Track) -> None:
        track.returns += 1
        if not (track.is_real or self.has_gone_far(track)):
            self._clutter.add(track.x, track.y, track.area, track.time)

    def note_end(self, track: Track) -> None:
        first, time = track.first, track.time
        if self._is_fleeting(track):
            self._clutter.add(first.x, first.y, track.area, time, everywhere=track.has_travelled)
        elif not (track.is_real or track.has_arrived) and not self.has_gone_far(track):
            self._clutter.add(first.x, first.y, track.area, time)

    def has_travelled(self, track: Track, clutter: float = 0.0, more_steps: float = 0.0) -> bool:
        """The more clutter, and the smaller it is beside the usual thing, the more is asked."""
        steps, distance, seconds, path = track.progress.longest
        is_small, side = track.area < _SMALL * self._cells, math.sqrt(track.area)
        doubt = math.log2(1 + clutter / 2)
        if self._sizes.is_known and track.area < 0.15 * self._sizes.area(track.y):
            doubt += 1.5
        creeps = steps >= 3 and seconds > 2 and distance > 0.95 * path
        return (
            steps >= 2 + is_small + doubt + int(more_steps)
            and (clutter < _CALM or distance > min(0.8 * path, 4 * (track.length + self._slack)))
            and seconds >= 0.15 * is_small + 0.3 * doubt
            and distance >= max(4.0, (0.1 if creeps else 0.4) * side) * (1 + doubt)
        )

    def is_real(self, track: Track, sighting: Sighting, now: float) -> bool:
        """`now` is some seconds after the frame for which it is asked."""
        first, area = track.first, sighting.area
        if (
            area < 0.05 * track.area
            and self._clutter.level(sighting.x, sighting.y, area, now) > _CALM
        ):
            return False  # a speck whose track went over to a thing
        clutter = self._clutter.level(first.x, first.y, track.area, now)
        if not track.has_travelled:
            return track.has_arrived and clutter < _CALM and not self._blinks(track)
        progress, is_far = track.progress, self.has_gone_far(track)
        is_small = track.area < _SMALL * self._cells
        if self.sways(track) or (is_small and progress.reach < track.length):
            return False
        there = self._clutter.level(track.x, track.y, track.area, now)
        clutter = (
            min(clutter, there) if is_far and progress.longest.seconds > 1 else max(clutter, there)
        )
        if self._is_fleeting(track):
            clutter *= 1.5
        tolerated = _CALM / 2 if progress.longest.distance < 2 * track.length else 2 * _CALM
        if is_small and not is_far and clutter > tolerated:
            return False  # one swing of a leaf
        if clutter >= _CALM and track.surprise > 1 + 0.5 * track.length:
            return False  # it hops from one speck to another
        if clutter < _CALM and (track.is_vouched or is_far):
            return True
        # What is tossed about for long enough will take a few steps in a row by chance.
        chances = math.log2(max(1, progress.path / max(progress.longest.distance, 1)))
        return self.has_travelled(track, clutter * (clutter >= _CALM), 0 if is_far else chances)

    def is_present(self, track: Track) -> bool:
        """Whether it is near, solid and restless, as a visitor is who was there from the start."""
        progress = track.progress
        return (
            track.area > max(_NEAR * self._cells, 0.35 * track.width * track.height)
            and progress.stirred > max(1.0, 0.5 * (track.time - track.born))
            and progress.reach > 0.1 * math.sqrt(track.area)  # a screen has no outline that moves
            and not self.sways(track)
        )

    def sways(self, track: Track) -> bool:
        """Whether it only goes to and fro. What is large may be an animal, so it has leeway."""
        turns = 3 if track.area < _LARGE * self._cells else 6
        is_tossed = track.progress.path > turns * track.progress.reach
        return is_tossed and not (track.is_subject or track.has_arrived or self.has_gone_far(track))

    def _is_fleeting(self, track: Track) -> bool:
        return track.time - track.born < _FLEETING and track.area < _LARGE * self._cells

    def has_gone_far(self, track: Track) -> bool:
        return track.progress.reach > min(2 * track.length, 8 * self._slack) + self._slack

    def _blinks(self, track: Track) -> bool:
        """Whether the very same thing appears again and again, or like clockwork."""
        own = track.first
        times = [
            time
            for time, blob in self._arrivals
            if abs(time - track.born) < _FLASHES_REMEMBERED
            and math.hypot(blob.x - own.x, blob.y - own.y) < 0.1 * track.length
            and 0.8 < blob.area / own.area < 1.25
        ]
        pauses = [later - earlier for earlier, later in pairwise(times)]
        is_regular = len(pauses) > 1 and max(pauses) < 1.2 * min(pauses)
        return track.returns > 2 or len(times) > 5 or is_regular
