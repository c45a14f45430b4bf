"""A labelled grid of a video and the masks of several methods, from one decoding."""

import math
from typing import Any

import numpy as np

from bgcli.image.drawing import draw_caption
from bgcli.jobs.runner import FrameJob
from bgcli.jobs.settings import JobOptions, LookAheadOptions, ParameterOptions
from bgcli.jobs.values import words
from bgcli.media import (
    Batch,
    Pixels,
    VideoWriter,
    check_image_name,
    is_image,
    is_pattern,
    resize,
    write_image,
)
from bgcli.models import METHODS, create
from bgcli.models.base import Outlook
from bgcli.models.groups import choose_methods
from bgcli.options import REQUIRED, option

LONGEST_GRID_SIDE = 1920
GAP = 2
GAP_GREY, CAPTION_COLOUR = 70, (120, 220, 255)


class CompareSettings(LookAheadOptions, JobOptions, ParameterOptions):
    out: str = option(REQUIRED, "A video, or a picture such as grid.png.", metavar="GRID")
    algo: tuple[str, ...] = option(
        (), "May be repeated. Default: every method.", read=words(), metavar="NAME", repeated=True
    )


class CompareJob(FrameJob[CompareSettings, None, dict[str, Any]]):
    """A video gets every frame. A picture gets the one where the methods see most motion."""

    def check(self) -> None:
        group = choose_methods(self.settings.algo or list(METHODS), self.settings.parameters)
        self._models = {
            name: create(name, device=self.device, **own) for name, own in group.items()
        }
        self._names = ["input", *group]

    def start(self) -> None:
        out, outputs = self.settings.out, self.open_outputs()
        self._writer = None
        if is_image(out) and not is_pattern(out):
            check_image_name(out, "--out")
            self._picture = outputs.file(out, "--out")
            self._most_motion = -1.0
        else:
            self._writer = VideoWriter(outputs, out, self.video.info, "colour", option="--out")
        for model in self._models.values():
            ahead, threads = self.settings.look_ahead, self.settings.threads
            model.introduce(self.video.info, Outlook(ahead, threads=threads))

    def process(self, batch: Batch) -> None:
        masks = [model.apply_batch(batch.frames) for model in self._models.values()]
        moments = list(zip(batch.frames, *masks, strict=True))
        if self._writer:
            grids = [_grid(self._names, list(moment)) for moment in moments]
            self._writer.write(np.stack(grids), batch.times)
            return
        for moment in moments:
            if (motion := _agreed_motion(moment[1:])) >= self._most_motion:
                self._most_motion, self._chosen = motion, [picture.copy() for picture in moment]

    def finish(self) -> None:
        if not self._writer:
            write_image(self._picture, _grid(self._names, self._chosen))

    def result(self) -> dict[str, Any]:
        frames = self.video.frames_read
        return {"frames": frames, "device": self.device.name, "algos": list(self._models)}


def _agreed_motion(masks: tuple[Pixels, ...]) -> float:
    """A median, since one method that floods the frame says nothing about the scene."""
    return float(np.median([np.count_nonzero(mask == 255) for mask in masks]))


def _grid(names: list[str], pictures: list[Pixels]) -> Pixels:
    columns = len(pictures) if len(pictures) <= 3 else math.ceil(math.sqrt(len(pictures)))
    rows = math.ceil(len(pictures) / columns)
    height, width = pictures[0].shape[:2]
    scale = min(1, LONGEST_GRID_SIDE / max(columns * width, rows * height))
    height, width = max(round(height * scale), 1), max(round(width * scale), 1)
    shape = rows * (height + GAP) - GAP, columns * (width + GAP) - GAP, 3
    grid = np.full(shape, GAP_GREY, np.uint8)
    for place, (name, picture) in enumerate(zip(names, pictures, strict=True)):
        top, left = place // columns * (height + GAP), place % columns * (width + GAP)
        small = resize(picture, width, height)
        channels = np.moveaxis(small, -1, 0) if small.ndim == 3 else [small] * 3
        for channel, plane in enumerate(channels):
            grid[top : top + height, left : left + width, channel] = plane
        draw_caption(grid, left, top + height, name, CAPTION_COLOUR)
    return grid
