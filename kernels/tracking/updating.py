"""Takes a frame's matches: observes, divides, begins and ends bodies, and writes their rows."""

from ..language import Number, kernel, loop
from .alone import observe_alone
from .groups import form_groups, group_region, list_members, take_in_hand
from .motion import has_travelled, is_mark, plant, start_filter, take_step
from .parts import learn_colour, learn_parts, note_change
from .regions import (
    Region,
    bulk_of,
    could_be_whole,
    distance,
    is_cut,
    owned_region,
    put_region,
    region_at,
    sides,
    stature_of,
)
from .tables import (
    ABSORBED,
    AREA,
    BLOB,
    BODIES,
    BODY_FIELDS,
    BODY_TAGS,
    BROKE_FROM,
    CROWDING,
    FAR,
    FIRST_BODY,
    FRAME,
    HIDDEN,
    HITS,
    IS_PIECE,
    LAST_NUMBER,
    MEMBERS,
    NOW,
    NUMBER,
    PARENT,
    PARTED,
    PARTIAL,
    POOLED,
    ROW_FIELDS,
    ROW_TAGS,
    ROWS,
    SHARED,
    SHOWN,
    SPEED_X,
    SPEED_Y,
    STATE,
    STEPS,
    TOGETHER,
    UNSEEN,
    UNSUPPORTED,
    UNUSUAL,
    VIEW,
    VISIBLE,
    WHOLE,
    ZOOM,
    Footage,
    Frame,
    ObjectScale,
    Work,
    frame_now,
    usual_height,
)
from .together import observe_together
from .tuning import Tuning
from .waists import cut_at_waist


def become(frame: Frame, body: Number, region: Region) -> None:
    """Take the size and the looks of the patches that it owns."""
    bodies = frame.work.bodies
    put_region(bodies, body, 0, region)
    put_region(bodies, body, STATE, region)
    plant(bodies, body, region)
    bodies[body, SHOWN], bodies[body, VISIBLE], bodies[body, CROWDING] = region.area, 1.0, 0.0
    note_change(frame, body)
    learn_parts(frame, body)
    learn_colour(bodies, body, 1.0)


def begin(frame: Frame, region: Region, blob: Number, parent: Number) -> None:
    """A new body, in the next free place. It moves as its parent does, if it has one."""
    bodies, tags, counts = frame.work.bodies, frame.work.tags, frame.work.counts
    body = counts[BODIES]
    counts[BODIES] += 1
    counts[LAST_NUMBER] += 1
    for field in loop(BODY_FIELDS):
        bodies[body, field] = 0.0
    for field in loop(BODY_TAGS):
        tags[body, field] = 0
    tags[body, NUMBER], tags[body, BLOB], tags[body, VIEW] = counts[LAST_NUMBER], blob, WHOLE
    bodies[body, HITS], bodies[body, UNUSUAL] = 1.0, FAR
    become(frame, body, region)
    start_filter(frame, body)
    if parent >= 0:
        tags[body, PARENT] = tags[parent, NUMBER]
        for field in SPEED_X, SPEED_Y:
            bodies[body, field] = bodies[parent, field]


def is_object(frame: Frame, region: Region, whole: Region) -> Number:
    is_short = frame.scale.is_upright and stature_of(frame, region) * frame.tuning.similar < 1.0
    is_speck = region.area < frame.tuning.speck / 2.0 * whole.area
    return could_be_whole(frame, region) and not (is_short or is_speck)


def is_sturdy(frame: Frame, region: Region, whole: Region) -> Number:
    """A fair share of it, and no limb."""
    width, height = sides(region)
    return region.area > frame.tuning.minor * whole.area and width * frame.tuning.similar > height


def looks_like_two(frame: Frame, body: Number, other: Number) -> Number:
    """Whether it has a waist with an object on either side. `other` may own one side afterward."""
    work, scale, tuning = frame.work, frame.scale, frame.tuning
    own, verdict = owned_region(work, body), False
    bulk = bulk_of(frame, own)
    is_of_scale = bulk > tuning.pair and bulk < tuning.crowd**2  # else it is another kind of object
    if not scale.is_known:
        if own.area > tuning.large * frame.footage.width * frame.footage.height:
            waist = cut_at_waist(work, body, other, 0.0)
            verdict = waist < tuning.neck and all(
                is_sturdy(frame, owned_region(work, each), own) for each in (body, other)
            )
    elif is_of_scale and (scale.is_upright or not is_cut(frame, own)):
        shoulders = own.top + tuning.head * usual_height(scale, own.bottom)
        waist = cut_at_waist(work, body, other, shoulders if scale.is_upright else 0.0)
        is_narrow = waist < (
            tuning.broad_waist if bulk * tuning.similar > tuning.crowd else tuning.waist
        )
        verdict = is_narrow and all(
            is_object(frame, owned_region(work, each), own) for each in (body, other)
        )
    return verdict


def hand_over(work: Work, giver: Number, taker: Number, in_return: Number) -> None:
    """Give one body's patches to another, and that one's to `in_return`."""
    for patch in range(work.counts[POOLED]):
        owner = work.owners[patch]
        work.owners[patch] = taker if owner == giver else in_return if owner == taker else owner


def divide(frame: Frame, body: Number) -> None:
    """A body becomes two once its patches have looked like two objects several times running."""
    work, bodies, other = frame.work, frame.work.bodies, frame.work.counts[BODIES]
    vote = 1.0 if looks_like_two(frame, body, other) else -1.0
    bodies[body, CROWDING] = max(bodies[body, CROWDING] + vote, 0.0)
    if bodies[body, CROWDING] >= frame.tuning.hits and other < bodies.shape[0]:
        expected = region_at(bodies, body, STATE)
        own, rest = [distance(owned_region(work, each), expected) for each in (body, other)]
        if rest < own:
            hand_over(work, other, body, other)
        become(frame, body, owned_region(work, body))
        begin(frame, owned_region(work, other), work.tags[body, BLOB], body)
        for field in HITS, STEPS, UNUSUAL:
            bodies[other, field] = bodies[body, field]
        for each in body, other:
            work.tags[each, VIEW], bodies[each, TOGETHER] = SHARED, 1e-3
    else:
        hand_over(work, other, body, body)


def observe(frame: Frame, blob: Number) -> None:
    work, scale, seen = frame.work, frame.scale, group_region(frame, blob)
    list_members(work, work.groups[blob - frame.first, FIRST_BODY])
    take_in_hand(frame, blob, work.members[0])
    if work.counts[MEMBERS] == 1:
        in_pieces = frame.footage.blobs[blob, AREA] * frame.tuning.slight < seen.area
        observe_alone(frame, work.members[0], seen, in_pieces)
    else:
        observe_together(frame, seen)
    for member in range(work.counts[MEMBERS]):
        body = work.members[member]
        view, own = work.tags[body, VIEW], region_at(work.bodies, body)
        if view != HIDDEN:
            # Until it has travelled, its blob says more than its estimate.
            is_raw = view == PARTIAL and not has_travelled(frame, body)
            box = Region(*[seen[field] if is_raw else own[field] for field in range(7)])
            is_carried = view == SHARED and is_mark(frame, body)
            take_step(frame, body, box, work.tags[body, PARTED] == 0 and not is_carried)
            if scale.is_upright or has_travelled(frame, body):
                divide(frame, body)


def goes_on(frame: Frame, body: Number) -> Number:
    """A body ends when in doubt. Linking may join its tracklet to a later one."""
    bodies, tuning, own = frame.work.bodies, frame.tuning, region_at(frame.work.bodies, body, STATE)
    # It may miss one frame at any rate, and two for each in which it was seen.
    patience = min(
        max(tuning.moment, 1.5 * frame.elapsed), 2.5 * frame.elapsed * bodies[body, HITS]
    )
    is_lost = bodies[body, UNSEEN] > patience or bodies[body, UNSUPPORTED] > max(
        tuning.pause, patience
    )
    is_distant = bodies[body, TOGETHER] > 0.0 and bodies[body, ZOOM] < tuning.receded
    is_outside = min(own.x, own.y, frame.footage.width - own.x, frame.footage.height - own.y) < 0.0
    return not (is_lost or is_distant or is_outside or frame.work.tags[body, VIEW] == ABSORBED)


def write_row(work: Work, body: Number) -> None:
    row = work.counts[ROWS]
    work.counts[ROWS] += 1
    work.tags[body, FRAME] = work.counts[NOW]
    for field in range(ROW_FIELDS):
        work.rows[row, field] = work.bodies[body, field]
    for field in range(ROW_TAGS):
        work.row_tags[row, field] = work.tags[body, field]


@kernel(axes=1, lanes=1)
def update(_: int, footage: Footage, work: Work, scale: ObjectScale, tuning: Tuning) -> None:
    frame = frame_now(footage, work, scale, tuning)
    form_groups(frame)
    for blob in range(frame.first, frame.end):
        group, free = blob - frame.first, work.counts[BODIES]
        if work.groups[group, FIRST_BODY] >= 0:
            observe(frame, blob)
        elif work.groups[group, IS_PIECE] == 0 and free < work.bodies.shape[0]:
            take_in_hand(frame, blob, free)
            begin(frame, region_at(footage.blobs, blob), blob, work.groups[group, BROKE_FROM])
    kept = 0
    for body in range(work.counts[BODIES]):
        if work.tags[body, VIEW] < HIDDEN:
            write_row(work, body)
        if goes_on(frame, body):
            for field in range(BODY_FIELDS if kept < body else 0):
                work.bodies[kept, field] = work.bodies[body, field]
            for field in range(BODY_TAGS):
                work.tags[kept, field] = work.tags[body, field]
            kept += 1
    work.counts[BODIES] = kept
    work.counts[NOW] += 1
