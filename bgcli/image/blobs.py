"""Describes the connected regions of masks on their device, so that little comes to the host."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.image.cleanup import MaskFilters
from bgcli.kernels.image import blobs, components
from bgcli.kernels.image.blobs import (
    AREA,
    BLOB_FIELDS,
    BLUR,
    BOTTOM,
    BRIGHTER_CELLS,
    CELLS,
    CHANGED,
    COLOUR,
    FAMILIAR_CELLS,
    FAR,
    FIRST_PATCH,
    FRAME,
    LEFT,
    PATCH_FIELDS,
    RIGHT,
    RIM_CELLS,
    SUM_X,
    SUM_Y,
    TOP,
    Tables,
)
from bgcli.kernels.image.components import Runs
from bgcli.kernels.image.signs import MOST_BLUR

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

SIGNS = slice(11, 14)
"""The blur of a blob's rim, and the shares of it that are familiar and brighter. All are from 0
to 1, and 0 if the model gives none."""

_CHANGE = 14  # grey levels
_LEAST_ROOM = np.array([64, 2048])  # blobs and patches
_NOTHING = np.zeros((0, 15), np.float32), np.zeros((0, PATCH_FIELDS), np.float32)


class FrameBlobs(NamedTuple):
    """A frame's connected regions. Places are in cells, and cell 0 reaches from 0 to 1."""

    blobs: Floats
    """(N, 15), the largest first: left, top, right, bottom, area, the x and y of its centroid,
    the cells whose colour has just changed, three channels in grey levels, its `SIGNS`, and its
    patches' count.
    """
    patches: Floats
    """(P, 7), blob after blob: area, x, y, changed cells, and three channels."""
    unrest: float
    """The share of the other cells that changed: noise, flicker or shake."""
    left_out: int
    """How many smaller blobs there were."""
    picture: Floats | None = None
    """(H, W, 4): each cell's colour and whether it is watched, in one frame with `--subjects`."""
    labels: Sequence[str] = ()
    """With a classifier, one for each blob."""

    def only(self, kept: NDArray[np.bool_]) -> "FrameBlobs":
        """With some of the blobs, and holding no memory of the others."""
        patches = self.patches[kept.repeat(self.blobs[:, -1].astype(np.intp))]
        labels = [*compress(self.labels, kept)]
        return self._replace(blobs=self.blobs[kept], patches=patches, labels=labels)

    def largest(self, count: int) -> "FrameBlobs":
        return self.only(np.arange(len(self.blobs)) < count)


NO_BLOBS = FrameBlobs(*_NOTHING, 0.0, 0)


def blob_tables(frames: Sequence[FrameBlobs]) -> dict[str, NDArray[Any]]:
    """All that a tracer needs of them, as a few arrays."""
    return {
        "counts": np.array([(len(each.blobs), len(each.patches)) for each in frames], np.int32),
        "unrest": np.array([each.unrest for each in frames], np.float32),
        "blobs": np.concatenate([each.blobs for each in (NO_BLOBS, *frames)]),
        "patches": np.concatenate([each.patches for each in (NO_BLOBS, *frames)]),
        "labels": np.array([label for each in frames for label in each.labels], str),
    }


def frames_of_blobs(tables: Mapping[str, NDArray[Any]]) -> list[FrameBlobs]:
    blobs, patches, labels = tables["blobs"], tables["patches"], tables["labels"].tolist()
    bounds = pairwise([(0, 0), *tables["counts"].cumsum(axis=0).tolist()])
    return [
        FrameBlobs(blobs[a:b], patches[c:d], unrest, 0, None, labels[a:b])
        for ((a, c), (b, d)), unrest in zip(bounds, tables["unrest"].tolist(), strict=True)
    ]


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
        signs: DeviceArray | None = None,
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
            if signs is not None:
                launch(blobs.add_signs, runs.counts.shape, runs, signs, masks.shape[1], tables)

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
                return [rows[: used[0]], patches[: used[1]], *rest]


def _edges(rows: Integers) -> tuple[Integers, Integers, Integers, Integers]:
    return FAR - rows[:, LEFT], FAR - rows[:, TOP], rows[:, RIGHT], rows[:, BOTTOM]


def _means(sums: Integers, level: int) -> Floats:
    """From sums over cells to the columns of `FrameBlobs.patches`."""
    means = sums / sums[:, :1]
    means[:, [AREA, CHANGED]] = sums[:, [AREA, CHANGED]]
    means[:, SUM_X : SUM_Y + 1] += 0.5
    means[:, COLOUR:] /= level
    return means.astype(np.float32)


def _signs(rows: Integers) -> Floats:
    blur = rows[:, BLUR] / (MOST_BLUR * np.maximum(rows[:, RIM_CELLS], 1))
    shares = rows[:, [FAMILIAR_CELLS, BRIGHTER_CELLS]] / rows[:, [CELLS]]
    return np.column_stack([blur, shares]).astype(np.float32)


def _by_frame(
    rows: Integers, patches: Integers, changes: Integers, cells: int, level: int, most: int | None
) -> list[FrameBlobs]:
    if not len(rows):
        return [FrameBlobs(*_NOTHING, share, 0) for share in (changes / cells).tolist()]
    rows = rows[rows[:, FIRST_PATCH].argsort()]
    count, frames = len(changes), rows[:, FRAME]
    filled = np.flatnonzero(patches[:, AREA])
    patches, firsts = patches[filled], filled.searchsorted(rows[:, FIRST_PATCH])
    totals, lengths = np.add.reduceat(patches, firsts), np.diff(firsts, append=len(patches))
    outside = cells - np.bincount(frames, totals[:, AREA], count)
    unrest = (changes - np.bincount(frames, totals[:, CHANGED], count)) / np.maximum(outside, 1)

    # Threads number the blobs in no fixed order.
    order = np.lexsort([*_edges(rows), totals[:, SUM_X], totals[:, SUM_Y], -rows[:, CELLS], frames])
    found = np.bincount(frames, minlength=count)
    kept = np.minimum(found, most or len(rows))
    order = order[np.arange(len(rows)) < np.repeat(found.cumsum() - found + kept, found)]
    firsts, lengths = firsts[order], lengths[order]
    figures = *_edges(rows[order]), _means(totals[order], level), _signs(rows[order]), lengths
    described = np.column_stack(figures).astype(np.float32)
    offsets = np.concatenate([[0], lengths.cumsum()])
    means = _means(patches[np.arange(offsets[-1]) + (firsts - offsets[:-1]).repeat(lengths)], level)
    bounds = np.concatenate([[0], kept.cumsum()])
    spans = pairwise(bounds.tolist()), pairwise(offsets[bounds].tolist())
    return [
        FrameBlobs(described[slice(*own)], means[slice(*own_patches)], share, left_out)
        for own, own_patches, share, left_out in zip(
            *spans, unrest.tolist(), (found - kept).tolist(), strict=True
        )
    ]
