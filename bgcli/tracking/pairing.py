"""Decides which blobs of a frame belong to which tracks."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from bgcli.image.blobs import Blob
from bgcli.tracking.boxes import Box, overhang
from bgcli.tracking.sizes import Sizes
from bgcli.tracking.track import COLOUR_SPREAD, Track, View, union

_GOOD, _WORST = 1.6, 4.5  # costs
_SHARING, _CROWDING = 0.8, 1.5  # the cost of joining a blob, and more if it has no room
_FEW = 24  # blobs; more are looked up in a grid
_SQUARE = 32  # cells along a side of that grid's squares


@dataclass(slots=True)
class Meeting:
    """Tracks, and the blobs that are theirs together."""

    tracks: list[Track]
    blobs: list[Blob]


@dataclass(slots=True)
class Pairing:
    meetings: dict[Blob, Meeting] = field(default_factory=dict)  # by their first blob
    strays: list[tuple[Blob, Track | None]] = field(default_factory=list)
    """Blobs of no track, each with the track that it seems to have broken from."""


class Neighbourhood:
    """Finds the blobs near a box without trying them all."""

    def __init__(self, blobs: Sequence[Blob]) -> None:
        self._blobs = blobs
        self._squares: defaultdict[tuple[int, int], list[Blob]] = defaultdict(list)
        if len(blobs) > _FEW:
            for blob in blobs:
                for square in _squares(blob.edges):
                    self._squares[square].append(blob)

    def touching(self, left: float, top: float, right: float, bottom: float) -> list[Blob]:
        blobs: Iterable[Blob] = self._blobs
        if self._squares and (right - left) * (bottom - top) < len(self._blobs) * _SQUARE**2:
            near = (self._squares.get(each, ()) for each in _squares((left, top, right, bottom)))
            blobs = dict.fromkeys(blob for square in near for blob in square)
        return [
            blob
            for blob in blobs
            if blob.left < right and blob.right > left and blob.top < bottom and blob.bottom > top
        ]


def _squares(box: Box) -> list[tuple[int, int]]:
    left, top, right, bottom = (int(edge // _SQUARE) for edge in box)
    return [(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)]


def pair(
    tracks: Sequence[Track], blobs: Sequence[Blob], time: float, slack: float, sizes: Sizes
) -> Pairing:
    """Good fits are paired first. Other tracks take what is left, or join a neighbour's blob.

    `slack` is how far the smallest thing may move in a frame.
    """
    nearby = Neighbourhood(blobs)
    options = [option for track in tracks for option in _options(track, nearby, time, slack)]
    # What lies within a far larger traveller is a part of it, whatever track it has had.
    parts = {
        blob
        for _, track, blob, outside in options
        if outside == 0
        and blob.area < 0.3 * track.area
        and track.has_travelled
        and not sizes.could_be_whole(blob.area, blob.bottom)
    }
    if parts:
        options = [each for each in options if each[1].has_travelled or each[2] not in parts]
    options.sort(key=itemgetter(0))
    pairing, placed = Pairing(), set[Track]()
    meetings = pairing.meetings
    for cost, track, blob, _ in options:
        if cost < _GOOD and track not in placed and blob not in meetings:
            placed.add(track)
            meetings[blob] = Meeting([track], [blob])
    if len(placed) < len(tracks):
        _place_the_rest([option for option in options if option[1] not in placed], meetings)
    if len(meetings) < len(blobs):
        _gather_pieces(blobs, nearby, time, sizes, pairing)
    return pairing


Option = tuple[float, Track, Blob, float]
"""The cost of having a blob alone, and the cost of the place if the track were a part of it."""


def _options(track: Track, nearby: Neighbourhood, time: float, slack: float) -> list[Option]:
    x, y = track.expected(time)
    elapsed, length = time - track.time, track.length
    doubt = 1 + 1.5 * min(track.surprise, 1 + 0.7 * length) + 0.25 * track.speed * elapsed
    if track.looks == 1:
        doubt += 0.3 * slack + length * min(1.5, 0.3 + 3 * elapsed)
    elif track.view is View.SHARED:
        doubt += 0.25 * length * min(1.0, time - track.seen_alone)
    half_width, half_height = track.width / 2, track.height / 2
    left, top, right, bottom = x - half_width, y - half_height, x + half_width, y + half_height
    spread_x, spread_y = doubt + 0.2 * track.width, doubt + 0.2 * track.height
    reach = 2 * doubt + 0.2 * length
    youth = 1 / track.looks  # the older track keeps the thing
    options = []
    for blob in nearby.touching(left - reach, top - reach, right + reach, bottom + reach):
        to_left, to_right = blob.left - left, blob.right - right
        to_top, to_bottom = blob.top - top, blob.bottom - bottom
        outside = math.hypot(
            overhang(to_left, to_right) / spread_x, overhang(to_top, to_bottom) / spread_y
        )
        apart = math.hypot((to_left + to_right) / spread_x, (to_top + to_bottom) / spread_y) / 2
        growth = abs(math.log(blob.area / track.area))
        if blob.area < 0.1 * track.shown or (blob.area > 15 * track.area and not track.is_real):
            continue
        tint = math.dist(blob.colours, track.colours) / COLOUR_SPREAD
        if outside < 0.5 and blob.area < 0.5 * track.area and track.has_travelled:
            growth, tint, apart = 0.6 * growth, min(tint, 1.0), 0.5 * apart  # most of it is hidden
        cost = 0.6 * outside + 0.4 * min(apart, 3.0) + 0.8 * growth + 0.5 * min(tint, 3.0) + youth
        options.append((cost, track, blob, outside))
    return options


def _place_the_rest(options: list[Option], meetings: dict[Blob, Meeting]) -> None:
    choices = []
    for cost, track, blob, outside in options:
        if cost < _WORST and blob not in meetings:
            choices.append((cost, track, blob, False))
        if outside < 2 and blob.area > 0.5 * track.area:
            taken = sum(each.area for each in meetings[blob].tracks) if blob in meetings else 0
            lacking = min(1.0, max(0.0, 1 - (blob.area - taken) / track.area))
            penalty = _SHARING + _CROWDING * lacking + 3 / track.looks
            choices.append((max(_GOOD, outside + penalty), track, blob, True))
    choices.sort(key=itemgetter(0))
    placed = set()
    for _, track, blob, would_share in choices:
        if track in placed:
            continue
        if blob not in meetings:
            meetings[blob] = Meeting([track], [blob])
            placed.add(track)
        elif would_share:
            meetings[blob].tracks.append(track)
            placed.add(track)


def _gather_pieces(
    blobs: Sequence[Blob], nearby: Neighbourhood, time: float, sizes: Sizes, pairing: Pairing
) -> None:
    """A spare blob is a piece of a track if the two still fit in the track's size."""
    pieces: set[Blob] = set()
    parents: dict[Blob, Track] = {}
    for meeting in pairing.meetings.values():
        for track in meeting.tracks:
            if track.looks < 2:
                continue
            x, y = track.expected(time)
            across, down = 0.6 * track.width + 1, 0.6 * track.height + 1
            for blob in nearby.touching(x - across, y - down, x + across, y + down):
                if blob in pairing.meetings or blob in pieces:
                    continue
                is_within = abs(blob.x - x) < across and abs(blob.y - y) < down
                if is_within and _is_piece(blob, track, meeting, sizes):
                    pieces.add(blob)
                    meeting.blobs.append(blob)
                elif blob not in parents or track.area > parents[blob].area:
                    parents[blob] = track
    pairing.strays = [
        (blob, parents.get(blob))
        for blob in blobs
        if blob not in pairing.meetings and blob not in pieces
    ]


def _is_piece(blob: Blob, track: Track, meeting: Meeting, sizes: Sizes) -> bool:
    could_be_whole = sizes.could_be_whole(blob.area, blob.bottom)
    if len(meeting.tracks) > 1:
        return blob.area < 0.6 * track.area and not could_be_whole
    own = union(meeting.blobs)
    width = max(own.right, blob.right) - min(own.left, blob.left)
    height = max(own.bottom, blob.bottom) - min(own.top, blob.top)
    allowance = 1.15 if blob.area > 0.15 * track.area else 1.4
    if width > allowance * track.width + 1 or height > allowance * track.height + 1:
        return False
    # A wide gap must have taken some of its area, as a post does. Things that part lose none.
    across = (width - (own.right - own.left) - (blob.right - blob.left)) / width
    down = (height - (own.bottom - own.top) - (blob.bottom - blob.top)) / height
    gap = max(across, down)
    if gap > 0 and 1 - (own.area + blob.area) / track.area > 0.6 * gap:
        return True
    are_two = could_be_whole and own.area + blob.area > 1.3 * sizes.area(
        max(own.bottom, blob.bottom)
    )
    return gap < 0.1 and not are_two
