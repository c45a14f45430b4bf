"""Takes from a file the pictures that `steady` starts from."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from bgcli.devices import DeviceArray
from bgcli.errors import BgcliError
from bgcli.image.yuv import YuvFrames
from bgcli.media import Batch, VideoInfo, key_frames, reopen
from bgcli.models.base import Outlook, Subtractor
from bgcli.models.segmentation import Frames
from bgcli.models.steady.opening import Pictures
from bgcli.models.uploads import upload_for, wants_planes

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
_ROUNDING, _END_ROUNDING = 1e-6, 1e-7  # the second as a reader's
KEPT_BYTES = 1 << 27
"""For the opening's pictures, and again for the later ones. A preview may take both shares."""

Picture = tuple[float, Callable[[], DeviceArray]]
"""A frame's time, and what gives its cells."""


class LookAhead:
    def __init__(
        self,
        model: Subtractor,
        shrink: Callable[[Frames], DeviceArray],
        grid: tuple[int, int],
        info: VideoInfo,
        outlook: Outlook,
    ) -> None:
        """`shrink` takes frames to cells, of which there are as many as `grid` says."""
        self._model, self._shrink, self._info, self._outlook = model, shrink, info, outlook
        self._planes = wants_planes(model, info)
        self._room = max(KEPT_BYTES // (2 * 3 * math.prod(grid)), FEW_KEY_FRAMES)
        self._most_near = min(NEAR_PICTURES, self._room)

    def pictures(self, patience: float) -> tuple[Pictures, Pictures]:
        """The opening's, and far ones from as many frames as a still thing stays foreground."""
        info, whole_file = self._info, self._outlook.lasting
        start = max(info.selection.start or 0, info.segments[0].start if info.segments else 0)
        affordable = PIXELS_READ_TWICE / (info.width * info.height) / info.rate
        shortest = SHORTEST_OPENING / info.rate
        middle = start + max(min(OPENING, affordable), shortest)

        frames = min(info.frames or STRETCH / info.interval, patience)
        end = start + frames * info.interval
        most = min(WHOLE_FILE_PICTURES if whole_file else FAR_PICTURES, self._room)
        earlier: Pictures = {}
        if (since := self._outlook.since) is not None:
            since = max(since, start - patience * info.interval)
            share = max(FEW_KEY_FRAMES, round(most * (start - since) / (end - since)))
            whole = replace(info, selection=replace(info.selection, start=since))
            earlier = self._key_frames(whole, since, start, share)
            most = max(FEW_KEY_FRAMES + 2, most - share)
        keys = self._key_frames(info, middle, end, most)
        stop = middle
        if len(keys) < FEW_KEY_FRAMES:
            further = max(STRETCH if whole_file else OPENING, affordable)
            stop = max(min(end, middle + further, info.selection.end or end), middle)
        pictures = self._keep(self._read(start, middle, stop), middle, (stop - middle) / most)
        near = {time: cells for time, cells in pictures.items() if time < middle - _ROUNDING}
        far = earlier | pictures | keys
        return near, {time: far[time] for time in sorted(far) if time not in near}

    def _read(self, start: float, middle: float, stop: float) -> Iterator[Picture]:
        """Thinned to suit the opening. Going on past it spares decoding from a key frame again."""
        info, preview = self._info, self._outlook.preview
        last, frames = info.selection.end or math.inf, info.frames or math.inf
        count = min((min(middle, last) - start) / info.thinned, frames)
        step, end = math.ceil(round(count) / self._most_near), min(stop, last)
        if step <= 0:
            return
        if preview and min((end - start) / info.interval, frames) <= 2 * self._room:
            batches = preview.read(end, lambda batch: self._shrink(self._upload(batch)))
            every = (each for b in batches for each in zip(b.times, b.cells.values, strict=True))
            for time, cells in islice(every, 0, None, step):
                if time < end - _END_ROUNDING:
                    yield float(time), cells.view
            return
        step *= info.selection.step
        skim = info.selection.skim and info.selection.skim / step
        thinning = {"skim": skim} if skim else {"step": step}
        with reopen(info, threads=self._outlook.threads, start=start, end=end, **thinning) as video:
            yield from self._pictures_of(video.batches(planes=self._planes))

    def _key_frames(self, info: VideoInfo, start: float, end: float, most: int) -> Pictures:
        keys = key_frames(
            info, start, end, most, planes=self._planes, threads=self._outlook.threads
        )
        return self._keep(self._pictures_of(keys))

    def _pictures_of(self, batches: Iterable[Batch]) -> Iterator[Picture]:
        with contextlib.suppress(BgcliError):  # the run itself will come to it, and say so
            for batch in batches:
                upload = cache(partial(self._upload, batch))
                for index, time in enumerate(batch.times.tolist()):
                    yield time, partial(self._cells_of, upload, index)

    def _cells_of(self, upload: Callable[[], Frames], index: int) -> DeviceArray:
        return self._shrink(upload()[index : index + 1])[0]

    def _keep(
        self, pictures: Iterable[Picture], middle: float = 0.0, spacing: float = 0.0
    ) -> Pictures:
        """Of every frame before `middle`, and then `spacing` apart."""
        kept: Pictures = {}
        due, opening, last = middle - _ROUNDING, 0, None
        for time, cells in pictures:
            last = time, cells
            if time >= due:
                due = max(due + spacing, time)
            elif time < middle - _ROUNDING and opening < self._most_near:
                opening += 1
            else:
                continue
            kept[time] = cells()
        if last and last[0] not in kept:  # a subject may leave only at the very end
            kept[last[0]] = last[1]()
        return kept

    def _upload(self, batch: Batch) -> Frames:
        frames = upload_for(self._model, batch)
        if isinstance(frames, YuvFrames) and not self._model.takes_planes():
            return frames.to_bgr(self._model.device)
        return frames
