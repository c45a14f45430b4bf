"""Tracking when it is known how many things there are, and that they stay in view."""

import math
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import Blob, FrameBlobs
from bgcli.tracking import hindsight
from bgcli.tracking.boxes import Bounds
from bgcli.tracking.identities import Identities
from bgcli.tracking.landmarks import landmarks
from bgcli.tracking.objects import Object, TrackedFrame
from bgcli.tracking.track import Body, Moment, Sighting, Track, View
from bgcli.tracking.tracker import Decided, Found, Tracker

_TRIAL = 0.2  # seconds for which a new track is watched before it may stand for a subject
_SIZE_RANGE = 3.0  # by which the area of one subject varies
_NEAR = 3.0  # a cost
_MOST_LANDMARKS = 200
_PASSING = 2.0  # seconds
_INTRUDER = 0.01  # the least share of the picture


class SubjectTracker(Tracker):
    """Keeps the best explanations of the foreground, and reports nothing else.

    A subject's track never ends. When another track shows itself to be a thing, it takes over
    from the subject that the foreground has least need of.
    """

    def __init__(self, bounds: Bounds, interval: float, delay: int, count: int, wait: int) -> None:
        """After `wait` frames, a subject that has not moved is looked for in the first picture."""
        super().__init__(bounds, interval, delay, None)
        self._count, self._wait = count, wait
        self._subjects: list[Track] = []
        self._latest: dict[int, Found] = {}
        self._identities = Identities(bounds)
        self._disturbed = -math.inf
        self._picture: NDArray[np.float64] | None = None
        self.guessed: list[Track] = []
        """The subjects that were found in the first picture."""

    def add(self, time: float, frame: FrameBlobs) -> Decided | None:
        if frame.picture is not None:
            self._picture = frame.picture
        return super().add(time, frame)

    def flush(self) -> list[Decided]:
        decided = [self._decide() for _ in range(len(self._held))]
        if decided:
            decided[-1].ended.extend(self._latest)
        self._live, self._subjects, self._latest = [], [], {}
        self._identities = Identities(self._bounds)
        return decided

    def _follow(self, moment: Moment, blobs: Sequence[Blob]) -> None:
        """While something far larger than the subjects is in view, trust only what is like them."""
        if areas := [each.area for each in self._subjects if each.has_travelled]:
            least = _INTRUDER * self._bounds.width * self._bounds.height
            if moment.blob_area > max(least, 8 * self._count * max(areas)):
                self._disturbed = moment.time
                blobs = [blob for blob in blobs if blob.area < _SIZE_RANGE * max(areas)]
        super()._follow(moment, blobs)

    def _is_stranger(self, track: Track) -> bool:
        """Subjects stay in view, so they neither come in from outside nor with an intruder."""
        if track.born <= self._opening + 1 or not self._subjects:
            return False
        first = track.first
        has_entered = self._bounds.cuts(first.edges)
        is_inside = not self._bounds.cuts(track.last.box) and track.time - track.born > _PASSING
        is_at_home = (
            is_inside
            and track.progress.is_under_way(track.time)
            and any(_are_alike(track, each) for each in self._subjects)
        )
        return (has_entered and not is_at_home) or track.time - self._disturbed < _PASSING

    def _stays(self, track: Track, moment: Moment) -> bool:
        if not track.is_subject:
            return super()._stays(track, moment)
        if track.seen < moment.index - 1:
            track.speed_x = track.speed_y = 0.0
        return True

    def _lose(self, track: Track) -> None:
        self._end(track)

    def _settle(self, track: Track) -> None:
        if track.is_subject or track.looks < 3 or track.time - track.born < _TRIAL:
            return
        if track.view is View.SHARED:
            return
        costs = {subject: self._cost(subject, track) for subject in self._subjects}
        best = min(costs, key=costs.__getitem__, default=None)
        has_room = len(self._subjects) < self._count
        if best and costs[best] < (_NEAR if has_room else math.inf):
            self._subjects[self._subjects.index(best)] = track
            hindsight.join(best, track, self._held)
            best.is_subject, best.is_over = False, True
            track.is_settled = True
        elif has_room and track.has_travelled and self._could_be_another(track):
            self._elect(track)

    def _cost(self, subject: Track, track: Track) -> float:
        """Of taking a new track for the subject. It is infinite while the subject is needed."""
        is_alike = _are_alike(track, subject)
        unlikeness = subject.unlikeness(track.area, track.colours)
        if not is_alike and self._is_stranger(track):
            return math.inf
        if track.time - subject.supported >= _TRIAL / 2:
            penalty = 0.0 if track.has_travelled or (is_alike and unlikeness < 1.5) else math.inf
            if not is_alike and subject.view is View.SHARED:
                penalty = math.inf
        elif not track.has_travelled:
            penalty = math.inf
        elif not subject.has_travelled and subject.progress.stirred < _TRIAL:
            penalty = _NEAR if track.area > subject.area / _SIZE_RANGE else math.inf
        else:
            penalty = _NEAR if is_alike and self._has_left_behind(subject, track) else math.inf
        then = subject.sighting_at(track.born)
        apart = math.hypot(then.x - track.first.x, then.y - track.first.y)
        return penalty + 2 * math.log1p(apart / subject.length) + 0.5 * unlikeness

    def _has_left_behind(self, subject: Track, track: Track) -> bool:
        """Whether the subject's track stayed on a ghost or a mark while the subject went on."""
        is_inert = subject.view is not View.SHARED and not any(
            each.changes for each in subject.sightings if track.time - each.moment.time < 1
        )
        was = Body(subject.travelling, track.time)
        stayed = was.unlikeness(subject.specimen.area, subject.specimen.colours)
        return is_inert and was.unlikeness(track.area, track.colours) + 0.3 < stayed

    def _could_be_another(self, track: Track) -> bool:
        """One that is found late is like the others, or it had stood out where it sat."""
        if track.parent and track.area < track.parent.area / _SIZE_RANGE:
            return False
        if not self._subjects or track.born <= self._opening + 1:
            return True
        if self._is_stranger(track):
            return False
        is_alike = any(_are_alike(track, each) for each in self._subjects)
        is_convincing = self._judge.has_gone_far(track) or (
            track.parent and track.parent.is_subject
        )
        return bool(is_alike and is_convincing) or any(
            _overlap(spot, track.first) for spot in self._landmarks
        )

    @cached_property
    def _landmarks(self) -> list[Blob]:
        return [] if self._picture is None else landmarks(self._picture)[:_MOST_LANDMARKS]

    def _elect(self, track: Track) -> None:
        track.is_subject = track.is_real = track.is_settled = True
        self._subjects.append(track)
        if track.parent and track.parent.is_subject:
            hindsight.trace_back(track, track.parent, self._sizes)
        track.parent = None

    def _guess(self, moment: Moment) -> None:
        """What never moved is part of the background, but it may stand out there."""
        vacant = self._count - len(self._subjects)
        if not vacant:
            return
        firsts = [each.first for each in self._subjects]
        spots = (spot for spot in self._landmarks if not any(_overlap(spot, at) for at in firsts))
        for spot in islice(spots, vacant):
            track = Track(spot, moment)
            self._record(track, track.last)
            self._live.append(track)
            self._elect(track)
            self.guessed.append(track)

    def _is_real(self, track: Track, sighting: Sighting) -> bool:
        return False

    def _decide(self) -> Decided:
        if vacant := self._count - len(self._subjects):
            # Nothing else has moved, so take the largest things that have been there all along.
            oldest = self._held[0].time
            lasting = [each for each in self._live if not each.is_subject and each.born <= oldest]
            lasting = [track for track in lasting if self._could_be_another(track)]
            for track in sorted(lasting, key=lambda track: -track.area)[:vacant]:
                self._elect(track)
            if self._held[0].index == self._wait or len(self._held) == 1:
                self._guess(self._held[0])
        self._identities.review(self._held[0])
        decided = super()._decide()
        seen = {found.track: found for found in decided.found}
        for number in self._latest.keys() - seen.keys():
            seen[number] = self._latest[number]._replace(active=False, in_full_view=False)
        self._latest = seen
        return Decided(decided.time, sorted(seen.values()), [])


def _are_alike(one: Track, other: Track) -> bool:
    return 1 / _SIZE_RANGE < one.area / other.area < _SIZE_RANGE


def _overlap(one: Blob, other: Blob) -> bool:
    across = one.left < other.right and other.left < one.right
    return across and one.top < other.bottom and other.top < one.bottom


class Backfill:
    """Holds frames until every subject has been seen. One that was not had been sitting still."""

    def __init__(self, count: int, wait: int) -> None:
        self._count, self._wait = count, wait
        self._frames: deque[TrackedFrame] = deque()

    def add(self, frame: TrackedFrame) -> list[TrackedFrame]:
        self._frames.append(frame)
        is_complete = len(frame.objects) == self._count or frame.ended
        if not is_complete and len(self._frames) <= self._wait:
            return []
        return self.flush()

    def flush(self) -> list[TrackedFrame]:
        later: dict[int, Object] = {}
        filled = []
        while self._frames:
            frame = self._frames.pop()
            later |= {thing.track: thing for thing in frame.objects}
            filled.append(frame._replace(objects=sorted(later.values())))
        return filled[::-1]
