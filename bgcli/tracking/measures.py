"""How far each track went, and how long it stayed in each zone."""

import math
from typing import NamedTuple

from bgcli.tracking.objects import Object, TrackedFrame
from bgcli.tracking.places import Ground, Places, Point

_AVERAGED = 0.2  # seconds
_JITTER = 0.08  # of a thing's side


class TrackSummary(NamedTuple):
    track: int
    start: float
    end: float
    distance: float
    label: str
    zone_times: list[float]
    mean_speed: float | None
    """None if it would rest on estimates: most of the distance does, or it was never seen."""


class Odometer:
    """Averages the places over short spans, and ignores a move until it is more than jitter."""

    def __init__(self, ground: Ground, least_move: float, time: float, place: Point) -> None:
        self._ground, self._least_move = ground, least_move
        self._distance = self.estimated = 0.0
        self._counted = place
        self._since, self._places = time, [place]
        self._recent = place, place
        self._shake = 0.0  # how far a place usually is from the middle of its two neighbours

    def add(self, time: float, place: Point, side: float, *, seen: bool) -> None:
        (x, y), between = self._recent
        shake = math.dist(between, ((x + place[0]) / 2, (y + place[1]) / 2))
        self._shake += 0.05 * (min(shake, 0.3 * side) - self._shake)
        self._recent = between, place
        if time - self._since >= _AVERAGED - 1e-6:
            xs, ys = zip(*self._places, strict=True)
            mean = sum(xs) / len(xs), sum(ys) / len(ys)
            if math.dist(mean, self._counted) > self._least_move + _JITTER * side + self._shake:
                moved = self._ground.distance(self._counted, mean)
                self._distance += moved
                self.estimated += 0.0 if seen else moved
                self._counted = mean
            self._since, self._places = time, []
        self._places.append(place)

    def total(self) -> float:
        return self._distance + self._ground.distance(self._counted, self._places[-1])


class _Journey:
    def __init__(self, odometer: Odometer, time: float, zones: int) -> None:
        self.odometer, self.start, self.end = odometer, time, time
        self.zone_times = [0.0] * zones
        self.label = ""
        self.was_seen = False


class Measurer:
    def __init__(self, places: Places, interval: float, cell: float) -> None:
        """`cell` is how many pixels the tracker can tell apart."""
        self._places, self._interval, self._cell = places, interval, cell
        self._journeys: dict[int, _Journey] = {}
        self._previous: TrackedFrame | None = None

    def add(self, frame: TrackedFrame) -> list[TrackSummary]:
        """The tracks that ended before this frame. A frame lasts until the next."""
        ended = self._close_frame(frame.time)
        self._previous = frame
        return ended

    def finish(self) -> list[TrackSummary]:
        return self._close_frame(self._previous.time + self._interval) if self._previous else []

    def _close_frame(self, until: float) -> list[TrackSummary]:
        frame, self._previous = self._previous, None
        if frame is None:
            return []
        for thing in frame.objects:
            self._follow(thing, frame.time, until)
        return [self._summary(track) for track in sorted(frame.ended)]

    def _follow(self, thing: Object, time: float, until: float) -> None:
        ground, zones = self._places.ground, self._places.zones
        place = ground.footing(thing)
        if journey := self._journeys.get(thing.track):
            journey.odometer.add(time, place, math.sqrt(thing.area), seen=thing.seen)
        else:
            odometer = Odometer(ground, self._cell, time, place)
            journey = self._journeys[thing.track] = _Journey(odometer, time, len(zones))
        journey.end, journey.label = time, thing.usual_label
        journey.was_seen |= thing.seen
        for index, zone in enumerate(zones):
            if zone.holds(thing):
                journey.zone_times[index] += until - time

    def _summary(self, track: int) -> TrackSummary:
        each = self._journeys.pop(track)
        distance = each.odometer.total()
        speed = distance / (each.end - each.start) if each.end > each.start else 0.0
        is_known = each.was_seen and each.odometer.estimated <= distance / 2
        figures = each.start, each.end, distance, each.label, each.zone_times
        return TrackSummary(track, *figures, speed if is_known else None)
