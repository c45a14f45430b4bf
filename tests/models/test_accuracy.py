"""Floors under each method's accuracy on the public scenes."""

from bgcli.jobs.run import Settings
from bgcli.jobs.scoring import find_scenes, mean_measures, score_scene

# On the same scenes: OpenCV 5.1's mean F-measures, and SuBSENSE's for each scene in order.
OPENCV = {
    "cnt": 0.463,
    "gmg": 0.416,
    "mog": 0.465,
    "mog2": 0.537,
    "knn": 0.586,
    "lsbp": 0.504,
    "gsoc": 0.687,
}
SUBSENSE = 0.531, 0.797, 0.914, 0.780, 0.943, 0.545, 0.462, 0.957, 0.796


def test_no_method_is_worse_than_its_peer(data):
    algos = [*OPENCV, "steady"]
    counts = {
        scene.name: {algo: score_scene(scene, Settings(algo=algo, device="cpu")) for algo in algos}
        for scene in find_scenes(data / "scenes")
    }
    floors = {algo: theirs - 0.005 for algo, theirs in OPENCV.items()} | {"steady": 0.89}
    for algo, floor in floors.items():
        ours = mean_measures({name: each[algo] for name, each in counts.items()})
        assert ours["f_measure"] >= floor, algo
    for (name, each), theirs in zip(counts.items(), SUBSENSE, strict=True):
        assert each["steady"].measures()["f_measure"] >= theirs - 0.05, name
