"""A drawn yard whose visitors are known."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.footage import draw, ffmpeg

WIDTH, HEIGHT, RATE, SECONDS = 192, 128, 10, 18
# The start, length, row, side and RGB of each. They go right at 30 pixels a second from column 10.
VISITS = [
    (3, 2, 12, 16, (230, 40, 30)),
    (8, 4, 80, 32, (30, 60, 230)),
    (15, 1, 20, 24, (30, 220, 40)),
]
BEEP = 9, 10  # seconds
_FOLDER = tempfile.TemporaryDirectory(prefix="bgcli-yard-")
_ENCODINGS = {
    "h264.mp4": "-c:v libx264 -g 20 -crf 12 -preset veryfast -pix_fmt yuv420p",
    "h265.mp4": "-c:v libx265 -crf 14 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=0",
    "mjpeg.avi": "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p -c:a pcm_s16le",
    "h264.ts": "-c:v libx264 -g 20 -crf 12 -preset veryfast -pix_fmt yuv420p -c:a aac",
}


def empty_yard():
    tiles = np.random.default_rng(0).integers(100, 150, (HEIGHT // 16, WIDTH // 16, 1), np.uint8)
    return tiles.repeat(16, 0).repeat(16, 1).repeat(3, 2)


def box_at(visit, time):
    start, _, row, side, _ = visit
    return 10 + round(30 * (time - start)), row, side, side


@functools.cache
def yard(encoding="h264.mp4"):
    drawn, path = Path(_FOLDER.name, "drawn.mkv"), Path(_FOLDER.name, encoding)
    if not drawn.exists():
        frames = np.stack([empty_yard()] * (RATE * SECONDS))
        for visit in VISITS:
            for number in range(visit[0] * RATE, (visit[0] + visit[1]) * RATE):
                x, y, side, _ = box_at(visit, number / RATE)
                frames[number, y : y + side, x : x + side] = visit[4][::-1]
        draw(drawn, frames, RATE)
    beep = f"aevalsrc='sin(3000*t)*between(t,{BEEP[0]},{BEEP[1]})/2':d={SECONDS}:s=16000"
    ffmpeg("-i", drawn, "-f", "lavfi", "-i", beep, *_ENCODINGS[encoding].split(), path)
    return path


def rgb(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGBA"))[..., :3].astype(int)
