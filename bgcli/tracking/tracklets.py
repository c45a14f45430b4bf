"""From blobs to tracklets: a filter for each body, gated assignment, and a fit where they touch.

The kernels in `kernels/tracking` do a frame's work. The host settles only the contested matches.
"""

from collections.abc import Sequence

import numpy as np

from bgcli.devices import Device
from bgcli.devices.base import Step
from bgcli.image.blobs import SIGNS, FrameBlobs
from bgcli.kernels.tracking import tables as columns
from bgcli.kernels.tracking.gating import gate
from bgcli.kernels.tracking.tables import BODIES, CONTESTED, LAST_NUMBER, NOW, ROWS, Footage, Work
from bgcli.kernels.tracking.tuning import Tuning
from bgcli.kernels.tracking.updating import update
from bgcli.kernels.tracking.waists import BINS
from bgcli.tracking.assignment import match
from bgcli.tracking.tables import ROW, Numbers, Rows, Scene, joined

_SPARE_BODIES = 64
_BODIES_FOR_A_BLOB = 5  # those that are unseen, hidden or sharing take room too
_SPARE_ROWS = 4096


class Follower:
    """It keeps the bodies that are in view from one block of frames to the next."""

    def __init__(self, device: Device) -> None:
        self._device, self._last_number = device, 0
        self.forget()

    def forget(self) -> None:
        self._bodies: Numbers = np.zeros((0, columns.BODY_FIELDS), np.float32)
        self._tags: Numbers = np.zeros((0, columns.BODY_TAGS), np.int32)

    def follow(
        self, frames: Sequence[FrameBlobs], times: Numbers, labels: Numbers, scene: Scene
    ) -> Rows:
        """The rows of these frames, which are counted from 0.

        `times` begins with that of the frame before them. `labels` has a number for each blob.
        """
        device, sizes = self._device, [len(frame.blobs) for frame in frames]
        if not (any(sizes) or len(self._bodies)):
            return np.zeros(0, ROW)
        footage, order = _footage(frames, sizes, np.diff(times), scene)
        first_blobs, labels, signs = footage.first_blobs, labels[order], footage.blobs[:, SIGNS]
        work = self._work(max(sizes), max(len(frame.patches) for frame in frames))
        uploaded = Footage._make([*map(device.upload, footage[:-2]), *footage[-2:]])
        steps: list[Step] = []
        for kernel in gate, update:
            device.recorder(steps).launch(kernel, (1,), uploaded, work, scene.scale, scene.tuning)
        weigh, settle = steps
        found, counts = [], device.download(work.counts)
        for index, size in enumerate(sizes):
            if not (size or counts[BODIES]):
                continue
            if counts[NOW] != index:
                counts[NOW] = index
                device.copy_in(work.counts, counts)
            weigh()
            if device.download(work.counts)[CONTESTED]:
                self._assign(work, counts[BODIES], first_blobs[index])
            settle()
            counts = device.download(work.counts)
            if counts[ROWS] > _SPARE_ROWS:
                found.append(self._take_rows(work, counts, labels, signs, scene.tuning))
        rows = joined(*found, self._take_rows(work, counts, labels, signs, scene.tuning))
        self._bodies = device.download(work.bodies)[: counts[BODIES]].copy()
        self._tags = device.download(work.tags)[: counts[BODIES]].copy()
        self._last_number = counts[LAST_NUMBER]
        rows["time"] = times[rows["frame"] + 1]
        return rows

    def _work(self, blobs: int, patches: int) -> Work:
        device, count = self._device, len(self._bodies)
        room = max(count, _BODIES_FOR_A_BLOB * blobs) + _SPARE_BODIES
        counts = np.zeros(columns.COUNTS, np.int32)
        counts[BODIES], counts[LAST_NUMBER] = count, self._last_number
        bodies, tags = (
            np.concatenate([each, np.zeros((room - count, each.shape[1]), each.dtype)])
            for each in (self._bodies, self._tags)
        )
        return Work(
            *(device.upload(counts), device.upload(bodies), device.upload(tags)),
            options=device.empty((room, columns.OPTIONS), np.int32),
            gains=device.empty((room, columns.OPTIONS), np.float32),
            groups=device.empty((blobs + 1, columns.GROUP_FIELDS), np.int32),
            members=device.empty((columns.MOST_SHARING,), np.int32),
            pool=device.empty((patches + 1, 7), np.float32),
            owners=device.empty((patches + 1,), np.int32),
            profile=device.empty((BINS,), np.float32),
            rows=device.empty((_SPARE_ROWS + room, columns.ROW_FIELDS), np.float32),
            row_tags=device.empty((_SPARE_ROWS + room, columns.ROW_TAGS), np.int32),
        )

    def _assign(self, work: Work, count: int, first_blob: int) -> None:
        options, gains, tags = map(self._device.download, (work.options, work.gains, work.tags))
        bodies, places = np.nonzero(gains[:count] > 0)
        blobs = options[bodies, places]
        chosen = match(bodies, blobs - first_blob, gains[bodies, places])
        tags[:count, columns.BLOB] = -1
        tags[bodies[chosen], columns.BLOB] = blobs[chosen]
        self._device.copy_in(work.tags, tags)

    def _take_rows(
        self, work: Work, counts: Numbers, labels: Numbers, signs: Numbers, tuning: Tuning
    ) -> Rows:
        figures = self._device.download(work.rows)[: counts[ROWS]]
        tags = self._device.download(work.row_tags)[: counts[ROWS]]
        counts[ROWS] = 0
        self._device.copy_in(work.counts, counts)
        rows = np.zeros(len(tags), ROW)
        rows["box"], rows["area"] = figures[:, : columns.AREA], figures[:, columns.AREA]
        rows["centre"] = figures[:, columns.X : columns.Y + 1]
        rows["step"] = figures[:, columns.STEP_X : columns.STEP_Y + 1]
        rows["changed"], rows["apart"] = figures[:, columns.CHANGED], figures[:, columns.APART]
        rows["waist"] = figures[:, columns.WAIST]
        rows["trust"] = np.where(rows["view"] == columns.SHARED, figures[:, columns.TRUST], 1)
        rows["shade"] = figures[:, columns.SHADE]
        rows["colours"] = figures[:, columns.PART_COLOURS :]
        rows["frame"], rows["body"], rows["parent"], rows["neighbour"], blobs, rows["view"] = tags.T
        stands_out = (rows["waist"] < tuning.waist) & (rows["apart"] > tuning.near)
        rows["seen"] = np.where(
            rows["view"] == columns.SHARED, stands_out, figures[:, columns.VISIBLE] > 0.5
        )
        rows["label"] = np.where(rows["view"] == columns.WHOLE, labels[blobs], 0)
        rows["blur"], rows["familiar"], rows["brighter"] = signs[blobs].T
        return rows


def _footage(
    frames: Sequence[FrameBlobs], sizes: list[int], elapsed: Numbers, scene: Scene
) -> tuple[Footage, Numbers]:
    """With the order in which it has the frames' blobs."""
    blobs = np.concatenate([frame.blobs for frame in frames])
    ends = blobs[:, -1].astype(np.int32).cumsum()
    offsets = np.arange(len(frames)).repeat(sizes) * (scene.width + 1.0)
    order = np.argsort(offsets + blobs[:, columns.LEFT], kind="stable")
    blobs, ends = blobs[order], ends[order]
    footage = Footage(
        np.minimum(elapsed, scene.tuning.gap).astype(np.float32),  # no prediction is worth more
        np.array([frame.unrest for frame in frames], np.float32),
        np.cumsum([0, *sizes], dtype=np.int32),
        blobs,
        (np.maximum.accumulate(offsets + blobs[:, columns.RIGHT]) - offsets).astype(np.float32),
        np.column_stack([ends - blobs[:, -1].astype(np.int32), ends]).astype(np.int32),
        np.concatenate([frame.patches for frame in frames]),
        float(scene.width),
        float(scene.height),
    )
    return footage, order
