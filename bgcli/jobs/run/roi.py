"""The part of the picture that is watched: --roi and --ignore."""

import re
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bgcli.errors import UsageError
from bgcli.media import Pixels, VideoInfo, is_image, read_image, resize

_NUMBER = re.compile(r"-?[0-9]{1,9}(\.[0-9]*)?%?")
_GEOMETRY = re.compile(r"([0-9]{1,9})x([0-9]{1,9})\+([0-9]{1,9})\+([0-9]{1,9})", re.IGNORECASE)


def coordinates(text: str, option: str, size: tuple[int, int]) -> list[float]:
    """Numbers that are x and y by turns, in pixels or as percentages. Empty if one is no number."""
    fields = re.findall(r"[^\s,;()\[\]]+", re.sub(r"\s+%", "%", text))
    if not all(map(_NUMBER.fullmatch, fields)):
        return []
    numbers = [float(field.removesuffix("%")) for field in fields]
    if 0 < max(numbers, default=0) <= 1 and "." in text and "%" not in text:
        raise UsageError(f"{option} is in pixels or percentages, such as 50%; got {text!r}")
    return [
        number * side / 100 if field.endswith("%") else number
        for field, number, side in zip(fields, numbers, cycle(size))
    ]


def parse_region(region: str, option: str, size: tuple[int, int]) -> list[int]:
    """Four numbers for a rectangle (x, y, width, height), or more for a polygon's corners."""
    if match := _GEOMETRY.fullmatch(region.strip()):
        return [int(match[group]) for group in (3, 4, 1, 2)]
    numbers = coordinates(region, option, size)
    if len(numbers) < 4 or len(numbers) % 2:
        raise UsageError(
            f"{option} must be X,Y,WIDTH,HEIGHT, three or more corners X,Y,X,Y,X,Y, "
            f"or a mask image; got {region!r}"
        )
    if len(numbers) == 4:  # round the edges, so that halves of a frame make the whole
        x, y, width, height = numbers
        return [round(x), round(y), round(x + width) - round(x), round(y + height) - round(y)]
    return [round(number) for number in numbers]


def watched_pixels(roi: Sequence[str], ignore: Sequence[str], info: VideoInfo) -> Pixels | None:
    """255 where motion counts and 0 elsewhere, at the working size; None for everywhere."""
    if not roi and not ignore:
        return None
    watched = np.full((info.height, info.width), 0 if roi else 255, np.uint8)
    for region in roi:
        watched[inside(region, "--roi", info)] = 255
    for region in ignore:
        watched[inside(region, "--ignore", info)] = 0
    height, width = info.frame_shape[:2]
    watched = np.where(resize(watched, width, height) >= 128, np.uint8(255), np.uint8(0))
    if not watched.any():
        raise UsageError("--roi and --ignore leave no pixel to watch; widen the region")
    return watched


def inside(region: str, option: str, info: VideoInfo) -> np.ndarray:
    if is_image(region):
        return _from_image(Path(region), option, info)
    numbers = parse_region(region, option, (info.width, info.height))
    if len(numbers) == 4:
        x, y, width, height = numbers
        if width < 1 or height < 1:
            raise UsageError(f"{option} {region} has no area; give X,Y,WIDTH,HEIGHT")
        xs, ys = [x, x + width], [y, y + height]
    else:
        xs, ys = numbers[::2], numbers[1::2]
    if min(xs + ys) < 0 or max(xs) > info.width or max(ys) > info.height:
        raise UsageError(
            f"{option} {region} spans x {min(xs)} to {max(xs)} and y {min(ys)} to {max(ys)}, "
            f"outside the {info.width}x{info.height} frame; use the source's own pixels"
        )
    canvas = Image.new("1", (info.width, info.height))
    if len(numbers) == 4:
        ImageDraw.Draw(canvas).rectangle((xs[0], ys[0], xs[1] - 1, ys[1] - 1), fill=1)
    else:
        ImageDraw.Draw(canvas).polygon(numbers, fill=1)
    return np.asarray(canvas)


def _from_image(path: Path, option: str, info: VideoInfo) -> np.ndarray:
    """The bright part; or in a picture painted on a transparent layer, the painted part."""
    pixels = read_image(path, "bgra")
    if pixels.shape[:2] != (info.height, info.width):
        raise UsageError(
            f"{option} {path} is {pixels.shape[1]}x{pixels.shape[0]} but the video is "
            f"{info.width}x{info.height}; draw it on a frame of this video"
        )
    opaque, brightness = pixels[..., 3] >= 128, pixels[..., :3].max(axis=2)
    brightest = brightness[opaque].max(initial=0)  # masks of 0 and 1 are common too
    if brightest == 0 and not opaque.all():
        return np.asarray(opaque)
    return np.asarray(opaque & (brightness > brightest // 2))
