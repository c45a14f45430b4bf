"""How each model's speed changes with threads, the frames' size, and grey frames.

    python benchmarks/scaling.py VIDEO

Each figure is nanoseconds a pixel through `apply_batch`: the median of alternating rounds.
"""

import sys
from functools import partial
from statistics import median

import numpy as np

import bgcli
from bgcli.jobs.bench import footage
from bgcli.jobs.bench.contest import seconds_of
from bgcli.media import Pixels, resize
from bgcli.models import METHODS
from bgcli.models.base import BATCH

WARM_UP, ROUNDS = 4, 5  # in batches
SIZES = {"320x240": (320, 240), "1080p": (1920, 1080), "4K": (3840, 2160)}


def cost(algo: str, frames: Pixels, thread_counts: tuple[int, ...]) -> list[float]:
    short_training = {"initialization_frames": BATCH} if algo == "gmg" else {}
    models = [bgcli.create(algo, device="cpu", threads=n, **short_training) for n in thread_counts]
    times = [
        [seconds_of(partial(model.apply_batch, batch), model.device) for model in models]
        for batch in np.split(frames, WARM_UP + ROUNDS)
    ]
    pixels = BATCH * frames.shape[1] * frames.shape[2]
    return [median(column) / pixels * 1e9 for column in zip(*times[WARM_UP:], strict=True)]


def main(video: str) -> None:
    source = footage.stretch(footage.read(video, 100), 0, (WARM_UP + ROUNDS) * BATCH)
    cells: dict[str, dict[str, str]] = {algo: {} for algo in METHODS}
    for name, size in SIZES.items():
        frames = np.stack([resize(frame, *size) for frame in source])
        for algo, row in cells.items():
            one, *two = cost(algo, frames, (1, 2) if name == "1080p" else (1,))
            row[name] = f"{one:.1f}"
            if two:
                row["1080p grey"] = f"{cost(algo, frames[..., 1].copy(), (1,))[0]:.1f}"
                row["two threads"] = f"{one / two[0]:.1f}x"
    print("| |", " | ".join(next(iter(cells.values()))), "|")
    for algo, row in cells.items():
        print("|", " | ".join([algo, *row.values()]), "|")


if __name__ == "__main__":
    main(sys.argv[1])
