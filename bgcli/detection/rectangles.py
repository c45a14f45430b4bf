"""Integral images and the classic Haar-like features."""

import math
from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.errors import UsageError
from bgcli.image.arrays import (
    WHOLE_TYPES,
    Images,
    as_images,
    check_fits,
    check_memory,
    device_for,
    grey_of,
    scratch_for,
)
from bgcli.kernels.haar.rectangles import rectangles_of_all_sizes, rectangles_of_one_size
from bgcli.kernels.image.integral import join_bands, sum_bands
from bgcli.options import Option

PATTERNS = {
    "two-x": ((-1, 1),),
    "two-y": ((-1,), (1,)),
    "three-x": ((-1, 1, -1),),
    "three-y": ((-1,), (1,), (-1,)),
    "four": ((-1, 1), (1, -1)),
}
KIND = Option("kind", "classic", "Which features.", choices=("classic", *PATTERNS))


def integrate(device: Device, planes: DeviceArray, table: DeviceArray) -> DeviceArray:
    """Fill (N, H + 1, W + 1) `table` with the integral images of (N, H, W) `planes`."""
    count, height, _ = planes.shape
    # A CPU is quickest in one pass, and a card needs a thread for each row.
    rows, lanes = height if device.name == "cpu" else 1, device.lanes(sum_bands)
    device.launch(sum_bands, (count, height // rows, lanes), planes, table, rows, lanes)
    device.launch(join_bands, (count, table.shape[2]), table, rows)
    return table


def table_of(device: Device, scratch: Scratch, frames: DeviceArray, dtype: Any) -> DeviceArray:
    count, height, width, _ = frames.shape
    table = scratch("table", (count, height + 1, width + 1), dtype)
    return integrate(device, grey_of(device, scratch, frames), table)


def sum_type(images: Images, pixels: int) -> Any:
    """int32, unless a sum of that many pixels could overflow it."""
    return np.int32 if pixels * np.iinfo(images.frames.dtype).max < 2**31 else np.int64


def integral_image(image: Any, *, device: str | Device = "auto", threads: int | None = None) -> Any:
    """The (H + 1, W + 1) sums of all pixels above and to the left, for an image or a batch.

    Sums are int32 where a white image's would fit, and int64 otherwise.
    """
    chosen = device_for(device, threads)
    images = as_images(image, chosen, types=WHOLE_TYPES)
    height, width = images.size
    scratch = scratch_for(chosen)

    def work(frames: DeviceArray, table: DeviceArray) -> None:
        integrate(chosen, grey_of(chosen, scratch, frames), table)

    dtype = sum_type(images, height * width)
    return images.like_input(
        chosen.map_batches(work, images.frames, (height + 1, width + 1), dtype, images.batch)
    )


def haar_features(
    image: Any,
    kind: str = "classic",
    *,
    rectangle: tuple[int, int] | None = None,
    device: str | Device = "auto",
    threads: int | None = None,
) -> Any:
    """The two-, three- and four-rectangle features of a uint8 or uint16 window, or of a batch.

    `kind` is "two-x", "two-y", "three-x", "three-y", "four", or "classic" for all five in turn.
    The result lists every place and size, by row, column, height and width, as scikit-image does.
    With `rectangle`, the (width, height) of each part, it is one kind's map over all places.
    """
    kind = KIND.check(kind)
    chosen = device_for(device, threads)
    images = as_images(image, chosen, types=WHOLE_TYPES)
    if rectangle is not None:
        return images.like_input(_one_size(chosen, images, kind, rectangle))
    return images.like_input(_all_sizes(chosen, images, kind))


def _one_size(device: Device, images: Images, kind: str, rectangle: tuple[int, int]) -> Any:
    if kind not in PATTERNS:
        raise UsageError(f"a rectangle needs one kind of feature: {', '.join(PATTERNS)}")
    if np.shape(rectangle) != (2,):
        raise UsageError(f"rectangle must be (width, height), got {rectangle!r}")
    wide, high = map(Option("rectangle", 1, "", low=1).check, rectangle)
    pattern = PATTERNS[kind]
    extent = high * len(pattern), wide * len(pattern[0])
    check_fits(images.size, extent, "the image", "feature")
    dtype, scratch = sum_type(images, math.prod(extent)), scratch_for(device)

    def work(frames: DeviceArray, features: DeviceArray) -> None:
        table = table_of(device, scratch, frames, dtype)
        device.launch(rectangles_of_one_size, features.shape, table, features, pattern, high, wide)

    shape = [side - part + 1 for side, part in zip(images.size, extent, strict=True)]
    return device.map_batches(work, images.frames, shape, dtype, images.batch)


def _all_sizes(device: Device, images: Images, kind: str) -> Any:
    height, width = images.size
    patterns = list(PATTERNS.values()) if kind == "classic" else [PATTERNS[kind]]
    least = min(map(len, patterns)), min(len(pattern[0]) for pattern in patterns)
    check_fits(images.size, (2, 2) if kind == "classic" else least, "the image", "feature")
    sizes = [
        (np.arange(height, 0, -1) // len(pattern), np.arange(width, 0, -1) // len(pattern[0]))
        for pattern in patterns
    ]
    total = sum(int(heights.sum()) * int(widths.sum()) for heights, widths in sizes)
    dtype, scratch = sum_type(images, height * width), scratch_for(device)
    check_memory(
        total,
        f"features of a {width}x{height} window",
        "shrink it to a small window, or choose one rectangle size",
        items=len(images.frames),
        item_size=np.dtype(dtype).itemsize,
    )
    counts = np.stack([np.outer(*each) for each in sizes])
    starts = device.upload((counts.cumsum().reshape(counts.shape) - counts).astype(np.int32))

    def work(frames: DeviceArray, features: DeviceArray) -> None:
        table = table_of(device, scratch, frames, dtype)
        for pattern, at in zip(patterns, starts, strict=True):
            grid = (len(frames), height, width, width // len(pattern[0]))
            device.launch(rectangles_of_all_sizes, grid, table, features, pattern, at)

    return device.map_batches(work, images.frames, (total,), dtype, max(1, (1 << 22) // total))
