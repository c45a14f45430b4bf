"""Times a late --start, and many clips, in long MPEG streams: python benchmarks/seeking.py VIDEO

VIDEO is a short one with a few separate events. It is shrunk to 320x240 and repeated.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import RUN, cost_of
from imageio_ffmpeg import get_ffmpeg_exe

FFMPEG = get_ffmpeg_exe(), "-v", "error", "-y"
CAMERA = "-s 320x240 -r 25 -c:v libx264 -preset veryfast -bf 0 -g 50 -an"
MINUTES = 90


def seconds(*options: object, rounds: int = 3) -> float:
    return min(cost_of(*RUN, "--quiet", *options).wall for _ in range(rounds))


def repeated(muxer: str, minutes: int) -> str:
    name, length = f"{minutes}.{muxer}", ("-t", 60 * minutes)
    cost_of(*FFMPEG, "-stream_loop", -1, "-i", "once.ts", *length, "-c", "copy", "-f", muxer, name)
    return name


def main(video: Path) -> None:
    cost_of(*FFMPEG, "-i", video, *CAMERA.split(), "once.ts")
    for muxer in "mpegts", "vob":
        long = repeated(muxer, MINUTES)
        early, late = (
            seconds(long, "--start", start, "--end", start + 2, "--events", "e.csv")
            for start in (0, 60 * MINUTES - 10)
        )
        print(f"{muxer}: 2 s take {early:.2f} s at the start, {late:.2f} s at the end")
        for minutes in 2, 20:
            options = repeated(muxer, minutes), "--config", "scan", "--clips", "clips", "--json"
            result = json.loads(subprocess.check_output([*RUN, "--quiet", *options]))
            taken = seconds(*options[:-1], rounds=1)
            print(f"{muxer}: {minutes} minutes with {result['events']} clips take {taken:.1f} s")


if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(source)
