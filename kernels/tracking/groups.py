"""Settles which bodies and which blobs of a frame belong together."""

from ..language import Number
from .gating import first_reaching
from .motion import has_travelled
from .regions import (
    Region,
    bulk_of,
    could_be_whole,
    holds,
    is_walker,
    overlap,
    region_at,
    sides,
    united,
    widened,
)
from .tables import (
    ABSORBED,
    AGE,
    AREA,
    BLOB,
    BODIES,
    BROKE_FROM,
    FIRST_BODY,
    HIDDEN,
    HITS,
    HOST,
    IS_PIECE,
    MEMBERS,
    MOST_SHARING,
    NEXT,
    NEXT_PIECE,
    NUMBER,
    PARENT,
    PARTED,
    POOLED,
    STATE,
    TOGETHER,
    VIEW,
    WAIST,
    ZOOM,
    Frame,
    Work,
    are_alike,
)


def group_region(frame: Frame, blob: Number) -> Region:
    """Of a blob and its pieces."""
    blobs, groups = frame.footage.blobs, frame.work.groups
    left, top, right, bottom, area, x, y = region_at(blobs, blob)
    piece = groups[blob - frame.first, NEXT_PIECE]
    while piece >= 0:
        so_far = Region(left, top, right, bottom, area, x, y)
        left, top, right, bottom, area, x, y = united(so_far, region_at(blobs, piece))
        piece = groups[piece - frame.first, NEXT_PIECE]
    return Region(left, top, right, bottom, area, x, y)


def seniority(frame: Frame, body: Number) -> Number:
    """A traveller comes before any mark but one far larger."""
    area = frame.work.bodies[body, STATE + AREA]
    return area if has_travelled(frame, body) else frame.tuning.minor * area


def join(frame: Frame, group: Number, body: Number) -> None:
    """Put a body in a blob's list, which stays in order of seniority."""
    groups, tags = frame.work.groups, frame.work.tags
    before, after = -1, groups[group, FIRST_BODY]
    while after >= 0:
        if seniority(frame, after) < seniority(frame, body):
            break
        before, after = after, tags[after, NEXT]
    tags[body, NEXT] = after
    if before < 0:
        groups[group, FIRST_BODY] = body
    else:
        tags[before, NEXT] = body


def is_absorbed(frame: Frame, body: Number, senior: Number, blob: Region) -> Number:
    """Whether a body in another's blob is no object of its own."""
    bodies, tags, tuning = frame.work.bodies, frame.work.tags, frame.tuning
    own = region_at(bodies, body, STATE)
    is_kin = (
        tags[body, PARENT] == tags[senior, NUMBER] or tags[senior, PARENT] == tags[body, NUMBER]
    )
    is_minor = own.area < tuning.minor * bodies[senior, STATE + AREA] and not could_be_whole(
        frame, own
    )
    was_piece = is_minor and (is_kin or not has_travelled(frame, body))
    was_brief = bodies[body, HITS] < tuning.hits or (
        is_kin and bodies[body, AGE] < tuning.moment / 2.0
    )
    is_one = is_walker(frame, blob) or (frame.scale.turns and bulk_of(frame, blob) < tuning.pair)
    has_merged = bodies[body, ZOOM] > tuning.neared and bodies[body, WAIST] > tuning.waist
    return (
        (
            bodies[body, TOGETHER] == 0.0
            and (was_piece or (was_brief and not could_be_whole(frame, own)))
        )
        or (is_one and own.area < blob.area / 2.0)
        or (has_merged and not are_alike(frame.scale))
    )


def thin_out(frame: Frame, blob: Number) -> None:
    tags, senior = frame.work.tags, frame.work.groups[blob - frame.first, FIRST_BODY]
    last, body, kept = senior, tags[senior, NEXT], 1
    while body >= 0:
        if kept == MOST_SHARING or is_absorbed(
            frame, body, senior, region_at(frame.footage.blobs, blob)
        ):
            tags[body, VIEW], tags[body, BLOB] = ABSORBED, -1
            tags[last, NEXT] = tags[body, NEXT]
        else:
            last, kept = body, kept + 1
        body = tags[body, NEXT]


def fits_with(frame: Frame, piece: Region, rest: Region, body: Region) -> Number:
    """Whether a lone body's blobs, with one more, are still of its size."""
    tuning, both = frame.tuning, united(rest, piece)
    (width, height), (own_width, own_height) = sides(both), sides(body)
    allowance = tuning.slight if piece.area > tuning.speck * body.area else tuning.similar
    fits = width <= allowance * own_width + 1.0 and height <= allowance * own_height + 1.0
    across = (width - sides(rest)[0] - sides(piece)[0]) / width
    gap = max(across, (height - sides(rest)[1] - sides(piece)[1]) / height)
    # A wide gap must have taken some of its area, as a post does. Objects that part lose none.
    is_hidden = gap > 0.0 and 1.0 - both.area / body.area > gap / tuning.similar
    are_two = could_be_whole(frame, piece) and bulk_of(frame, both) > tuning.pair
    return fits and (is_hidden or (gap < tuning.speck and not are_two))


def is_spare(frame: Frame, blob: Number, body: Number) -> Number:
    """Whether a body may take a blob as a piece: one that has no body, or only a minor mark."""
    work, group, piece = frame.work, blob - frame.first, region_at(frame.footage.blobs, blob)
    holder = work.groups[group, FIRST_BODY]
    is_free = work.groups[group, IS_PIECE] == 0 and work.groups[group, NEXT_PIECE] < 0
    if holder >= 0:
        is_minor = piece.area < frame.tuning.minor * work.bodies[body, STATE + AREA]
        is_idle = work.tags[holder, NEXT] < 0 and not has_travelled(frame, holder)
        is_free = is_free and is_minor and is_idle and has_travelled(frame, body)
        is_free = is_free and not could_be_whole(frame, piece)
    return is_free


def add_piece(frame: Frame, host: Number, blob: Number) -> None:
    groups, tags, group = frame.work.groups, frame.work.tags, blob - frame.first
    holder = groups[group, FIRST_BODY]
    if holder >= 0:
        tags[holder, VIEW], tags[holder, BLOB] = ABSORBED, -1
    groups[group, FIRST_BODY], groups[group, IS_PIECE] = -1, 1
    groups[group, NEXT_PIECE] = groups[host - frame.first, NEXT_PIECE]
    groups[host - frame.first, NEXT_PIECE] = blob


def gather_pieces(frame: Frame, body: Number) -> None:
    """A spare blob at a body's box is a piece of it, or else has broken from it."""
    work, blobs, tuning = frame.work, frame.footage.blobs, frame.tuning
    own, host = region_at(work.bodies, body, STATE), work.tags[body, BLOB]
    is_alone = work.tags[work.groups[host - frame.first, FIRST_BODY], NEXT] < 0
    around = widened(own, *[tuning.spread / 2.0 * side + 1.0 for side in sides(own)])
    for blob in range(first_reaching(frame, around.left), frame.end):
        piece = region_at(blobs, blob)
        if piece.left >= around.right:
            break
        if not (overlap(piece, around) and is_spare(frame, blob, body)):
            continue
        is_whole = could_be_whole(frame, piece)
        fits = piece.area * tuning.similar < own.area and not is_whole
        fits = fits_with(frame, piece, group_region(frame, host), own) if is_alone else fits
        is_unheld = work.groups[blob - frame.first, FIRST_BODY] < 0
        if fits and holds(around, piece.x, piece.y):
            add_piece(frame, host, blob)
        elif is_unheld and (is_whole or piece.area > tuning.minor / 2.0 * own.area):
            work.groups[blob - frame.first, BROKE_FROM] = body
            share = (piece.area + blobs[host, AREA]) / own.area
            was_pair = is_whole and share * tuning.slight > 1.0
            if share < tuning.similar and (was_pair or not frame.scale.is_upright):
                work.tags[body, PARTED] = 1


def form_groups(frame: Frame) -> None:
    """A body without a match shares its host."""
    work, groups, tags = frame.work, frame.work.groups, frame.work.tags
    for group in range(frame.end - frame.first):
        for field, nothing in (FIRST_BODY, -1), (NEXT_PIECE, -1), (IS_PIECE, 0), (BROKE_FROM, -1):
            groups[group, field] = nothing
    for body in range(work.counts[BODIES]):
        blob = tags[body, BLOB] if tags[body, BLOB] >= 0 else tags[body, HOST]
        tags[body, BLOB], tags[body, VIEW], tags[body, PARTED] = blob, HIDDEN, 0
        if blob >= 0:
            join(frame, blob - frame.first, body)
    for blob in range(frame.first, frame.end):
        if groups[blob - frame.first, FIRST_BODY] >= 0:
            thin_out(frame, blob)
    for body in range(work.counts[BODIES]):
        if tags[body, BLOB] >= 0 and work.bodies[body, HITS] > 1.0:
            gather_pieces(frame, body)


def take_in_hand(frame: Frame, blob: Number, first_body: Number) -> None:
    """Pool the patches of a blob and its pieces, for one body to own."""
    footage, work, count = frame.footage, frame.work, 0
    while blob >= 0:
        for patch in range(footage.spans[blob, 0], footage.spans[blob, 1]):
            for field in range(work.pool.shape[1]):
                work.pool[count, field] = footage.patches[patch, field]
            work.owners[count] = first_body
            count += 1
        blob = work.groups[blob - frame.first, NEXT_PIECE]
    work.counts[POOLED] = count


def list_members(work: Work, body: Number) -> None:
    count = 0
    while body >= 0:
        work.members[count] = body
        body, count = work.tags[body, NEXT], count + 1
    work.counts[MEMBERS] = count
