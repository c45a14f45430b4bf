"""What cuts cost in accuracy: each clip whole, and then forced into pieces.

    python -m benchmarks.cuts DATA [--pieces N] [NAME...]

DATA is that of benchmarks/tracking.py, with the folders scenes and hard-scenes. Clips of under ten
seconds are left out. Each is first copied without loss, with a key frame every second. Pieces this
short all count as quiet, so the last column has each followed by itself, as a busy one is.
"""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path
from unittest.mock import patch

from imageio_ffmpeg import get_ffmpeg_exe

from benchmarks.tracking import SEQUENCES, print_row
from bgcli.jobs.run import Settings
from bgcli.jobs.scoring import Scene, find_scenes, score_scene
from bgcli.jobs.scoring.boxes import boxes_in
from bgcli.jobs.scoring.runs import table_from
from bgcli.jobs.scoring.tables import read_table
from bgcli.jobs.scoring.tracks import score_tracks
from bgcli.media import open_video
from bgcli.media.reading import cuts
from bgcli.tracking import tracer

SHORTEST = 10  # seconds
COPYING = "-an -qp 0 -preset ultrafast -fps_mode passthrough -force_key_frames expr:gte(t,n_forced)"


def whole_and_cut(source: Path, pieces: int, ways: int, score) -> list[float]:
    with open_video(source) as video:
        seconds = video.info.frames * video.info.interval
    if seconds < SHORTEST:
        return []
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "input.mp4")
        command = get_ffmpeg_exe(), "-v", "error", "-i", source, *COPYING.split(), copy
        subprocess.run(command, check=True)
        scores = []
        quiet = tracer._QUIET_PATCHES
        for length, most in [(1e9, quiet), (seconds / pieces, quiet), (seconds / pieces, 0)][:ways]:
            with (
                patch.multiple(cuts, SECONDS=length, _FEWEST_FRAMES=0),
                patch.object(tracer, "_QUIET_PATCHES", most),
            ):
                scores.append(score(copy))
    return scores


def f_measure(scene: Scene, copy: Path) -> float:
    counts = score_scene(Scene(scene.name, copy, scene.truth), Settings(threads=1))
    return counts.measures()["f_measure"]


def idf1(name: str, data: Path, copy: Path) -> float:
    sequence = SEQUENCES[name]
    truth = boxes_in(read_table((data / sequence.video).with_name("truth.txt")), is_truth=True)
    table = table_from(copy, Settings(subjects=sequence.subjects, threads=1), "objects")
    found = boxes_in(table, is_truth=False)
    return score_tracks(found, truth, iou=0.5, within=sequence.within).idf1


def show(title: str, sources: dict[str, tuple], pieces: int) -> None:
    ways = ["whole", "cut", "cut, as if busy"][: 3 if title == "IDF1" else 2]
    print_row(title, *ways)
    pairs = []
    for name, (source, score) in sources.items():
        if pair := whole_and_cut(source, pieces, len(ways), score):
            pairs.append(pair)
            print_row(name[:15], *(f"{each:.3f}" for each in pair))
    print_row("mean", *(f"{statistics.mean(each):.3f}" for each in zip(*pairs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--pieces", type=int, default=3)
    asked = parser.parse_intermixed_args()
    data = asked.data
    masks = {
        scene.name: (scene.source, lambda copy, scene=scene: f_measure(scene, copy))
        for folder in ("scenes", "hard-scenes")
        for scene in find_scenes(data / folder)
    }
    tracks = {
        name: (data / sequence.video, lambda copy, name=name: idf1(name, data, copy))
        for name, sequence in SEQUENCES.items()
        if not sequence.row
    }
    for title, sources in ("F-measure", masks), ("IDF1", tracks):
        chosen = {name: each for name, each in sources.items() if name in (asked.names or sources)}
        if chosen:
            show(title, chosen, asked.pieces)


if __name__ == "__main__":
    main()
