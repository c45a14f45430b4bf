"""The keyframes, with the people in them, brought onto one of their number."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.kernels.matte.plate import UNKNOWN
from bgcli.matting.alignment import Homography, PlateFitter, warp, with_uncertainty
from bgcli.matting.exposure import UNCHANGED, Light
from bgcli.matting.grids import GridFilters
from bgcli.matting.keyframes import Keyframes
from bgcli.matting.person import Detection, PersonSegmenter, PersonTracker, draw_people
from bgcli.matting.settings import MatteParameters
from bgcli.media import Pixels

CELL = 8
MARGIN = 0.03
"""Round a person, as a share of the longer side, edges may be their hair or their shadow."""
REACH = 0.2
"""Beside and below their head, edges this far away may be those of a thing that they hold."""
LEAST_ROOM = 0.25
"""The share of the picture that must lie out of reach, for the camera to be judged by it alone."""


class View(NamedTuple):
    """A keyframe, and how it differs from the most typical one."""

    number: int
    frame: Pixels
    duration: float
    people: list[Detection]
    light: Light = UNCHANGED.light
    homography: Homography | None = None
    shift: float = 0.0

    @property
    def to_frame(self) -> Homography | None:
        return None if self.homography is None else np.linalg.inv(self.homography).astype(float)

    def placed(self, device: Device) -> DeviceArray:
        frame = with_uncertainty(device, self.frame)
        return frame if self.to_frame is None else warp(device, frame, self.to_frame)

    def chance_of_person(self, device: Device, cell: int) -> NDArray[np.float32]:
        cells = device.empty([-(-side // cell) for side in self.frame.shape[:2]], np.float32)
        draw_people(device, self.people, cells, cell, self.to_frame)
        return device.download(cells)


def duration_of(views: list[View]) -> float:
    return sum(view.duration for view in views)


def share_with_people(views: list[View]) -> float:
    return duration_of([view for view in views if view.people]) / duration_of(views)


def find_people(
    device: Device, keyframes: Keyframes, segmenter: PersonSegmenter | None
) -> list[View]:
    """The keyframes in the order of time."""
    tracker = segmenter and PersonTracker(segmenter, keyframes.frames[0].shape)
    views = []
    for n in np.argsort(keyframes.numbers[: len(keyframes.frames)]).tolist():
        frame = keyframes.frames[n]
        people = tracker.find(device.upload(frame), after_gap=True) if tracker else []
        views.append(View(n, frame, keyframes.counts[n], people))
    return views


def register(
    device: Device, views: list[View], typical: int, settings: MatteParameters
) -> list[View]:
    """The views that can be brought onto the one numbered `typical`, working outward from it."""
    middle = [view.number for view in views].index(typical)
    near, in_reach = _round_people(device, views[middle])
    # Before a plain wall, the edges of a held thing would pass for those of the room.
    if in_reach is not None:
        followed = takewhile(bool, _follow(device, views, middle, in_reach, settings))
        if len(placed := [view for view in followed if view]) == len(views):
            return placed
    return [view for view in _follow(device, views, middle, near, settings) if view]


def _follow(
    device: Device,
    views: list[View],
    middle: int,
    unknown: Pixels | None,
    settings: MatteParameters,
) -> Iterator[View | None]:
    """Each view in its place, or None if it has none. What moves in `unknown` is not the camera."""
    reference = views[middle].frame
    if unknown is not None:
        height, width, _ = reference.shape
        marks = unknown.repeat(CELL, axis=0).repeat(CELL, axis=1)
        reference = np.dstack([reference, marks[:height, :width]])
    for part in views[middle:], views[:middle][::-1]:
        fitter = PlateFitter(device, reference, settings, is_empty=unknown is not None)
        for view in part:
            fitter.follow(device.upload(view.frame), after_gap=True)
            light, placement = fitter.last_fit.light, fitter.placement
            moved = None if placement is fitter.home else placement.homography
            placed = view._replace(light=light, homography=moved, shift=placement.shift)
            yield None if fitter.is_lost else placed


def _round_people(device: Device, view: View) -> tuple[Pixels | None, Pixels | None]:
    """The cells near people, and those in their reach if that leaves enough of the room."""
    if not view.people:
        return None, None
    people = view.chance_of_person(device, CELL) > 0.3
    near, in_reach = (_widened(device, people, share) for share in (MARGIN, REACH))
    in_reach[: people.any(axis=1).argmax()] = 0
    in_reach |= near
    return near, in_reach if (in_reach == 0).mean() > LEAST_ROOM else None


def _widened(device: Device, people: NDArray[np.bool_], share: float) -> Pixels:
    """`UNKNOWN` within that share of the longer side from people, and 0 elsewhere."""
    mask = device.upload(people[None] * np.uint8(UNKNOWN))
    GridFilters(device).dilate(mask, 2 * int(share * max(people.shape)) + 1)
    return device.download(mask[0])
