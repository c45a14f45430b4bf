"""The matte's speed on a drawn clip: frames in memory, the whole command, and PyMatting.

    python -m benchmarks.matting_speed [--width 1920] [--frames 120] [--threads N] [--model FILE]

The PyMatting row needs `pip install pymatting`. Each figure is the best of three rounds.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import bgcli
from benchmarks.matting_accuracy import trimap_of
from benchmarks.matting_scenes import Clip, draw_figure, draw_room, film
from bgcli.devices import get_device
from bgcli.matting.alignment import PlateFitter
from bgcli.matting.settings import MatteParameters
from bgcli.media import Outputs, VideoInfo, VideoWriter, write_image

COMMANDS = (
    "--plate plate.png --replace behind.png --out out.mp4",
    "--replace behind.png --out out.mp4",
    "--plate plate.png --replace blur --out out.mp4",
    "--plate plate.png --replace in.mp4 --out out.mp4",
    "--plate plate.png --alpha alpha.mp4",
    "--plate plate.png --out out.webm",
    "--plate plate.png --out out.mov",
)


def report(name: str, frames: int, work: Callable[[], object]) -> None:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) / frames)
    print(f"{name:56}{1 / min(times):9.2f} frames/s{min(times) * 1000:9.2f} ms", flush=True)


def pymatting(clip: Clip, trimap: np.ndarray) -> None:
    from pymatting import estimate_alpha_cf, estimate_foreground_ml

    frame = clip.frames[0] / 255
    estimate_foreground_ml(frame, estimate_alpha_cf(frame, trimap))


def time_commands(clip: Clip, threads: int | None, model: Path | None) -> None:
    count, height, width, _ = clip.frames.shape
    with tempfile.TemporaryDirectory() as folder:
        with Outputs() as outputs:
            writer = VideoWriter(
                outputs, Path(folder, "in.mp4"), VideoInfo(width, height), "colour"
            )
            writer.write(clip.frames, np.arange(count) / 25)
        write_image(Path(folder, "plate.png"), clip.plate)
        write_image(Path(folder, "behind.png"), draw_room(1280, 720, seed=1))
        start = [sys.executable, "-m", "bgcli", "matte", "in.mp4", "--quiet"]
        start += ["--threads", str(threads)] if threads else []
        start += ["--model", str(model.resolve())] if model else []
        for line in COMMANDS:
            report(
                line, count, partial(subprocess.run, start + line.split(), cwd=folder, check=True)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=1920)
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--model", type=Path, help="in place of the default segmenter")
    options = parser.parse_args()
    width, height, count = options.width, options.width * 9 // 16, options.frames
    clip = film(draw_figure(width, height), draw_room(width, height), np.linspace(-0.3, 0.3, count))
    device = get_device("auto", options.threads)
    print(f"{width}x{height}, {count} frames, {device.hardware()}")

    call = partial(bgcli.matte, clip.frames, plate=clip.plate, replace="green", device=device)
    report("bgcli.matte, frames in memory", count, partial(call, model=options.model))
    report("the same, with the plate alone", count, partial(call, model="none"))
    fitter = PlateFitter(device, clip.plate, MatteParameters(align=False))
    frames = device.upload(clip.frames)
    report("exposure fit", count, lambda: [fitter.follow(frame) for frame in frames])
    if importlib.util.find_spec("pymatting"):
        trimap = trimap_of(clip.frames[0], clip.plate)
        report(
            "PyMatting, closed-form alpha and colour, given a trimap",
            1,
            partial(pymatting, clip, trimap),
        )
    time_commands(clip, options.threads, options.model)


if __name__ == "__main__":
    main()
