"""Masks, the cut-out foreground, and what the model has learnt."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bgcli.devices import Device
from bgcli.kernels.image import painting
from bgcli.kernels.language import Kernel
from bgcli.media import Outputs, Pixels, Times, VideoInfo, VideoWriter, can_hold, write_image
from bgcli.media.writing.outputs import writing
from bgcli.writers.base import Analysis, Writer


def paint(cpu: Device, kernel: Kernel, frames: Pixels, masks: Pixels, channels: int) -> Pixels:
    pictures = np.empty((*masks.shape, channels), np.uint8)
    cpu.launch(kernel, masks.shape, frames.reshape(*masks.shape, -1), masks, pictures)
    return pictures


class Masks(Writer):
    def __init__(self, outputs: Outputs, name: str, info: VideoInfo) -> None:
        self._video = VideoWriter(outputs, name, info, "mask", option="--out")

    def write(self, found: Analysis) -> None:
        self._video.write(found.masks, found.batch.times)

    def add_encoded(self, path: Path, times: Times) -> None:
        self._video.add_encoded(path, times)


class Cutout(Writer):
    def __init__(self, outputs: Outputs, name: str, info: VideoInfo, cpu: Device) -> None:
        clear = can_hold(name, "alpha") and name != "-"
        self._cpu, self._channels = cpu, 4 if clear else 3
        self._video = VideoWriter(
            outputs, name, info, "alpha" if clear else "colour", option="--cutout"
        )

    def write(self, found: Analysis) -> None:
        frames, times = found.batch.frames, found.batch.times
        self._video.write(
            paint(self._cpu, painting.cut_out, frames, found.masks, self._channels), times
        )


class BackgroundImage(Writer):
    def __init__(self, outputs: Outputs, name: str, draw: Callable[[], Pixels]) -> None:
        self._path, self.draw = outputs.file(name, "--background"), draw
        self._name = name

    def finish(self) -> None:
        with writing(self._name):
            write_image(self._path, self.draw())


class BackgroundVideo(Writer):
    """It must be given one frame at a time, since a model holds only its latest background."""

    def __init__(
        self, outputs: Outputs, name: str, info: VideoInfo, background: Callable[[], Pixels]
    ) -> None:
        self._video = VideoWriter(outputs, name, info, "colour", option="--background")
        self._background = background

    def write(self, found: Analysis) -> None:
        self._video.write(self._background()[None], found.batch.times)


class SavedModel(Writer):
    def __init__(self, outputs: Outputs, name: str, save: Callable[[BinaryIO], None]) -> None:
        self._path, self._save = outputs.file(name, "--save-model"), save
        self._name = name

    def finish(self) -> None:
        with writing(self._name), self._path.open("wb") as file:
            self._save(file)
