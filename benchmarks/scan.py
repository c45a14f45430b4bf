"""Times `--config scan` and the default beside decoding alone: python benchmarks/scan.py VIDEO"""

import sys

from commands import RUN, cost_of
from imageio_ffmpeg import get_ffmpeg_exe


def seconds(*command: str) -> float:
    """The best of three."""
    return min(cost_of(*command).wall for _ in range(3))


def main(video: str) -> None:
    decoding = seconds(get_ffmpeg_exe(), "-v", "error", "-i", video, "-an", "-f", "null", "-")
    print(f"decoding: {decoding:.2f} s")
    run = *RUN, video, "--quiet", "--events", "-"
    for name, options in ("scan", ("--config", "scan")), ("default", ()):
        taken = seconds(*run, *options)
        print(f"{name}: {taken:.2f} s, {taken / decoding:.2f} times decoding")


if __name__ == "__main__":
    main(sys.argv[1])
