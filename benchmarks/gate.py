"""The gate's speed and its promise: python -m benchmarks.gate PART ...

    speed VIDEO...        the presets beside decoding alone, and beside --dvr-scan if it is given
    weather CAMERA TREE   the same on half an hour with drifting light, noise, wind and ten visits
    visits CAMERA [TREE]  random visits of the promised length, beside the default
    truth TABLE           spans of motion and quiet, in clips with key frames 1, 2 and 10 s apart
    busy VIDEO...         `quick` with the gate and without it

CAMERA is a clip of an empty scene, and TREE one of a tree in the wind.
"""

import argparse
import contextlib
import csv
import json
import tempfile
from collections import defaultdict
from itertools import compress
from pathlib import Path
from statistics import mean

import av
import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe, write_frames

import bgcli
from benchmarks.commands import RUN, cost_of
from benchmarks.quiet_footage import Visit, draw, random_visits
from bgcli.media import open_video

FFMPEG = get_ffmpeg_exe(), "-v", "error", "-y"
PROMISES = {"quick": 3.0, "scan": 1.0}
_OFF = 0.5  # seconds


def speed(asked: argparse.Namespace, *videos: Path | str) -> None:
    for video in videos:
        decoding = cost_of(*FFMPEG, "-i", video, "-an", "-f", "null", "-")
        print(f"{Path(video).name}: decoding {decoding}", flush=True)
        for preset in asked.presets:
            run = [*RUN, video, "--config", preset, "--events", "events.csv"]
            cost_of(*run, "--end", 20)  # which compiles
            cost = cost_of("sh", "-c", '"$@" --json > found.json', "sh", *run)
            found = json.loads(Path("found.json").read_text())
            print(
                f"  {preset}: {cost}, {decoding.wall / cost.wall:.2f} times as fast; "
                f"{found['events']} events, {found['decoded']:.1%} decoded",
                flush=True,
            )
        if asked.dvr_scan:
            cost = cost_of(*asked.dvr_scan.split(), "--input", video, "--scan-only")
            print(f"  DVR-Scan: {cost}, {decoding.wall / cost.wall:.2f} times as fast")


def weather(asked: argparse.Namespace, camera: Path, tree: Path) -> None:
    """Six minutes are drawn, and repeated. A piece is shorter, so the gate learns no more."""
    with av.open(camera) as file:
        codec = file.streams.video[0].codec_context
        size = codec.width, codec.height
    clear = [each._replace(height=0.2, opacity=1.0) for each in random_visits(2, 4, 180, 0)]
    draw("six.ts", camera, size, 25, 360, clear, tree)
    cost_of(*FFMPEG, "-stream_loop", 4, "-i", "six.ts", "-c", "copy", "weather.ts")
    speed(asked, "weather.ts")


def spans_of(visits: list[Visit], events: list[dict[str, float]]) -> list[tuple[float, ...]]:
    """From the first to the last of the events that touch each, or nothing."""
    own = ([e for e in events if e["start"] < v.end and e["end"] > v.start] for v in visits)
    return [(each[0]["start"], each[-1]["end"]) if each else () for each in own]


def visits(asked: argparse.Namespace, camera: Path, tree: Path | None = None) -> None:
    """`night` is the default with the presets' rules for events."""
    for preset in asked.presets:
        apart = 10 + PROMISES[preset]
        drawn = random_visits(asked.count, PROMISES[preset], apart, asked.seed)
        video = draw("visits.mp4", camera, (960, 540), 15, (asked.count + 1) * apart, drawn, tree)
        right = spans_of(drawn, bgcli.run(video, config="night").rows["events"])
        is_whole = [
            bool(s) and s[0] < v.start and s[1] > v.end for s, v in zip(right, drawn, strict=True)
        ]
        print(f"the default finds {sum(map(bool, right))} visits, {sum(is_whole)} from end to end")
        result = bgcli.run(video, config=preset)
        pairs = [*zip(right, spans_of(drawn, result.rows["events"]), strict=True)]
        for name, own in ("all", pairs), ("end to end", compress(pairs, is_whole)):
            errors = [np.abs(np.subtract(*pair)).max() for pair in own if all(pair)]
            near = sum(error <= _OFF for error in errors)
            print(f"  {preset}, {name}: {len(errors)} found, {near} within {_OFF} s")
        others = sum(bool(got and not wanted) for wanted, got in pairs)
        print(f"  and {others} other visits; {result.events} events", flush=True)


def truth(asked: argparse.Namespace, table: Path) -> None:
    with table.open() as file:
        spans = [*csv.DictReader(file)]
    for apart in None, 1, 2, 10:
        wrong, decoded = defaultdict(list), defaultdict(list)
        for clip in dict.fromkeys(span["clip"] for span in spans):
            video = with_key_frames(table.parent / clip, apart) if apart else table.parent / clip
            for preset in "night", *PROMISES:
                result = bgcli.run(video, config=preset, pad=0)
                decoded[preset].append(result.decoded)
                for span in (each for each in spans if each["clip"] == clip):
                    start, end, moves = (
                        float(span["start"]),
                        float(span["end"]),
                        span["kind"] == "motion",
                    )
                    found = any(
                        e["start"] < end and e["end"] > start for e in result.rows["events"]
                    )
                    if found != moves:
                        wrong[preset].append(f"{span['kind']} {start}-{end} of {clip}")
        print(f"key frames {apart} s apart" if apart else "as they are")
        for preset, shares in decoded.items():
            right = f"{len(spans) - len(wrong[preset])} of {len(spans)}"
            print(f"  {preset}: {right}, {mean(shares):.0%} decoded", *wrong[preset], sep="; ")


def with_key_frames(clip: Path, apart: float) -> str:
    with open_video(clip) as video:
        size, rate = (video.info.width, video.info.height), video.info.rate
    coding = f"-crf 18 -preset veryfast -bf 0 -sc_threshold 0 -g {max(1, round(apart * rate))}"
    writer = write_frames(
        "keys.mp4", size, "bgr24", fps=rate, macro_block_size=2, output_params=coding.split()
    )
    writer.send(None)
    for _, frame in bgcli.frames(clip):
        writer.send(frame)
    writer.close()
    return "keys.mp4"


def busy(asked: argparse.Namespace, *videos: Path) -> None:
    for video in videos:
        run = [*RUN, video, "--config", "quick", "--events", "events.csv"]
        cost_of(*run, "--end", 20)
        rounds = [[cost_of(*run, "--shortest", n) for n in (3, 0)] for _ in range(5)]
        gated, plain = (min(each, key=lambda cost: cost.cpu) for each in zip(*rounds, strict=True))
        print(f"{video.name}: {gated} against {plain}: {gated.cpu / plain.cpu:.3f} in CPU time")


def main() -> None:
    parts = {part.__name__: part for part in (speed, weather, visits, truth, busy)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("videos", nargs="+", type=lambda name: Path(name).absolute())
    parser.add_argument("--presets", nargs="+", choices=PROMISES, default=["quick"])
    parser.add_argument("--count", type=int, default=340, help="of visits")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dvr-scan", help="its command and settings")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        parts[asked.part](asked, *asked.videos)


if __name__ == "__main__":
    main()
