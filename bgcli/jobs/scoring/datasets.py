"""Finds a data set's scenes, and runs methods over them."""

import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bgcli.errors import BgcliError
from bgcli.jobs.run import Settings
from bgcli.jobs.scoring.counts import MEASURES, Counts
from bgcli.jobs.scoring.pairs import child, with_truth
from bgcli.jobs.scoring.runs import masks_from

DEEPEST = 3


class Scene(NamedTuple):
    name: str
    """Its path within the data set, whose folder is its category."""
    source: Path
    truth: Path


def find_scenes(dataset: Path) -> list[Scene]:
    """Each folder that holds `input` with `truth` or `groundtruth`, as videos or image folders."""
    scenes = list(_scenes_in(dataset, dataset, DEEPEST)) if dataset.is_dir() else []
    if not scenes:
        raise BgcliError(
            f"{dataset} is no data set: no folder in it holds input.mp4 and truth.mp4, or input/ "
            "and groundtruth/; to score masks, give MASKS and TRUTH"
        )
    return scenes


def _scenes_in(folder: Path, dataset: Path, depth: int) -> Iterator[Scene]:
    source, truth = child(folder, "input"), child(folder, "groundtruth") or child(folder, "truth")
    if source and truth:
        name = (
            folder.resolve().name if folder == dataset else folder.relative_to(dataset).as_posix()
        )
        yield Scene(name, source, truth)
    elif source or truth:
        missing = "truth or groundtruth" if source else "input"
        raise BgcliError(f"the scene {folder} has no {missing}; complete it, or move it away")
    elif depth:
        for path in sorted(folder.iterdir()):
            if path.is_dir() and not path.name.startswith((".", "__MACOSX")):
                yield from _scenes_in(path, dataset, depth - 1)


def score_scene(scene: Scene, settings: Settings) -> Counts:
    """The masks that `bgcli run` makes with these settings."""
    counts = Counts()
    with masks_from(scene.source, settings) as (video, masks):
        for mask, truth in with_truth(video, masks, scene.truth):
            counts.add(mask, truth)
    return counts


def mean_measures(scenes: Mapping[str, Counts]) -> dict[str, float | None]:
    """As CDnet ranks: the mean over categories of the mean over each one's scenes."""
    categories: dict[Path, list[dict[str, float | None]]] = {}
    for name, counts in scenes.items():
        categories.setdefault(Path(name).parent, []).append(counts.measures())
    return {
        measure: _mean([_mean([scene[measure] for scene in each]) for each in categories.values()])
        for measure in MEASURES
    }


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
