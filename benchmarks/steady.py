"""The studies of docs/steady.md: changed copies of the scenes, and parts switched off.

    python benchmarks/steady.py DATASET...

A DATASET is what `bgcli eval` takes, with videos for inputs. Only its short scenes are used.
Each row is the F-measure of every scene, and their mean.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from imageio_ffmpeg import get_ffmpeg_exe

from bgcli.jobs.run import Settings
from bgcli.jobs.scoring import Scene, find_scenes, score_scene
from bgcli.media import open_video

MOST_FRAMES = 450
EXACT = "-qp 0 -preset ultrafast"
# ffmpeg's options for a copy of the input, and for the truth if that changes too.
CHANGES = {
    "mirrored": (f"-vf hflip {EXACT}", "-vf hflip"),
    "grey": (f"-vf hue=s=0 {EXACT}", None),
    "half the size": (
        f"-vf scale=iw/2:ih/2:flags=area,format=yuv444p {EXACT}",
        "-vf scale=iw/2:ih/2:flags=neighbor",
    ),
    "twice the size": (f"-vf scale=iw*2:ih*2 {EXACT}", "-vf scale=iw*2:ih*2:flags=neighbor"),
    "every third frame": (f"-vf framestep=3 {EXACT}", "-vf framestep=3"),
    "H.264 at CRF 30": ("-preset veryfast -crf 30", None),
}
PARTS = {
    "look_ahead": False,
    "clear_ghosts": False,
    "detect_shadows": False,
    "texture_weight": 0,
    "min_support": 0,
    "persistence": 0,
    "stabilize": False,
    "follow_light": False,
    "closing": 0,
    "largest_hole": 0,
}


def f_measure(scene: Scene, **options: object) -> float:
    counts = score_scene(scene, Settings.resolve({"threads": 1, **options}))
    return counts.measures()["f_measure"] or 0


def copied(source: Path, options: str, target: Path) -> Path:
    command = [get_ffmpeg_exe(), "-nostdin", "-v", "error", "-i", str(source), *options.split()]
    subprocess.run([*command, str(target)], check=True)
    return target


def changed_f_measure(scene: Scene, of_input: str, of_truth: str | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source, truth = copied(scene.source, of_input, Path(folder, "input.mkv")), scene.truth
        if of_truth:
            truth = copied(truth, f"{of_truth} -c:v ffv1 -pix_fmt gray", Path(folder, "truth.mkv"))
        return f_measure(Scene(scene.name, source, truth))


def is_short(scene: Scene) -> bool:
    with open_video(scene.source) as video:
        return (video.info.frames or 0) <= MOST_FRAMES


def show(name: str, scores: list[float]) -> None:
    cells = (f"{score:.3f}" for score in (*scores, statistics.fmean(scores)))
    print("|", " | ".join([name, *cells]), "|", flush=True)


def main(*datasets: str) -> None:
    scenes = [scene for each in datasets for scene in find_scenes(Path(each)) if is_short(scene)]
    print("|", " | ".join(["", *(scene.name for scene in scenes), "mean"]), "|")
    show("as it is", [f_measure(scene) for scene in scenes])
    for name, options in CHANGES.items():
        show(name, [changed_f_measure(scene, *options) for scene in scenes])
    for name, off in PARTS.items():
        show(f"no {name}", [f_measure(scene, **{name: off}) for scene in scenes])


if __name__ == "__main__":
    main(*sys.argv[1:])
