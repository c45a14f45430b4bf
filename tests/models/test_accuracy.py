"""Floors under each method's accuracy on the public scenes."""

import bgcli
from bgcli.scoring import find_scenes, mean_measures, score_scene

# OpenCV 5.1's mean F-measure on the same scenes.
OPENCV = {
    "cnt": 0.463,
    "gmg": 0.416,
    "mog": 0.465,
    "mog2": 0.537,
    "knn": 0.586,
    "lsbp": 0.504,
    "gsoc": 0.687,
}


def test_no_method_is_worse_than_opencvs(data):
    counts = {
        scene.name: score_scene(scene, {algo: bgcli.create(algo, device="cpu") for algo in OPENCV})
        for scene in find_scenes(data / "scenes")
    }
    for algo, theirs in OPENCV.items():
        ours = mean_measures({name: each[algo] for name, each in counts.items()})
        assert ours["f_measure"] >= theirs - 0.005, algo
