"""What a body learns from blobs that it has to itself."""

from ..language import Number, Pixels
from .motion import correct, noise_of
from .parts import learn_colour, learn_parts, note_change
from .regions import (
    Region,
    hypot,
    is_cut,
    is_walker,
    is_within,
    length_of,
    overhang,
    put_region,
    region_at,
    shifted,
    sides,
    stands_tall,
)
from .tables import (
    FAR,
    HITS,
    NEIGHBOUR,
    PARTED,
    PARTIAL,
    SHOWN,
    SPEED_X,
    SPEED_Y,
    STATE,
    TOGETHER,
    UNSEEN,
    UNSUPPORTED,
    UNUSUAL,
    VIEW,
    VISIBLE,
    WHOLE,
    Frame,
    usual_height,
)


def rate(frame: Frame, seconds: Number) -> Number:
    """The gain in this frame of a running mean over so many seconds."""
    return frame.elapsed / (frame.elapsed + seconds)


def own_side(frame: Frame, low: Number, high: Number, size: Number) -> Number:
    """How far it has moved if one end of an interval is its own: the nearer, if that is near."""
    nearer, most = (low if abs(low) < abs(high) else high), frame.tuning.minor * size
    return nearer if abs(nearer) < most and low - high < most else overhang(low, high)


def resize(bodies: Pixels, body: Number, seen: Region, gain: Number, area_gain: Number) -> None:
    """Bring its size toward that of what was seen."""
    own = region_at(bodies, body, STATE)
    aim = shifted(seen, own.x - seen.x, own.y - seen.y)
    left, top, right, bottom = [own[edge] + gain * (aim[edge] - own[edge]) for edge in range(4)]
    area = own.area + area_gain * (seen.area - own.area)
    put_region(bodies, body, STATE, Region(left, top, right, bottom, area, own.x, own.y))


def conform(frame: Frame, body: Number) -> None:
    """A walker who is not in full view tends to the usual shape, without a stride or a bag."""
    bodies, scale, tuning = frame.work.bodies, frame.scale, frame.tuning
    own = region_at(bodies, body, STATE)
    height, usual = sides(own)[1], usual_height(scale, own.bottom)
    if height * tuning.similar > usual:
        height += rate(frame, tuning.pause) * (usual - height)
        half, middle = scale.aspect * height / 2.0, (own.top + own.bottom) / 2.0
        box = own.x - half, middle - height / 2.0, own.x + half, middle + height / 2.0
        area = min(own.area, tuning.slight * scale.bulk * height**2)
        put_region(bodies, body, STATE, Region(*box, area, own.x, own.y))


def size_gains(
    frame: Frame, body: Number, seen: Region, is_whole: Number, in_pieces: Number
) -> Number:
    """For its box and for its area. Growth is believed sooner than a loss, which may be cover."""
    bodies, tuning = frame.work.bodies, frame.tuning
    own = region_at(bodies, body, STATE)
    (width, height), (own_width, own_height) = sides(seen), sides(own)
    # What hides a part goes on doing so until the body has moved past it.
    passing = hypot(bodies[body, SPEED_X], bodies[body, SPEED_Y]) / length_of(own) / 2.0
    slow = min(0.5, frame.elapsed * (1.0 / tuning.patience + passing))
    # What recedes shrinks both ways. What goes behind something loses only one side.
    receding = 1.0 - min(1.0, max(width / own_width, height / own_height)) ** 2
    gain = 0.5 if seen.area * tuning.slight > own.area else max(slow, receding)
    area_gain = 0.5 if seen.area > own.area else min(1.0, slow + 3.0 * receding)
    partial = max(slow, rate(frame, tuning.pause)) if seen.area > own.area else slow
    partial = slow / 2.0 if in_pieces else partial
    return (gain if is_whole else partial), (area_gain if is_whole else partial)


def observe_alone(frame: Frame, body: Number, seen: Region, in_pieces: Number) -> None:
    """A view of about the expected size is taken as it is. Any other gives only a place."""
    bodies, tags, tuning = frame.work.bodies, frame.work.tags, frame.tuning
    own = region_at(bodies, body, STATE)
    ratio, is_usual = seen.area / own.area, is_walker(frame, seen)
    is_expected = is_within(ratio, tuning.similar)
    is_forming = bodies[body, HITS] < tuning.hits or (is_cut(frame, seen) and not in_pieces)
    is_recast = tags[body, PARTED] > 0 or (is_usual and not (is_expected or is_forming))
    is_new = is_forming or is_recast
    bodies[body, UNUSUAL] = 0.0 if stands_tall(frame, seen) else bodies[body, UNUSUAL]
    is_held = bodies[body, UNUSUAL] < tuning.patience and not (is_usual or is_new)
    is_whole = is_new or (is_expected and not (in_pieces or is_held))

    across, down = seen.x - own.x, seen.y - own.y
    if not (is_new or (is_whole and (ratio * tuning.slight > 1.0 or frame.scale.turns))):
        if not (is_held and is_expected):
            across = own_side(frame, seen.left - own.left, seen.right - own.right, sides(own)[0])
        down = own_side(frame, seen.top - own.top, seen.bottom - own.bottom, sides(own)[1])
    gain, area_gain = size_gains(frame, body, seen, is_whole, in_pieces)
    # A centre that jumps because the body is another shape tells nothing of its velocity.
    correct(frame, body, across, down, FAR if is_recast else noise_of(frame, body))
    if is_held:
        conform(frame, body)
    else:
        resize(bodies, body, seen, 1.0 if is_new else gain, 1.0 if is_new else area_gain)

    put_region(bodies, body, 0, region_at(bodies, body, STATE))
    note_change(frame, body)
    bodies[body, HITS] += 1.0
    if is_whole:
        put_region(bodies, body, 0, seen)
        learn_parts(frame, body)
        learn_colour(bodies, body, max(1.0 / bodies[body, HITS], rate(frame, tuning.pause)))
    tags[body, VIEW], tags[body, NEIGHBOUR] = (WHOLE if is_whole else PARTIAL), 0
    bodies[body, SHOWN] = 0.0 if is_held else seen.area
    bodies[body, VISIBLE] = 1.0 if is_whole else min(1.0, ratio)
    for clock in UNSEEN, UNSUPPORTED, TOGETHER:
        bodies[body, clock] = 0.0
