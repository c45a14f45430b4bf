"""What a review's folder holds. test_pages.py opens its page."""

import random
import shutil
from fractions import Fraction
from pathlib import Path
from subprocess import PIPE
from urllib.parse import unquote

import numpy as np
import pytest

from bgcli import watch
from bgcli.jobs.run import RunJob, Settings
from bgcli.media import VideoInfo
from bgcli.media.reading import reader
from bgcli.media.reading.decoder import Decoder
from bgcli.writers.pages import data_in
from bgcli.writers.review.moments import Held
from bgcli.writers.review.writer import _square_around
from bgcli.writers.stills import Still, median_of
from tests.conftest import open_device
from tests.footage import bgcli, clip, describe, ffmpeg, listing, rows, start, wait_for
from tests.review.scene import HEIGHT, RATE, VISITS, WIDTH, empty_yard, rgb, yard

CPU = "--device", "cpu"


def review(source, *options, folder="review"):
    assert bgcli("run", source, *CPU, "--review", folder, *options) == 0
    return data_in(Path(f"{folder}/index.html"))["recordings"][0]


@pytest.mark.parametrize(
    ("encoding", "options"),
    [("h264.mp4", ()), ("mjpeg.avi", ()), ("h264.mp4", ("--scale", 0.5, "--step", 2))],
    ids=["planes", "bgr", "smaller"],
)
def test_each_card_shows_its_visitor_and_the_scene_shows_none(encoding, options):
    events = review(yard(encoding), *options)["events"]
    assert [event["start"] for event in events] == pytest.approx([v[0] for v in VISITS], abs=0.3)
    for event, (*_, side, colour) in zip(events, VISITS, strict=True):
        wide, close = (rgb(f"review/event-{event['number']:04}.{k}.jpg") for k in ("wide", "close"))
        x, y, width, height = np.multiply(event["box"], wide.shape[1::-1] * 2).round().astype(int)
        for part in wide[y : y + height, x : x + width], close:
            middle = part[len(part) // 2, part.shape[1] // 2]
            assert middle == pytest.approx(colour, abs=20)
        rows_of_it, columns = (np.abs(wide - colour).max(axis=2) < 50).nonzero()
        found = columns.min(), rows_of_it.min(), columns.max() + 1, rows_of_it.max() + 1
        assert found == pytest.approx((x, y, x + width, y + height), abs=2)
        assert event["size"] == pytest.approx(side**2 / (WIDTH * HEIGHT), rel=0.35)
    scene = rgb("review/scene-1.jpg")
    shrunk = HEIGHT // len(scene)
    assert np.abs(scene - empty_yard()[::shrunk, ::shrunk]).max() < 25


@pytest.mark.parametrize("count", range(1, 13))
def test_the_median_is_numpys(count):
    stack = np.random.default_rng(count).integers(0, 256, (count, 5, 7), np.uint8)
    [median] = median_of([Still([each]) for each in stack]).arrays
    assert np.array_equal(median, np.sort(stack, axis=0)[(count - 1) // 2])


def test_a_close_view_is_square_and_holds_as_much_of_its_thing_as_fits():
    chance = random.Random(0)
    for _ in range(500):
        width, height, aspect = chance.randint(1, 999), chance.randint(1, 999), chance.randint(1, 9)
        x, y = chance.randrange(width), chance.randrange(height)
        box = x, y, chance.randint(1, width - x), chance.randint(1, height - y)
        edges = _square_around(box, VideoInfo(width, height, aspect=Fraction(aspect, 4)))
        assert 0 <= min(edges) <= max(edges) <= 1
        left, top, right, bottom = np.multiply(edges, (width, height) * 2)
        assert (right - left) * aspect / 4 == pytest.approx(bottom - top)
        for low, high, near, length in (left, right, x, box[2]), (top, bottom, y, box[3]):
            shared = min(high, near + length) - max(low, near)
            assert shared == pytest.approx(min(length, high - low))


def test_records_and_pictures_do_not_depend_on_outputs_or_batch():
    tables = "--events", "events.csv", "--objects", "objects.csv"
    assert bgcli("run", yard(), *CPU, *tables) == 0
    plain = rows("events.csv"), rows("objects.csv")
    review(yard(), *tables, "--reel", "reel.mp4", "--heat-map", "heat.png")
    assert (rows("events.csv"), rows("objects.csv")) == plain
    review(yard(), "--batch", 3, folder="other")
    for name in listing("review"):
        assert Path("review", name).read_bytes() == Path("other", name).read_bytes(), name


@pytest.mark.parametrize(
    "device", ["host-card", pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True
)
def test_a_card_gives_the_same_review(device):
    for folder, used in ("ours", device), ("theirs", open_device("cpu")):
        RunJob(yard(), Settings(review=folder, algo="mog2", end=6.0), device=used).run()
    for name in "review.json", "scene-1.heat.png":
        assert Path("ours", name).read_bytes() == Path("theirs", name).read_bytes(), name
    for name in "event-0001.wide.jpg", "scene-1.jpg":  # from planes on a card, and BGR on the CPU
        assert np.abs(rgb(f"ours/{name}") - rgb(f"theirs/{name}")).mean() < 2


def test_a_card_decodes_only_from_the_key_frame_before_its_picture(monkeypatch, tmp_path):
    ffmpeg("-i", yard(), "-g", RATE, "-bf", 0, "-an", path := tmp_path / "keys.mp4")
    packets, decode = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda *given: packets.append(1) or decode(*given))
    monkeypatch.setattr(reader, "_AHEAD_BYTES", 0)
    assert bgcli("run", path, *CPU, "--threads", 1, "--clips", "clips") == 0
    for_clips = len(packets)
    review(path, "--threads", 1, "--clips", "clips")
    assert 0 < len(packets) - 2 * for_clips <= len(VISITS) * (2 * RATE + 2)


def test_few_frames_are_held_whatever_the_pad(monkeypatch):
    held, take = [], Held.take
    monkeypatch.setattr(Held, "take", lambda me, new: held.append(len(me._held)) or take(me, new))
    for _ in watch(yard(), device="cpu", review="review", pad=60, min_event=10, batch=2):
        pass
    assert 0 < max(held) < 45  # of 90 windows


@pytest.mark.parametrize(
    ("encoding", "options", "shares_clips"),
    [
        ("h264.mp4", ("--clips", "my #clips"), True),
        ("h264.mp4", (), False),
        ("h265.mp4", ("--clips", "review"), False),
        ("h265.mp4", ("--clips", "review", "--clip-codec", "h264"), True),
    ],
)
def test_clips_are_shared_if_browsers_play_them(encoding, options, shares_clips):
    link = review(yard(encoding), "--end", 7, *options)["clips"]
    assert bool(link) == shares_clips != Path("review/event-0001.preview.mp4").exists()
    played = f"{unquote(link)}event-0001.mp4" if link else "event-0001.preview.mp4"
    assert "Video: h264" in describe(f"review/{played}")


def test_counts_are_those_of_the_table():
    recording = review(yard(), "--line", "gate=60,0,60,128", "--counts", "counts.csv")
    counts = {each["direction"]: each["count"] for each in recording["counts"]}
    assert counts == {row["direction"]: row["count"] for row in rows("counts.csv")}
    assert counts == {"left": 0, "right": 2}
    paths = rgb("review/scene-1.paths.png")
    drawn = paths.any(axis=2).nonzero()[0] * HEIGHT / len(paths)
    middles = np.array([row + side / 2 for _, _, row, side, _ in VISITS])
    misses = np.abs(drawn[:, None] - middles)
    assert misses.min(axis=0).max() < 2 and misses.min(axis=1).max() < 6


def test_only_a_review_of_the_same_recording_is_replaced(capsys):
    review(yard())
    Path("review/notes.txt").write_text("mine")
    assert len(review(yard(), "--end", 7)["events"]) == 1
    assert not list(Path("review").glob("event-0002*")) and Path("review/notes.txt").exists()
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    for folder in "review", "site":
        assert bgcli("run", clip("short.mp4"), *CPU, "--review", folder) == 2
        assert "--overwrite" in capsys.readouterr().err
    assert Path("site/index.html").read_text() == "mine"
    assert review(clip("short.mp4"), "--overwrite")["end"] == pytest.approx(1)


def test_a_stream_is_reviewed_as_it_comes_and_a_second_run_adds_to_it():
    for runs in 1, 2:
        process = start("run", "-", *CPU, "--no-drop", "--review", "review", stdin=PIPE)
        process.stdin.write(yard("h264.ts").read_bytes())
        process.stdin.flush()
        wait_for(Path(f"review/scene-{runs}.jpg").exists)
        assert process.communicate()[1] and process.returncode == 0
    recordings = data_in(Path("review/index.html"))["recordings"]
    assert [[each["number"] for each in one["events"]] for one in recordings] == [
        [1, 2, 3],
        [4, 5, 6],
    ]
    assert len(list(Path("review").glob("event-*"))) == 3 * 6


def test_a_batch_has_one_page_that_is_right_after_each_resumed_run():
    def batch():
        status = bgcli("batch", ".", *CPU, "--jobs", 1, "--out-dir", "out", "--review", "r")
        data = data_in(Path("out/r/index.html"))
        for each in data["recordings"]:
            for event in each["events"]:
                assert Path(
                    "out/r", each["folder"], f"event-{event['number']:04}.wide.jpg"
                ).exists()
        events = {each["name"]: len(each["events"]) for each in data["recordings"]}
        actions = [row["action"] for row in rows("out/report.csv")]
        return status, events, [each["name"] for each in data["problems"]], actions

    shutil.copy(yard(), "a.mp4")
    Path("b.mp4").write_text("not a video")
    assert batch() == (3, {"a.mp4": 3}, ["b.mp4"], ["processed"] * 2)
    ffmpeg("-i", yard(), "-t", 7, "-c", "copy", "b.mp4")
    assert batch() == (0, {"a.mp4": 3, "b.mp4": 1}, [], ["skipped", "processed"])
    Path("a.mp4").write_text("no longer a video")
    for picture in Path("out/r").glob("*/event-0001.wide.jpg"):
        picture.unlink()
    assert batch()[:3] == (3, {"b.mp4": 1}, ["a.mp4"])


def test_a_batch_leaves_another_page_alone(capsys):
    Path("out/r").mkdir(parents=True)
    Path("out/r/index.html").write_text("mine")
    assert bgcli("batch", yard(), *CPU, "--out-dir", "out", "--review", "r") == 2
    assert "not a batch's page" in capsys.readouterr().err
    assert Path("out/r/index.html").read_text() == "mine"
    Path("out/r/index.html").unlink()
    for name, status in ("short.mp4", 0), ("still.mp4", 2):
        assert bgcli("batch", clip(name), *CPU, "--out-dir", "out", "--review", "r") == status
    assert "shows other inputs" in capsys.readouterr().err
