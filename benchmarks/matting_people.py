"""The matte's error on photographed people, with a person segmenter.

    python -m benchmarks.matting_people FOLDER [--model FILE] [--room IMAGE]...

FOLDER is as for `matting_accuracy`. An error is the summed alpha error over the subject's area.
"""

import argparse
import itertools
import logging
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import bgcli
from benchmarks.matting_scenes import Picture, draw_room, film, read_person, through_h264
from bgcli.devices import get_device
from bgcli.matting.choice import open_model

WIDTH, HEIGHT = 960, 540
SWAY = 5 / WIDTH * np.sin(0.8 * np.arange(8))
WALK = -0.15, 0.02, 0.2
GAIN = 0.8


def relative_error(found: Picture, truth: Picture) -> float:
    return float(np.abs(found - truth).sum() / truth.sum())


def ours(frames: Picture, truth: Picture, **options: object) -> float:
    return relative_error(bgcli.matte(frames, **options).alphas / np.float32(255), truth)


def swaying(subject: Picture, room: Picture, model: Path | None) -> dict[str, float]:
    """Someone sways 5 pixels each way, and there is no plate."""
    clip = film(subject, room, SWAY)
    segmenter = open_model(get_device("cpu"), (HEIGHT, WIDTH), model)
    mask = segmenter.look(clip.frames[0], np.array([0.0, 0, WIDTH, HEIGHT])).mask
    return {
        "bgcli": ours(clip.frames, clip.alphas, model=model),
        "the network alone": relative_error(cv2.resize(mask, (WIDTH, HEIGHT)), clip.alphas[0]),
    }


def with_plate(
    subject: Picture, room: Picture, model: Path | None, *, compressed: bool = False
) -> dict[str, float]:
    """The exposure changes. The key is told by how much, and gets each clip's best thresholds."""
    frames, plate, truth = film(subject, room, WALK, gain=GAIN)
    if compressed:
        plate, *frames = through_h264(np.concatenate([plate[None], frames]))
        frames = np.stack(frames)
    distances = np.linalg.norm(frames - plate * np.float32(GAIN), axis=-1)
    ramps = itertools.product((6, 9, 12, 16, 22, 30), (2, 10, 25, 60))
    keys = (np.clip((distances - low) / ramp, 0, 1) for low, ramp in ramps)
    return {
        "bgcli": ours(frames, truth, plate=plate, model=model),
        "--model none": ours(frames, truth, plate=plate, model="none"),
        "best key": min(relative_error(key, truth) for key in keys),
    }


def framings(folder: Path, name: str) -> list[Picture]:
    """The whole person, and their upper half as a webcam would see it."""
    whole = read_person(folder, name, 2 * WIDTH, 2 * HEIGHT)
    middle = int(np.nonzero(whole[:HEIGHT, :, 3] > 0.5)[1].mean())
    close = whole[:HEIGHT, middle - WIDTH // 2 : middle + WIDTH // 2]
    return [cv2.resize(whole, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), close]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--room", type=Path, action="append", help="in place of the usual four")
    options = parser.parse_args()
    folder, model = options.folder, options.model
    logging.getLogger("bgcli").setLevel(logging.ERROR)
    photos = options.room or [folder / "scenery.jpg", folder / "real-plate.jpg"]
    rooms = [
        cv2.resize(cv2.imread(str(each)), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        for each in photos
    ]
    walls = []
    if not options.room:
        rooms.append(draw_room(WIDTH, HEIGHT, seed=7))
        walls.append(np.full((HEIGHT, WIDTH, 3), 205, np.uint8))
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    people = sorted(path.stem for path in folder.glob("person*.jpg"))
    for name in people:
        for subject, (n, room) in itertools.product(
            framings(folder, name), enumerate(rooms + walls)
        ):
            trials = {
                "plate": with_plate(subject, room, model),
                "plate, H.264": with_plate(subject, room, model, compressed=True),
                "no plate": swaying(subject, room, model) if n < len(rooms) else {},
            }
            for trial, found in trials.items():
                for method, error in found.items():
                    errors[f"{trial}: {method}"][name].append(error)
    print(f"{'':32}", *(f"{column:>12}" for column in ("all", *people)))
    for row, columns in errors.items():
        means = [np.mean(columns[name]) for name in people]
        print(f"{row:32}", *(f"{mean:12.4f}" for mean in (np.mean(means), *means)))


if __name__ == "__main__":
    main()
