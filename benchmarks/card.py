"""What `bgcli bench` leaves out on a machine with a card. None of it needs the ffmpeg program.

    python -m benchmarks.card VIDEO [files] [cores] [kernels]

VIDEO is real footage, which is repeated to a minute. `kernels` needs Nsight Compute's `ncu`.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

import av

import bgcli
from bgcli.devices import available_cores
from bgcli.jobs.bench import footage
from bgcli.jobs.bench.contest import seconds_of
from bgcli.models.base import BATCH

BGCLI = [sys.executable, "-m", "bgcli"]
MAIN_METHODS = "steady", "mog2", "gsoc"
PROFILED = """
import sys, bgcli, cupy
from bgcli.jobs.bench import footage
frames = cupy.asarray(footage.stretch(footage.read(sys.argv[1], 72), 0, 72))
model = bgcli.create(sys.argv[2], device="cuda")
model.apply_batch(frames[:64])
cupy.cuda.profiler.start()
model.apply_batch(frames[64:])
cupy.cuda.profiler.stop()
"""
TIME, SHARE = "gpu__time_duration.sum", "dram__throughput.avg.pct_of_peak_sustained_elapsed"


def repeat(video: str, target: Path, seconds: int) -> int:
    """Copy the packets again and again. Gives the number of frames."""
    with av.open(video) as source, av.open(target, "w") as copy:
        stream, count = copy.add_stream_from_template(own := source.streams.video[0]), 0
        packets = [packet for packet in source.demux(own) if packet.size]
        stamps = [(packet.pts, packet.dts) for packet in packets]
        for shift in range(0, int(seconds / own.time_base), own.duration):
            for packet, (pts, dts) in zip(packets, stamps, strict=True):
                again = av.Packet(bytes(packet))
                again.pts, again.dts, again.time_base = pts + shift, dts + shift, own.time_base
                again.stream, again.is_keyframe = stream, packet.is_keyframe
                copy.mux(again)
                count += 1
    return count


def files(video: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, many = Path(name), available_cores()
        frames = repeat(video, folder / "0.mp4", 60)
        (folder / "in").mkdir()
        for number in range(2 * many):
            os.link(folder / "0.mp4", folder / f"in/{number}.mp4")
        print(f"| to events, frames/s | one file | {2 * many} files |")
        for device, decoder in ("cpu", "software"), ("cuda", "software"), ("cuda", "cuda"):
            options = ["--device", device, "--decoder", decoder, "--quiet", "--overwrite"]
            one = [*BGCLI, "run", folder / "0.mp4", "--events", folder / "e.csv", *options]
            subprocess.run([*one, "--end", "20"], check=True, capture_output=True)
            every = [*BGCLI, "batch", folder / "in", "--events", "{stem}.csv", *options]
            every += ["--out-dir", folder / f"{device}-{decoder}"]
            rates = []
            for command, count in (one, 1), (every, 2 * many):
                began = time.perf_counter()
                subprocess.run(command, check=True)
                rates.append(f"{count * frames / (time.perf_counter() - began):,.0f}")
            print(f"| {device}, decoder {decoder} |", " | ".join(rates), "|", flush=True)


def cores(video: str) -> None:
    frames = footage.stretch(footage.read(video, 80), 0, 80)
    counts = [2**power for power in range(available_cores().bit_length())]
    print("| CPU threads, frames/s |", " | ".join(map(str, counts)), "|")
    for algo in MAIN_METHODS:
        rates = []
        for threads in counts:
            model = bgcli.create(algo, device="cpu", threads=threads)
            batches = (frames[start : start + BATCH] for start in range(0, len(frames), BATCH))
            times = [seconds_of(partial(model.apply_batch, each), model.device) for each in batches]
            rates.append(f"{BATCH / median(times[3:]):,.0f}")
        print(f"| `{algo}` |", " | ".join(rates), "|", flush=True)


def kernels(video: str) -> None:
    """Caches and clocks are left as they are in a run."""
    options = [
        "--csv",
        "--profile-from-start",
        "off",
        "--cache-control",
        "none",
        "--clock-control",
        "none",
    ]
    print("| method | kernel | microseconds a frame | share of the memory's peak bandwidth |")
    for algo in MAIN_METHODS:
        program = [sys.executable, "-c", PROFILED, video, algo]
        command = ["ncu", *options, "--metrics", f"{TIME},{SHARE}", *program]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        launches: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for row in csv.DictReader(line for line in lines.splitlines() if line.startswith('"')):
            value = float(row["Metric Value"].replace(",", ""))
            launches[row["Kernel Name"], row["ID"]][row["Metric Name"]] = value
        spent, moved = defaultdict(float), defaultdict(float)
        for (name, _), metrics in launches.items():
            spent[name] += metrics[TIME]
            moved[name] += metrics[TIME] * metrics[SHARE]
        for name in sorted(spent, key=lambda name: -spent[name])[:8]:
            figures = f"{spent[name] / BATCH / 1000:.1f} | {moved[name] / spent[name]:.0f}%"
            print(f"| `{algo}` | `{name.removeprefix('run_')}` | {figures} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (files, cores, kernels)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](sys.argv[1])
