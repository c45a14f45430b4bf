"""TIFF stacks, whose own description says which axis is time."""

import bisect
import contextlib
import itertools
import logging
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from bgcli.errors import BgcliError, UsageError
from bgcli.media.images import open_image, stored_values
from bgcli.media.levels import Values
from bgcli.media.pixels import check_size

_UNNAMED = "IQ"  # tifffile's letters for a plain run of pages
_MOST_CHANNELS = 16  # programs that are told nothing call every page a channel
_PLAIN = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
_PALETTE = tifffile.PHOTOMETRIC.PALETTE


class _Complaints(logging.Handler):
    """tifffile reads what it can of a broken file, and tells only its log."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.heard = False

    def emit(self, record: logging.LogRecord) -> None:
        self.heard = True


class Stack:
    """Slices are projected by their maximum. With `slices_are_time`, a lone axis is time."""

    def __init__(self, path: Path, resources: contextlib.ExitStack, slices_are_time: bool) -> None:
        self._path, self._resources = path, resources
        self.notes: list[str] = []
        self._pillow: Any = None
        complaints = _Complaints()
        tifffile.logger().addHandler(complaints)
        resources.callback(tifffile.logger().removeHandler, complaints)
        with self._reading():
            self._file = resources.enter_context(tifffile.TiffFile(path))
            first, *others = self._file.series
        stated = (self._file.imagej_metadata or {}).get("images", 0)
        found = sum(series.size // series.keyframe.size for series in self._file.series)
        self.broken = complaints.heard or found < stated
        self._key = key = first.keyframe
        check_size(str(path), key.imagewidth, key.imagelength)
        # A program that appends to a file leaves a series for each call.
        alike = [s for s in others if (s.keyframe.shape, s.dtype) == (key.shape, first.dtype)]
        self._series = [first] if self._file.is_ome else [first, *alike]
        if self._file.is_ome and alike:
            self.notes.append(f"{path} holds {1 + len(alike)} series: taking the first")
        self._pages = [self._arranged(series, slices_are_time) for series in self._series]
        self._starts = [0, *itertools.accumulate(map(len, self._pages))]
        self.channels = self._pages[0].shape[1]
        if self._pages[0].shape[2] > 1:
            self.notes.append(f"{path}: taking the brightest of {self._pages[0].shape[2]} slices")
        if self.channels > 1:
            self.notes.append(f"{path}: taking {self.channels} channels as red, green and blue")

    def _arranged(self, series: Any, slices_are_time: bool) -> Values:
        """The numbers of a series' pages, by time, channel and slice."""
        sizes, pages = list(series.shape), series.size // self._key.size
        while sizes and math.prod(sizes[:-1]) >= pages:
            sizes.pop()  # these axes lie within a page
        axes, numbers = series.axes[: len(sizes)], np.arange(pages).reshape(sizes)
        times = [n for n, axis in enumerate(axes) if axis == "T"]
        times = times or [n for n, axis in enumerate(axes) if axis in _UNNAMED][:1]
        if not times and pages > 1:
            # ImageJ calls the frames of every plain stack slices, and means nothing by it.
            described = self._file.imagej_metadata
            plain = axes == "Z" and described is not None and not described.get("hyperstack")
            if len(axes) == 1 and (
                plain or slices_are_time or (axes == "C" and pages > _MOST_CHANNELS)
            ):
                times = [0]
            elif "Z" in axes:
                raise UsageError(
                    f"{self._path} holds slices and no time axis ({series.axes}); save it with "
                    "frames, or give --fps if its slices are frames"
                )
        channels = [n for n, axis in enumerate(axes) if axis == "C" and n not in times]
        order = [*times, *channels]
        numbers = numbers.transpose(*order, *(n for n in range(len(axes)) if n not in order))
        shape = [math.prod(sizes[n] for n in group) for group in (times, channels)]
        return numbers.reshape(*shape, -1)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, number: int) -> list[Values]:
        """A frame's channels."""
        index = bisect.bisect_right(self._starts, number) - 1
        series, pages = self._series[index], self._pages[index][number - self._starts[index]]
        with self._reading():
            return [np.fmax.reduce([self._page(series, int(n)) for n in row]) for row in pages]

    def _page(self, series: Any, number: int) -> Values:
        key = series.keyframe
        in_a_row = series.dataoffset is not None and key.bitspersample > 1
        if series.is_truncated or (key.photometric in _PLAIN and in_a_row):
            self._file.filehandle.seek(series.dataoffset + number * key.nbytes)
            kind = self._file.byteorder + series.dtype.char
            values = self._file.filehandle.read_array(kind, key.size).reshape(key.shape)
        elif key.photometric in _PLAIN:
            values = series[number].asarray(maxworkers=1)
        elif key.photometric == _PALETTE:  # Pillow 13 drops a palette that pages share
            key = series[number].aspage()  # and each may have its own
            values = key.asarray(maxworkers=1)
        else:
            return self._in_another_colour_space(series[number].index)
        return _upright(_pixels(values, key), key.tags.valueof("Orientation", 1))

    def _in_another_colour_space(self, index: int) -> Values:
        self._pillow = self._pillow or self._resources.enter_context(open_image(self._path))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Overlapping tag data")  # such as one shared profile
            self._pillow.seek(index)
            return stored_values(self._pillow)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BgcliError:
            raise
        except Exception as error:  # each codec and parser has errors of its own
            raise BgcliError(f"cannot read {self._path}: {error}; use an intact copy") from None


def _pixels(values: Values, page: Any) -> Values:
    """Grey or BGR, from a page's stored samples."""
    if "S" in page.axes:
        values = np.moveaxis(values, page.axes.index("S"), -1)
        values = values[..., 2::-1] if values.shape[-1] > 2 else values[..., 0]
    if page.photometric == _PALETTE:
        return np.asarray(page.colormap[::-1].T >> 8, np.uint8).take(values, axis=0)
    if values.dtype == bool:
        return values * np.uint8(255)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and values.dtype == np.uint8:
        return 255 - values
    return values


def _upright(values: Values, orientation: int) -> Values:
    if orientation in (3, 4, 6, 7):
        values = values[::-1]
    if orientation in (2, 3, 7, 8):
        values = values[:, ::-1]
    return values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
