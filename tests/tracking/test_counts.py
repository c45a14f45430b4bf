"""Lines, zones, real units and clocks."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli.jobs.run import Settings
from bgcli.jobs.run.places import places_for
from bgcli.media import VideoInfo
from bgcli.tracking.analyser import Report
from bgcli.tracking.crossings import CrossingFinder
from bgcli.tracking.measures import Measurer
from bgcli.tracking.tables import FRAME
from bgcli.tracking.tracks import END, OBJECT, Tracks
from tests.footage import bgcli as command
from tests.footage import clip, decode, ffmpeg, rows


def places(**options):
    return places_for(Settings.resolve(options), VideoInfo(400, 300))


def table_along(path, size=20):
    frames = np.array([(n, n / 25, 0.0) for n in range(len(path))], FRAME)
    objects, (xs, ys) = np.zeros(len(path), OBJECT), np.transpose(path)
    objects[["track", "width", "height", "area", "seen"]] = 1, size, size, size**2, True
    objects["frame"], objects["centre_x"], objects["centre_y"] = frames["number"], xs, ys
    objects["x"], objects["y"] = np.rint(xs - size / 2), np.rint(ys - size / 2)
    return Tracks(frames, objects, np.array([(len(path) - 1, 1)], END))


def frames_along(path, size=20):
    return Report(table_along(path, size)).frames


def crossings(xs, line="50%,0,50%,50%", y=100):
    """They are the same however the frames are divided into tables."""
    table, found = table_along([(x, y) for x in xs]), []
    for size in 1, 7, len(xs):
        finder = CrossingFinder(places(line=line))
        parts = (table.part(first, first + size) for first in range(0, len(xs), size))
        found.append([crossing for part in parts for crossing, _ in finder.add(part)])
    assert found[0] == found[1] == found[2]
    return found[0]


def dither(length):
    return [200 + 6 * math.sin(n) for n in range(length)]


@pytest.mark.parametrize(
    ("xs", "directions"),
    [
        ([*range(100, 195, 5), *dither(100), *range(205, 300, 5)], ["right"]),
        ([*range(100, 195, 5), *dither(100), *range(195, 100, -5)], []),
        ([*range(100, 300, 5), *range(300, 100, -5)], ["right", "left"]),
        ([*range(100, 205, 4), *[204] * 300, *dither(100), *range(205, 300, 5)], ["right"]),
        ([*range(100, 205, 4), *[204] * 300, *range(204, 100, -5)], ["right", "left"]),
        ([300, 204, 197], ["left"]),
    ],
    ids=["dithers", "turns back", "returns", "parks on it", "parks and backs", "ends on it"],
)
def test_what_counts_as_a_crossing(xs, directions):
    assert [each.direction for each in crossings(xs)] == directions


def test_a_crossing_has_its_time_and_speed_and_lies_between_the_ends():
    (crossing,) = crossings(range(102, 300, 4), line="gate=200,150,200,0")
    assert crossing[:5] == (pytest.approx(24.5 / 25), 1, "gate", "right", pytest.approx(100))
    assert crossings(range(102, 300, 4), y=200) == []


def summary(path, **options):
    measurer = Measurer(places(**options), 1 / 25, 1)
    assert not [each for frame in frames_along(path) for each in measurer.add(frame)]
    return measurer.finish()[0]


@pytest.mark.parametrize("jitter", [0, 0.5, 1.5])
def test_a_distance_does_not_grow_with_jitter(jitter):
    angles = np.interp(np.arange(1500), [0, 250, 1250, 1499], [0, 3, 3, 2 * math.pi])
    path = 150 + 100 * np.column_stack([np.cos(angles), np.sin(angles)])
    path += np.random.default_rng(0).normal(0, jitter, path.shape)
    assert summary(path).distance == pytest.approx(200 * math.pi, rel=0.03)


def test_real_units_and_zones():
    path = [(100 + 2 * n, 100) for n in range(101)]
    result = summary(path, ground="0,0,30,40=2.5 m", zone={"left": "0,0,50%,100%"})
    assert (result.distance, *result.zone_times) == pytest.approx((10, 2))


def test_four_points_undo_perspective():
    def pixel(u, v):
        return 200 + 600 * u / (v + 10), 3000 / (v + 10) - 10

    known = [(-2, 0), (2, 0), (2, 30), (-2, 30)]
    ground = places(
        ground=["{:f},{:f}=".format(*pixel(u, v)) + f"{u},{v}" for u, v in known]
    ).ground
    assert ground.distance(pixel(-1, 5), pixel(2, 9)) == pytest.approx(5)


@pytest.mark.parametrize(
    "options",
    [
        {"line": "a=1,2,3"},
        {"line": "a=5,5,5,5"},
        {"line": "a=0,0,500,5"},
        {"line": ["a=0,0,5,5", "a=1,1,5,5"]},
        {"zone": "a=0,0,200%,5"},
        {"ground": "0,0,5,5=0"},
        {"ground": "0,0=0,0 9,0=1,0 9,9=1,1"},
        {"ground": "0,0=0,0 9,0=1,0 9,9=0,1 0,9=1,1"},
        {"ground": "0,0=0,0 5,0=1,0 9,0=2,0 0,9=0,1"},
        {"counts": "c.csv"},
        {"interval": 5},
        {"clock": "noon"},
    ],
    ids=str,
)
def test_what_cannot_work_is_refused(options):
    with pytest.raises(bgcli.UsageError, match=f"--{next(iter(options))}"):
        bgcli.run(clip("short.mp4"), **options)


def test_every_table_of_one_run(tmp_path):
    names = ("tracks", "crossings", "counts", "events", "objects")
    tables = {name: tmp_path / f"{name}.csv" for name in names}
    where = {"line": "door=50%,0,50%,100%", "zone": "hall=100,0,60,120", "ground": "0,0,100,0=2"}
    overlay = tmp_path / "o.mp4"
    bgcli.run(
        clip("box.mp4"),
        **tables,
        **where,
        interval=3,
        overlay=overlay,
        clock="2024-05-31 23:59:55Z",
    )
    (track,), (crossing,), counts, (event,), objects = map(rows, tables.values())
    assert track["distance"] == pytest.approx(2.75, abs=0.05)
    assert track["time_in_hall"] == pytest.approx(0.8, abs=0.05)
    assert (crossing["time"], crossing["speed"]) == pytest.approx((6.8, 1), abs=0.03)
    totals = [(row["start"], row["end"], row["count"]) for row in counts]
    assert totals == [(0, 2, 0), (0, 2, 0), (2, 5, 0), (2, 5, 0), (5, 8, 0), (5, 8, 1)]
    assert (event["clock"], event["zones"]) == ("2024-06-01T00:00:00.040+00:00", "hall")
    assert [event[key] for key in ("x", "y", "width", "height", "tracks")] == [0, 30, 148, 20, 1]
    assert objects[0]["clock"] == event["clock"]
    pictures = decode(overlay)[1].astype(int)
    assert len(pictures) == 200 and pictures[0, 100:, 80].min() > 180  # the line, over dark bars
    changes = np.abs(np.diff(pictures[:, :12], axis=0)).max(axis=(1, 2))
    assert 170 < changes.argmax() < 180  # the running count


def test_an_event_says_where_it_is_in_joined_files(tmp_path):
    parts = [tmp_path / "cam_220000.mp4", tmp_path / "cam_222000.mp4"]
    for part, name in zip(parts, ("still.mp4", "box.mp4"), strict=True):
        shutil.copy(clip(name), part)
    bgcli.run(parts, events=tmp_path / "e.jsonl", clock="cam_%H%M%S")
    event = json.loads((tmp_path / "e.jsonl").read_text())
    assert (event["start"], event["file"], event["file_time"]) == (1205.04, str(parts[1]), 5.04)
    assert event["clock"] == "22:20:05.040"


def test_a_time_in_a_file_counts_from_its_first_frame(tmp_path):
    path = tmp_path / "cam_220000.mkv"
    ffmpeg("-i", clip("box.mp4"), "-c", "copy", "-output_ts_offset", 100, path)
    bgcli.run(path, events=tmp_path / "e.jsonl", clock="cam_%H%M%S")
    event = json.loads((tmp_path / "e.jsonl").read_text())
    assert (event["start"], event["file_time"], event["clock"]) == (5.04, 5.04, "22:00:05.040")


def test_the_closing_line_gives_the_crossings_and_the_page(tmp_path, capsys):
    line, page = ("--line", "a=50%,0,50%,100%"), tmp_path / "r" / "index.html"
    assert command("run", clip("box.mp4"), *line, "--review", page.parent) == 0
    closing = capsys.readouterr().err.splitlines()[-1]
    assert "1 track, 1 crossing in" in closing and closing.endswith(f"open {page}")


@pytest.mark.parametrize("step", [3, 4, 5])
def test_a_car_that_leaves_is_not_carried_back_by_one_that_enters(tmp_path, step):
    street = Path(__file__).parents[2] / "samples/street.mp4"
    bgcli.run(street, step=step, line="a=50%,0,50%,100%", counts=tmp_path / "c.csv")
    assert [row["count"] for row in rows(tmp_path / "c.csv")] == [1, 3]


def test_a_batch_gives_one_table_over_its_files(tmp_path):
    (tmp_path / "in").mkdir()
    tables = ["--line", "a=80,0,80,120", "--counts", "counts.csv", "--events", "events.jsonl"]
    for name in "still.mp4", "box.mp4":  # the second run skips the first file
        shutil.copy(clip(name), tmp_path / "in")
        assert command("batch", tmp_path / "in", "--out-dir", tmp_path, *tables, "--jobs", 1) == 0
    counts = [(row["input"][-7:], row["count"]) for row in rows(tmp_path / "counts.csv")]
    assert counts == [("box.mp4", 0), ("box.mp4", 1), ("ill.mp4", 0), ("ill.mp4", 0)]
    assert json.loads((tmp_path / "events.jsonl").read_text())["input"].endswith("box.mp4")
    (tmp_path / "counts.csv").write_text("my own notes")
    assert command("batch", tmp_path / "in", "--out-dir", tmp_path, *tables) == 2


def test_pixels_that_are_not_square_change_no_direction_or_distance(tmp_path):
    narrow = tmp_path / "narrow.mkv"
    ffmpeg("-i", clip("box.mp4"), "-vf", "scale=80:120,setsar=2", "-c:v", "ffv1", narrow)
    ground = "10%,10%=0,0 90%,10%=8,0 100%,90%=8,9 0,90%=0,9"
    found = []
    for source in clip("box.mp4"), narrow:
        tables = {"crossings": tmp_path / "c.csv", "tracks": tmp_path / "t.csv"}
        bgcli.run(source, line="a=10%,0,90%,90%", ground=ground, **tables)
        found.append(
            [rows(tables["crossings"])[0]["direction"], rows(tables["tracks"])[0]["distance"]]
        )
    assert found[0][0] == found[1][0] == "up"
    assert found[1][1] == pytest.approx(found[0][1], rel=0.02)
