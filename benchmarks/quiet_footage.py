"""Draws long, quiet recordings on a real camera's picture, with visits at known times."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_NOISE = 4.0  # grey levels
_DRIFT = 120.0  # seconds; other periods are multiples, so that repeats join


class Visit(NamedTuple):
    start: float
    end: float
    height: float  # as a share of the picture's
    opacity: float
    colour: tuple[int, int, int]  # YUV
    path: np.ndarray  # from and to, as shares of the picture's sides


def random_visits(count: int, seconds: float, apart: float, seed: int) -> list[Visit]:
    """From a speck to a near walker, from a trace to solid, at any place and phase."""
    rng, visits = np.random.default_rng(seed), []
    for number in range(count):
        start = (number + rng.uniform(0.5, 0.7)) * apart
        height, opacity = np.exp(rng.uniform(np.log([0.015, 0.12]), np.log([0.5, 1.6])))
        first = rng.uniform(0.05, 0.95, 2)
        aim = rng.uniform(0.05, 0.95, 2) - first
        way = min(1.0, rng.uniform(0.5, 2.5) * height * seconds / np.hypot(*aim))
        colour = rng.integers(16, 236), *rng.normal(128, 12, 2).astype(int)
        path = np.array([first, first + way * aim])
        visits.append(Visit(start, start + seconds, height, min(opacity, 1), colour, path))
    return visits


def _planes(clip: Path, size: tuple[int, int], span: slice) -> list[list[np.ndarray]]:
    """Forward and then backward, so that a repeat has no jump."""
    with av.open(clip) as file:
        frames = itertools.islice(file.decode(video=0), span.start, span.stop)
        packed = [f.reformat(*size, "yuv420p", interpolation="AREA").to_ndarray() for f in frames]
    return [_split(each) for each in packed + packed[-2:0:-1]]


def _split(packed: np.ndarray) -> list[np.ndarray]:
    height = len(packed) * 2 // 3
    return [packed[:height], *packed[height:].reshape(2, height // 2, -1)]


def _paint(planes: list[np.ndarray], visit: Visit, time: float) -> None:
    part = (time - visit.start) / (visit.end - visit.start)
    centre = visit.path[0] + part * (visit.path[1] - visit.path[0])
    for plane, value in zip(planes, visit.colour, strict=True):
        (x, y), radius = centre * plane.shape[::-1], visit.height * len(plane) / 2
        box = np.s_[
            max(0, int(y - radius) - 1) : int(y + radius) + 2,
            max(0, int(x - radius / 2) - 1) : int(x + radius / 2) + 2,
        ]
        rows, columns = (np.arange(n)[own] for n, own in zip(plane.shape, box, strict=True))
        down, across = (rows[:, None] - y) / radius, (columns - x) / radius * 2.2
        cover = ((1 - np.hypot(down, across)) * radius / 2 + 0.5).clip(0, 1) * visit.opacity
        folds = 14 * np.sin(7 * down + 3 * across) if plane is planes[0] else 0
        plane[box] = (plane[box] + cover * (value + folds - plane[box].astype(float))).clip(0, 255)


def _clock(time: float, height: int) -> np.ndarray:
    font, seconds = ImageFont.load_default(height // 24), int(time) + 13 * 3600 + 58 * 60
    text = f"2026-05-31 {seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    step = height // 40
    picture = Image.new("L", (step * len(text), height // 18))
    for place, letter in enumerate(text):
        ImageDraw.Draw(picture).text((place * step, 0), letter, 235, font)
    return np.asarray(picture)


def _frames(
    camera: Path, size: tuple[int, int], rate: int, visits: list[Visit], tree: Path | None
) -> Iterator[np.ndarray]:
    (width, height), rng = size, np.random.default_rng(0)
    ground = np.concatenate([p.ravel() for p in _planes(camera, size, slice(0, 1))[0]])
    leaves = _planes(tree, (width // 8 * 4, height // 8 * 4), slice(None)) if tree else None
    noise = rng.normal(0, _NOISE if tree else _NOISE / 2, 4 * width * height).round().astype("i2")
    across = np.linspace(-1, 1, width)
    for number in itertools.count():
        time = number / rate
        planes = _split(packed := ground.reshape(-1, width).copy())
        for plane, part in zip(
            planes, leaves[number % len(leaves)] if leaves else (), strict=False
        ):
            plane[-len(part) :, : part.shape[1]] = part
        for visit in visits:
            if visit.start <= time < visit.end:
                _paint(planes, visit, time)
        luma = planes[0].astype(np.int16)
        if tree:  # the light rises and falls, and not alike on both sides
            phase = 2 * math.pi * time / _DRIFT
            gain = 0.8 + 0.15 * math.sin(phase / 3) + 0.05 * math.sin(phase) * (1 + across)
            luma = luma * (128 * gain + rng.random()).astype(np.int16) >> 7
        luma += noise[(at := rng.integers(3 * luma.size)) : at + luma.size].reshape(luma.shape)
        planes[0][...] = luma.clip(0, 255)
        if number % rate == 0:
            clock = _clock(time, height)
        corner = planes[0][-2 * len(clock) : -len(clock), -clock.shape[1] - 16 : -16]
        np.maximum(corner, clock, out=corner)
        yield packed


def draw(
    name: str,
    camera: Path,
    size: tuple[int, int],
    rate: int,
    seconds: float,
    visits: list[Visit],
    tree: Path | None = None,
) -> str:
    """It has a running clock and fresh noise. With a `tree` in one quarter, the light drifts."""
    with av.open(name, "w") as file:
        shape = f"keyint={2 * rate}:min-keyint={2 * rate}:scenecut=0:bframes=0"
        stream = file.add_stream("libx264", rate, {"preset": "superfast", "x264-params": shape})
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.thread_type, codec.bit_rate = "AUTO", round(0.05 * size[0] * size[1] * rate)
        frames = _frames(camera, size, rate, visits, tree)
        for number, packed in zip(range(round(seconds * rate)), frames, strict=False):
            frame = av.VideoFrame.from_ndarray(packed, "yuv420p")
            frame.pts = number
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return name
