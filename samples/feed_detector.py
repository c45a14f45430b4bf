"""Give a detector only what moves, with one decode: feed_detector.py VIDEO"""

import sys

import numpy as np

import bgcli


def detect(crop: np.ndarray) -> str:
    """Put your own model here. This one only names the strongest colour."""
    return ("blue", "green", "red")[crop.mean(axis=(0, 1)).argmax()]


def main(video: str) -> None:
    named = set()
    for step in bgcli.watch(video):
        for thing in step.objects:
            if thing.in_full_view and thing.track not in named:
                named.add(thing.track)
                crop = step.frame[thing.y : thing.y + thing.height, thing.x : thing.x + thing.width]
                print(f"{step.time:.2f} s: track {thing.track} is {detect(crop)}")


if __name__ == "__main__":
    main(sys.argv[1])
