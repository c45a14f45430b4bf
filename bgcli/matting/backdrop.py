"""What `--replace` puts behind the subject: a colour, the blurred room, a picture or a video."""

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path

import numpy as np
from PIL import ImageColor

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.errors import UsageError
from bgcli.image.blur import gaussian_blur
from bgcli.kernels.image.resize import stretch_across, stretch_down
from bgcli.kernels.matte.backdrop import interleave
from bgcli.matting.footage import open_footage
from bgcli.matting.grids import GridFilters
from bgcli.media import Name, Pixels, VideoInfo, is_stream

LOOP_BYTES = 256 << 20
"""A clip up to this size is decoded once, however often it loops."""


class Backdrop(ABC):
    files: tuple[Path, ...] = ()

    def __init__(self, device: Device, info: VideoInfo) -> None:
        self.device, self.scratch = device, Scratch(device)
        self.height, self.width = info.frame_shape[:2]

    @abstractmethod
    def at(self, time: float, plate: DeviceArray) -> DeviceArray:
        """The picture `time` seconds after the first frame, valid until the next call."""

    def close(self) -> None:  # noqa: B027
        """Stop what is being read."""

    def _stretch(
        self, picture: DeviceArray, across: float, down: float, centred: bool
    ) -> DeviceArray:
        """`picture` enlarged by these factors, and cropped to the frame."""
        height, width, _ = picture.shape
        if (height, width, across, down) == (self.height, self.width, 1, 1):
            return picture
        left = round((width * across - self.width) / 2) * centred
        top = round((height * down - self.height) / 2) * centred
        wide = self.scratch("wide", (height, self.width, 3), np.uint8)
        full = self.scratch("full", (self.height, self.width * 3), np.uint8)
        self.device.launch(stretch_across, wide.shape[:2], picture, wide, left, 1 / across)
        self.device.launch(stretch_down, full.shape, wide.reshape(height, -1), full, top, 1 / down)
        return full.reshape(self.height, self.width, 3)


class Blur(Backdrop):
    """Blurs the plate, not the frame, so the subject leaves no halo in it."""

    def __init__(self, device: Device, info: VideoInfo, radius: float) -> None:
        super().__init__(device, info)
        self.filters = GridFilters(device)
        deviation = radius * max(self.height, self.width) / 2
        self.cell = 8 if deviation >= 12 else 4 if deviation >= 6 else 2
        self.deviation = deviation / self.cell

    def at(self, time: float, plate: DeviceArray) -> DeviceArray:
        small = self.filters.shrink("plate", plate, self.cell)[:3]
        planes = gaussian_blur(self.device, self.scratch, small, self.deviation, cutoff=2.5)
        blurred = self.scratch("picture", (*small.shape[1:], 3), np.uint8)
        self.device.launch(interleave, small.shape[1:], planes, blurred)
        return self._stretch(blurred, self.cell, self.cell, centred=False)


class Footage(Backdrop):
    """Plays at its own speed, loops, and is cropped to fill the frame. May be one picture."""

    def __init__(self, device: Device, info: VideoInfo, source: Name | Pixels) -> None:
        super().__init__(device, info)
        with open_footage(source, "replace") as video:
            own = video.info
        self.files = tuple(own.files)
        self.squeeze = float(own.aspect / info.aspect)
        zoom = self._zoom(own.height, own.width)
        self.is_still = len(own.images) == 1 or (not own.files and own.frames == 1)
        self.frames = self._loop(source, min(zoom * max(self.squeeze, 1), 1))
        self.coming = next(self.frames)
        self.shown: DeviceArray = None

    def at(self, time: float, plate: DeviceArray) -> DeviceArray:
        due = None
        while self.coming[0] <= time + 1e-3:
            due = self.coming[1]
            self.coming = (math.inf, due) if self.is_still else next(self.frames)
        if due is not None:
            zoom = self._zoom(*due.shape[:2])
            self.shown = self._stretch(
                self.device.upload(due), zoom * self.squeeze, zoom, centred=True
            )
        return self.shown

    def close(self) -> None:
        self.frames.close()

    def _zoom(self, height: int, width: int) -> float:
        return float(max(self.height / height, self.width / (width * self.squeeze)))

    @staticmethod
    def _loop(source: Name | Pixels, scale: float) -> Generator[tuple[float, Pixels]]:
        kept: list[tuple[float, Pixels]] = []
        began, is_complete = 0.0, False
        while True:
            if is_complete:
                yield from ((began + time, frame) for time, frame in kept)
            else:
                kept, is_complete, first = [], True, None
                with open_footage(source, "replace", scale=scale) as video:
                    for batch in video.batches(1):
                        first = batch.times[0] if first is None else first
                        time, frame = float(batch.times[0] - first), batch.frames[0]
                        is_complete &= (len(kept) + 1) * frame.nbytes <= LOOP_BYTES
                        if is_complete:
                            kept.append((time, frame))
                        yield began + time, frame
                    length = time + video.info.interval
            began += length


def open_backdrop(device: Device, info: VideoInfo, replace: Name | Pixels, blur: float) -> Backdrop:
    """A file wins over a colour of the same name."""
    if isinstance(replace, str) and not os.path.isfile(replace):  # noqa: PTH113 (never raises)
        if replace.strip().lower() == "blur":
            return Blur(device, info, blur)
        if colour := parse_colour(replace):
            return Footage(device, info, np.full((1, 1, 3), colour[::-1], np.uint8))
        if not (os.path.exists(replace) or "%" in replace) or is_stream(replace):  # noqa: PTH110
            raise UsageError(
                f"--replace {replace!r:.80} is no file and no colour; give an image, a video, "
                "blur, or a colour such as green or '#00b140'"
            )
    return Footage(device, info, replace)


def parse_colour(text: str) -> tuple[int, ...] | None:
    """Red, green and blue of a CSS colour, of 0xRRGGBB or RRGGBB, or of R,G,B."""
    text = re.sub(r"^(?:0x)?(?=[0-9a-f]{6}$)", "#", text.strip().lower())
    try:
        colour = ImageColor.getrgb(f"rgb({text})" if text[:1].isdigit() else text)
    except ValueError:
        return None
    return colour if len(colour) == 3 and max(colour) <= 255 else None
