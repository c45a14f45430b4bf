"""Lets the API take pixels wherever the command takes a file."""

import os
from typing import Any

import numpy as np

from bgcli.errors import UsageError
from bgcli.media import Pixels, Selection, Source, Video, open_video
from bgcli.media.reading.arrays import Arrays


def check_pixels(pixels: object, argument: str, ranks: tuple[int, ...]) -> Pixels:
    got = f"a {type(pixels).__name__}"
    if isinstance(pixels, np.ndarray):
        got = f"{pixels.dtype} {pixels.shape}"
        is_colour = pixels.ndim in ranks and pixels.shape[-1] == 3
        if is_colour and pixels.dtype == np.uint8 and pixels.size:
            return pixels
    shapes = " or ".join("(H, W, 3)" if rank == 3 else "(T, H, W, 3)" for rank in ranks)
    raise UsageError(f"{argument} must be a path or uint8 BGR pixels, {shapes}; got {got}")


def open_footage(
    source: Source | Pixels, argument: str, *, scale: float = 1.0, **options: Any
) -> Video:
    """`options` are those of `open_video`."""
    names = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(name, str | os.PathLike) for name in names):
        return open_video(names, scale=scale, **options)  # type: ignore[arg-type]
    pixels = check_pixels(source, argument, (3, 4))
    if options.get("start") is not None or options.get("end") is not None:
        raise UsageError("start and end are for files; slice the array instead")
    return Arrays(pixels.reshape(-1, *pixels.shape[-3:]), Selection(scale=scale))
