"""Corrections to the frames that are still held, once later frames have shown what happened."""

import copy
import math
from collections import deque
from collections.abc import Iterable, Sequence

from bgcli.tracking.sharing import divide
from bgcli.tracking.sizes import Sizes
from bgcli.tracking.track import Body, Moment, Sighting, Track, View, union

_WORST_LINK = 3.0


def fill_gap(track: Track, before: Sighting, after: Sighting, held: Sequence[Moment]) -> None:
    """Add sightings along the straight line between two."""
    start, length = before.moment.time, after.moment.time - before.moment.time
    first, last = ((*each.box, each.x, each.y, each.area) for each in (before, after))
    moved = math.hypot(after.x - before.x, after.y - before.y) > 0.5 * track.length
    for index in range(max(before.moment.index + 1, held[0].index), after.moment.index):
        moment = held[index - held[0].index]
        part = (moment.time - start) / length
        left, top, right, bottom, x, y, area = (
            old + part * (new - old) for old, new in zip(first, last, strict=True)
        )
        box = left, top, right, bottom
        sighting = Sighting(moment, track, View.UNSEEN, box, x, y, area, (), moved)
        moment.sightings.append(sighting)
        track.sightings.append(sighting)


def withdraw(track: Track, after: float) -> None:
    """Take back its sightings since a time."""
    while track.sightings and track.sightings[-1].moment.time > after:
        track.last = track.sightings.pop()
        track.last.track = None
    if track.sightings:
        track.last = track.sightings[-1]


def predecessor(track: Track, missing: Iterable[Track]) -> Track | None:
    """The missing track that a new one continues, by place, motion, size and colour."""
    costs = {old: _link_cost(old, track) for old in missing}
    best = min(costs, key=costs.__getitem__, default=None)
    return best if best and costs[best] < _WORST_LINK else None


def _link_cost(old: Track, new: Track) -> float:
    if old.born >= new.born:
        return math.inf
    if old.last.moment.time > new.born + 0.5 or old.last.moment is new.last.moment:
        if old.last.view is not View.SHARED:
            return math.inf
        then = old.sighting_at(new.born)
        apart = math.hypot(then.x - new.first.x, then.y - new.first.y) / old.length
        return 1 + apart + 0.7 * old.unlikeness(new.area, new.colours)
    # The new track may begin with a sliver, so go back from where it is now.
    elapsed, length = new.time - old.last.moment.time, max(old.length, new.length)
    across, down = new.last.x - old.last.x, new.last.y - old.last.y
    speed_x, speed_y = (old.speed_x + new.speed_x) / 2, (old.speed_y + new.speed_y) / 2
    speed = math.hypot(speed_x, speed_y)
    went_on = math.hypot(across - speed_x * elapsed, down - speed_y * elapsed)
    went_on /= 0.4 * length + 0.25 * speed * elapsed
    turn = math.hypot(old.speed_x - new.speed_x, old.speed_y - new.speed_y)
    turn /= old.speed + new.speed + length
    waited = math.hypot(new.first.x - old.last.x, new.first.y - old.last.y) / (0.4 * length)
    waited += min(1.0, old.speed / length)
    return min(went_on + 2 * turn, waited + turn) + 0.7 * old.unlikeness(new.area, new.colours)


def was_left_behind(parent: Track, child: Track) -> bool:
    """Whether the parent's track stayed on something inert, and its thing went on as the child."""
    since = [each for each in parent.sightings if each.moment.time > child.born]
    return (
        len(since) > 1
        and child.born > parent.born
        and all(each.view is not View.SHARED and not each.changes for each in since[1:])
        and math.hypot(since[-1].x - since[0].x, since[-1].y - since[0].y) < 1.5
    )


def join(old: Track, new: Track, held: Sequence[Moment]) -> None:
    """`new` goes on as `old`, with its number and its past."""
    own, last = new.sightings, old.last
    withdraw(old, own[0].moment.time - 1e-9)
    new.sightings = old.sightings
    if new.sightings:
        last = new.sightings[-1]
    for sighting in new.sightings:
        sighting.track = new
    if last.moment.index + 1 >= held[0].index:
        fill_gap(new, last, own[0], held)
    new.sightings += own
    new.inherit(old)
    old.sightings, old.number = deque(), 0


def fuse(keeper: Track, piece: Track) -> None:
    """Two tracks turn out to be parts of one thing."""
    own = {sighting.moment: sighting for sighting in keeper.sightings}
    for part in piece.sightings:
        part.track = None
        if part.blobs and (sighting := own.get(part.moment)) and sighting.blobs:
            sighting.blobs = list(dict.fromkeys([*sighting.blobs, *part.blobs]))
            blob = union(sighting.blobs)
            sighting.box = blob.edges
            sighting.x, sighting.y, sighting.area = blob.x, blob.y, blob.area
    piece.sightings.clear()


def were_apart(one: Track, other: Track) -> bool:
    """Whether they were ever further apart than the pieces of one thing would be."""
    own = {sighting.moment: sighting.box for sighting in one.sightings}
    pairs = [(own[each.moment], each.box) for each in other.sightings if each.moment in own]
    if not pairs:
        return True
    reach = 0.25 * max(one.length, other.length)
    return any(max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3]) > reach for a, b in pairs)


def trace_back(child: Track, parent: Track, sizes: Sizes) -> None:
    """A thing that broke away was in its parent's blob before. Divide that, backward in time."""
    if not child.sightings:
        return
    parting = child.sightings[0].moment
    earlier = [each for each in parent.sightings if each.moment.index < parting.index]
    later = next((each for each in parent.sightings if each.moment is parting), None)
    if later is None:
        return
    bodies = [_as_at(child, child.sightings[0]), _as_at(parent, later)]
    found: list[tuple[Sighting, Sighting, Sighting]] = []
    needed = 0
    for sighting in reversed(earlier):
        if not sighting.blobs:
            break
        moment = sighting.moment
        others = [
            each
            for each in moment.sightings
            if each.track and each.blobs is sighting.blobs and each is not sighting
        ]
        if others:
            break
        divide(bodies, sighting.blobs, moment.time, sizes)
        shares = [
            track.sighting(moment, body, sighting.blobs)
            for track, body in zip((child, parent), bodies, strict=True)
        ]
        found.append((sighting, shares[0], shares[1]))
        if sum(blob.area for blob in sighting.blobs) > bodies[1].area + 0.3 * bodies[0].area:
            needed = len(found)
        elif found[max(0, needed - 1)][0].moment.time - moment.time > 1:
            break
    for sighting, own, rest in found[:needed]:
        own.active = sighting.active
        own.moment.sightings.append(own)
        child.sightings.appendleft(own)
        sighting.view, sighting.box, sighting.area = rest.view, rest.box, rest.area
        sighting.x, sighting.y = rest.x, rest.y


def _as_at(track: Track, sighting: Sighting) -> Body:
    body: Body = copy.copy(track)
    left, top, right, bottom = sighting.box
    body.x, body.y, body.time = (left + right) / 2, (top + bottom) / 2, sighting.moment.time
    return body
