"""The empty scene and where things moved in it, from any length of video in fixed memory."""

import io
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from bgcli.devices import Device
from bgcli.media import VideoInfo
from bgcli.media.reading.info import Gap
from bgcli.tracking.grid import Grid
from bgcli.writers.base import Analysis, Writer
from bgcli.writers.stills import Size, Still, median_of, shown_size, still_of

_SPANS, _FEWEST = 12, 3
_KEPT_SIDE = 1280
_RANGE = 50  # the scale is logarithmic down to this part of its top, and linear below
_FAINTEST = 0.04  # the place on it of whatever moved at all
_PLACES = 0, 0.25, 0.5, 0.75, 1
_COLOURS = (40, 70, 225), (140, 50, 215), (230, 60, 130), (255, 150, 40), (255, 245, 90)
_TICKS = 0.1, 0.3, 1, 3, 10, 30, 60, 180, 600, 1800, 3600, 10_800, 36_000, 108_000, 360_000
_TICK_ROOM = 0.13  # of the scale's length


class _Sample(NamedTuple):
    share: float
    still: Still


class Glance(NamedTuple):
    """A survey of a few minutes, as an index keeps it."""

    start: float
    end: float
    frames: int
    share: float
    """Of the picture that moved in the quietest frame."""
    picture: bytes
    """The empty scene, as a JPEG."""
    heat: NDArray[np.uint32]
    """For each cell, in how many frames it was foreground."""


class Survey(Writer):
    """The scene is the median of the quietest frames of some spans, which double as they fill."""

    def __init__(self, info: VideoInfo, grid: Grid, device: Device) -> None:
        self._info, self._grid, self._device = info, grid, device
        self._number: int | None = None
        self.clear()

    def clear(self) -> None:
        self._samples: list[_Sample] = []
        self._frames, self._offered, self._span = 0, 0, 1
        self._counts = np.zeros(self._grid.cells[::-1], np.uint32)  # as a glance's heat
        self.start, self.end = math.inf, 0.0

    def write(self, found: Analysis) -> None:
        times, labels = found.batch.times, found.labels
        assert labels is not None
        skipped = self._skipped_before(found.batch.numbers)
        end = float(times[-1]) + self._info.interval
        self._extend(float(times[0]), end, len(times) + int(skipped.sum()))
        for index in np.flatnonzero(skipped).tolist():
            self._counts += (labels[index] == 255) * np.uint32(skipped[index])
        if len(moving := labels[found.shares > 0]):
            self._counts += (moving == 255).sum(axis=0, dtype=np.min_scalar_type(len(moving)))
        for index, share in enumerate(found.shares.tolist()):
            if (place := self._place_for(share)) is not None:
                still = still_of(found.batch, index, self._info, self._device)
                self._samples[place:] = [_Sample(share, still)]

    def _skipped_before(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        """A sample stands for the frames that the gate passed over."""
        info = self._info
        steps = np.diff(numbers, prepend=numbers[0] if self._number is None else self._number)
        self._number = int(numbers[-1])
        skipped = np.rint(steps / (info.interval * info.rate) - 1).clip(0)
        return np.asarray(skipped * bool(info.selection.shortest), np.int64)

    def include(self, glance: Glance) -> None:
        """In place of its frames."""
        self._extend(*glance[:3])
        self._counts += glance.heat
        if (place := self._place_for(glance.share)) is not None:
            with Image.open(io.BytesIO(glance.picture), formats=["JPEG"]) as picture:
                still = Still([np.ascontiguousarray(np.asarray(picture)[..., ::-1])])
            self._samples[place:] = [_Sample(glance.share, still)]

    def glance(self) -> Glance:
        self.scene(shown_size(self._info, _KEPT_SIDE)).save(
            file := io.BytesIO(), "JPEG", quality=80
        )
        share = min(sample.share for sample in self._samples)
        return Glance(self.start, self.end, self._frames, share, file.getvalue(), self._counts)

    def _extend(self, start: float, end: float, frames: int) -> None:
        self.start, self.end, self._frames = min(self.start, start), end, self._frames + frames

    def _place_for(self, share: float) -> int | None:
        """Among the samples, if the next picture is to be one."""
        if self._offered == _SPANS * self._span:
            pairs = zip(self._samples[::2], self._samples[1::2], strict=True)
            self._samples = [min(pair, key=lambda sample: sample.share) for pair in pairs]
            self._span *= 2
        place, self._offered = self._offered // self._span, self._offered + 1
        return place if place == len(self._samples) or share < self._samples[place].share else None

    @property
    def is_empty(self) -> bool:
        """A live run may be stopped before its first frame."""
        return not self._frames

    @property
    def gaps(self) -> list[Gap]:
        return [gap for gap in self._info.gaps if self.start < gap.start and gap.end < self.end]

    def scene(self, size: Size) -> Image.Image:
        """A busy road's is made from all the samples, and a room's from its empty spells."""
        samples = sorted(self._samples, key=lambda sample: sample.share)
        most = 2 * samples[:_FEWEST][-1].share
        count = sum(sample.share <= most for sample in samples)
        count = min(count, len(samples) - 1) | 1  # an even one would darken it
        return median_of([sample.still for sample in samples[:count]]).image(size)

    def heat(self, size: Size) -> Image.Image:
        """A layer for the scene, which is clear where nothing moved."""
        counts = self._counts.astype(np.float32)
        levels = 255 * np.maximum(_place(counts / max(counts.max(), 1)), _FAINTEST * (counts > 0))
        grid, (rows, columns) = self._grid, counts.shape
        width, height = min(grid.width / grid.across, columns), min(grid.height / grid.down, rows)
        cells = Image.fromarray(levels.round().astype(np.uint8))
        layer = cells.resize(size, Image.Resampling.BILINEAR, (0, 0, width, height))
        places = np.linspace(0, 1, 256)
        opacity = np.interp(places, (0, _FAINTEST, 1), (0, 120, 205))
        layer.putpalette(
            np.column_stack([heat_colours(256), opacity]).astype("u1").tobytes(), "RGBA"
        )
        return layer

    def ticks(self) -> list[tuple[float, str]]:
        """Places from 0 to 1 along the heat's scale, and the time in motion at each."""
        if not (most := int(self._counts.max())):
            return []
        unrecorded = sum(gap.end - gap.start for gap in self.gaps)
        longest = most * (self.end - self.start - unrecorded) / self._frames
        ticks = [(1.0, _duration(longest))]
        for seconds in reversed(_TICKS):
            place = float(_place(seconds / longest))
            if _TICK_ROOM / 2 < place < ticks[0][0] - _TICK_ROOM:
                ticks.insert(0, (round(place, 3), _duration(seconds)))
        return ticks


def _place(share: ArrayLike) -> np.ndarray:
    return np.asarray(np.log1p(np.multiply(share, _RANGE)) / math.log1p(_RANGE))


def heat_colours(count: int) -> np.ndarray:
    """(count, 3) RGB, from the least to the most."""
    places = np.linspace(0, 1, count)
    channels = [np.interp(places, _PLACES, channel) for channel in np.transpose(_COLOURS)]
    return np.column_stack(channels).astype(np.uint8)


def _duration(seconds: float) -> str:
    units = ("h", 3600), ("min", 60)
    name, length = next((unit for unit in units if seconds >= unit[1]), ("s", 1))
    return f"{float(f'{seconds / length:.2g}'):g} {name}"
