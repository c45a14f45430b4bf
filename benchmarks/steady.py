"""The accuracy figures of docs/steady.md.

    python benchmarks/steady.py DATASET [changes] [parts] [left-out]

DATASET is what `bgcli eval` takes, with videos for inputs. Each row is the F-measure of every
scene, and their mean.
"""

import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from subprocess import run

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

import bgcli
from bgcli.jobs.scoring import Counts, Scene, find_scenes
from bgcli.media import Pixels, resize

Settings = dict[str, object]
PARTS: dict[str, Settings] = {
    name: {name: off}
    for name, off in {
        "stabilize": False,
        "follow_light": False,
        "detect_shadows": False,
        "texture_weight": 0,
        "persistence": 0,
        "min_support": 0,
        "closing": 0,
        "largest_hole": 0,
        "clear_ghosts": False,
    }.items()
}
# Wide ranges, from which settings are drawn without regard to the defaults.
RANGES = {
    "threshold": (2.5, 5),
    "history": (20, 150),
    "texture_weight": (0, 1),
    "persistence": (0, 0.6),
    "min_support": (1, 24),
    "closing": (1, 9),
    "largest_hole": (0, 0.01),
}
DRAWS = 24


def read(path: Path, grey: bool = False) -> Pixels:
    return np.stack([frame for _, frame in bgcli.frames(path, grey=grey)])


def f_measure(frames: Pixels, truth: Pixels, settings: Settings, scale: float = 1) -> float:
    model, counts = bgcli.create("steady", threads=1, **settings), Counts()
    height, width = truth.shape[1:]
    size = round(width * scale), round(height * scale)
    rows, columns = (((np.arange(side) + 0.5) * scale).astype(int) for side in (height, width))
    for frame, labels in zip(frames, truth, strict=True):
        mask = model.apply(resize(frame, *size))
        counts.add(mask if scale == 1 else mask[rows][:, columns], labels)
    return counts.measures()["f_measure"] or 0


def changes(scene: Scene) -> dict[str, float]:
    frames, truth = read(scene.source), read(scene.truth, grey=True)
    with tempfile.TemporaryDirectory() as folder:
        worse = Path(folder, "worse.mp4")
        options = [
            "-nostdin",
            "-v",
            "error",
            "-i",
            scene.source,
            "-preset",
            "veryfast",
            "-crf",
            "30",
        ]
        run([get_ffmpeg_exe(), *options, worse], check=True)
        recompressed = f_measure(read(worse), truth, {})
    return {
        "as it is": f_measure(frames, truth, {}),
        "mirrored": f_measure(frames[:, :, ::-1], truth[:, :, ::-1], {}),
        "half the size": f_measure(frames, truth, {}, 0.5),
        "twice the size": f_measure(frames, truth, {}, 2),
        "H.264 at CRF 30": recompressed,
        "half the frame rate": f_measure(frames[::2], truth[::2], {}),
        "grey": f_measure(read(scene.source, grey=True), truth, {}),
    }


def with_each(candidates: dict[str, Settings], scene: Scene) -> dict[str, float]:
    frames, truth = read(scene.source), read(scene.truth, grey=True)
    return {name: f_measure(frames, truth, settings) for name, settings in candidates.items()}


def over_scenes(
    job: Callable[[Scene], dict[str, float]], scenes: list[Scene]
) -> dict[str, list[float]]:
    with ProcessPoolExecutor() as pool:
        columns = list(pool.map(job, scenes))
    return {name: [column[name] for column in columns] for name in columns[0]}


def left_out(scenes: list[Scene]) -> dict[str, list[float]]:
    """Each scene's score under the drawn settings that do best on all the other scenes."""
    random = np.random.default_rng(0)
    draws: dict[str, Settings] = {
        str(draw): {
            name: int(random.integers(low, high + 1))
            if name in ("history", "min_support", "closing")
            else random.uniform(low, high)
            for name, (low, high) in RANGES.items()
        }
        for draw in range(DRAWS)
    }
    scores = np.array(list(over_scenes(partial(with_each, draws), scenes).values()))
    chosen = (scores.sum(axis=1, keepdims=True) - scores).argmax(axis=0)
    return {
        "left out": list(scores[chosen, range(len(scenes))]),
        "median draw": list(np.median(scores, axis=0)),
        "worst draw": list(scores[scores.mean(axis=1).argmin()]),
    }


def main(dataset: str, *wanted: str) -> None:
    scenes = find_scenes(Path(dataset))
    studies = {
        "changes": partial(over_scenes, changes),
        "parts": partial(over_scenes, partial(with_each, PARTS)),
        "left-out": left_out,
    }
    print("|", " | ".join(["", *(scene.name for scene in scenes), "mean"]), "|")
    for study in wanted or studies:
        for name, row in studies[study](scenes).items():
            print(
                "|",
                " | ".join([name, *(f"{x:.3f}" for x in (*row, np.mean(row)))]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
