"""Activity as a chart, from any length of video in fixed memory."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bgcli.media import Outputs, Times, VideoInfo, format_time, write_image
from bgcli.media.writing.outputs import writing
from bgcli.tracking.tables import Rows
from bgcli.writers.base import Writer

_BINS = 8192
_SIZE = (1200, 300)
_LEFT, _TOP, _RIGHT, _BOTTOM = 70, 36, 1160, 264
_TICK_SECONDS = (0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_INK, _GRID, _QUIET, _MOVING = "#333333", "#e4e4e4", "#a9b4c0", "#1f6fc5"


class Peaks:
    """Keeps the greatest share in each span of time, so that a short event stays visible."""

    def __init__(self, info: VideoInfo) -> None:
        self._peaks, self._gaps = np.full(_BINS, np.nan), info.gaps
        self._span = self._interval = info.interval
        self.start, self.end = math.inf, 0.0

    def add(self, times: Times, shares: Times) -> None:
        self.start, self.end = min(self.start, times[0]), times[-1] + self._interval
        while self.end - self.start >= self._span * (_BINS - 1):
            halved = np.fmax(self._peaks[::2], self._peaks[1::2])
            self._peaks = np.concatenate([halved, np.full(_BINS // 2, np.nan)])
            self._span *= 2
        bins = ((times - self.start) / self._span + 1e-6).astype(int)
        np.fmax.at(self._peaks, bins, shares)

    def columns(self, count: int) -> np.ndarray:
        used = max(1, round((self.end - self.start) / self._span))
        for gap in self._gaps:
            if self.start < gap.start < self.end:
                first = math.ceil((gap.start - self.start) / self._span - 1e-6)
                self._peaks[first : first + 2] = np.fmax(self._peaks[first : first + 2], 0)
        filled = np.maximum.accumulate(np.arange(_BINS) * ~np.isnan(self._peaks))
        peaks = self._peaks[filled][:used]  # a frame lasts until the next one
        return np.maximum.reduceat(peaks, np.arange(count) * used // count)


class Timeline(Writer):
    def __init__(self, outputs: Outputs, name: str, info: VideoInfo, min_share: float) -> None:
        self._name, self._path = name, outputs.file(name, "--activity")
        self._min_share, self._peaks = min_share, Peaks(info)

    def note(self, frames: Rows) -> None:
        self._peaks.add(frames["time"], frames["share"])

    def finish(self) -> None:
        chart = Image.new("RGB", _SIZE, "white")
        pen = ImageDraw.Draw(chart)
        pen.font = ImageFont.load_default(13)
        pen.text((_LEFT, 10), "Share of the picture that moves", _INK)
        if self._peaks.end > self._peaks.start:
            columns = self._peaks.columns(_RIGHT - _LEFT)
            top = _round_up(max(columns.max(), 2 * self._min_share, 1e-4))
            self._draw_axes(pen, top)
            for x, share in enumerate(columns, _LEFT):
                if share > 0:
                    y = _BOTTOM - max(1, round(share / top * (_BOTTOM - _TOP)))
                    pen.line((x, y, x, _BOTTOM), _MOVING if share >= self._min_share else _QUIET)
        with writing(self._name):
            write_image(self._path, np.asarray(chart)[..., ::-1])

    def _draw_axes(self, pen: ImageDraw.ImageDraw, top: float) -> None:
        for part in (0, 0.25, 0.5, 0.75, 1):
            y = _BOTTOM - part * (_BOTTOM - _TOP)
            pen.line((_LEFT, y, _RIGHT, y), _GRID if part else _INK)
            pen.text((_LEFT - 8, y), f"{100 * top * part:.4g}%", _INK, anchor="rm")
        length = self._peaks.end - self._peaks.start
        hours = 3600 * math.ceil(length / 36_000)
        step = next((step for step in _TICK_SECONDS if length / step <= 10), hours)
        for tick in range(
            math.ceil(self._peaks.start / step), math.floor(self._peaks.end / step) + 1
        ):
            x = _LEFT + (tick * step - self._peaks.start) / length * (_RIGHT - _LEFT)
            label = format_time(tick * step)
            pen.line((x, _BOTTOM, x, _BOTTOM + 4), _INK)
            pen.text((x, _BOTTOM + 8), label if step < 1 else label[:-4], _INK, anchor="mt")


def _round_up(share: float) -> float:
    unit = 10.0 ** math.floor(math.log10(share))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= share * 0.999999)
