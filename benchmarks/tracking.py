"""The tables of docs/tracking.md, from stored blobs of every sequence and its altered copies.

    python -m benchmarks.tracking DATA CACHE [--live] [NAME...]

DATA has the folders that SEQUENCES names. The first run stores the blobs in the folder CACHE, which
takes some minutes; empty it after a change to the model. `--live` tracks on a sliding window. The
names are those of sequences, `events` and `crowds`. Times are CPU time on the host, from blobs to
events and crossings.
"""

import argparse
import gc
import pickle
import statistics
import subprocess
import time
import timeit
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

from bgcli.devices import get_device
from bgcli.image.blobs import BlobFinder
from bgcli.jobs.run import RunJob, Settings
from bgcli.jobs.run.reporting import Reporter
from bgcli.jobs.scoring.boxes import boxes_in
from bgcli.jobs.scoring.spans import labelled_spans
from bgcli.jobs.scoring.tables import read_table
from bgcli.jobs.scoring.tracks import score_tracks
from bgcli.media.reading import cuts
from bgcli.tracking.analyser import Analyser, Report
from bgcli.tracking.events import EventRules
from bgcli.tracking.grid import Grid
from bgcli.tracking.places import Line, Places
from bgcli.tracking.tracer import Tracer
from bgcli.tracking.tracker import Tracker


class Sequence(NamedTuple):
    video: str
    subjects: int | None = None
    within: float | None = None  # pixels; without it, boxes match at an IoU of 0.5
    row: int | None = None  # of a counting line
    counts: tuple[int, int] = 0, 0  # up and down, model-labelled


SEQUENCES = {
    "pets09": Sequence("tracks/pets09/input.mp4"),
    "stadtmitte": Sequence("tracks/stadtmitte/input.mp4"),
    "caviar_walk1": Sequence("more-tracks/caviar_walk1/input.mp4"),
    "mouse": Sequence("tracks/mouse/input.mp4", 1, 20),
    "zebrafish": Sequence("tracks/zebrafish/input.mp4", 14, 15),
    "flies": Sequence("more-tracks/flies/input.mp4", 2, 40),
    # Tune nothing to these two.
    "tud_campus": Sequence("more-tracks/tud_campus/input.mp4"),
    "spiders": Sequence("tracks/spiders/input.mp4", 2, 60),
    "motorway": Sequence("videos/traffic_camera.mp4", row=560, counts=(29, 25)),
    "highway": Sequence("scenes/highway/input.mp4", row=160, counts=(0, 27)),
    "road_cars": Sequence("cameras/road_cars.mp4", row=211, counts=(0, 8)),
}
COPIES = {
    "original": {},
    "mirrored": {},
    "grey": {"grey": True},
    "halved": {"scale": 0.5},
    "thinned": {"step": 3},
}
MIRRORING = "-an -vf hflip -fps_mode passthrough -threads 1 -crf 14 -preset ultrafast -g 50"
CROWDS = 10, 100, 1000


def stored(path: Path, video: Path, options: dict, *, mirrored: bool = False) -> tuple:
    """The grid and the frames that a run gives its tracer."""
    if not path.exists():
        if mirrored:
            source, video = video, path.with_suffix(".mp4")
            command = get_ffmpeg_exe(), "-v", "error", "-y", "-i", source, *MIRRORING.split(), video
            subprocess.run(command, check=True)
        job, frames = RunJob(video, Settings.resolve(options | {"threads": 1}), rows=["tracks"]), []

        class Recorder(Tracer):  # the gate needs a tracer that works
            def add(self, more):
                return frames.extend(more) or ()

        with (
            patch("bgcli.jobs.run.job.Tracer", Recorder),
            patch.object(cuts, "SECONDS", 1e9),
            patch.object(Reporter, "finish"),
        ):
            job.run()
        path.write_bytes(pickle.dumps((job.segmenter.grid, frames)))
    return pickle.loads(path.read_bytes())


def replay(
    grid: Grid, frames: list, settings: Settings, row: int | None, live: bool
) -> Iterator[Report]:
    places = Places((Line("line", (0, row), (grid.width, row)),) if row else ())
    analyser = Analyser(grid, places, rules=EventRules(None, 0, settings.max_gap, settings.pad))
    tracer = Tracer(grid, settings.subjects, is_prompt=live)
    tracker = Tracker(grid, hindsight=not live, subjects=settings.subjects)
    for block in tracer.add(frames):
        yield from map(analyser.add, tracker.add(block))
    yield from map(analyser.add, chain(tracker.add(tracer.flush()), tracker.finish()))


def milliseconds_for(*arguments) -> float:
    """For a frame of a `replay`: the best of three. As in a run, no report is kept."""
    times = timeit.repeat(
        lambda: deque(replay(*arguments), 0), "gc.enable()", time.process_time, 3, 1, {"gc": gc}
    )
    return 1e3 * min(times) / len(arguments[1])


def scores_of(frames: list, truth: Path, within: float | None, mirror: int | None) -> tuple:
    wanted, numbers = {}, {frame.number for frame in frames}
    for number, boxes in boxes_in(read_table(truth), is_truth=True).items():
        if number in numbers:
            wanted[number] = {
                track: (mirror - x - w, y, w, h, mirror - cx, cy)
                if mirror
                else (x, y, w, h, cx, cy)
                for track, (x, y, w, h, cx, cy) in boxes.items()
            }
    found = {
        frame.number: {o.track: (*o.box, o.centre_x + 0.5, o.centre_y + 0.5) for o in frame.objects}
        for frame in frames
        if frame.objects
    }
    scores = score_tracks(found, wanted, iou=0.5, within=within)
    return scores.idf1, scores.mota


def report_sequence(name: str, data: Path, cache: Path, live: bool) -> list[float]:
    """Print its row, and give each copy's IDF1 if it has true tracks."""
    sequence, cells, idf1s = SEQUENCES[name], [], []
    video, common = data / sequence.video, {"subjects": sequence.subjects}
    for copy, options in COPIES.items():
        path, mirrored = cache / f"{name}.{copy}.pickle", copy == "mirrored"
        grid, blobs = stored(path, video, common | options, mirrored=mirrored)
        arguments = grid, blobs, Settings.resolve(common), sequence.row, live
        frames = [frame for report in replay(*arguments) for frame in report.frames]
        if copy == "original":
            milliseconds = milliseconds_for(*arguments)
        if sequence.row:
            counts = Counter(each.direction for frame in frames for each in frame.crossings)
            up, down = sequence.counts
            cells.append(f"{counts['up']}/{up}, {counts['down']}/{down}")
        else:
            mirror = grid.width if mirrored else None
            idf1, mota = scores_of(frames, video.with_name("truth.txt"), sequence.within, mirror)
            cells.append(f"{idf1:.2f}, {mota:.2f}")
            idf1s.append(idf1)
    print_row(name, *cells, f"{milliseconds:.2f}")
    return idf1s


def report_events(data: Path, cache: Path, live: bool) -> None:
    spans = labelled_spans(read_table(data / "events/truth.csv"))
    for name, options in ("default", {}), ("scan", {"config": "scan"}):
        right = 0
        for index, clip in enumerate(dict.fromkeys(span.clip for span in spans)):
            blobs = stored(cache / f"events.{index}.{name}.pickle", data / "events" / clip, options)
            reports = replay(*blobs, Settings.resolve(options), None, live)
            events = [(each.start, each.end) for report in reports for each in report.events]
            right += sum(span.is_right(events) for span in spans if span.clip == clip)
        print_row(f"events, {name}", f"{right}/{len(spans)}")


def crowd(count: int, length: int = 250) -> tuple:
    """Dots that wander and meet. The picture grows with their number, so all are as crowded."""
    random, side = np.random.default_rng(0), round(40 * count**0.5)
    places, headings = random.uniform(0, side - 6, (count, 2)), random.uniform(0, 6.3, count)
    finder, frames = BlobFinder(get_device("cpu", 1)), []
    for number in range(length):
        headings += random.normal(0, 0.1, count)
        places += 1.5 * np.column_stack([np.cos(headings), np.sin(headings)])
        mask = np.zeros((1, side, side), np.uint8)
        for x, y in np.abs((places + side - 6) % (2 * side - 12) - side + 6).astype(int):
            mask[0, y : y + 6, x : x + 6] = 255
        frames.append((number, number / 25, 0.0, *finder.describe(mask, mask[..., None])))
    return Grid(side, side, 1, 1, 1 / 25), frames


def report_crowds(live: bool) -> None:
    for count in CROWDS:
        arguments = *crowd(count), Settings.resolve({}), None, live
        milliseconds = milliseconds_for(*arguments)
        print_row(f"{count} objects", *[""] * len(COPIES), f"{milliseconds:.2f}")


def print_row(*cells: str) -> None:
    print("".join(f"{cell:16}" for cell in cells).rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("names", nargs="*", default=[*SEQUENCES, "events", "crowds"])
    parser.add_argument("--live", action="store_true")
    asked = parser.parse_intermixed_args()
    asked.cache.mkdir(parents=True, exist_ok=True)
    print("IDF1 and MOTA, or crossings up and down over the true ones")
    print_row("", *COPIES, "ms a frame")
    rest = asked.data, asked.cache, asked.live
    scores = [report_sequence(name, *rest) for name in asked.names if name in SEQUENCES]
    if scores := [each for each in scores if each]:
        print_row(
            "mean IDF1", *(f"{statistics.mean(each):.3f}" for each in zip(*scores, strict=True))
        )
    if "events" in asked.names:
        report_events(*rest)
    if "crowds" in asked.names:
        report_crowds(asked.live)


if __name__ == "__main__":
    main()
