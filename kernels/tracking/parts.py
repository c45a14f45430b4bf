"""What a body looks like: a rigid row of coloured parts, learnt from the patches that it owns."""

from ..language import Number, Pixels, clamp, i32, loop, sqrt
from .regions import hypot
from .tables import (
    ACROSS,
    ALONG,
    AXIS_X,
    AXIS_Y,
    BREADTH,
    CHANGED,
    COLOUR,
    DENSITY,
    FAR,
    FIRST_PART,
    LENGTH,
    PART_COLOURS,
    PART_FIELDS,
    PARTS,
    PATCH_AREA,
    PATCH_CHANGED,
    PATCH_COLOUR,
    PATCH_X,
    PATCH_Y,
    POOLED,
    SHADE,
    SHARE,
    SHARPNESS_ACROSS,
    SHARPNESS_ALONG,
    ZOOM,
    Frame,
    Work,
    X,
    Y,
)


def part(index: Number, field: int) -> Number:
    return FIRST_PART + index * PART_FIELDS + field


def long_axis(work: Work, body: Number) -> Number:
    """The unit vector along which its patches spread most."""
    pool, cosine, sine = work.pool, 1e-3, 0.0  # of twice the angle
    for patch in range(work.counts[POOLED]):
        if work.owners[patch] == body:
            x = pool[patch, PATCH_X] - work.bodies[body, X]
            y = pool[patch, PATCH_Y] - work.bodies[body, Y]
            cosine += pool[patch, PATCH_AREA] * (x * x - y * y)
            sine += pool[patch, PATCH_AREA] * 2.0 * x * y
    cosine = clamp(cosine / max(hypot(cosine, sine), 1e-6), -1.0, 1.0)
    down = sqrt((1.0 - cosine) / 2.0)
    return sqrt((1.0 + cosine) / 2.0), (down if sine >= 0.0 else -down)


def local(bodies: Pixels, body: Number, x: Number, y: Number) -> Number:
    """A place along and across a body."""
    x, y = x - bodies[body, X], y - bodies[body, Y]
    axis_x, axis_y = bodies[body, AXIS_X], bodies[body, AXIS_Y]
    return x * axis_x + y * axis_y, y * axis_x - x * axis_y


def learn_parts(frame: Frame, body: Number) -> None:
    """Slice the patches that it owns: from top to bottom, or along its length if it turns."""
    work, bodies, pool = frame.work, frame.work.bodies, frame.work.pool
    bodies[body, AXIS_X], bodies[body, AXIS_Y], bodies[body, ZOOM] = 0.0, 1.0, 1.0
    if frame.scale.turns:
        bodies[body, AXIS_X], bodies[body, AXIS_Y] = long_axis(work, body)
    first, last, low, high = FAR, -FAR, FAR, -FAR
    for patch in range(work.counts[POOLED]):
        if work.owners[patch] == body:
            along, across = local(bodies, body, pool[patch, PATCH_X], pool[patch, PATCH_Y])
            first, last = min(first, along), max(last, along)
            low, high = min(low, across), max(high, across)
    length, breadth = last - first + 2.0, high - low + 2.0
    bodies[body, LENGTH], bodies[body, BREADTH] = length, breadth
    for index in loop(PARTS):
        for field in SHARE, ALONG, ACROSS, SHARPNESS_ACROSS:
            bodies[body, part(index, field)] = 0.0
        for channel in range(3):
            bodies[body, PART_COLOURS + 3 * index + channel] = 0.0
    for patch in range(work.counts[POOLED]):
        if work.owners[patch] == body:
            along, across = local(bodies, body, pool[patch, PATCH_X], pool[patch, PATCH_Y])
            index = clamp(i32((along - first + 1.0) * (PARTS / length)), 0, PARTS - 1)
            area = pool[patch, PATCH_AREA]
            sums = (SHARE, 1.0), (ALONG, along), (ACROSS, across), (SHARPNESS_ACROSS, across**2)
            for field, value in sums:
                bodies[body, part(index, field)] += area * value
            for channel in range(3):
                colour = pool[patch, PATCH_COLOUR + channel]
                bodies[body, PART_COLOURS + 3 * index + channel] += area * colour
    finish_parts(bodies, body)


def finish_parts(bodies: Pixels, body: Number) -> None:
    """From sums to Student's t with six degrees of freedom, whose tails draw a body that strays."""
    length, breadth = bodies[body, LENGTH], bodies[body, BREADTH]
    blur = 0.5 + length * breadth / 200.0  # it will have bent a little by the time it is needed
    total = sum(bodies[body, part(index, SHARE)] for index in range(PARTS))
    means = [
        sum(bodies[body, PART_COLOURS + 3 * index + channel] for index in range(PARTS)) / total
        for channel in range(3)
    ]
    for index in loop(PARTS):
        area = bodies[body, part(index, SHARE)] + 1e-3  # a thin body may lack a slice
        across = bodies[body, part(index, ACROSS)] / area
        crosswise = max(bodies[body, part(index, SHARPNESS_ACROSS)] / area - across**2, 0.0) + blur
        lengthwise = (length / PARTS / 2.0) ** 2 + blur
        bodies[body, part(index, SHARE)] = area / total
        bodies[body, part(index, ALONG)] /= area
        bodies[body, part(index, ACROSS)] = across
        bodies[body, part(index, SHARPNESS_ALONG)] = 1.0 / (6.0 * lengthwise)
        bodies[body, part(index, SHARPNESS_ACROSS)] = 1.0 / (6.0 * crosswise)
        density = area / total * length * breadth / sqrt(lengthwise * crosswise)
        bodies[body, part(index, DENSITY)] = density
        for channel in range(3):
            place = PART_COLOURS + 3 * index + channel
            bodies[body, place] = (bodies[body, place] + 1e-3 * means[channel]) / area


def learn_colour(bodies: Pixels, body: Number, gain: Number) -> None:
    """Bring its one colour, by which it is gated, toward the mean of its parts."""
    for channel in range(3):
        mean = sum(
            bodies[body, part(index, SHARE)] * bodies[body, PART_COLOURS + 3 * index + channel]
            for index in range(PARTS)
        )
        bodies[body, COLOUR + channel] += gain * (mean - bodies[body, COLOUR + channel])


def note_change(frame: Frame, body: Number) -> None:
    """The share of its cells whose colour has changed, beyond one cell and the scene's unrest.

    And their mean in the first channel, which unlike its parts is measured in a shared blob too.
    """
    work, area, changed, shade = frame.work, 0.0, -1.0, 0.0
    for patch in range(work.counts[POOLED]):
        if work.owners[patch] == body:
            area += work.pool[patch, PATCH_AREA]
            changed += work.pool[patch, PATCH_CHANGED]
            shade += work.pool[patch, PATCH_AREA] * work.pool[patch, PATCH_COLOUR]
    work.bodies[body, SHADE] = shade / max(area, 1.0)
    work.bodies[body, CHANGED] = (
        max(changed, 0.0) / max(area, 1.0) - frame.tuning.unrest * frame.unrest
    )
