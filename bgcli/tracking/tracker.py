"""Follows things through frames of blobs, and reports each frame once it is a few seconds old."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from bgcli.image.blobs import Blob, FrameBlobs
from bgcli.kernels.image.blobs import BANDS
from bgcli.tracking import company, hindsight
from bgcli.tracking.boxes import Bounds, Box
from bgcli.tracking.judge import Judge
from bgcli.tracking.pairing import Meeting, pair
from bgcli.tracking.sharing import CROWD, complete, divide
from bgcli.tracking.sizes import Sizes
from bgcli.tracking.track import Moment, Sighting, Track, View, union

_GAP = 3.0  # seconds for which a hidden thing keeps its track
_REST = 120.0  # the same, for one that faded where it lay
_COASTING = 0.4  # seconds for which an unseen track takes blobs as they come
_STOOPING = 8.0  # seconds for which a person keeps their size though their blob has another
_RECEDED = 0.55  # of its size when it was last alone; then it is lost in the distant crowd
_MOST_MISSING = 64
_MOST_SHARING = 10
_MOST_IN_NOISE = 100


class Found(NamedTuple):
    """A thing in one frame, in cells."""

    track: int
    box: Box
    x: float
    y: float
    area: float
    active: bool
    """Whether it moves or stirs."""
    in_full_view: bool
    label: str
    usual_label: str


class Decided(NamedTuple):
    time: float
    found: list[Found]
    ended: list[int]
    """Tracks that will not be found again."""


class Tracker:
    def __init__(self, bounds: Bounds, interval: float, delay: int, gap: float | None) -> None:
        """It holds `delay` frames back. `gap` is how long an unseen thing keeps its track."""
        self._bounds, self._interval, self._delay = bounds, interval, delay
        self._gap = max(_GAP, 2 * interval) if gap is None else gap
        self._rest = _REST if gap is None else gap
        self._sizes = Sizes()
        self._judge = Judge(bounds, self._sizes)
        self._held: deque[Moment] = deque()
        self._live: list[Track] = []
        self._missing: list[Track] = []
        self._spare: list[Track] = []
        self._ended: list[int] = []
        self._index = 0
        self._opening = -math.inf
        self.last_number = 0

    def add(self, time: float, frame: FrameBlobs) -> Decided | None:
        """Take the next frame, and give the one that is now `delay` frames old."""
        if not self._held:
            self._opening = time
        elif time <= self._held[-1].time:
            time = self._held[-1].time + 1e-3 * self._interval
        moment = Moment(self._index, time, frame.unrest, sum(blob.area for blob in frame.blobs))
        self._index += 1
        self._held.append(moment)
        if frame.blobs or self._live or self._missing:
            # Too many to describe are noise, and a thing among them is one of the largest.
            self._follow(moment, frame.blobs[:_MOST_IN_NOISE] if frame.left_out else frame.blobs)
        return self._decide() if len(self._held) > self._delay else None

    def flush(self) -> list[Decided]:
        """End every track, and give all the frames that are held. More frames may follow."""
        for track in self._live + self._missing:
            self._end(track)
        self._live, self._missing = [], []
        return [self._decide() for _ in range(len(self._held))]

    def _follow(self, moment: Moment, blobs: Sequence[Blob]) -> None:
        if self._sizes.turns:
            for blob in blobs:
                blob.colours = blob.mean_colour() * BANDS
        pairing = pair(self._live, blobs, moment.time, self._bounds.slack, self._sizes)
        for meeting in pairing.meetings.values():
            if len(meeting.tracks) > 1:
                self._thin_out(meeting, moment)
            self._observe(meeting, moment)
        for blob, parent in pairing.strays:
            self._begin(blob, parent, moment)
        self._spare = [track for track in self._live if track.is_spare(moment.time)]
        for track in self._live:
            if not (track.is_settled or track.is_over) and track.seen == moment.index:
                self._settle(track)
        self._live = [track for track in self._live if self._stays(track, moment)]
        if self._missing:
            self._forget(moment.time)

    def _begin(self, blob: Blob, parent: Track | None, moment: Moment) -> None:
        track = Track(blob, moment)
        self._live.append(track)
        self._record(track, track.last)
        self._judge.note_birth(track, moment)
        is_whole = self._sizes.could_be_whole(blob.area, blob.bottom)
        if parent and (is_whole or blob.area > 0.15 * parent.area):
            track.parent = parent
            track.speed_x, track.speed_y = parent.speed_x, parent.speed_y
            if parent.view is not View.SHARED:
                rest = union(parent.last.blobs)
                if rest.area + blob.area < 1.5 * parent.area:
                    parent.become(rest)
                    parent.last.show(parent)

    def _thin_out(self, meeting: Meeting, moment: Moment) -> None:
        """Of tracks that come into one blob, keep those that are things of their own."""
        for track in meeting.tracks:
            if track.view is not View.SHARED:
                track.gone_by = track.time + self._time_to_leave(track)
        tracks = sorted(meeting.tracks, key=lambda track: (-track.is_settled, -track.area))
        kept, whole = tracks[:1], union(meeting.blobs)
        is_one = self._sizes.is_one_person(whole)
        for track in tracks[1:]:
            if is_one and track.area < 0.5 * whole.area and not track.is_subject:
                self._end(track)
            elif track.is_subject or (track.view is View.SHARED and len(kept) < _MOST_SHARING):
                kept.append(track)
            elif not track.number and self._is_piece(track, kept[0], whole):
                hindsight.fuse(kept[0], track)
                track.is_over = True
                if len(tracks) == 2:
                    kept[0].looks = min(kept[0].looks, 2)
            elif track.looks >= 3 and len(kept) < _MOST_SHARING:
                kept.append(track)
        meeting.tracks = kept

    def _is_piece(self, track: Track, of: Track, whole: Blob) -> bool:
        if self._sizes.is_known:
            usual = self._sizes.area(min(track.box[3], of.box[3]))
            least = 0.15 if self._bounds.cuts(track.last.box) else 0.4
            is_brief = track.parent is of and track.time - track.born < 0.2
            if self._is_of_usual_size(whole) and not hindsight.were_apart(of, track):
                return True
            if (
                min(track.area, of.area) > least * usual
                and not is_brief
                and not self._sizes.is_upright
            ):
                return False
        is_young = not track.is_settled or track.area < 0.3 * of.area
        return is_young and not hindsight.were_apart(of, track)

    def _is_of_usual_size(self, blob: Blob) -> bool:
        is_cut = self._bounds.cuts(blob.edges)
        return not is_cut and 0.8 < blob.area / self._sizes.area(blob.bottom) < 1.15

    def _observe(self, meeting: Meeting, moment: Moment) -> None:
        tracks, blobs, time = meeting.tracks, meeting.blobs, moment.time
        whole = union(blobs)
        if len(tracks) == 1:
            self._measure(tracks[0], whole, time, in_pieces=blobs[0].area < 0.85 * whole.area)
        else:
            for track in tracks:
                if track.view is View.WHOLE and self._sizes.is_known and self._is_entering(track):
                    complete(track, self._bounds, self._sizes)
            marks = [(each, each.x, each.y) for each in tracks if each.is_mark(time)]
            divide(tracks, blobs, time, self._sizes)
            for mark, x, y in marks:
                mark.x, mark.y, mark.speed_x, mark.speed_y = x, y, 0.0, 0.0
            room, unknown = whole.area, whole.area - sum(track.area for track in tracks)
            for track in sorted(tracks, key=lambda track: (-track.seen_alone, -track.area)):
                if room > 0.3 * track.area and unknown < CROWD * track.area:
                    track.supported = time
                room -= 0.85 * track.area
        for track in tracks:
            sighting = track.sighting(moment, track, blobs)
            if self._held[0].index <= track.seen + 1 < moment.index:
                self._judge.note_return(track)
                hindsight.fill_gap(track, track.last, sighting, self._held)
            self._record(track, sighting)
            self._note_progress(track, sighting, whole)
        if other := company.companion(meeting, moment, self._sizes, self._bounds):
            self._live.append(other)
            self._record(other, other.last)

    def _measure(self, track: Track, blob: Blob, time: float, *, in_pieces: bool) -> None:
        sizes, box = self._sizes, blob.edges
        track.follow_perspective(time, sizes)
        track.supported = time
        if is_usual := sizes.is_one_person(blob):
            track.stood = time
        elif sizes.is_upright and time - track.stood < _STOOPING and not self._bounds.cuts(box):
            track.locate(blob, time)  # a person who is partly hidden, or who touches something
            return
        track.measure(blob, time, self._bounds, in_pieces=in_pieces, is_usual=is_usual)
        if is_usual:  # a stride or an arm is no part of the width that it keeps while hidden
            track.width = min(track.width, 1.15 * sizes.aspect * track.height)

    def _record(self, track: Track, sighting: Sighting) -> None:
        track.seen, track.last = sighting.moment.index, sighting
        track.sightings.append(sighting)
        sighting.moment.sightings.append(sighting)
        if sighting.view is View.WHOLE and (label := track.specimen.label):
            track.labels[label] = track.labels.get(label, 0) + 1

    def _note_progress(self, track: Track, sighting: Sighting, blob: Blob) -> None:
        progress, time = track.progress, sighting.moment.time
        change = progress.look(blob, sighting.moment.unrest)
        if track.view is not View.SHARED or not track.is_mark(time):
            box = sighting.box
            if track.view is View.PARTIAL and not track.has_travelled:
                box = blob.edges
            is_cut = self._bounds.cuts(box)
            if progress.step(box, time, track.length, is_cut=is_cut):
                self._note_step(track, blob, is_clear=track.view is View.WHOLE and not is_cut)
        is_own = track.view is not View.SHARED or self._sizes.is_upright
        is_between_steps = progress.is_steady and time - progress.stepped < progress.pace - 1e-6
        sighting.active = progress.stirs(change, time, is_own=is_own) or is_between_steps

    def _note_step(self, track: Track, blob: Blob, *, is_clear: bool) -> None:
        progress = track.progress
        if progress.is_steady:  # one step alone may be the mask's doing
            since = progress.stepped - progress.pace * (2.2 if progress.steps == 2 else 1)
            for earlier in reversed(track.sightings):
                if earlier.moment.time < since - 1e-6:
                    break
                earlier.active = True
        track.has_travelled = track.has_travelled or self._judge.has_travelled(track)
        if is_clear and track.has_travelled:
            track.travelling = blob
            if math.dist(track.sampled, (blob.x, blob.y)) > 0.2 * track.length:
                track.sampled = blob.x, blob.y
                self._sizes.add(blob)

    def _stays(self, track: Track, moment: Moment) -> bool:
        """Whether it is still to be paired with blobs."""
        if track.is_over:
            return False
        if track.seen == moment.index:
            is_distant = track.view is View.SHARED and track.zoom < _RECEDED
            if track.view is View.SHARED and moment.time + self._interval > track.gone_by:
                self._end(track)  # or what enters beside it would carry it back
                return False
            if moment.time - track.supported <= max(self._gap, 1.0) and not is_distant:
                return True
            hindsight.withdraw(track, track.supported)
            self._end(track)
            return False
        unseen = moment.index - track.seen
        has_left = self._bounds.cuts(track.last.box) and track.has_travelled and self._leaves(track)
        patience = min(max(_COASTING, 1.5 * self._interval), self._gap)
        if not has_left and unseen <= 2 * track.looks and moment.time - track.time <= patience:
            return True
        hindsight.withdraw(track, track.supported)
        if track.has_travelled and not has_left:
            self._lose(track)
        else:
            self._end(track)
        return False

    def _lose(self, track: Track) -> None:
        self._missing.append(track)

    def _is_entering(self, track: Track) -> bool:
        return self._bounds.cuts(track.last.box) and not self._leaves(track)

    def _leaves(self, track: Track) -> bool:
        return self._time_to_leave(track) < math.inf

    def _time_to_leave(self, track: Track) -> float:
        """Seconds until none of it shows, if it is at the picture's edge and moves outward."""
        left, top, right, bottom = track.last.box
        width, height = self._bounds
        ways_out = (
            (left < 1, right, -track.speed_x),
            (top < 1, bottom, -track.speed_y),
            (right > width - 1, width - left, track.speed_x),
            (bottom > height - 1, height - top, track.speed_y),
        )
        slow = 0.2 * track.length
        return min(
            (rest / speed for is_cut, rest, speed in ways_out if is_cut and speed > slow),
            default=math.inf,
        )

    def _settle(self, track: Track) -> None:
        """Once a new track has shown what it is, look for its past."""
        age = track.time - track.born
        stirs = track.parent is not None and track.progress.stirred > max(0.7, 0.5 * age)
        if not ((track.has_travelled and track.looks >= 4 and age >= 0.3) or stirs):
            return
        self._find_past(track)

    def _find_past(self, track: Track) -> None:
        track.is_settled = True
        if track.number:
            return
        spare = [each for each in self._spare[:_MOST_MISSING] if not each.is_over]
        if old := hindsight.predecessor(track, self._missing[-_MOST_MISSING:] + spare):
            if old in self._missing:
                self._missing.remove(old)
            old.is_over = True
            hindsight.join(old, track, self._held)
        elif (
            (parent := track.parent)
            and not parent.is_over
            and hindsight.was_left_behind(parent, track)
        ):
            parent.is_over = True
            hindsight.join(parent, track, self._held)
        else:
            self._trace_back(track)
        track.parent = None

    def _trace_back(self, track: Track) -> None:
        if track.parent and track.parent.has_travelled and not track.number:
            track.has_travelled = True
            track.is_vouched = self._judge.has_gone_far(track.parent)
            hindsight.trace_back(track, track.parent, self._sizes)

    def _forget(self, time: float) -> None:
        kept: list[Track] = []
        for track in self._missing[::-1]:
            was_resting = track.time - track.progress.stepped > 1
            # A successor needs a moment to show what it is.
            limit = (self._rest if was_resting else self._gap) + min(1.0, self._gap)
            if time - track.time <= limit and len(kept) < _MOST_MISSING:
                kept.append(track)
            else:
                self._end(track)
        self._missing = kept[::-1]

    def _end(self, track: Track) -> None:
        first = track.first
        is_whole = track.parent and self._sizes.could_be_whole(first.area, first.bottom)
        if is_whole and track.has_travelled and not track.is_settled:
            self._trace_back(track)  # it broke away just before it left
        track.is_over, track.parent = True, None
        self._judge.note_end(track)
        if track.number and not track.sightings:
            self._ended.append(track.number)

    def _is_real(self, track: Track, sighting: Sighting) -> bool:
        moment = sighting.moment
        if self._judge.is_present(track):
            return True
        if not self._judge.is_real(
            track, sighting, self._held[-1].time if self._held else moment.time
        ):
            return False
        if track.has_arrived and moment.time == track.born:
            is_brief = track.is_over and track.time - track.born < 1
            for sighting in track.sightings if is_brief else [track.sightings[0]]:
                sighting.active = True
        return track.has_travelled or moment.time == track.born

    def _decide(self) -> Decided:
        moment, found = self._held.popleft(), []
        for sighting in moment.sightings:
            if (track := sighting.track) is None:
                continue
            track.is_real = track.is_real or self._is_real(track, sighting)
            track.sightings.popleft()
            sighting.track = None  # or the two would wait for the garbage collector
            if track.is_real:
                found.append(self._report(track, sighting))
            if track.is_over and track.number and not track.sightings:
                self._ended.append(track.number)
        moment.sightings = []
        found.sort()
        ended, self._ended = self._ended, []
        return Decided(moment.time, found, ended)

    def _report(self, track: Track, sighting: Sighting) -> Found:
        if not track.number:
            self.last_number = track.number = self.last_number + 1
        usual = max(track.labels, key=track.labels.__getitem__) if track.labels else ""
        label = sighting.blobs[0].label if sighting.view is View.WHOLE else usual
        in_full_view = sighting.view is View.WHOLE and not self._bounds.cuts(sighting.box)
        place = sighting.box, sighting.x, sighting.y, sighting.area
        is_active = sighting.active and not self._judge.sways(track)
        return Found(track.number, *place, is_active, in_full_view, label, usual)
