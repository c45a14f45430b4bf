"""The alpha error of the plate alone, on composited clips, beside difference keys and PyMatting.

    python -m benchmarks.matting_accuracy FOLDER

FOLDER holds people from VideoMatte240K (personN.jpg with personN-alpha.png), and the rooms
scenery.jpg and real-plate.jpg. The closed-form row needs `pip install pymatting`.
"""

import argparse
import importlib.util
import itertools
import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import bgcli
from benchmarks.matting_scenes import (
    Clip,
    Picture,
    draw_figure,
    draw_room,
    film,
    read_person,
    through_h264,
)
from bgcli.devices import get_device
from bgcli.matting.pipeline import MattePipeline
from bgcli.matting.plate import Plate
from bgcli.matting.settings import MatteParameters

WIDTH, HEIGHT = 960, 540
WALK = np.linspace(-0.25, 0.25, 5)
SIT_THEN_LEAVE = np.r_[np.zeros(15), np.linspace(0.08, 0.45, 5)]
HELD_OUT = "person00026"
CONDITIONS = {
    "gain 0.7": {"gain": 0.7},
    "gain 1.2": {"gain": 1.2},
    "gain 1.4": {"gain": 1.4},
    "white balance": {"gain": (0.85, 1.0, 1.12)},
    "shadow": {"shadow": 0.3},
    "shift 1 px": {"bump": (1, 0)},
    "shift 3 px": {"bump": (2.5, -1.6)},
}


def errors(found: Picture, truth: Picture) -> Picture:
    """SAD / 1000 for a frame, and MSE * 1000."""
    miss = np.abs(found - truth)
    return np.array([miss.mean() * WIDTH * HEIGHT / 1000, (miss**2).mean() * 1000])


def ours(clip: Clip, **settings: object) -> Picture:
    return errors(
        bgcli.matte(clip.frames, plate=clip.plate, model="none", set=settings).alphas
        / np.float32(255),
        clip.alphas,
    )


def keys(clip: Clip) -> Iterator[tuple[str, Picture]]:
    """Each setting of both keys; the report takes the one that is best over the suite."""
    distances = np.linalg.norm(clip.frames.astype(np.float32) - clip.plate, axis=-1)
    for low, ramp in itertools.product((6, 9, 12, 16, 22, 30), (2, 10, 25, 60)):
        alphas = np.clip((distances - low) / ramp, 0, 1)
        yield f"difference key/{low} {ramp}", errors(alphas, clip.alphas)
    for low, side, feather in itertools.product((12, 16, 22, 30, 40), (3, 7), (0.7, 1.4)):
        cleaned = []
        for mask in (distances > low).astype(np.uint8):
            mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3)))
            mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((side, side)))
            cleaned.append(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), feather))
        yield f"cleaned key/{low} {side} {feather}", errors(np.stack(cleaned), clip.alphas)


def trimap_of(frame: Picture, plate: Picture) -> Picture:
    """Our own: the cells that seed the subject's colour, and those that seed the shade."""
    pipeline = MattePipeline(get_device("cpu"), Plate(plate), MatteParameters())
    pipeline.apply(frame[None], np.zeros(1))
    solid, clear = (
        fill.planes[3] == 1 for fill in (pipeline.method.subject, pipeline.method.shade)
    )
    return cv2.resize(
        0.5 + 0.5 * solid - 0.5 * clear, frame.shape[1::-1], interpolation=cv2.INTER_NEAREST
    )


def closed_form(clip: Clip) -> Picture:
    from pymatting import estimate_alpha_cf

    found = [estimate_alpha_cf(frame / 255, trimap_of(frame, clip.plate)) for frame in clip.frames]
    return errors(np.stack(found), clip.alphas)


def flicker(clip: Clip, **settings: object) -> Picture:
    """On the outline of a still subject: the mean and the 99.9th percentile step, in levels."""
    alphas = bgcli.matte(clip.frames, plate=clip.plate, model="none", set=settings).alphas[8:]
    outline = (alphas.max(axis=0) > 0) & (alphas.min(axis=0) < 255)
    steps = np.abs(np.diff(alphas[:, outline].astype(int), axis=0))
    return np.array([steps.mean(), np.percentile(steps, 99.9)])


def score(subject: Picture, room: Picture) -> Iterator[tuple[str, Picture]]:
    clean = film(subject, room, WALK)
    packed = through_h264(np.concatenate([clean.plate[None], clean.frames]))
    for name, clip in ("clean", clean), ("H.264", Clip(packed[1:], packed[0], clean.alphas)):
        yield f"{name}: ours", ours(clip)
        yield f"{name}: ours, coarse only", ours(clip, refine_share=0)
        yield from ((f"{name}: {key}", found) for key, found in keys(clip))
        if importlib.util.find_spec("pymatting"):
            yield f"{name}: closed-form", closed_form(clip)
    for name, condition in CONDITIONS.items():
        yield name, ours(film(subject, room, WALK, **condition))
    bright = film(subject, room, WALK, gain=1.4)
    is_white = (bright.frames.min(axis=-1) > 245) & (room.min(axis=-1) * 1.4 > 245)
    found = bgcli.matte(bright.frames, plate=bright.plate, model="none").alphas / np.float32(255)
    yield (
        "gain 1.4, not white on white",
        errors(np.where(is_white, bright.alphas, found), bright.alphas),
    )
    sitting = film(subject, room, SIT_THEN_LEAVE)
    yield "sitter: true plate", ours(sitting)
    yield "sitter: automatic plate", ours(sitting._replace(plate=None))
    still = film(subject, room, np.zeros(24), noise=4)
    yield "flicker (mean, 99.9%)", flicker(still)
    yield "flicker, not steadied", flicker(still, steady=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    logging.getLogger("bgcli").setLevel(logging.ERROR)
    people = sorted(path.stem for path in folder.glob("person*.jpg"))
    subjects = {name: read_person(folder, name, WIDTH, HEIGHT) for name in people}
    subjects["drawn"] = draw_figure(WIDTH, HEIGHT, seed=7)
    photos = (cv2.imread(str(folder / name)) for name in ("scenery.jpg", "real-plate.jpg"))
    rooms = [cv2.resize(photo, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for photo in photos]
    rooms.append(draw_room(WIDTH, HEIGHT, seed=7))
    results: dict[str, dict[str, list[Picture]]] = defaultdict(lambda: defaultdict(list))
    for (name, subject), room in itertools.product(subjects.items(), rooms):
        for row, found in score(subject, room):
            results[row]["all"].append(found)
            results[row][name].append(found)
    columns = ["all", *subjects]
    print(f"SAD / MSE; {HELD_OUT} was not used to tune the plate's evidence")
    print(f"{'':29}", *(f"{column:>14}" for column in columns))
    for title, rows in itertools.groupby(results, lambda row: row.partition("/")[0]):
        means = np.array(
            [[np.mean(results[row][column], axis=0) for column in columns] for row in rows]
        )
        print(f"{title:29}", *(f"{sad:7.2f} /{mse:5.2f}" for sad, mse in means.min(axis=0)))


if __name__ == "__main__":
    main()
