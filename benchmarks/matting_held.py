"""How much of a thing that a person holds the matte keeps, with no plate.

    python -m benchmarks.matting_held FOLDER [--model FILE]

FOLDER is as for `matting_accuracy`. Stray alpha is that outside the subject, over its area.
"""

import argparse
import itertools
import logging
from pathlib import Path

import cv2
import numpy as np

import bgcli
from benchmarks.matting_scenes import (
    Clip,
    Picture,
    draw_room,
    film,
    read_person,
    shifted,
    texture,
    through_h264,
)

WIDTH, HEIGHT = 640, 360
PHASES = np.sin(0.27 * np.arange(24))
SWAY, SWING = 5, 7
"""In pixels each way: the person's, and the thing's."""
GRIP = 10


def draw_box(person: Picture, size: tuple[int, int], colour: Picture, *, printed: bool) -> Picture:
    """Premultiplied BGR and alpha of a box at the person's side, with or without a picture."""
    (width, height), box = size, np.zeros_like(person)
    row = int(0.65 * len(person))
    left = np.flatnonzero(person[row, :, 3] > 0.5)[-1] - GRIP
    face = box[row - height // 2 : row + height // 2, left : left + width]
    face[:] = *colour, 1
    if printed:
        label, random = face[height // 5 : height // 2 + 8, 8:-8, :3], np.random.default_rng(0)
        label[:] = 120 + 30 * np.dstack([texture(random, *label.shape[1::-1], 9) for _ in "bgr"])
    return cv2.GaussianBlur(box, (0, 0), 0.6)


def film_holding(
    person: Picture, thing: Picture, room: Picture, *, shadow: float = 0.0
) -> tuple[Clip, Picture]:
    """The clip, and the thing's own alphas."""
    frames, alphas, things = [], [], []
    for phase in PHASES:
        held = shifted(thing, SWING * phase, 2 * phase**2, cv2.BORDER_CONSTANT)
        body = shifted(person, SWAY * phase, 0, cv2.BORDER_CONSTANT)
        clip = film(held + (1 - held[..., 3:]) * body, room, [0], shadow=shadow, noise=0)
        frames.append(clip.frames[0])
        alphas.append(clip.alphas[0])
        things.append(held[..., 3])
    noisy = np.random.default_rng(1).normal(frames, 2).clip(0, 255).round().astype(np.uint8)
    return Clip(noisy, room, np.stack(alphas)), np.stack(things)


def least_kept(alphas: Picture, things: Picture) -> float:
    """The share of the thing that is kept in the worst frame."""
    return float(((alphas * things).sum(axis=(1, 2)) / things.sum(axis=(1, 2))).min() / 255)


def stray(alphas: Picture, clip: Clip) -> float:
    return float((alphas / 255 - clip.alphas).clip(0).sum() / clip.alphas.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    logging.getLogger("bgcli").setLevel(logging.ERROR)
    photos = [cv2.imread(str(options.folder / name)) for name in ("scenery.jpg", "real-plate.jpg")]
    rooms = [cv2.resize(each, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for each in photos]
    rooms += [draw_room(WIDTH, HEIGHT, seed=7), np.full((HEIGHT, WIDTH, 3), 205, np.uint8)]
    names = sorted(path.stem for path in options.folder.glob("person*.jpg"))
    people = [read_person(options.folder, name, WIDTH, HEIGHT) for name in names]
    random, kept, strays = np.random.default_rng(0), [], []
    for person, room, printed in itertools.product(people, rooms, (False, True)):
        size, colour = random.integers(40, 130, 2).tolist(), random.uniform(15, 245, 3)
        box = draw_box(person, size, colour, printed=printed)
        clip, things = film_holding(person, box, room, shadow=random.choice([0, 0.25]))
        alphas = bgcli.matte(through_h264(clip.frames), model=options.model).alphas
        kept.append(least_kept(alphas, things))
        strays.append(stray(alphas, clip))
    print(f"90% kept in every frame: {sum(each >= 0.9 for each in kept)} of {len(kept)} clips")
    print(f"kept in the worst frame: {np.mean(kept):.1%}; stray alpha: {np.mean(strays):.3f}")


if __name__ == "__main__":
    main()
