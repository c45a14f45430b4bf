"""Frames that a program already has, read as a video."""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Sized
from fractions import Fraction
from typing import Any

import numpy as np

from bgcli.errors import UsageError
from bgcli.media.images import in_mode, resize
from bgcli.media.pixels import Pixels, check_size
from bgcli.media.reading.buffers import Buffers
from bgcli.media.reading.header import DEFAULT_RATE
from bgcli.media.reading.info import Selection, VideoInfo
from bgcli.media.reading.reader import Batch, Video
from bgcli.media.time_of_day import TimeOfDay

Frames = Iterable[Pixels] | Iterable[tuple[float, Pixels]]
"""(H, W, 3) BGR or (H, W) uint8, each by itself or after its time in seconds."""

NAME = "the frames"
_TIMED = 9  # frames that tell the rate


class Arrays(Video):
    """They are asked for in the caller's own thread, and copied at once."""

    def __init__(
        self,
        frames: Frames,
        selection: Selection,
        fps: float | None = None,
        clock: TimeOfDay | None = None,
    ) -> None:
        super().__init__()
        self._selection = selection
        timed = self._checked(frames, fps or DEFAULT_RATE)
        first = [(time, pixels.copy()) for time, pixels in itertools.islice(timed, _TIMED)]
        if not first:
            raise UsageError("there are no frames; give at least one")
        steps = [b[0] - a[0] for a, b in itertools.pairwise(first)]
        rate = fps or (round(1 / statistics.median(steps), 6) if steps else DEFAULT_RATE)
        height, width = first[0][1].shape[:2]
        check_size(NAME, width, height)
        span = first[0][0], first[0][0] + (len(frames) / rate if isinstance(frames, Sized) else 0)
        self.info = VideoInfo(
            width,
            height,
            rate=rate,
            time_base=Fraction(1, 90_000),
            name=NAME,
            frames=selection.count([span], rate) if isinstance(frames, Sized) else None,
            selection=selection,
            clock=clock,
        )
        start, end = selection.start or -math.inf, selection.end or math.inf
        numbered = enumerate(itertools.chain(first, timed))
        later = itertools.dropwhile(lambda each: each[1][0] < start - 1e-7, numbered)
        within = itertools.takewhile(lambda each: each[1][0] < end - 1e-7, later)
        self._frames = itertools.islice(within, 0, None, selection.step)

    @staticmethod
    def _checked(frames: Iterable[Any], rate: float) -> Iterator[tuple[float, Pixels]]:
        last, shape = -math.inf, None
        for number, item in enumerate(frames):
            is_timed = isinstance(item, tuple) and len(item) == 2
            time, pixels = item if is_timed else (number / rate, item)
            if not (isinstance(pixels, np.ndarray) and _is_frame(pixels)):
                kind = getattr(pixels, "dtype", type(pixels).__name__)
                raise UsageError(
                    f"frame {number} must be uint8 pixels, (H, W, 3) BGR or (H, W); "
                    f"got {kind} {getattr(pixels, 'shape', '')}".rstrip()
                )
            if pixels.shape != (shape := shape or pixels.shape):
                raise UsageError(f"frame {number} is {pixels.shape} but the first is {shape}")
            if not (isinstance(time, int | float | np.number) and last < time < math.inf):
                raise UsageError(f"frame {number} needs a time in seconds after {last}; got {time}")
            last = float(time)
            yield last, pixels

    def batches(self, size: int | None = None, *, planes: bool = False) -> Iterator[Batch]:
        buffers = Buffers((self._batch_size(size), *self.info.frame_shape))
        while len(batch := self._read_batch(buffers, planes)):
            self.frames_read += len(batch)
            yield batch

    def read_into(self, frame: Pixels) -> tuple[int, float] | None:
        for number, (time, pixels) in self._frames:
            pixels = in_mode(pixels, "grey" if self._selection.grey else "bgr")
            frame[...] = resize(pixels, frame.shape[1], frame.shape[0])
            return number, time
        return None

    def interrupt(self) -> None:
        """Only the caller can be waiting."""

    def release(self) -> None:
        """Nothing is open."""


def _is_frame(pixels: Pixels) -> bool:
    is_shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] == 3)
    return is_shaped and pixels.dtype == np.uint8 and pixels.size > 0
