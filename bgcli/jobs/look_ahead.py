"""Tells `steady` about its source: the time between frames, and what a file has in store."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from itertools import islice

from bgcli.devices import DeviceArray
from bgcli.errors import BgcliError
from bgcli.image.yuv import YuvFrames
from bgcli.jobs.uploads import upload_for, wants_planes
from bgcli.media import Batch, VideoInfo, key_frames, reopen
from bgcli.models import Subtractor
from bgcli.models.steady.method import Steady

OPENING = 12.0
"""Seconds."""
SHORTEST_OPENING = 50
"""In the source's frames."""
PIXELS_READ_TWICE = 50 * 1920 * 1080
"""This shortens the opening of large frames."""
NEAR_PICTURES, FAR_PICTURES, WHOLE_FILE_PICTURES = 100, 12, 48
STRETCH = 120.0
"""Seconds, of a file of unknown length, or of one with lasting subjects and few key frames."""
FEW_KEY_FRAMES = 4
KEPT_BYTES = 1 << 27
"""For the opening's pictures, and again for the later ones."""


def introduce(
    model: Subtractor,
    info: VideoInfo,
    *,
    look_ahead: bool = True,
    lasting: bool = False,
    threads: int | None = None,
) -> None:
    """Prepare a new model for a source. `lasting` subjects stay, however still they are.

    Later pictures are taken from as long as a still thing stays foreground.
    """
    model.prepare(info.frame_shape)
    if isinstance(model, Steady):
        model.interval = info.interval
        if lasting:
            model.patience = math.inf
        if look_ahead and info.repeatable:
            with model.device.current():
                _Preview(model, info, threads).show()


class _Preview:
    def __init__(self, model: Steady, info: VideoInfo, threads: int | None) -> None:
        self._model, self._info, self._threads = model, info, threads
        self._planes = wants_planes(model, info)
        self._room = max(KEPT_BYTES // (2 * math.prod(model.cells_shape)), FEW_KEY_FRAMES)

    def show(self) -> None:
        info, model = self._info, self._model
        start = max(info.selection.start or 0, info.pieces[0].start if info.pieces else 0)
        affordable = PIXELS_READ_TWICE / (info.width * info.height) / info.rate
        shortest = SHORTEST_OPENING / info.rate
        middle = start + max(min(OPENING, affordable), shortest)
        near = self._read(start, middle, NEAR_PICTURES)

        whole_file = model.absorb_frames == math.inf
        frames = min(info.frames or STRETCH / info.interval, model.absorb_frames)
        end = start + frames * info.interval
        most = min(WHOLE_FILE_PICTURES if whole_file else FAR_PICTURES, self._room)
        far = self._keep(key_frames(info, middle, end, most, planes=self._planes), most)
        if len(far) < FEW_KEY_FRAMES:
            end = min(end, middle + max(STRETCH if whole_file else OPENING, affordable))
            far += self._read(middle, end, most)
        if near:
            model.learn_opening(near, far)

    def _read(self, start: float, end: float, most: int) -> list[DeviceArray]:
        """The cells of up to `most` frames, evenly spaced."""
        info, most = self._info, min(most, self._room)
        end = min(end, info.selection.end or end)
        count = min((end - start) / info.interval, info.frames or math.inf)
        step = info.selection.step * math.ceil(round(count) / most)
        skim = info.selection.skim and info.selection.skim / max(step, 1)
        thinning = {"skim": skim} if skim else {"step": step}

        def batches() -> Iterator[Batch]:
            with reopen(info, threads=self._threads, start=start, end=end, **thinning) as video:
                yield from video.batches(planes=self._planes)

        return self._keep(batches(), most) if step > 0 else []

    def _keep(self, batches: Iterable[Batch], most: int) -> list[DeviceArray]:
        kept: list[DeviceArray] = []
        cells = (each for batch in batches for each in self._cells(batch))
        with contextlib.suppress(BgcliError):  # the run itself will come to it, and say so
            kept.extend(islice(cells, most))
        return kept

    def _cells(self, batch: Batch) -> DeviceArray:
        model = self._model
        frames = upload_for(model, batch)
        if isinstance(frames, YuvFrames) and not model.takes_planes():
            frames = frames.to_bgr(model.device)
        return model.shrink(frames)
