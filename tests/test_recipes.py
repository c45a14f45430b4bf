"""The manual's recipes, run as their scripts."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.footage import clip, draw, listing, rows, with_bgcli_on_path

SAMPLES = Path(__file__).parents[1] / "samples"


def recipe(name, *arguments, **variables):
    command = [SAMPLES / name, *map(str, arguments)]
    environment = with_bgcli_on_path(**variables)
    return subprocess.run(command, env=environment, check=True, stdout=-1, text=True).stdout


def ground(length):
    random = np.random.default_rng(0)
    scene = random.integers(90, 130, (120, 160, 3))
    return (scene + random.integers(-2, 3, (length, 120, 160, 3))).astype(np.uint8)


@pytest.fixture
def night(tmp_path):
    (tmp_path / "night").mkdir()
    for name in ("grainy.mp4", "light.mp4"):
        shutil.copy(clip(name), tmp_path / "night")
    return tmp_path / "night"


def test_scan_night_footage(tmp_path, night):
    recipe("scan_night.sh", night, tmp_path / "out")
    assert rows(tmp_path / "out/light.csv") == []  # a lamp is no event
    (event,) = rows(tmp_path / "out/grainy.csv")
    assert event["start"] == pytest.approx(4.6, abs=0.1)
    assert listing(tmp_path / "out/grainy.clips") == ["event-0001.mp4"]


def test_count_traffic(tmp_path):
    frames = ground(130)
    for x, enters, speed in [(20, 10, 3), (20, 60, 3), (60, 30, 4), (110, 20, -3), (110, 75, -4)]:
        for number in range(enters, len(frames)):
            y = (-24 if speed > 0 else 120) + speed * (number - enters)
            frames[number, max(0, y) : max(0, y + 24), x : x + 16] = (200, 30, 2 * x)
    printed = recipe(
        "count_traffic.sh", draw(tmp_path / "road.mkv", frames), "y=60", tmp_path / "out"
    )
    assert printed.splitlines()[1:] == ["0.0,5.2,road,up,2", "0.0,5.2,road,down,3"]


@pytest.mark.parametrize("place", [(), ("60", "out")])
def test_count_traffic_does_not_guess_the_line(place):
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):
        recipe("count_traffic.sh", clip("box.mp4"), *place)


def test_follow_an_animal_that_rests(tmp_path):
    frames = ground(200)
    xs = np.interp(np.arange(200), [0, 60, 140, 200], [4, 70, 70, 140]).astype(int)
    for frame, x in zip(frames, xs, strict=True):
        frame[50:62, x : x + 14] = (20, 40, 70)
    recipe("follow_animal.sh", draw(tmp_path / "arena.mkv", frames), tmp_path / "out", "--quiet")
    path = rows(tmp_path / "out/path.csv")
    assert [row["x"] for row in path] == xs.tolist() and {row["track"] for row in path} == {1}


def test_feed_a_detector():
    command = [sys.executable, SAMPLES / "feed_detector.py", clip("box.mp4")]
    printed = subprocess.run(command, check=True, stdout=-1, text=True).stdout
    assert printed == "5.48 s: track 1 is red\n"


def test_slurm_array(tmp_path, night):
    for task in "12":
        variables = {"SLURM_ARRAY_TASK_ID": task, "SLURM_ARRAY_TASK_COUNT": "2"}
        recipe("slurm_array.sh", night, tmp_path / "out", **variables)
    tables = [path.name for path in sorted((tmp_path / "out").glob("*.csv"))]
    assert tables == ["grainy.csv", "light.csv", "report-1-of-2.csv", "report-2-of-2.csv"]
