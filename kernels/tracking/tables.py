"""The tables that the tracker's kernels share. Places are in cells, and times in seconds."""

from typing import NamedTuple

from ..language import Array, Number, Pixels
from .tuning import Tuning

# A blob, a body and a row all begin with what was observed. Three channels start at COLOUR.
LEFT, TOP, RIGHT, BOTTOM, AREA, X, Y, CHANGED, COLOUR = range(9)
# The rest of a row, which `bgcli.tracking.tables.ROW` describes.
STEP_X, STEP_Y, APART, WAIST, VISIBLE, TRUST, SHADE, PART_COLOURS = range(COLOUR + 3, COLOUR + 11)
PARTS = 4
"""A body is modelled as this many slices, each with its own colour."""
ROW_FIELDS = PART_COLOURS + 3 * PARTS

# A body is its next row, and then its filter: a region from STATE on, a velocity, their
# covariance, and the usual size of its innovations.
STATE = ROW_FIELDS
SPEED_X, SPEED_Y, VARIANCE, COVARIANCE, SPEED_VARIANCE, SURPRISE = range(STATE + 7, STATE + 13)
# Seconds since it began, had a blob, was needed in one, was alone, and had a walker's shape.
AGE, UNSEEN, UNSUPPORTED, TOGETHER, UNUSUAL = range(SURPRISE + 1, SURPRISE + 6)
# How often it was seen alone, its area then, and how often it has lately looked like two.
HITS, SHOWN, CROWDING = range(UNUSUAL + 1, UNUSUAL + 4)
# Its count of steps, whether its colours have changed since the last, and its box at that.
STEPS, HAS_CHANGED, FOOTHOLD = range(CROWDING + 1, CROWDING + 4)
# Its shape, how much it has grown since that was learnt, and what the fit made of it.
AXIS_X, AXIS_Y, LENGTH, BREADTH, ZOOM, EXPOSED, FIRST_PART = range(FOOTHOLD + 4, FOOTHOLD + 11)
SHARE, ALONG, ACROSS, SHARPNESS_ALONG, SHARPNESS_ACROSS, DENSITY = range(6)
CLAIM, CLAIMED, CLAIMED_X, CLAIMED_Y, PART_FIELDS = range(6, 11)
BODY_FIELDS = FIRST_PART + PARTS * PART_FIELDS

# The whole numbers of a row, and then of a body. A parent and a neighbour are bodies' numbers. A
# host is the blob that it would share, and NEXT is the next body in its blob.
FRAME, NUMBER, PARENT, NEIGHBOUR, BLOB, VIEW, ROW_TAGS = range(7)
HOST, NEXT, PARTED, BODY_TAGS = range(ROW_TAGS, ROW_TAGS + 4)
WHOLE, PARTIAL, SHARED, HIDDEN, ABSORBED = range(5)
"""The views: alone and of the expected size; alone; in a blob with others; without a row; ended."""

FIRST_BODY, NEXT_PIECE, IS_PIECE, BROKE_FROM, GROUP_FIELDS = range(5)
NOW, BODIES, ROWS, LAST_NUMBER, CONTESTED, POOLED, MEMBERS, COUNTS = range(8)
PATCH_AREA, PATCH_X, PATCH_Y, PATCH_CHANGED, PATCH_COLOUR = range(5)
OPTIONS, MOST_SHARING = 4, 10
"""How many blobs a body bids for, and how many bodies a blob can hold."""
FAR = 1e9


class Footage(NamedTuple):
    """Some frames' blobs, those of each frame from left to right."""

    elapsed: Array
    """Since the frame before."""
    unrest: Array
    first_blobs: Array
    """For each frame, and one more."""
    blobs: Pixels
    reaches: Array
    """The rightmost edge of a blob and of those before it in its frame."""
    spans: Pixels
    """Each blob's first patch, and the end of its patches."""
    patches: Pixels
    width: float
    height: float


class Work(NamedTuple):
    counts: Array
    bodies: Pixels
    tags: Pixels
    options: Pixels
    """For each body, the blobs that it would gain most from."""
    gains: Pixels
    groups: Pixels
    """For each blob of the frame, its bodies and its pieces, as lists that are linked by index."""
    members: Array
    """The bodies of the group in hand."""
    pool: Pixels
    """Its patches."""
    owners: Array
    profile: Array
    rows: Pixels
    row_tags: Pixels


class ObjectScale(NamedTuple):
    """How large the usual object is, at each row of the picture on which it may stand."""

    is_known: bool = False
    is_upright: bool = False
    """The objects are tall and all of one size, as walkers are."""
    turns: bool = False
    """They are seen from above, and so lie at any angle."""
    base: float = 1.0
    slope: float = 0.0
    least: float = 1.0
    aspect: float = 1.0
    """Width over height."""
    bulk: float = 1.0
    """Area over height squared."""


class Frame(NamedTuple):
    """All that a kernel's helpers need for one frame."""

    footage: Footage
    work: Work
    scale: ObjectScale
    tuning: Tuning
    first: Number
    """Its first blob."""
    end: Number
    elapsed: Number
    unrest: Number


def frame_now(footage: Footage, work: Work, scale: ObjectScale, tuning: Tuning) -> Frame:
    now = work.counts[NOW]
    blobs = footage.first_blobs[now], footage.first_blobs[now + 1]
    return Frame(footage, work, scale, tuning, *blobs, footage.elapsed[now], footage.unrest[now])


def are_alike(scale: ObjectScale) -> Number:
    """Whether the usual size tells one object from two."""
    return scale.is_upright or scale.turns


def usual_height(scale: ObjectScale, row: Number) -> Number:
    return max(scale.base + scale.slope * row, scale.least)


def usual_area(scale: ObjectScale, row: Number) -> Number:
    return scale.bulk * usual_height(scale, row) ** 2
