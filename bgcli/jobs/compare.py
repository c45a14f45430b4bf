"""A labelled grid of a video and the masks of several methods, from one decoding."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from bgcli.image.drawing import draw_caption
from bgcli.media import (
    Name,
    Outputs,
    Pixels,
    Video,
    VideoWriter,
    check_image_name,
    is_image,
    is_pattern,
    resize,
    write_image,
)
from bgcli.models import Subtractor

LONGEST_GRID_SIDE = 1920
GAP = 2
GAP_GREY, CAPTION_COLOUR = 70, (120, 220, 255)


def write_comparison(
    video: Video,
    models: Mapping[str, Subtractor],
    outputs: Outputs,
    out: Name,
    report: Callable[[int, int | None], None],
) -> None:
    """A video gets every frame. A picture gets the one where the methods see most motion."""
    names = ["input", *models]
    is_picture = is_image(out) and not is_pattern(out)
    if is_picture:
        check_image_name(out, "--out")
        path = outputs.file(out, "--out")
    else:
        writer = VideoWriter(outputs, out, video.info, "colour", option="--out")
    most_motion, chosen = -1.0, []
    for batch in video.batches():
        masks = [model.apply_batch(batch.frames) for model in models.values()]
        moments = list(zip(batch.frames, *masks, strict=True))
        if is_picture:
            for moment in moments:
                if (motion := _agreed_motion(moment[1:])) >= most_motion:
                    most_motion, chosen = motion, [picture.copy() for picture in moment]
        else:
            writer.write(np.stack([_grid(names, list(each)) for each in moments]), batch.times)
        report(video.frames_read, video.info.frames)
    if is_picture:
        write_image(path, _grid(names, chosen))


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
