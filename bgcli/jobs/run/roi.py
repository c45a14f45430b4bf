"""The part of the picture that is watched: --roi and --ignore."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bgcli.errors import UsageError
from bgcli.media import Pixels, VideoInfo, is_image, read_image, resize

_NUMBER = re.compile(r"-?[0-9]{1,9}(\.[0-9]*)?")
_GEOMETRY = re.compile(r"([0-9]{1,9})x([0-9]{1,9})\+([0-9]{1,9})\+([0-9]{1,9})", re.IGNORECASE)


def parse_region(region: str, option: str) -> list[int]:
    """Four numbers for a rectangle (x, y, width, height), or more for a polygon's corners."""
    if match := _GEOMETRY.fullmatch(region.strip()):
        return [int(match[group]) for group in (3, 4, 1, 2)]
    fields = re.findall(r"[^\s,;()\[\]]+", region)
    if len(fields) < 4 or len(fields) % 2 or not all(map(_NUMBER.fullmatch, fields)):
        raise UsageError(
            f"{option} must be X,Y,WIDTH,HEIGHT, three or more corners X,Y,X,Y,X,Y, "
            f"or a mask image; got {region!r}"
        )
    numbers = [float(field) for field in fields]
    if 0 < max(numbers) <= 1 and "." in region:
        raise UsageError(f"{option} is in pixels, not shares of the frame; got {region!r}")
    return [round(number) for number in numbers]


def watched_pixels(roi: Sequence[str], ignore: Sequence[str], info: VideoInfo) -> Pixels | None:
    """255 where motion counts and 0 elsewhere, at the working size; None for everywhere."""
    if not roi and not ignore:
        return None
    watched = np.full((info.height, info.width), 0 if roi else 255, np.uint8)
    for region in roi:
        watched[_inside(region, "--roi", info)] = 255
    for region in ignore:
        watched[_inside(region, "--ignore", info)] = 0
    height, width = info.frame_shape[:2]
    watched = np.where(resize(watched, width, height) >= 128, np.uint8(255), np.uint8(0))
    if not watched.any():
        raise UsageError("--roi and --ignore leave no pixel to watch; widen the region")
    return watched


def _inside(region: str, option: str, info: VideoInfo) -> np.ndarray:
    if is_image(region):
        return _from_image(Path(region), option, info)
    numbers = parse_region(region, option)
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
