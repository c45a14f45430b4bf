"""Whole commands beside what they replace, in alternating rounds.

    python benchmarks/commands.py VIDEO [PART...]

The parts are decoding, whole, start, batch, memory, features and scan.
VIDEO is any real footage; the inputs are made from it. Each figure is the best of the rounds.
`scan` needs `--dvr-scan PATH`.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from imageio_ffmpeg import get_ffmpeg_exe

from bgcli.media.writing.formats import encoding_of

BGCLI = [sys.executable, "-m", "bgcli"]
RUN = [*BGCLI, "run", "--device", "cpu", "--overwrite"]
USUAL_SCRIPT = """
import sys, cv2
algo, source, target = sys.argv[1:]
model = {"gsoc": cv2.bgsegm.createBackgroundSubtractorGSOC,
         "steady": cv2.bgsegm.createBackgroundSubtractorGSOC,
         "mog2": cv2.createBackgroundSubtractorMOG2}[algo]()
capture = cv2.VideoCapture(source)
size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
rate = capture.get(cv2.CAP_PROP_FPS)
writer = cv2.VideoWriter(target, cv2.VideoWriter_fourcc(*"mp4v"), rate, size, False)
while (frame := capture.read()[1]) is not None:
    writer.write(model.apply(frame))
writer.release()
"""
_RUN, _LINE = "bgcli run IN --device cpu", "--line a=50%,0,50%,100%"
_PLACES = "--zone z=0,0,50%,100% --ground 0,0,99,0=1"
_MODEL = "import bgcli, itertools; m = bgcli.create(); f = (f for _, f in bgcli.frames('IN'))"
FEATURES = {
    "ffmpeg, decoding alone": "ffmpeg -i IN -f null -",
    "`--events`": f"{_RUN} --events OUT.csv",
    "`--events --config scan`": f"{_RUN} --events OUT.csv --config scan",
    "`--objects --mot`": f"{_RUN} --objects OUT.csv --mot OUT.txt",
    "`--counts --crossings`": f"{_RUN} {_LINE} --counts OUT.csv --crossings OUT.jsonl",
    "`--tracks --zone --ground`": f"{_RUN} {_PLACES} --tracks OUT.csv",
    "`--tracks --subjects 3`": f"{_RUN} --subjects 3 --tracks OUT.csv",
    "`--clips`": f"{_RUN} --clips OUT",
    "`--review`": f"{_RUN} --review OUT",
    "`--reel`": f"{_RUN} --reel OUT.mp4",
    "`--heat-map`": f"{_RUN} --heat-map OUT.png",
    "`--background`, an image": f"{_RUN} --background OUT.png",
    "`--out`, a video": f"{_RUN} --out OUT.mp4",
    "`--out`, PNG files": f"{_RUN} --out OUT/",
    "`--overlay`": f"{_RUN} --overlay OUT.mp4",
    "`--overlay` with boxes and tracks": f"{_RUN} --overlay OUT.mp4 --draw boxes,tracks",
    "`--cutout`, MP4": f"{_RUN} --cutout OUT.mp4",
    "`bgcli batch --events`": "bgcli batch IN --out-dir OUT --events e.csv",
    "`bgcli.watch`, objects": """python "import bgcli; [s.objects for s in bgcli.watch('IN')]" """,
    "`bgcli.frames` alone": """python "import bgcli; [t for t, _ in bgcli.frames('IN')]" """,
    "`bgcli.frames` and `apply`": f'python "{_MODEL}; [len(m.apply(x)) for x in f]"',
    "`bgcli.frames` and `apply_batch`": f'python "{_MODEL}; '
    '[len(m.apply_batch(x)) for x in iter(lambda: list(itertools.islice(f, 8)), [])]"',
}


@dataclass
class Cost:
    wall: float
    cpu: float
    peak: float  # MiB, of the largest process

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s CPU)"


def cost_of(*command: object) -> Cost:
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=quiet, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {command}")
    wall = time.perf_counter() - began
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def race(label: str, ours: list[object], theirs: list[object], rounds: int) -> None:
    costs = []
    for _ in range(rounds):
        shutil.rmtree("batch", ignore_errors=True)
        costs.append((cost_of(*ours), cost_of(*theirs)))
    we, they = (min(side, key=lambda cost: cost.wall) for side in zip(*costs, strict=True))
    ratios = f"{they.wall / we.wall:.2f}x, {they.cpu / we.cpu:.2f}x in CPU time"
    print(f"{label}: {we} against {they}: {ratios}", flush=True)


def make(video: Path, name: str, size: str, frames: int) -> str:
    source = [get_ffmpeg_exe(), "-y", "-stream_loop", -1, "-i", video, "-an", "-frames:v", frames]
    cost_of(*source, "-s", size, "-preset", "veryfast", "-pix_fmt", "yuv420p", name)
    return name


def run(source: object, *options: object) -> list[object]:
    """The command, with its kernels compiled."""
    command = [*RUN, source, *options]
    cost_of(*command, "--end", 0.5)
    return command


def decoding(given: argparse.Namespace) -> None:
    """A minute of 1080p with a camera's noise and bit rate, beside ffmpeg's own work."""
    ffmpeg, camera = [get_ffmpeg_exe(), "-y"], "scale=1920:1080,noise=c0s=6:c0f=t"
    encoding = ["-preset", "veryfast", "-b:v", "5M", "-g", 50, "-pix_fmt", "yuv420p", "-r", 25]
    looped = ["-stream_loop", -1, "-i"]
    cost_of(*ffmpeg, *looped, given.video, "-an", "-t", 12, "-vf", camera, *encoding, "part.mp4")
    cost_of(*ffmpeg, *looped, "part.mp4", "-t", 60, "-c", "copy", "minute.mp4")
    overlay = encoding_of("overlay.mp4", "colour").arguments.split()
    commands = {
        "decoding alone": [*ffmpeg, "-i", "minute.mp4", "-f", "null", "-"],
        "--events and --objects": run("minute.mp4", "--events", "e.csv", "--objects", "o.csv"),
        "--out": run("minute.mp4", "--out", "mask.mp4"),
        "--overlay": run("minute.mp4", "--overlay", "overlay.mp4"),
        "decoding and encoding": [*ffmpeg, "-i", "minute.mp4", *overlay, "again.mp4"],
    }
    rounds = [[cost_of(*each) for each in commands.values()] for _ in range(given.rounds)]
    best = [min(costs, key=lambda cost: cost.wall) for costs in zip(*rounds, strict=True)]
    for label, cost in zip(commands, best, strict=True):
        print(f"{label}: {cost}, {cost.wall / best[0].wall:.2f}x, {cost.peak:.0f} MiB", flush=True)


def whole(given: argparse.Namespace) -> None:
    source = make(given.video, "hd.mp4", "1920x1080", given.frames)
    for algo in ("mog2", "gsoc", "steady"):
        theirs = [sys.executable, "-c", USUAL_SCRIPT, algo, source, "theirs.mp4"]
        ours = run(source, "--algo", algo, "--out", "ours.mp4")
        race(f"{algo}, {given.frames} frames of 1080p, over OpenCV", ours, theirs, given.rounds)


def start(given: argparse.Namespace) -> None:
    ours = run(make(given.video, "tiny.mp4", "160x120", 25), "--out", "ours.mp4")
    race("a tiny clip, over `import cv2`", ours, [sys.executable, "-c", "import cv2"], 5)


def batch(given: argparse.Namespace) -> None:
    short = make(given.video, "short.mp4", "320x240", 50)
    run(short, "--out", "ours.mp4")
    for folder in ("clips", "loop"):
        Path(folder).mkdir()
    for number in range(given.clips):
        shutil.copy(short, f"clips/{number}.mp4")
    loop = 'for f in clips/*; do "$@" run "$f" --out "loop/$(basename "$f" .mp4).mask.mp4"; done'
    ours = [*BGCLI, "batch", "clips", "--out-dir", "batch"]
    race(f"{given.clips} clips of 2 s, over a loop", ours, ["sh", "-c", loop, "sh", *BGCLI], 1)
    same = sum(p.read_bytes() == Path("batch", p.name).read_bytes() for p in Path("loop").iterdir())
    print(f"{same} of {given.clips} outputs are identical")


def memory(given: argparse.Namespace) -> None:
    short = make(given.video, "hd.mp4", "1920x1080", 100)
    cost_of(get_ffmpeg_exe(), "-y", "-stream_loop", 9, "-i", short, "-c", "copy", "long.mp4")
    for source, frames in ((short, 100), ("long.mp4", 1000)):
        cost = cost_of(*run(source, "--algo", "gsoc", "--out", "ours.mp4"))
        print(f"gsoc, {frames} frames of 1080p: peak {cost.peak:.0f} MiB without ffmpeg, {cost}")


def features(given: argparse.Namespace) -> None:
    """Frames a second for every feature and interface, with Python's start."""
    sizes = {"320x240": 1500, "1920x1080": 250, "3840x2160": 64}
    print("| Job |", " | ".join(sizes), "|")
    sources = [make(given.video, f"{size}.mp4", size, frames) for size, frames in sizes.items()]
    programs = {"ffmpeg": [get_ffmpeg_exe()], "bgcli": BGCLI, "python": [sys.executable, "-c"]}
    for label, job in FEATURES.items():
        rates = []
        for source, frames in zip(sources, sizes.values(), strict=True):
            program, *words = shlex.split(job.replace("IN", source).replace("OUT", "out/o"))
            walls = []
            for _ in range(given.rounds + 1):  # the first may compile
                shutil.rmtree("out", ignore_errors=True)
                Path("out").mkdir()
                walls.append(cost_of(*programs[program], *words).wall)
            rates.append(f"{frames / min(walls):,.0f}")
        print(f"| {label} |", " | ".join(rates), "|", flush=True)


def scan(given: argparse.Namespace) -> None:
    if not given.dvr_scan:
        print("scan: skipped; give --dvr-scan")
        return
    ours = run(given.video, "--config", "scan", "--events", "events.csv")
    theirs = [given.dvr_scan, "--input", given.video, "--scan-only"]
    race("event scan, over DVR-Scan", ours, theirs, given.rounds)


def main() -> None:
    parts = {
        part.__name__: part for part in (decoding, whole, start, batch, memory, features, scan)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=lambda name: Path(name).resolve())
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--dvr-scan", type=os.path.abspath, help="installed apart from bgcli")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--clips", type=int, default=200)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in given.parts or parts:
            parts[name](given)


if __name__ == "__main__":
    main()
