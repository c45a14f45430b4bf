"""A drawn recording that is long enough to be cut, at 120, 240 and 360 s."""

import functools
from pathlib import Path

import numpy as np

from tests.footage import clip, ffmpeg

RATE, SECONDS = 10, 400
LINE = "gate=80,0,80,60"
SEAMS = 124.45, 244.45, 364.45  # where one piece's frames end, and the next one's begin
PASSES = [4.45 + 20 * n for n in range(1, 20)]  # when a walker is on the line; three are at seams
STAY = 215, 275  # someone comes, stands across the second cut, and goes


def _frames():
    ground = (
        np.random.default_rng(0).integers(70, 130, (15, 20), np.uint8).repeat(8, 0).repeat(8, 1)
    )
    for time in np.arange(RATE * SECONDS) / RATE:
        frame = ground.copy()
        walker = round(74 + 25 * ((time - 4.45 + 10) % 20 - 10)) if 10 < time < 390 else -99
        frame[16:40, max(0, walker) : max(0, walker + 12)] = 240
        stayer = round(
            np.interp(
                time, [*np.add(STAY[0], (0, 3)), *np.add(STAY[1], (-3, 0))], [-14, 70, 70, 160]
            )
        )
        frame[80:106, max(0, stayer) : max(0, stayer + 14)] = 10
        yield frame


@functools.cache
def long_clip(suffix=".mp4", encoding="-bf 0"):
    path = clip("short.mp4").with_name(f"long{abs(hash(encoding))}{suffix}")
    raw = "-f", "rawvideo", "-pix_fmt", "gray", "-s", "160x120", "-r", RATE, "-i", "pipe:0"
    coding = "-pix_fmt yuv420p -preset veryfast -qp 12 -g 20 -sc_threshold 0", encoding
    ffmpeg(*raw, *" ".join(coding).split(), path, stdin=np.array([*_frames()]).tobytes())
    return path


def tables(folder="."):
    """Options for every table."""
    Path(folder).mkdir(exist_ok=True)
    names = "objects", "events", "tracks", "crossings", "counts", "activity"
    return {name: Path(folder, f"{name}.csv") for name in names} | {"line": LINE, "interval": 60}


def flags(options):
    return [
        word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", value)
    ]


def written(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
