"""Describes the connected regions of masks on their device, so that little comes to the host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.image.cleanup import MaskFilters
from bgcli.kernels.image import blobs, components
from bgcli.kernels.image.blobs import (
    AREA,
    BANDS,
    BLOB_FIELDS,
    BOTTOM,
    CELLS,
    CHANGED,
    COLOUR,
    COLUMNS,
    FAR,
    FIRST_PATCH,
    FRAME,
    LEFT,
    PATCH_COUNT,
    PATCH_FIELDS,
    RIGHT,
    SUM_X,
    SUM_Y,
    TOP,
    Tables,
)
from bgcli.kernels.image.components import Runs

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_CHANGE = 14  # grey levels
_LEAST_ROOM = np.array([64, 2048])  # blobs and patches


@dataclass(slots=True, eq=False)
class Blob:
    """A connected region. Places are in cells, and cell 0 reaches from 0 to 1."""

    left: float
    top: float
    right: float
    bottom: float
    area: float
    x: float  # the mean of its cells
    y: float
    changed: float  # cells whose colour has just changed
    colours: list[float]  # three channels for each band, in grey levels
    sums: Integers  # a row for each patch
    columns: int  # of patches
    level: int  # one grey level in `sums`
    label: str = ""

    @property
    def edges(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.bottom

    def mean_colour(self) -> list[float]:
        """Of its bands."""
        return [sum(self.colours[channel::3]) / BANDS for channel in range(3)]

    def patches(self) -> tuple[Floats, Floats, Floats]:
        """The (N,) areas, (N, 2) places and (N, 3) colours of the patches that it touches."""
        sums = self.sums[self.sums[:, AREA] > 0]
        areas = sums[:, AREA].astype(np.float64)
        means = sums / areas[:, None]
        return areas, means[:, SUM_X : SUM_Y + 1] + 0.5, means[:, COLOUR:] / self.level

    def skyline(self) -> tuple[list[float], list[float]]:
        """The middle of each column of patches, and about where it first has cells."""
        grid = self.sums.reshape(-1, self.columns, PATCH_FIELDS)
        first = grid[(grid[..., AREA] > 0).argmax(axis=0), np.arange(self.columns)]
        areas, side = first[:, AREA], (self.right - self.left) / self.columns
        xs = self.left + side * (np.arange(self.columns) + 0.5)
        return xs.tolist(), (first[:, SUM_Y] / areas + 0.5 - areas / side / 2).tolist()


class FrameBlobs(NamedTuple):
    blobs: list[Blob]
    """The largest first."""
    unrest: float
    """The share of the other cells that changed: noise, flicker or shake."""
    left_out: int
    """How many smaller blobs there were."""
    picture: Floats | None = None
    """(H, W, 4): each cell's colour and whether it is watched, in one frame with `--subjects`."""


class BlobFinder(MaskFilters):
    """A blob is 8-connected, and made of 255s."""

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self._room = _LEAST_ROOM
        self._anchors: DeviceArray | None = None

    def boxes(self, mask: DeviceArray) -> list[list[int]]:
        """The x, y, width, height and area of each blob in one mask, from the top."""
        rows, _ = self._measure(mask[None], 1, lambda runs, tables: None)
        left, top, right, bottom = _edges(rows)
        boxes = np.column_stack([left, top, right - left, bottom - top, rows[:, CELLS]])
        return sorted(boxes.tolist(), key=lambda box: (box[1], box))

    def describe(
        self,
        masks: DeviceArray,
        colours: DeviceArray,
        *,
        level: int = 1,
        least_area: int = 1,
        most: int | None = None,
    ) -> list[FrameBlobs]:
        """The blobs of the next (T, H, W) masks of a video, and at most `most` for each.

        `colours` is (T, H, W, channels), with `level` for one grey level.
        """
        launch = self.device.launch
        if self._anchors is None:
            with self.device.current():
                self._anchors = colours[0].copy()
        changed = self._scratch("changed", masks.shape, np.uint8)
        step = _CHANGE * level
        launch(blobs.mark_changes, masks.shape[1:], colours, self._anchors, step, changed)

        def add_patches(runs: Runs, tables: Tables) -> None:
            launch(blobs.allot_patches, tables.blobs.shape[:1], tables)
            launch(blobs.fill_patches, runs.counts.shape, runs, colours, changed, tables)

        changes = self.count_foreground(changed)
        rows, patches, changes = self._measure(masks, least_area, add_patches, changes)
        return _by_frame(rows, patches, changes, masks[0].size, level, most)

    def _measure(
        self,
        masks: DeviceArray,
        least_area: int,
        finish: Callable[[Runs, Tables], None],
        *extras: DeviceArray,
    ) -> list[Integers]:
        """Blobs, patches and the extras on the host, with one wait if the room was guessed well."""
        device = self.device
        while True:
            room = self._room
            shapes = (2,), (int(room[0]), BLOB_FIELDS), (int(room[1]), PATCH_FIELDS)
            tables = Tables(*(device.zeros(shape, np.int64) for shape in shapes))
            runs = self._connect(masks, holes=False)
            device.launch(components.add_areas, runs.counts.shape, runs)
            device.launch(blobs.number_blobs, runs.counts.shape, runs, least_area, tables)
            device.launch(blobs.bound_blobs, runs.counts.shape, runs, tables)
            finish(runs, tables)
            used, rows, patches, *rest = device.fetch([*tables, *extras])
            self._room = np.maximum(used + used // 2, np.maximum(room - room // 8, _LEAST_ROOM))
            if (used <= room).all():
                return [rows[: used[0]], patches[: used[1]].copy(), *rest]


def _edges(rows: Integers) -> tuple[Integers, Integers, Integers, Integers]:
    return FAR - rows[:, LEFT], FAR - rows[:, TOP], rows[:, RIGHT], rows[:, BOTTOM]


def _by_frame(
    rows: Integers, patches: Integers, changes: Integers, cells: int, level: int, most: int | None
) -> list[FrameBlobs]:
    if not len(rows):
        return [FrameBlobs([], share, 0) for share in (changes / cells).tolist()]
    count, frames = len(changes), rows[:, FRAME]
    bands = patches[rows[:, FIRST_PATCH, None] + np.arange(BANDS)]
    totals = bands.sum(axis=1)
    outside = cells - np.bincount(frames, totals[:, AREA], count)
    unrest = (changes - np.bincount(frames, totals[:, CHANGED], count)) / np.maximum(outside, 1)

    # Threads number the blobs in no fixed order.
    order = np.lexsort([*_edges(rows), totals[:, SUM_X], totals[:, SUM_Y], -rows[:, CELLS], frames])
    found = np.bincount(frames, minlength=count)
    kept = np.minimum(found, most or len(rows))
    order = order[np.arange(len(rows)) < np.repeat(found.cumsum() - found + kept, found)]
    rows, bands, totals = rows[order], bands[order], totals[order]

    bands = np.where(bands[..., :1] > 0, bands, totals[:, None])  # a thin blob lacks some bands
    colours = (bands[..., COLOUR:] / (level * bands[..., :1])).reshape(len(rows), -1)
    centres = totals[:, SUM_X : SUM_Y + 1] / totals[:, :1] + 0.5
    figures = np.column_stack([*_edges(rows), totals[:, AREA], centres, totals[:, CHANGED]])
    spans = rows[:, [FIRST_PATCH, PATCH_COUNT, COLUMNS]].tolist()
    described = [
        Blob(*own, colour, patches[first + BANDS : first + length], columns, level)  # type: ignore[call-arg]
        for own, colour, (first, length, columns) in zip(
            figures.tolist(), colours.tolist(), spans, strict=True
        )
    ]
    each = kept.cumsum().tolist(), kept.tolist(), unrest.tolist(), (found - kept).tolist()
    return [
        FrameBlobs(described[end - length : end], share, left_out)
        for end, length, share, left_out in zip(*each, strict=True)
    ]
