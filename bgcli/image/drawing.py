"""Boxes, lines and captions on a BGR or YUV picture. Only the pixels under them are touched."""

from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from bgcli.image.yuv import YuvPicture, yuv_of
from bgcli.media import Pixels

Colour = tuple[int, int, int]
Canvas: TypeAlias = Pixels | YuvPicture


class _Layer(NamedTuple):
    samples: Pixels  # (rows, columns, channels)
    step: int  # pixels to a sample
    colour: NDArray[Any]
    black: int


def _layers(picture: Canvas, colour: Colour) -> list[_Layer]:
    if not isinstance(picture, YuvPicture):
        return [_Layer(picture, 1, np.array(colour), 0)]
    levels, blacks = (yuv_of(each, picture.matrix) for each in (colour, (0, 0, 0)))
    return [
        _Layer(plane[..., None], step, np.array([level]), black)
        for plane, step, level, black in zip(picture.planes, (1, 2, 2), levels, blacks, strict=True)
    ]


def line_width(picture: Canvas) -> int:
    return max(1, round(max(picture.shape[:2]) / 640))


def text_size(picture: Canvas) -> int:
    return max(10, int(max(picture.shape[:2])) // 64)


def draw_box(picture: Canvas, x: int, y: int, width: int, height: int, colour: Colour) -> None:
    for samples, step, ink, _ in _layers(picture, colour):
        rows = slice(max(0, y) // step, -(-(y + height) // step))
        box = samples[rows, max(0, x) // step : -(-(x + width) // step)]
        edge = -(-line_width(picture) // step)
        box[:edge] = box[-edge:] = box[:, :edge] = box[:, -edge:] = ink


def draw_path(picture: Canvas, points: NDArray[np.float64], colour: Colour) -> None:
    """Join (N, 2) points of x and y."""
    along = np.concatenate([[0], np.abs(np.diff(points, axis=0)).max(axis=1).cumsum()])
    steps = np.arange(along[-1] + 1)
    draw_points(picture, np.column_stack([np.interp(steps, along, at) for at in points.T]), colour)


def draw_points(picture: Canvas, points: NDArray[np.float64], colour: Colour) -> None:
    xs, ys = np.rint(points.T).astype(int)
    thickness = np.arange(line_width(picture))
    rows = np.clip(ys[:, None, None] + thickness[:, None], 0, picture.shape[0] - 1)
    columns = np.clip(xs[:, None, None] + thickness, 0, picture.shape[1] - 1)
    for samples, step, ink, _ in _layers(picture, colour):
        samples[rows // step, columns // step] = ink


def outline_of(pixels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The (N, 2) points of x and y along the inside of a region's edge."""
    padded = np.pad(pixels, 1)
    interior = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    return np.argwhere(pixels & ~interior)[:, ::-1].astype(np.float64)


def draw_caption(picture: Canvas, x: int, bottom: int, text: str, colour: Colour) -> None:
    """Dark text on a coloured strip that stands on `bottom`, moved to fit in the picture."""
    paper = np.hstack([_glyph(character, text_size(picture)) for character in f" {text} "])
    top = max(0, bottom - len(paper))
    left = max(0, min(x, picture.shape[1] - paper.shape[1]))
    for samples, step, ink, black in _layers(picture, colour):
        shades = paper[::step, ::step, None]
        strip = samples[top // step :, left // step :][: len(shades), : shades.shape[1]]
        strip[...] = black + shades[: len(strip), : strip.shape[1]] * (ink - black) // 255


@cache
def _glyph(character: str, size: int) -> Pixels:
    """255 for paper and 0 for ink."""
    font = ImageFont.load_default(size)
    cell = Image.new("L", (max(1, round(font.getlength(character))), round(size * 1.25)), 255)
    ImageDraw.Draw(cell).text((0, 0), character, 0, font)
    return np.asarray(cell)
