"""A second pass over a file, for an overlay that needs each frame together with its tracks."""

from collections.abc import Callable, Generator

import numpy as np

from bgcli.errors import BgcliError
from bgcli.media import Batch, Name, Outputs, Pixels, VideoInfo, reopen
from bgcli.media.writing.outputs import writing
from bgcli.tracking.analyser import Report
from bgcli.tracking.tables import Rows
from bgcli.writers.base import Analysis, Writer
from bgcli.writers.overlay import Overlay

_LENGTH = 4  # bytes


class Replay(Writer):
    """Tracks are known only after the last frame. Masks wait on the disk, and the frames are
    decoded again."""

    def __init__(
        self,
        overlay: Overlay,
        outputs: Outputs,
        name: Name,
        info: VideoInfo,
        *,
        with_masks: bool,
        threads: int | None,
        progress: Callable[[int, int | None], None] | None,
    ) -> None:
        self._overlay, self._name, self._info = overlay, name, info
        self._threads, self._progress = threads, progress
        with writing(name):
            self._masks = outputs.scratch_file() if with_masks else None
        self._frames, self._end = 0, 0.0
        self._ahead = 0  # frames that the overlay has, and lacks the tracks of
        self._again = self._read_again()
        outputs.add(self)

    def write(self, found: Analysis) -> None:
        from imagecodecs import zstd_encode

        if self._masks:
            with writing(self._name):
                for packed in (zstd_encode(mask, level=1) for mask in found.masks):
                    self._masks.write(len(packed).to_bytes(_LENGTH) + packed)

    def note(self, frames: Rows) -> None:
        self._frames, self._end = self._frames + len(frames), float(frames["time"][-1])

    def record(self, report: Report) -> None:
        for frame in report.frames:
            if not self._ahead:
                self._overlay.write(found := next(self._again))
                self._ahead = len(found.batch)
            self._ahead -= 1
            self._overlay.show([frame])

    def _read_again(self) -> Generator[Analysis]:
        if self._masks:
            self._masks.seek(0)
        end = self._end + min(float(self._info.time_base), self._info.interval) / 2
        with reopen(self._info, threads=self._threads, end=end) as video:  # it may have grown
            for batch in video.batches(planes=True):
                yield Analysis(batch, self._masks_of(batch), np.zeros(len(batch)))
                if self._progress:
                    self._progress(video.frames_read, self._frames)
        raise BgcliError(f"{self._info.name} changed while it was read; run again on a copy")

    def _masks_of(self, batch: Batch) -> Pixels:
        from imagecodecs import zstd_decode

        masks = np.zeros((len(batch), *self._info.frame_shape[:2]), np.uint8)
        for mask in masks if self._masks else ():
            assert self._masks
            packed = self._masks.read(int.from_bytes(self._masks.read(_LENGTH)))
            zstd_decode(packed, out=mask.reshape(-1))
        return masks

    def close(self) -> None:
        self._again.close()

    abort = close
