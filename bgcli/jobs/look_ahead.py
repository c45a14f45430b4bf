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
from bgcli.models.segmentation import Frames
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
_ROUNDING = 1e-6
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
                _Preview(model, info, threads).show(whole_file=lasting)


class _Preview:
    def __init__(self, model: Steady, info: VideoInfo, threads: int | None) -> None:
        self._model, self._info, self._threads = model, info, threads
        self._planes = wants_planes(model, info)
        self._room = max(KEPT_BYTES // (2 * math.prod(model.cells_shape)), FEW_KEY_FRAMES)
        self._most_near = min(NEAR_PICTURES, self._room)

    def show(self, *, whole_file: bool) -> None:
        info, model = self._info, self._model
        start = max(info.selection.start or 0, info.pieces[0].start if info.pieces else 0)
        affordable = PIXELS_READ_TWICE / (info.width * info.height) / info.rate
        shortest = SHORTEST_OPENING / info.rate
        middle = start + max(min(OPENING, affordable), shortest)

        frames = min(info.frames or STRETCH / info.interval, model.absorb_frames)
        end = start + frames * info.interval
        most = min(WHOLE_FILE_PICTURES if whole_file else FAR_PICTURES, self._room)
        keys = self._keep(key_frames(info, middle, end, most, planes=self._planes))
        stop = middle
        if len(keys) < FEW_KEY_FRAMES:
            further = max(STRETCH if whole_file else OPENING, affordable)
            stop = max(min(end, middle + further, info.selection.end or end), middle)
        pictures = self._keep(self._read(start, middle, stop), middle, (stop - middle) / most)
        near = [cells for time, cells in pictures.items() if time < middle - _ROUNDING]
        later = dict(islice(pictures.items(), len(near), None)) | keys
        if near:
            model.learn_opening(near, [later[time] for time in sorted(later)])

    def _read(self, start: float, middle: float, stop: float) -> Iterator[Batch]:
        """Thinned to suit the opening. Going on past it spares decoding from a key frame again."""
        info, last = self._info, self._info.selection.end or math.inf
        count = min((min(middle, last) - start) / info.interval, info.frames or math.inf)
        step = info.selection.step * math.ceil(round(count) / self._most_near)
        if step > 0:
            skim = info.selection.skim and info.selection.skim / step
            thinning = {"skim": skim} if skim else {"step": step}
            stretch = {"start": start, "end": min(stop, last)}
            with reopen(info, threads=self._threads, **stretch, **thinning) as video:
                yield from video.batches(planes=self._planes)

    def _keep(
        self, batches: Iterable[Batch], middle: float = 0.0, spacing: float = 0.0
    ) -> dict[float, DeviceArray]:
        """Cells by their times: of every frame before `middle`, and then `spacing` apart."""
        kept: dict[float, DeviceArray] = {}
        model, due, opening = self._model, middle - _ROUNDING, 0
        with contextlib.suppress(BgcliError):  # the run itself will come to it, and say so
            for batch in batches:
                frames = None
                for index, time in enumerate(batch.times.tolist()):
                    if time >= due:
                        due = max(due + spacing, time)
                    elif time < middle - _ROUNDING and opening < self._most_near:
                        opening += 1
                    else:
                        continue
                    frames = self._upload(batch) if frames is None else frames
                    kept[time] = model.shrink(frames[index : index + 1])[0]
        return kept

    def _upload(self, batch: Batch) -> Frames:
        frames = upload_for(self._model, batch)
        if isinstance(frames, YuvFrames) and not self._model.takes_planes():
            return frames.to_bgr(self._model.device)
        return frames
