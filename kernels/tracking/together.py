"""What several bodies learn from a blob that they share, and which of them it has need of."""

from ..language import Number, Pixels, clamp, sqrt
from .alone import conform
from .fit import fit_bodies
from .motion import correct, is_mark, noise_of, rescale
from .parts import note_change
from .regions import (
    Region,
    distance,
    holds,
    hypot,
    is_cut,
    is_within,
    length_of,
    overhang,
    owned_region,
    put_region,
    region_at,
    shifted,
    sides,
)
from .tables import (
    APART,
    AREA,
    AXIS_X,
    AXIS_Y,
    BOTTOM,
    BREADTH,
    CHANGED,
    EXPOSED,
    FAR,
    LENGTH,
    MEMBERS,
    NEIGHBOUR,
    NUMBER,
    PATCH_AREA,
    PATCH_X,
    PATCH_Y,
    POOLED,
    SHARED,
    SPEED_X,
    SPEED_Y,
    STATE,
    TOGETHER,
    TOP,
    TRUST,
    UNSEEN,
    UNSUPPORTED,
    VIEW,
    WAIST,
    ZOOM,
    Frame,
    Work,
    X,
    Y,
    are_alike,
)
from .waists import waist_along


def fill_blob(frame: Frame, body: Number, seen: Region, total: Number) -> None:
    """Between them, with their `total` area, the bodies fill the blob, and none is larger."""
    bodies, scale, tuning = frame.work.bodies, frame.scale, frame.tuning
    own, limit = region_at(bodies, body, STATE), 1.0 + (tuning.similar - 1.0) * frame.elapsed
    fullness = seen.area / total
    growth = fullness if fullness > tuning.slight and fullness < 2.0 else 1.0
    growth = clamp(min(growth, seen.area / own.area), 1.0 / limit, limit)
    zoom = 1.0 if scale.is_upright else sqrt(growth)
    if not is_cut(frame, seen):
        (width, height), (own_width, own_height) = sides(seen), sides(own)
        room = min(height / own_height, tuning.slight * width / own_width)
        zoom = min(zoom, max(room, 1.0 / (limit if scale.is_upright else tuning.slight)))
    if not scale.turns:
        rescale(bodies, body, zoom)
    if scale.is_upright:
        conform(frame, body)


def start_fit(bodies: Pixels, body: Number, seen: Region) -> None:
    """It starts from no further out of the blob than it need be. Its row's box keeps its place."""
    own = region_at(bodies, body, STATE)
    across = overhang(seen.left - own.left, seen.right - own.right)
    down = overhang(seen.top - own.top, seen.bottom - own.bottom)
    put_region(bodies, body, 0, own)
    put_region(bodies, body, STATE, shifted(own, across, down))
    bodies[body, X], bodies[body, Y] = own.x + across, own.y + down


def turn_box(bodies: Pixels, body: Number) -> None:
    own, zoom = region_at(bodies, body, STATE), bodies[body, ZOOM] / 2.0
    length, breadth = zoom * bodies[body, LENGTH], zoom * bodies[body, BREADTH]
    across = hypot(length * bodies[body, AXIS_X], breadth * bodies[body, AXIS_Y])
    down = hypot(length * bodies[body, AXIS_Y], breadth * bodies[body, AXIS_X])
    box = own.x - across, own.y - down, own.x + across, own.y + down
    put_region(bodies, body, STATE, Region(*box, own.area, own.x, own.y))


def take_fit(frame: Frame, body: Number) -> None:
    bodies, tuning = frame.work.bodies, frame.tuning
    start, found = region_at(bodies, body, STATE), region_at(bodies, body)
    predicted = shifted(start, found.left - start.left, found.top - start.top)
    put_region(bodies, body, STATE, predicted)
    note_change(frame, body)
    across, down = found.x - predicted.x, found.y - predicted.y
    if bodies[body, CHANGED] + tuning.unrest * frame.unrest < tuning.still:
        # What moves changes its colours, so this stands, though it may have been misplaced.
        for speed in SPEED_X, SPEED_Y:
            is_fast = abs(bodies[body, speed]) > 1e-3  # else it would decay to a denormal
            bodies[body, speed] = bodies[body, speed] / 2.0 if is_fast else 0.0
        if hypot(across, down) > tuning.noise * length_of(start) and not is_mark(frame, body):
            correct(frame, body, across, down, FAR)
    elif not is_mark(frame, body):
        error = (1.0 if frame.scale.turns else tuning.fit_noise) / max(bodies[body, TRUST], 0.02)
        correct(frame, body, across, down, noise_of(frame, body) * error**2)
    if frame.scale.turns:
        turn_box(bodies, body)
    put_region(bodies, body, 0, region_at(bodies, body, STATE))
    if (
        frame.scale.is_upright
    ):  # where a walker's head and feet both show, its row is where they are
        shown = owned_region(frame.work, body)
        if is_within(sides(shown)[1] / sides(start)[1], tuning.slight):
            own = region_at(bodies, body)
            put_region(bodies, body, 0, shifted(own, shown.x - own.x, 0.0))
            bodies[body, TOP], bodies[body, BOTTOM] = shown.top, shown.bottom
    bodies[body, TOGETHER] += frame.elapsed
    bodies[body, UNSEEN], bodies[body, EXPOSED] = 0.0, 0.0


def measure_exposure(work: Work) -> None:
    """Credit each patch to the body around it that was last alone."""
    for patch in range(work.counts[POOLED]):
        x, y = work.pool[patch, PATCH_X], work.pool[patch, PATCH_Y]
        best, least = -1, FAR
        for member in range(work.counts[MEMBERS]):
            body = work.members[member]
            if holds(region_at(work.bodies, body), x, y) and work.bodies[body, TOGETHER] < least:
                best, least = body, work.bodies[body, TOGETHER]
        if best >= 0:
            work.bodies[best, EXPOSED] += work.pool[patch, PATCH_AREA]


def note_neighbour(work: Work, body: Number) -> None:
    """Which other body is nearest, how near, and how far the blob narrows between the two."""
    own, neighbour, nearest = region_at(work.bodies, body), body, FAR
    for member in range(work.counts[MEMBERS]):
        other = work.members[member]
        theirs = region_at(work.bodies, other)
        apart = distance(own, theirs) / max(length_of(own), length_of(theirs))
        if other != body and apart < nearest:
            nearest, neighbour = apart, other
    work.bodies[body, APART], work.tags[body, NEIGHBOUR] = nearest, work.tags[neighbour, NUMBER]
    across, down = work.bodies[neighbour, X] - own.x + 1e-3, work.bodies[neighbour, Y] - own.y
    size = max(hypot(across, down), 1e-6)
    work.bodies[body, WAIST] = waist_along(
        work, (body, neighbour), across / size, down / size, FAR
    )[0]


def goes_before(bodies: Pixels, one: Number, other: Number) -> Number:
    """The one that was last alone has the better claim, and then the one that shows more."""
    lead = bodies[other, TOGETHER] - bodies[one, TOGETHER]
    shows = bodies[one, TRUST] * bodies[one, AREA] - bodies[other, TRUST] * bodies[other, AREA]
    return lead > 0.0 or (lead == 0.0 and (shows > 0.0 or (shows == 0.0 and one < other)))


def is_needed(frame: Frame, body: Number, seen: Region) -> Number:
    """Whether the blob has area left for it, or some of the blob lies in its box alone."""
    work, bodies, tuning, room = frame.work, frame.work.bodies, frame.tuning, seen.area
    for member in range(work.counts[MEMBERS]):
        if goes_before(bodies, work.members[member], body):
            room -= bodies[work.members[member], AREA] / tuning.slight
    # Those that turn are flat, so one seldom hides half of another.
    least = (0.5 if frame.scale.turns else tuning.minor) * bodies[body, AREA]
    is_double = bodies[body, APART] < tuning.spread and bodies[body, WAIST] > tuning.waist
    has_room = room > least and (are_alike(frame.scale) or not is_double)
    return has_room or (bodies[body, EXPOSED] > least and not frame.scale.turns)


def observe_together(frame: Frame, seen: Region) -> None:
    work, bodies, count, total = frame.work, frame.work.bodies, frame.work.counts[MEMBERS], 0.0
    for member in range(count):
        total += bodies[work.members[member], STATE + AREA]
    for member in range(count):
        fill_blob(frame, work.members[member], seen, total)
        start_fit(bodies, work.members[member], seen)
    fit_bodies(frame)
    for member in range(count):
        take_fit(frame, work.members[member])
    measure_exposure(work)
    for member in range(count):
        body = work.members[member]
        note_neighbour(work, body)
        is_in_crowd = seen.area - total > frame.tuning.crowd * bodies[body, AREA]
        if is_needed(frame, body, seen) and not is_in_crowd:
            work.tags[body, VIEW], bodies[body, UNSUPPORTED] = SHARED, 0.0
