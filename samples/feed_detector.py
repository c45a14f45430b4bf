"""Give a detector only what moves, with one decode: feed_detector.py VIDEO"""

import sys

import numpy as np

import bgcli

LEAST_SIDE = 16  # pixels; a detector can make nothing of less


def detect(crop: np.ndarray) -> str:
    """Put your own model here. This one only names the strongest colour."""
    return ("blue", "green", "red")[crop.mean(axis=(0, 1)).argmax()]


def report(track: int, time: float, crop: np.ndarray) -> None:
    if min(crop.shape[:2]) >= LEAST_SIDE:
        print(f"{time:.2f} s: track {track} is {detect(crop)}")


def main(video: str) -> None:
    """Keep each track's best view, and name it once the track is gone."""
    merits, views = {}, {}
    for step in bgcli.watch(video):
        for thing in step.objects:
            merit = thing.seen * thing.area * (4 if thing.in_full_view else 1)
            if merit > 1.1 * merits.get(thing.track, 0):  # a frame is converted only for a crop
                crop = step.frame[thing.y : thing.y + thing.height, thing.x : thing.x + thing.width]
                merits[thing.track], views[thing.track] = merit, (step.time, crop.copy())
        for track in views.keys() - {thing.track for thing in step.objects}:
            del merits[track]
            report(track, *views.pop(track))
    for track, view in views.items():
        report(track, *view)


if __name__ == "__main__":
    main(sys.argv[1])
