"""The answers on public footage, with default settings."""

import json
from collections import Counter

import numpy as np
import pytest

from bgcli import run
from tests.footage import bgcli, rows


def scores(capsys, *arguments):
    assert bgcli("eval", *arguments, "--json") == 0
    return json.loads(capsys.readouterr().out)


MISSED = pytest.mark.xfail(strict=True, reason="IDF1 is 0.847")


@pytest.mark.parametrize("idf1", [pytest.param(0.85, marks=MISSED), 0.8])
def test_people(data, capsys, idf1):
    result = scores(capsys, data / "tracks/pets09/input.mp4", data / "tracks/pets09/truth.txt")
    assert result["mota"] >= 0.70 and result["idf1"] >= idf1


@pytest.mark.parametrize(("name", "count", "within"), [("zebrafish", 14, 15), ("spiders", 2, 60)])
def test_animals(data, capsys, name, count, within):
    files = data / "tracks" / name / "input.mp4", data / "tracks" / name / "truth.txt"
    result = scores(capsys, *files, "--subjects", count, "--within", within)
    assert result["idf1"] >= 0.85 and result["tracks"] == count


def test_flies_that_sit_side_by_side(data, capsys):
    files = data / "more-tracks/flies/input.mp4", data / "more-tracks/flies/truth.txt"
    assert scores(capsys, *files, "--subjects", 2, "--within", 40)["idf1"] >= 0.95


def test_a_mouse_and_its_distance(data, tmp_path, capsys):
    folder, tables = (
        data / "tracks/mouse",
        {"objects": tmp_path / "o.csv", "tracks": tmp_path / "t.csv"},
    )
    run(folder / "input.mp4", subjects=1, **tables)
    assert scores(capsys, tables["objects"], folder / "truth.txt", "--within", 20)["idf1"] >= 0.98
    path = np.loadtxt(folder / "truth.txt", delimiter=",")[:, 2:4]
    smooth = np.lib.stride_tricks.sliding_window_view(path, 15, axis=0).mean(
        axis=2
    )  # half a second
    (track,) = rows(tables["tracks"])
    assert track["distance"] == pytest.approx(np.hypot(*np.diff(smooth, axis=0).T).sum(), rel=0.1)


@pytest.mark.parametrize(
    ("name", "row", "up", "down", "within"),
    [
        ("videos/traffic_camera.mp4", 560, 29, 25, 1),
        ("scenes/highway/input.mp4", 160, 0, 27, 1),
        ("cameras/road_cars.mp4", 211, 0, 8, 0),
    ],
)
def test_vehicles(data, tmp_path, name, row, up, down, within):
    run(data / name, line=f"road=0,{row},100%,{row}", crossings=tmp_path / "c.csv")
    found = Counter(crossing["direction"] for crossing in rows(tmp_path / "c.csv"))
    assert found["up"] == (pytest.approx(up, abs=within) if up else 0)
    assert found["down"] == pytest.approx(down, abs=within)


@pytest.mark.parametrize("options", [(), ("--config", "scan")], ids=["default", "scan"])
def test_events(data, capsys, options):
    result = scores(capsys, data / "events/truth.csv", *options)
    assert (result["wrong"], result["right"]) == ([], 22)


@pytest.mark.parametrize("preset", [None, "scan"])
@pytest.mark.parametrize("name", ["xiongmai_light_switch.mp4", "hisilicon_night_dark.265"])
def test_a_camera_in_changing_light(data, name, preset):
    assert run(data / "cameras" / name, config=preset, rows=["events"]).events == 0


def test_vehicles_and_not_their_glare(data):
    options = {"end": 12, "line": "road=300,520,1280,520", "rows": ["crossings"]}
    crossings = run(data / "events/night_headlights.mp4", **options).rows["crossings"]
    # Model-labelled. A sixth, at 9.9 s, is hidden behind the fourth.
    times = [row["time"] for row in crossings if not 9.85 < row["time"] < 10.2]
    assert times == pytest.approx([0.55, 1.2, 7.0, 9.7, 10.8], abs=0.2)
