"""Moves each body on to a frame, and finds what it would gain from each blob within its gate."""

from ..language import Number, clamp, kernel, sqrt
from .motion import has_travelled, predict, slack_of
from .regions import hypot, is_cut, length_of, overhang, overlap, region_at, sides, widened
from .tables import (
    AGE,
    BLOB,
    BODIES,
    COLOUR,
    CONTESTED,
    FAR,
    FIRST_BODY,
    HITS,
    HOST,
    OPTIONS,
    SHOWN,
    STATE,
    SURPRISE,
    UNSEEN,
    UNSUPPORTED,
    UNUSUAL,
    VARIANCE,
    Footage,
    Frame,
    ObjectScale,
    Work,
    frame_now,
)
from .tuning import Tuning

_WORST = 3.0  # spreads; beyond it, one term alone must not shut the gate


def first_reaching(frame: Frame, left: Number) -> Number:
    """No blob of the frame before this one reaches beyond `left`."""
    low, high = frame.first, frame.end
    while low < high:
        middle = (low + high) >> 1
        if frame.footage.reaches[middle] > left:
            high = middle
        else:
            low = middle + 1
    return low


def log_ratio(one: Number, other: Number) -> Number:
    """The size of the logarithm, to within 6% up to a ratio of 10."""
    root = sqrt(sqrt(one / other))
    return 2.0 * abs(root - 1.0 / root)


def doubt_of(frame: Frame, body: Number) -> Number:
    """How far off its place may be: by the filter's own account, and by its record."""
    bodies = frame.work.bodies
    most = frame.tuning.similar * length_of(region_at(bodies, body, STATE)) + slack_of(frame) / 2.0
    return 1.0 + min(sqrt(bodies[body, VARIANCE]) + bodies[body, SURPRISE], most)


def bid(work: Work, body: Number, blob: Number, gain: Number) -> None:
    """The options stay in order, the best first."""
    for place in range(OPTIONS):
        held, held_gain = work.options[body, place], work.gains[body, place]
        if gain > held_gain:
            work.options[body, place], work.gains[body, place] = blob, gain
            blob, gain = held, held_gain


def costs_of(frame: Frame, body: Number, blob: Number, doubt: Number) -> Number:
    """Of having a blob to itself, and of sharing it."""
    bodies, blobs, tuning = frame.work.bodies, frame.footage.blobs, frame.tuning
    own, seen = region_at(bodies, body, STATE), region_at(blobs, blob)
    spread_x, spread_y = [doubt + tuning.spread * side for side in sides(own)]
    left, top, right, bottom = [seen[edge] - own[edge] for edge in range(4)]
    outside = hypot(overhang(left, right) / spread_x, overhang(top, bottom) / spread_y)
    apart = hypot((left + right) / spread_x, (top + bottom) / spread_y) / 2.0
    tint = sqrt(sum((blobs[blob, COLOUR + c] - bodies[body, COLOUR + c]) ** 2 for c in range(3)))
    unlike = (min(apart, _WORST) + min(tint / tuning.tint, _WORST)) / 2.0 + log_ratio(
        seen.area, own.area
    )
    is_half = seen.area < own.area / 2.0
    is_remnant = is_half and outside < 0.5 and has_travelled(frame, body)  # the rest is hidden
    youth = 1.0 / bodies[body, HITS]  # the older body keeps the object
    alone = (outside + (unlike if is_remnant else 2.0 * unlike)) / 2.0 + youth
    lacking = clamp(2.0 - seen.area / own.area, 0.0, 1.0)
    together = outside + tuning.sharing * (1.0 + 2.0 * lacking) + tuning.hits * youth
    # What leaves the picture is last seen at the border. Further in lies only debris.
    is_debris = (
        seen.area < tuning.minor * own.area and is_cut(frame, own) and not is_cut(frame, seen)
    )
    return (FAR if is_debris else alone), (FAR if is_half or outside > 2.0 else together)


def weigh_blobs(frame: Frame, body: Number) -> None:
    """A gain is what a match saves: over being missed, or else over sharing the best host."""
    work, tuning, doubt = frame.work, frame.tuning, doubt_of(frame, body)
    own = region_at(work.bodies, body, STATE)
    reach = 2.0 * doubt + tuning.spread * length_of(own)
    around = widened(own, reach, reach)
    least = tuning.speck * work.bodies[body, SHOWN]
    most = tuning.similar * own.area / tuning.speck
    host, fallback = -1, tuning.gate
    for place in range(OPTIONS):
        work.options[body, place], work.gains[body, place] = -1, 0.0
    for blob in range(first_reaching(frame, around.left), frame.end):
        seen = region_at(frame.footage.blobs, blob)
        if seen.left >= around.right:
            break
        if overlap(seen, around) and seen.area >= least and seen.area <= most:
            alone, together = costs_of(frame, body, blob, doubt)
            bid(work, body, blob, tuning.gate - alone)
            if together < fallback:
                host, fallback = blob, together
    for place in range(OPTIONS):
        work.gains[body, place] -= tuning.gate - fallback
    work.tags[body, BLOB] = work.options[body, 0] if work.gains[body, 0] > 0.0 else -1
    work.tags[body, HOST] = host


@kernel(axes=1, lanes=1)
def gate(_: int, footage: Footage, work: Work, scale: ObjectScale, tuning: Tuning) -> None:
    """Each body is matched to its best blob. If two want the same, the host must assign them."""
    frame = frame_now(footage, work, scale, tuning)
    for group in range(frame.end - frame.first):
        work.groups[group, FIRST_BODY] = -1
    work.counts[CONTESTED] = 0
    for body in range(work.counts[BODIES]):
        predict(frame, body)
        weigh_blobs(frame, body)
        for clock in AGE, UNSEEN, UNSUPPORTED, UNUSUAL:
            work.bodies[body, clock] += frame.elapsed
        group = work.tags[body, BLOB] - frame.first
        if group >= 0:
            if work.groups[group, FIRST_BODY] >= 0:
                work.counts[CONTESTED] = 1
            work.groups[group, FIRST_BODY] = body
