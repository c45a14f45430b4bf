"""Long runs in pieces, on Linux with two cores or more: python -m benchmarks.pieces VIDEO [PART...]

VIDEO is busy footage. A minute of it is encoded as a camera would, and repeated. The parts are
small and large (320x240 and 1080p), masks (small, with --out), index and kills.
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from imageio_ffmpeg import get_ffmpeg_exe

from benchmarks.commands import RUN, cost_of
from bgcli.index.file import Index

FFMPEG = get_ffmpeg_exe(), "-v", "error", "-y"
SIZES = {"small": ("320x240", "400k"), "large": ("1920x1080", "5M")}
COUNTING = "--line", "a=0,70%,100%,70%", "--counts", "counts.csv", "--events", "events.csv"
# It runs the command, with the given length of pieces, and notes the CPU time of its own process.
MEASURED = """
import json, os, sys
from bgcli.cli.app import execute
from bgcli.media.reading import cuts
cuts.SECONDS = float(sys.argv[1]) or cuts.SECONDS
status = execute(sys.argv[2:])
json.dump(sum(os.times()[:2]), open("own.json", "w"))
sys.exit(status)
"""


def footage(video: Path, size: str, minutes: int) -> str:
    name, (sides, rate) = f"{size}{minutes}.mp4", SIZES[size]
    if not Path(minute := f"{size}.mp4").exists():
        coding = f"-an -t 60 -s {sides} -r 25 -preset veryfast -bf 0 -g 50 -b:v {rate}"
        cost_of(*FFMPEG, "-stream_loop", -1, "-i", video, *coding.split(), minute)
    cost_of(*FFMPEG, "-stream_loop", minutes - 1, "-i", minute, "-c", "copy", name)
    return name


def on_cores(places: slice, source: str, *options: object, seconds: float = 0):
    """Its cost, and the CPU time of its own process."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[places]))
    Path(cores).mkdir(exist_ok=True)
    command = sys.executable, "-c", MEASURED, seconds, *RUN[3:], Path(source).absolute(), *options
    cost = cost_of("env", "-C", cores, "taskset", "-c", cores, *command)
    return cost, json.loads(Path(cores, "own.json").read_text())


def scaling(source: str, *outputs: str) -> None:
    """The two kinds of run on one core go side by side, since a shared machine's speed wanders."""
    cost_of(*RUN, source, "--end", 10, *outputs)  # which compiles
    with ThreadPoolExecutor() as threads:
        unbroken = threads.submit(on_cores, slice(0, 1), source, *outputs, seconds=1e9)
        (cut, _), (whole, _) = on_cores(slice(1, 2), source, *outputs), unbroken.result()
    (one, _), (two, own) = (on_cores(slice(count), source, *outputs) for count in (1, 2))
    print(
        f"{source} {outputs[-2]}: one core {one}, two {two}: {one.wall / two.wall:.2f} times as "
        f"fast, with {own / two.cpu:.1%} in the parent. Side by side, pieces {cut}, one pass "
        f"{whole}: {cut.cpu / whole.cpu:.2f} times the CPU time",
        flush=True,
    )


def lengthened(path: str, hours: int) -> str:
    """An index whose tracks are repeated, which is all that a new line reads."""
    with (
        Index.open(Path(path), path) as short,
        Index.create(Path("day.db"), "", is_draft=True) as day,
    ):
        day.describe(short.about())
        tables = [*short.tracks()]
        frames, tracks = sum(len(t.frames) for t in tables), sum(len(t.ends) for t in tables)
        for turn in range(hours * 3600 * 25 // frames):
            for table in tables:
                stamps, objects, ends = (each.copy() for each in table[:3])
                stamps["number"] += turn * frames
                stamps["time"] += turn * frames / 25
                objects["track"] += turn * tracks
                ends["track"] += turn * tracks
                day.put_tracks(table._replace(frames=stamps, objects=objects, ends=ends))
    return "day.db"


def answers(source: str) -> None:
    cost_of(*RUN, source, "--end", 10, *COUNTING)
    plain, kept = (cost_of(*RUN, source, *COUNTING, *more) for more in ((), ("--index", "in.db")))
    print(f"a run {plain}; with --index {kept}, which has {Path('in.db').stat().st_size >> 20} MiB")
    for index in "in.db", lengthened("in.db", 24):
        line = "--line", "b=0,50%,100%,50%", "--counts", "counts.csv", "--interval", "15m"
        cost = min((cost_of(*RUN, index, *line) for _ in range(3)), key=lambda each: each.wall)
        total = sum(int(row.split(",")[4]) for row in Path("counts.csv").read_text().split()[1:])
        print(f"a new line from {index}, which {total} cross: {cost}, {cost.peak:.0f} MiB")


def kills(source: str, count: int = 20) -> None:
    """Each time that a run gets to its end between two kills, its outputs are compared."""
    command = [*map(str, RUN), source, "-q", "--objects", "out/o.csv", "--out", "out/m.mp4"]

    def outputs() -> dict[str, bytes]:
        found = {path.name: path.read_bytes() for path in Path("out").iterdir()}
        shutil.rmtree("out")
        Path("out").mkdir()
        return found

    Path("out").mkdir()
    whole = cost_of(*command)
    right, moments, alike = outputs(), random.Random(0), []
    while count or not alike or any(Path("out").iterdir()):
        run = subprocess.Popen(command, process_group=0)
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(moments.uniform(0, whole.wall / 2) if count else None)
        if run.returncode is None:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
            count -= 1
            time.sleep(0.1)
        else:
            alike.append(run.returncode == 0 and outputs() == right)
    print(f"after 20 kills, {sum(alike)} of {len(alike)} finished runs gave the same bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("parts", nargs="*", default=[*SIZES, "masks", "index", "kills"])
    parser.add_argument("--minutes", type=int, default=20)
    asked = parser.parse_intermixed_args()
    video = asked.video.absolute()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in asked.parts:
            source = footage(video, part if part in SIZES else "small", asked.minutes)
            if part in SIZES:
                scaling(source, *COUNTING)
            elif part == "masks":
                scaling(source, "--out", "mask.mp4")
            else:
                (answers if part == "index" else kills)(source)


if __name__ == "__main__":
    main()
