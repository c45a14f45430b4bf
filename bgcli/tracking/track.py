"""One thing that is being followed. Places and sizes are in cells, and times in seconds."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.image.blobs import Blob
from bgcli.tracking.boxes import Bounds, Box, overhang
from bgcli.tracking.progress import Progress
from bgcli.tracking.sizes import Sizes

_NOWHERE = 0.0, 0.0, 0.0, 0.0
_STEERING = 0.25  # seconds in which a velocity is mostly forgotten
_RESIZING = 6.0  # the same, for a size that only a hidden part or a neighbour would explain
_SWELLING = 0.7
_LIKENESS = 1.0  # the same, for colours
_PARTIAL, _SWOLLEN = 0.7, 1.6  # of the usual area
COLOUR_SPREAD = 60.0  # between two views of one thing, over all its bands


class View(IntEnum):
    WHOLE = 0
    PARTIAL = 1  # a part is hidden, or something unknown touches it
    SHARED = 2  # in one blob with other tracks
    UNSEEN = 3


@dataclass(slots=True, eq=False)
class Moment:
    """A frame that is held back, so that what happens next can still change its sightings."""

    index: int
    time: float
    unrest: float
    blob_area: float
    sightings: list["Sighting"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Sighting:
    moment: Moment
    track: "Track | None"  # None once it is withdrawn
    view: View
    box: Box
    x: float
    y: float
    area: float
    blobs: Sequence[Blob] = ()
    active: bool = False  # it moves or stirs

    def show(self, body: "Body") -> None:
        if body.view is View.WHOLE:
            blob = body.specimen
            self.box = blob.edges
            self.x, self.y, self.area = blob.x, blob.y, blob.area
        else:
            self.box, self.area = body.box, body.area
            self.x, self.y = body.x + body.lean[0], body.y + body.lean[1]
        self.view = body.view

    @property
    def changes(self) -> bool:
        return any(
            blob.changed > (0.01 + 3 * self.moment.unrest) * blob.area for blob in self.blobs
        )


class Parts(NamedTuple):
    """A body as a row of slices, in its own frame."""

    table: NDArray[np.float64]
    """A column for each: its share, two offsets, two precisions, its density and its colour."""
    axis: complex
    length: float
    breadth: float


def union(blobs: Sequence[Blob]) -> Blob:
    """Pieces as one, with the colours and patches of the first."""
    if len(blobs) == 1:
        return blobs[0]
    first, area = blobs[0], sum(blob.area for blob in blobs)
    return Blob(
        min(blob.left for blob in blobs),
        min(blob.top for blob in blobs),
        max(blob.right for blob in blobs),
        max(blob.bottom for blob in blobs),
        area,
        sum(blob.x * blob.area for blob in blobs) / area,
        sum(blob.y * blob.area for blob in blobs) / area,
        sum(blob.changed for blob in blobs),
        first.colours,
        first.sums,
        first.columns,
        first.level,
        first.label,
    )


class Body:
    """Where a thing is, how it moves, and how it looks when all of it shows."""

    def __init__(self, blob: Blob, time: float) -> None:
        self.x, self.y = (blob.left + blob.right) / 2, (blob.top + blob.bottom) / 2  # of its box
        self.width, self.height = blob.right - blob.left, blob.bottom - blob.top
        self.area, self.colours = blob.area, blob.colours
        self.shown = blob.area  # when it was last alone
        self.speed_x = self.speed_y = 0.0
        self.surprise = 0.0  # how far off its predictions usually are
        self.time = time  # of `x` and `y`
        self.seen_alone = time
        self.looks = 1  # how often it has been measured
        self.view = View.WHOLE
        self.specimen = blob  # its last whole view
        self.lean = blob.x - self.x, blob.y - self.y  # from the middle of its box to its centre
        self.fitted = time  # when it was last found within a shared blob
        self.zoom = 1.0  # since then
        self.parts: Parts | None = None  # worked out from that when it shares a blob

    @property
    def box(self) -> Box:
        half_width, half_height = self.width / 2, self.height / 2
        return self.x - half_width, self.y - half_height, self.x + half_width, self.y + half_height

    @property
    def length(self) -> float:
        return self.width if self.width > self.height else self.height

    @property
    def speed(self) -> float:
        return math.hypot(self.speed_x, self.speed_y)

    def expected(self, time: float) -> tuple[float, float]:
        elapsed = time - self.time
        return self.x + self.speed_x * elapsed, self.y + self.speed_y * elapsed

    def move_to(self, x: float, y: float, time: float, trust: float = 1.0) -> None:
        elapsed = time - self.time
        off_x, off_y = x - self.x - self.speed_x * elapsed, y - self.y - self.speed_y * elapsed
        gain = trust * max(1 / self.looks, abs(elapsed) / (abs(elapsed) + _STEERING))
        self.speed_x += gain * off_x / elapsed
        self.speed_y += gain * off_y / elapsed
        self.surprise += 0.2 * (math.hypot(off_x, off_y) - self.surprise)
        self.x, self.y, self.time = x, y, time

    def measure(
        self, blob: Blob, time: float, bounds: Bounds, *, in_pieces: bool, is_usual: bool
    ) -> None:
        """Follow a blob that is its own. It `is_usual` if it looks like one whole thing."""
        box = blob.edges
        width, height = blob.right - blob.left, blob.bottom - blob.top
        x, y = (blob.left + blob.right) / 2, (blob.top + blob.bottom) / 2
        elapsed, ratio = abs(time - self.time), blob.area / self.area
        # What hides a part of it goes on doing so until it has moved past.
        slow = min(0.5, elapsed * (1 / _RESIZING + self.speed / self.length / 2))
        is_new = self.looks < 3 or (bounds.cuts(box) and not in_pieces)  # coming or going
        is_new = is_new or (is_usual and not _PARTIAL < ratio < _SWOLLEN)
        if is_new or (_PARTIAL < ratio < _SWOLLEN and not in_pieces):
            self.view, self.specimen, self.zoom, self.parts = View.WHOLE, blob, 1.0, None
            self.lean = blob.x - x, blob.y - y
            gain = 1.0 if is_new else 0.5
            # What recedes shrinks both ways. What goes behind something loses only one side.
            receding = min(1.0, max(width / self.width, height / self.height)) ** 2
            self.area *= receding
            self.area += (gain if ratio > 1 or is_new else slow) * (blob.area - self.area)
            if ratio < 0.9 and not is_new:
                x, y = self._nearest_fit(box, time)
                gain = max(slow, 1 - receding)
            else:
                fading = max(1 / self.looks, elapsed / (elapsed + _LIKENESS))
                self.colours = [
                    old + fading * (new - old)
                    for old, new in zip(self.colours, blob.colours, strict=True)
                ]
        else:
            self.view, gain = View.PARTIAL, slow / 2 if in_pieces else slow
            if ratio > 1 and not in_pieces:
                gain = max(gain, elapsed / (elapsed + _SWELLING))
            self.area += gain * (blob.area - self.area)
            x, y = self._nearest_fit(box, time)
        if in_pieces and not is_new:
            width, height = min(width, self.width), min(height, self.height)
        self.width += gain * (width - self.width)
        self.height += gain * (height - self.height)
        self.move_to(x, y, time)
        self.looks += 1
        self.shown = blob.area
        self.seen_alone = time

    def locate(self, blob: Blob, time: float) -> None:
        """Follow a blob that tells its place, but not its size."""
        x, y = self._nearest_fit(blob.edges, time)
        ratio = blob.area / self.area
        if _PARTIAL < ratio < _SWOLLEN:
            x = blob.x - self.lean[0]
        self.move_to(x, y, time)
        if ratio < 0.5 and blob.changed < 0.2 * blob.area:  # what shows of it stands still
            self.x += 0.3 * (blob.x - self.x)
            self.speed_x, self.speed_y = 0.5 * self.speed_x, 0.0
        self.view, self.seen_alone, self.shown = View.PARTIAL, time, 0.0

    def scale(self, factor: float) -> None:
        self.width, self.height = self.width * factor, self.height * factor
        self.area *= factor * factor
        self.shown *= factor * factor
        self.zoom *= factor

    def follow_perspective(self, time: float, sizes: Sizes) -> None:
        foot = self.y + self.height / 2
        self.scale(sizes.nearing(foot, foot + self.speed_y * (time - self.time)))

    def become(self, blob: Blob) -> None:
        """What it was taken for was two things, and this blob is one of them."""
        self.x, self.y = (blob.left + blob.right) / 2, (blob.top + blob.bottom) / 2
        self.width, self.height = blob.right - blob.left, blob.bottom - blob.top
        self.area, self.shown, self.colours = blob.area, blob.area, blob.colours
        self.view, self.specimen, self.zoom, self.parts = View.WHOLE, blob, 1.0, None

    def _nearest_fit(self, box: Box, time: float) -> tuple[float, float]:
        """Its place if one side of the box is its own, whichever is nearer to what was expected."""
        x, y = self.expected(time)
        left, right = box[0] - x + self.width / 2, box[2] - x - self.width / 2
        top, bottom = box[1] - y + self.height / 2, box[3] - y - self.height / 2
        return x + _own_side(left, right, self.width), y + _own_side(top, bottom, self.height)

    def unlikeness(self, area: float, colours: Sequence[float]) -> float:
        return abs(math.log(area / self.area)) + math.dist(colours, self.colours) / COLOUR_SPREAD


def _own_side(low: float, high: float, size: float) -> float:
    nearer = low if abs(low) < abs(high) else high
    return nearer if abs(nearer) < 0.25 * size else overhang(low, high)


class Track(Body):
    def __init__(self, blob: Blob, moment: Moment) -> None:
        super().__init__(blob, moment.time)
        self.sightings: deque[Sighting] = deque()  # those that are still held
        self.number = 0  # given with its first row
        self.born, self.seen = moment.time, moment.index
        self.first = blob
        self.supported = moment.time  # when the foreground last had need of it
        self.parent: Track | None = None  # the track from which it broke away
        self.is_settled = False  # whether its past has been looked for
        self.is_over = False
        self.is_subject = False
        self.progress = Progress(blob, moment.time)
        self.labels: dict[str, int] = {}
        self.has_travelled = False
        self.is_vouched = False  # it came with something that travelled far
        self.has_arrived = False  # all at once
        self.gone_by = math.inf  # when it will have left, if it was leaving as it met another
        self.returns = 0  # after being unseen
        self.travelling = blob  # how it looked when it last took a step
        self.stood = -math.inf  # when it last looked like one upright person
        self.examined = moment.time  # for company
        self.crowding = 0.0  # how sure it is that its blob holds one more person
        self.sampled = blob.x, blob.y  # where it last showed the scene its size
        self.is_real = False
        self.last = self.sighting(moment, self, [blob])

    def is_mark(self, time: float) -> bool:
        """Whether it has never gone anywhere, so that what passes does not take it along."""
        return not (self.has_travelled or self.is_subject or self.progress.is_under_way(time))

    def is_spare(self, time: float) -> bool:
        """Whether it hides in a blob that has no need of it, and so may really be elsewhere."""
        is_idle = self.view is View.SHARED and self.supported < time
        return is_idle and self.has_travelled and not self.is_over

    def sighting_at(self, time: float) -> Sighting:
        return next((each for each in self.sightings if each.moment.time >= time), self.last)

    def inherit(self, old: "Track") -> None:
        self.number, self.born, self.first = old.number, old.born, old.first
        self.is_real, self.is_subject = old.is_real, old.is_subject
        self.has_travelled |= old.has_travelled
        self.is_vouched |= old.is_vouched
        self.parent, self.labels = None, old.labels

    def sighting(self, moment: Moment, body: Body, blobs: Sequence[Blob]) -> Sighting:
        """What `body` says of this track in a frame."""
        sighting = Sighting(moment, self, View.UNSEEN, _NOWHERE, 0.0, 0.0, 0.0, blobs)
        sighting.show(body)
        return sighting
