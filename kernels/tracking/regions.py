"""A box with an area and a centroid, which is how blobs and bodies are compared."""

from typing import NamedTuple

from ..language import Number, Pixels, sqrt
from .tables import FAR, PATCH_AREA, PATCH_X, PATCH_Y, POOLED, Frame, Work, usual_area, usual_height


class Region(NamedTuple):
    left: Number
    top: Number
    right: Number
    bottom: Number
    area: Number
    x: Number
    y: Number


def region_at(table: Pixels, row: Number, first: int = 0) -> Region:
    return Region(*[table[row, first + field] for field in range(7)])


def put_region(table: Pixels, row: Number, first: int, region: Region) -> None:
    for field, value in enumerate(region):
        table[row, first + field] = value


def owned_region(work: Work, body: Number) -> Region:
    """Of the patches that a body owns. Without any, its area is near 0."""
    left, top, right, bottom, total, sum_x, sum_y = FAR, FAR, -FAR, -FAR, 1e-6, 0.0, 0.0
    for patch in range(work.counts[POOLED]):
        if work.owners[patch] == body:
            area, x, y = [work.pool[patch, field] for field in (PATCH_AREA, PATCH_X, PATCH_Y)]
            half = sqrt(area) / 2.0
            left, top = min(left, x - half), min(top, y - half)
            right, bottom = max(right, x + half), max(bottom, y + half)
            total, sum_x, sum_y = total + area, sum_x + area * x, sum_y + area * y
    return Region(left, top, right, bottom, total, sum_x / total, sum_y / total)


def sides(region: Region) -> Number:
    return region.right - region.left, region.bottom - region.top


def length_of(region: Region) -> Number:
    return max(*sides(region))


def shifted(region: Region, across: Number, down: Number) -> Region:
    left, top, right, bottom, area, x, y = region
    box = left + across, top + down, right + across, bottom + down
    return Region(*box, area, x + across, y + down)


def zoomed(region: Region, zoom: Number) -> Region:
    left, top, right, bottom, area, x, y = region
    left, right = x + zoom * (left - x), x + zoom * (right - x)
    top, bottom = y + zoom * (top - y), y + zoom * (bottom - y)
    return Region(left, top, right, bottom, area * zoom**2, x, y)


def united(one: Region, other: Region) -> Region:
    area = one.area + other.area
    return Region(
        min(one.left, other.left),
        min(one.top, other.top),
        max(one.right, other.right),
        max(one.bottom, other.bottom),
        area,
        one.x + (other.x - one.x) * (other.area / area),
        one.y + (other.y - one.y) * (other.area / area),
    )


def holds(region: Region, x: Number, y: Number) -> Number:
    return min(x - region.left, region.right - x, y - region.top, region.bottom - y) > 0.0


def overlap(one: Region, other: Region) -> Number:
    across = one.left < other.right and other.left < one.right
    return across and one.top < other.bottom and other.top < one.bottom


def widened(region: Region, across: Number, down: Number) -> Region:
    left, top, right, bottom, area, x, y = region
    return Region(left - across, top - down, right + across, bottom + down, area, x, y)


def distance(one: Region, other: Region) -> Number:
    return hypot(one.x - other.x, one.y - other.y)


def is_cut(frame: Frame, region: Region) -> Number:
    """Whether the picture's border may hide a part."""
    width, height = frame.footage.width, frame.footage.height
    return min(region.left, region.top, width - region.right, height - region.bottom) < 1.0


def bulk_of(frame: Frame, region: Region) -> Number:
    """Its area over the usual one where it stands."""
    return region.area / usual_area(frame.scale, region.bottom)


def stature_of(frame: Frame, region: Region) -> Number:
    return sides(region)[1] / usual_height(frame.scale, region.bottom)


def could_be_whole(frame: Frame, region: Region) -> Number:
    return frame.scale.is_known and bulk_of(frame, region) > frame.tuning.minor


def stands_tall(frame: Frame, region: Region) -> Number:
    """Whether it is as tall as one walker and no wider, in a scene of walkers."""
    tuning, (width, height) = frame.tuning, sides(region)
    is_as_tall = is_within(stature_of(frame, region), tuning.slight)
    return frame.scale.is_upright and is_as_tall and width * tuning.similar < height


def is_walker(frame: Frame, region: Region) -> Number:
    return stands_tall(frame, region) and is_within(bulk_of(frame, region), frame.tuning.similar)


def is_within(ratio: Number, tolerance: Number) -> Number:
    return ratio < tolerance and ratio * tolerance > 1.0


def overhang(low: Number, high: Number) -> Number:
    """How far an interval has surely moved, given how far its two ends did."""
    return max(min(low, high), 0.0) + min(max(low, high), 0.0)


def hypot(across: Number, down: Number) -> Number:
    return sqrt(across**2 + down**2)
