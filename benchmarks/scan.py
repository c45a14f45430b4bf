"""Times `--config scan` and the default beside decoding alone: python benchmarks/scan.py VIDEO"""

import subprocess
import sys
import time

from imageio_ffmpeg import get_ffmpeg_exe


def seconds(*command: str) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - began)
    return min(times)


def main(video: str) -> None:
    decoding = seconds(get_ffmpeg_exe(), "-v", "error", "-i", video, "-an", "-f", "null", "-")
    print(f"decoding: {decoding:.2f} s")
    run = sys.executable, "-m", "bgcli", "run", video, "--quiet", "--device", "cpu", "--events", "-"
    for name, options in ("scan", ("--config", "scan")), ("default", ()):
        taken = seconds(*run, *options)
        print(f"{name}: {taken:.2f} s, {taken / decoding:.2f} times decoding")


if __name__ == "__main__":
    main(sys.argv[1])
