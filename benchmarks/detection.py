"""Measures `haar detect`: its accuracy on the UIUC cars, or its speed against OpenCV's HOG.

python benchmarks/detection.py accuracy car.npz scenes
python benchmarks/detection.py speed car.npz road.mp4
"""

import argparse
import itertools
import re
from functools import partial
from pathlib import Path

import bgcli
from bgcli.features import load_detector
from bgcli.jobs.bench.contest import alternate
from bgcli.jobs.bench.features import hog_search
from bgcli.media import read_image

FRAMES, ROUNDS = 4, 3


def accuracy(model: str, scenes: str) -> None:
    """A detection is right within 10 rows and 25 columns of a car's corner, once for each car."""
    detector = load_detector(model)
    right = wrong = missed = 0
    for line in Path(scenes, "trueLocations.txt").read_text().splitlines():
        number, *places = map(int, re.findall(r"-?\d+", line))
        cars = list(zip(places[::2], places[1::2], strict=True))
        for x, y, *_ in detector.detect(read_image(Path(scenes, f"test-{number}.png"), "grey")):
            near = [car for car in cars if ((y - car[0]) / 10) ** 2 + ((x - car[1]) / 25) ** 2 <= 1]
            if near:
                cars.remove(near[0])
            right, wrong = right + bool(near), wrong + (not near)
        missed += len(cars)
    f_measure = 2 * right / (2 * right + wrong + missed)
    print(f"F-measure {f_measure:.3f}: {right} found, {missed} missed, {wrong} false")


def speed(model: str, video: str) -> None:
    """One thread each, at the model's own stride and at the 8 pixels that are usual for HOG."""
    import cv2

    cv2.setNumThreads(1)
    frames = [frame for _, frame in itertools.islice(bgcli.frames(video, grey=True), FRAMES)]
    for stride in (0, 8):
        detector = load_detector(model, device="cpu", threads=1, stride=stride)
        detector.detect(frames[0])
        searches = detector.detect, hog_search(detector)
        rivals = [partial(lambda search: list(map(search, frames)), each) for each in searches]
        ours, hog = (1000 * x / len(frames) for x in alternate(rivals, ROUNDS, detector.device))
        print(f"stride {detector.stride}: {ours:.1f} ms a frame, HOG {hog:.1f}, {hog / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["accuracy", "speed"])
    parser.add_argument("model")
    parser.add_argument("input")
    arguments = parser.parse_args()
    {"accuracy": accuracy, "speed": speed}[arguments.measure](arguments.model, arguments.input)
