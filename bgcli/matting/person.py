"""Finds people with a segmentation network.

The network sees few pixels, so it looks twice: at the whole frame for where people may be, then
closely at each such place. The close look gives a finer outline, and shows up most things that
only resemble a person, as its answer for those is hazy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.errors import BgcliError
from bgcli.image.blobs import BlobFinder
from bgcli.kernels.matte.network import crop_to_planes, paste_mask
from bgcli.matting.runtime import REMEDY, Network

Box = NDArray[np.float64]
"""Left, top, right and bottom, in pixels."""

USUAL_SIDE = 256
SMALLEST_PERSON = 0.003
"""As a share of the frame."""
MOST_BOXES = 4
MOST_LOOKS = 5
MARGIN = 0.12
"""On each side of a person, as a share of their size."""
NARROWEST = 0.6
"""A box's width over its height. The network was trained on squeezed pictures, not stretched."""
CRISP_TO_BEGIN, CRISP_TO_GO_ON = 0.45, 0.35
"""Of the pixels that may be a person, the share that surely is."""
LEAST_AGREEMENT = 0.8
"""The mean chance, in the mirror image, of what surely is a person."""
FITTING = 0.7
"""A box is kept while the one that would be drawn afresh fills this much of it."""
GROWTH = 0.3
"""By how much of their size a person is taken to reach past an edge that cuts them."""
SPECK = 2
FRAMES_BETWEEN_SEARCHES = 3


class Detection(NamedTuple):
    box: Box
    mask: NDArray[np.float32]
    """From 0 to 1, stretched over the box."""

    @property
    def crispness(self) -> float:
        return int(np.count_nonzero(self.mask > 0.9)) / max(
            int(np.count_nonzero(self.mask > 0.1)), 1
        )

    def to_frame(self, corners: Sequence[float]) -> Box:
        """A box in the mask as one in the frame."""
        scale = (self.box[2:] - self.box[:2]) / self.mask.shape[::-1]
        return np.asarray(np.reshape(corners, (2, 2)) * scale + self.box[:2]).ravel()

    def moved(self, homography: NDArray[np.floating]) -> "Detection":
        corners = np.c_[self.box.reshape(2, 2), (1, 1)] @ homography.T
        return Detection((corners[:, :2] / corners[:, 2:]).ravel(), self.mask)

    def bounds(self) -> Box | None:
        """The person's box in the frame. Of a hazy mask only the core counts, which may be plain
        to see in a tighter box."""
        inside = self.mask > np.interp(self.crispness, (0.45, 0.7, 0.8), (0.98, 0.9, 0.5))
        columns, rows = (np.flatnonzero(inside.sum(axis=axis) > SPECK) for axis in (0, 1))
        if not (columns.size and rows.size):
            return None
        return self.to_frame([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])


class PersonSegmenter:
    """A network that takes one RGB picture from 0 to 1, and gives one mask from 0 to 1."""

    def __init__(self, device: Device, network: Network) -> None:
        self.device, self.network, self.scratch = device, network, Scratch(device)
        (self.input,) = network.inputs
        _, *sizes = network.sizes(self.input)
        self.channels_last = sizes[2] == 3
        channels = sizes.pop(2 if self.channels_last else 0)
        if channels not in (3, None):
            raise network.wrong_input(self.input)
        self.size = [side or USUAL_SIDE for side in sizes]

    def look(self, frame: DeviceArray, box: Box, *, mirrored: bool = False) -> Detection:
        planes = self.scratch("picture", (3, *self.size), np.float32)
        first, last = (box[[2, 1]], box[[0, 3]]) if mirrored else (box[:2], box[2:])
        steps = (last - first) / self.size[::-1]
        self.device.launch(crop_to_planes, self.size, frame, *first, *steps, planes)
        picture = self.device.download(planes)
        picture = picture.transpose(1, 2, 0) if self.channels_last else picture
        (result,) = self.network.run(self.network.outputs, {self.input: picture[None]})
        mask = result.squeeze()
        if mask.ndim != 2 or mask.min() < -0.01 or mask.max() > 1.01:
            raise BgcliError(
                f"{self.network.path} gives {result.shape} values from {result.min():.3g} to "
                f"{result.max():.3g}, not one mask from 0 to 1; {REMEDY}"
            )
        return Detection(box, mask[:, ::-1] if mirrored else mask)


class PersonTracker:
    """Follows the people in successive frames of one size."""

    def __init__(
        self, segmenter: PersonSegmenter, shape: Sequence[int], expected: Sequence[Detection] = ()
    ) -> None:
        self.segmenter, self.blobs = segmenter, BlobFinder(segmenter.device)
        self.whole = np.array([0, 0, shape[1], shape[0]], float)
        self.found = list(expected)
        self.frames_since_search = FRAMES_BETWEEN_SEARCHES

    def find(self, frame: DeviceArray, *, after_gap: bool = False) -> list[Detection]:
        known = _merged([box for each in self.found if (box := each.bounds()) is not None])
        boxes = [each.box for each in self.found]
        if len(known) < len(boxes):
            boxes = [self._around(each) for each in known]
        followed = (self._zoom(frame, box, CRISP_TO_GO_ON) for box in boxes)
        self.found = [each for each in followed if each]
        self.frames_since_search += 1
        is_lost = len(self.found) < max(len(boxes), 1)
        if is_lost or after_gap or self.frames_since_search > FRAMES_BETWEEN_SEARCHES:
            self._search(frame)
        return self.found

    def _search(self, frame: DeviceArray) -> None:
        """Add whoever is not inside a known box."""
        self.frames_since_search = 0
        overview = self.segmenter.look(frame, self.whole)
        mask = self.segmenter.device.upload((overview.mask > 0.5) * np.uint8(255))
        largest_first = sorted(self.blobs.boxes(mask), key=lambda blob: -blob[4])
        places = [
            overview.to_frame([x, y, x + width, y + height])
            for x, y, width, height, area in largest_first
            if area > SMALLEST_PERSON * mask.size
        ]
        for place in _merged(places):
            if any(_share_inside(place, each.box) > 0.9 for each in self.found):
                continue
            person = self._zoom(frame, self._around(place), CRISP_TO_BEGIN)
            if person and self._holds_in_a_mirror(frame, person):
                self.found.append(person)
        is_crisp = places and overview.crispness > CRISP_TO_BEGIN
        if not self.found and is_crisp and self._holds_in_a_mirror(frame, overview):
            self.found.append(overview)

    def _holds_in_a_mirror(self, frame: DeviceArray, person: Detection) -> bool:
        mirrored = self.segmenter.look(frame, person.box, mirrored=True)
        return bool(mirrored.mask[person.mask > 0.9].mean() > LEAST_AGREEMENT)

    def _zoom(self, frame: DeviceArray, box: Box, least_crispness: float) -> Detection | None:
        """Look again until the box fits the person, who may reach out of it."""
        best = None
        for _ in range(MOST_LOOKS):
            seen = self.segmenter.look(frame, box)
            is_crisp = seen.crispness > least_crispness
            bounds = seen.bounds()
            if bounds is None or _area(bounds) < SMALLEST_PERSON * _area(self.whole):
                break
            if not is_crisp and (best or _share_inside(box, self._around(bounds)) > FITTING):
                break
            best = seen if is_crisp else None
            is_cut = (np.abs(bounds - box) < 0.02 * _sides(box)) & (box != self.whole)
            if is_crisp and is_cut.any():
                bounds = bounds + is_cut * GROWTH * _sides(bounds) * (-1, -1, 1, 1)
            elif _share_inside(box, self._around(bounds)) > FITTING:
                break
            box = self._around(bounds)
        return best

    def _around(self, bounds: Box) -> Box:
        centre, (width, height) = (bounds[:2] + bounds[2:]) / 2, bounds[2:] - bounds[:2]
        reach = np.array([max(width, NARROWEST * height), max(height, NARROWEST * width)])
        reach *= 0.5 + MARGIN
        return np.concatenate([centre - reach, centre + reach]).clip(0, _sides(self.whole))


def _sides(box: Box) -> Box:
    """The width and height, twice."""
    return np.tile(box[2:] - box[:2], 2)


def _area(box: Box) -> float:
    return float(np.prod(box[2:] - box[:2]))


def _share_inside(box: Box, other: Box) -> float:
    shared = np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])
    return float(np.prod(shared.clip(0))) / _area(box)


def _merged(boxes: list[Box]) -> list[Box]:
    """Boxes that mostly overlap become one, as do all those after the first few."""
    kept: list[Box] = []
    for box in boxes:
        shares = [max(_share_inside(box, each), _share_inside(each, box)) for each in kept]
        if max(shares, default=0) > 0.5 or len(kept) == MOST_BOXES:
            other = kept.pop(int(np.argmax(shares)) if max(shares) > 0.5 else -1)
            box = np.r_[np.minimum(box[:2], other[:2]), np.maximum(box[2:], other[2:])]
        kept.append(box)
    return kept


def draw_people(
    device: Device,
    people: list[Detection],
    cells: DeviceArray,
    cell: int,
    homography: NDArray[np.float64] | None = None,
) -> None:
    """Fill `cells` with the chance of a person. `homography` leads from them to the frame."""
    cells.fill(0)
    to_frame = np.array([[cell, 0, cell / 2], [0, cell, cell / 2], [0, 0, 1]])
    to_frame = to_frame if homography is None else homography @ to_frame
    for box, mask in people:
        across, down = mask.shape[::-1] / (box[2:] - box[:2])
        to_mask = np.array([[across, 0, -box[0] * across], [0, down, -box[1] * down], [0, 0, 1]])
        matrix = device.upload((to_mask @ to_frame).astype(np.float32))
        device.launch(paste_mask, cells.shape, device.upload(mask), matrix, cells)
