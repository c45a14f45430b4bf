"""Objects, events and activity as records, in the source's coordinates and times."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

import numpy as np

from bgcli.media import Outputs, RecordWriter, VideoInfo
from bgcli.tracking.events import Event
from bgcli.writers.base import Analysis, Objects, Writer

OBJECT_COLUMNS = "frame,time,track,x,y,width,height,area,centre_x,centre_y"
EVENT_COLUMNS = "event,start,end,peak_time,peak_share"
ACTIVITY_COLUMNS = "frame,time,share"
_DECIMALS = 6


class ObjectTable(Writer):
    def __init__(self, outputs: Outputs, name: str, info: VideoInfo, labelled: bool) -> None:
        columns = OBJECT_COLUMNS.split(",") + ["label"] * labelled
        self._records = RecordWriter(outputs, name, columns, option="--objects", live=info.live)
        self._enlarge = np.array([info.width, info.height]) / info.frame_shape[1::-1]

    def write(self, found: Analysis) -> None:
        stamps = zip(found.batch.numbers.tolist(), found.batch.times.tolist(), strict=True)
        self._records.write(
            (number, round(time, _DECIMALS), *row)
            for (number, time), objects in zip(stamps, found.objects, strict=True)
            if len(objects.blobs)
            for row in self._rows(objects)
        )

    def _rows(self, objects: Objects) -> Iterator[tuple[object, ...]]:
        blobs, enlarge = objects.blobs, self._enlarge
        corner = np.rint(blobs[:, :2] * enlarge)
        size = np.rint((blobs[:, :2] + blobs[:, 2:4]) * enlarge) - corner
        area = np.rint(blobs[:, 4] * enlarge.prod())
        whole = np.column_stack([objects.tracks, corner, size, area]).astype(np.int64)
        centre = ((blobs[:, 5:7] + 0.5) * enlarge - 0.5).round(2)  # pixels' middles are whole
        labels = [objects.labels] if objects.labels else []
        return zip(*whole.T.tolist(), *centre.T.tolist(), *labels, strict=True)


class EventTable(Writer):
    def __init__(self, outputs: Outputs, name: str, info: VideoInfo) -> None:
        columns = EVENT_COLUMNS.split(",")
        self._records = RecordWriter(outputs, name, columns, option="--events", live=info.live)

    def write(self, found: Analysis) -> None:
        self.finish(found.events)

    def finish(self, events: Sequence[Event]) -> None:
        self._records.write([round(value, _DECIMALS) for value in astuple(e)] for e in events)


class ActivityTable(Writer):
    def __init__(self, outputs: Outputs, name: str, info: VideoInfo) -> None:
        columns = ACTIVITY_COLUMNS.split(",")
        self._records = RecordWriter(outputs, name, columns, option="--activity", live=info.live)

    def write(self, found: Analysis) -> None:
        times, shares = found.batch.times.round(_DECIMALS), found.shares.round(_DECIMALS + 2)
        self._records.write(
            zip(found.batch.numbers.tolist(), times.tolist(), shares.tolist(), strict=True)
        )
