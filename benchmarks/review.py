"""What --review adds to a scan, and how a page with very many events behaves.

    python benchmarks/review.py VIDEO [cost] [page]

VIDEO is H.264 footage with some events. `cost` repeats it to --minutes, and takes the best of
alternating rounds. `page` needs Playwright, and Chromium on PATH.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from commands import cost_of, run
from imageio_ffmpeg import get_ffmpeg_exe

from bgcli.writers.review.files import read_recordings
from bgcli.writers.review.page import write_review_page

EVENTS = 5000
SCROLL = """async (step) => {
  const gaps = [];
  let last = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < 200; frame++) {
    scrollBy(0, step);
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""
PAINTED = """Promise.all([...document.images].map((image) => image.decode()))
  .then(() => new Promise(requestAnimationFrame))"""


def cost(given: argparse.Namespace) -> None:
    repeated = "-stream_loop", -1, "-i", given.video, "-t", 60 * given.minutes, "-c", "copy"
    cost_of(get_ffmpeg_exe(), *repeated, "long.mp4")
    threads = ["--threads", given.threads] if given.threads else []
    for preset in given.presets:
        scan = run("long.mp4", "--config", preset, "--clips", "clips", *threads)
        commands = scan, [*scan, "--review", "review"]
        rounds = [[cost_of(*command) for command in commands] for _ in range(given.rounds)]
        events = len(read_recordings(Path("review"))[0]["events"])
        print(f"--config {preset}, {events} events:")
        for measure, unit in ("cpu", "s of CPU"), ("wall", "s"), ("peak", "MiB"):
            plain, ours = (min(getattr(each[side], measure) for each in rounds) for side in (0, 1))
            added = ours / plain - 1
            print(f"  {plain:.2f} {unit} with clips, {ours:.2f} with a review: {added:+.1%}")


def many_events(video: Path) -> Path:
    """Each has files of its own, so that the browser's cache is of no help."""
    cost_of(*run(video, "--config", "scan", "--review", "few"))
    [recording], folder = read_recordings(Path("few")), shutil.copytree("few", Path("many"))
    events = []
    for index in range(EVENTS):
        event = recording["events"][index % len(recording["events"])]
        events.append(event | {"number": EVENTS + index, "start": 9 * index, "end": 9 * index + 3})
        for kind in "wide.jpg", "close.jpg":
            picture = folder / f"event-{event['number']:04}.{kind}"
            os.link(picture, folder / f"event-{EVENTS + index}.{kind}")
    recording |= {"events": events, "start": 0, "end": 9 * EVENTS}
    write_review_page(folder / "index.html", "Many events", [recording], [])
    return folder.resolve() / "index.html"


def page(given: argparse.Namespace) -> None:
    from playwright.sync_api import sync_playwright

    address = many_events(given.video).as_uri()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
        )
        for _ in range(given.rounds):
            tab = browser.new_page(viewport={"width": 1440, "height": 900})
            tools = tab.context.new_cdp_session(tab)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})

            def busy(tools=tools) -> float:
                metrics = tools.send("Performance.getMetrics")["metrics"]
                return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

            began = time.perf_counter()
            tab.goto(address)
            tab.evaluate(PAINTED)
            wall, opening = time.perf_counter() - began, busy()
            gaps = tab.evaluate(SCROLL, 50)
            print(
                f"{EVENTS} events open in {wall:.2f} s ({opening:.2f} s of the page's CPU). "
                f"At 50 pixels a frame, a frame takes {statistics.median(gaps):.1f} ms, "
                f"{statistics.quantiles(gaps, n=20)[-1]:.1f} at the 95th percentile "
                f"({1000 * (busy() - opening) / len(gaps):.1f} ms of the page's CPU)"
            )
            tab.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=lambda name: Path(name).resolve())
    parser.add_argument("parts", nargs="*", default=["cost", "page"])
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--presets", nargs="+", default=["scan", "night"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, help="1 makes CPU times steadier on a busy machine")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in given.parts:
            {"cost": cost, "page": page}[part](given)
