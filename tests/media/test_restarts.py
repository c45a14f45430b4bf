"""The same live command, again and again."""

import contextlib
import json
import logging
import os
import re
import signal
import sys
import threading
import time
from pathlib import Path

import av
import pytest

import bgcli
from bgcli import BgcliError, UsageError
from bgcli.media import Outputs, RecordWriter, VideoInfo
from tests.footage import beep_times, clip, decode, describe, ffmpeg, listing, rows, start, wait_for
from tests.media.camera import Camera
from tests.media.soak import soak

ALL = {"events": "e.csv", "objects": "o.jsonl", "clips": "c", "out": "m.mkv", "overlay": "v.mp4"}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def piped(content, **options):
    """A live run on a named pipe, which always has the same name."""
    if isinstance(content, str):
        content = clip(content).read_bytes()
    if not os.path.exists("../pipe"):  # noqa: PTH110
        os.mkfifo("../pipe")

    def feed():
        with contextlib.suppress(OSError):
            Path("../pipe").write_bytes(content)

    (feeder := threading.Thread(target=feed, daemon=True)).start()
    try:
        return bgcli.run("../pipe", **{"algo": "mog2", "min_share": 0.01, **options})
    finally:
        feeder.join(10)


def visible():
    return [name for name in listing(".") if not name.startswith(".")]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_second_run_adds_to_the_first_and_overwrite_starts_afresh(caplog):
    caplog.set_level(logging.INFO, "bgcli")
    piped("beep.ts", **ALL)
    first = [json.loads(line)["track"] for line in Path("o.jsonl").read_text().splitlines()]
    piped("beep.ts", **ALL)
    both = [json.loads(line)["track"] for line in Path("o.jsonl").read_text().splitlines()]
    assert [row["event"] for row in rows("e.csv")] == [1, 2] and "adding to e.csv" in caplog.text
    assert both[: len(first)] == first and min(both[len(first) :]) == max(first) + 1
    assert listing("c") == ["event-0001.mp4", "event-0002.mp4"]
    videos = [*Path().glob("m*.mkv"), *Path().glob("v*.mp4")]
    assert [len(decode(video)[0]) for video in videos] == [200] * 4
    assert beep_times("v.mp4") == pytest.approx((5, 6), abs=0.06)
    piped("beep.ts", **ALL, overwrite=True)
    assert [row["event"] for row in rows("e.csv")] == [1] and listing("c") == ["event-0001.mp4"]
    assert len([*Path().glob("m*.mkv")]) == 2


@pytest.mark.parametrize("change", ["size", "columns", "owner"])
def test_records_that_do_not_fit_are_kept_under_another_name(change):
    piped("box.ts", events="e.csv")
    if change == "owner":
        bgcli.run(clip("box.ts"), algo="mog2", events="e.csv", overwrite=True)
    earlier = Path("e.csv").read_bytes()
    zone = {"zone": "all=0,0,160,120"} if change == "columns" else {}
    piped("larger.ts" if change == "size" else "box.ts", events="e.csv", **zone)
    (kept,) = Path().glob("e.*.csv")
    assert kept.read_bytes() == earlier and len(rows("e.csv")) == 1


def test_a_torn_row_is_dropped_and_rows_after_the_note_count():
    piped("box.ts", events="e.csv")
    row = Path("e.csv").read_text().splitlines()[-1]
    with Path("e.csv").open("a") as file:
        file.write(f"4{row}\n42,7.\0\0\0")
    piped("box.ts", events="e.csv")
    assert [row["event"] for row in rows("e.csv")] == [1, 41, 42]


def test_numbered_images_go_on():
    for _ in range(2):
        piped(ffmpeg("-i", clip("short.mp4"), "-c", "copy", "-f", "nut", "-"), out="masks/")
    assert listing("masks") == [f"{number:06}.png" for number in range(1, 51)]


def test_a_kill_loses_little_and_a_refused_run_changes_nothing():
    camera = Camera(period=1000, length=900, lead=1000)
    outputs = ["--events", "e.csv", "--starts", "s.csv", "--clips", "c", "--overlay", "v.mp4"]
    outputs += ["--line", "middle=80,0,80,120", "--counts", "n.csv"]
    command = [
        "run",
        "-",
        *outputs,
        "--out",
        "m.mkv",
        "--save-model",
        "m.npz",
        "--activity",
        "a.csv",
    ]
    with start(*command, stdin=-1) as run:
        camera.pipe_into(run)
        wait_for(lambda: Path("a.csv").exists() and len(rows("a.csv")) > 25)
        camera.epoch = time.time()
        (begun,) = wait_for(lambda: rows("s.csv"))
        time.sleep(5)
        killed = rows("a.csv")[-1]["time"]
        run.kill()
    assert rows("e.csv") == [] and bgcli.load("m.npz").frames_learnt > 25
    time.sleep(0.5)  # its encoders end by themselves
    before = contents()
    with pytest.raises(UsageError, match="outside"):
        piped("box.ts", events="e.csv", clips="c", overlay="v.mp4", roi="500,500,9,9")
    assert contents() == before

    camera.epoch += 1000
    with start(*command, stdin=-1) as run:
        camera.pipe_into(run)
        wait_for(lambda: rows("e.csv") and rows("a.csv")[-1]["time"] < 3)
        run.send_signal(signal.SIGTERM)
        said = run.stderr.read().decode()
    (event,) = rows("e.csv")
    assert event["start"] == begun["start"] and killed - 5.5 < event["end"] <= killed
    assert len(decode("c/event-0001.mp4")[0]) > 25 * (event["end"] - event["start"] - 2)
    for video in (*Path().glob("v.*.mp4"), *Path().glob("m.*.mkv")):
        assert decode(video)[0][-1] > killed - (
            2 if video.suffix == ".mkv" else 6
        )  # it shows tracks
    assert sum(row["count"] for row in rows("n.csv")) >= 1
    assert "going on with the model" in said and "Audio" in describe("v.mp4")
    assert len(visible()) == 11 and not [name for name in listing(".") if "partial" in name]


def test_a_model_is_taken_up_only_for_the_same_view():
    still = ffmpeg("-i", clip("still.mp4"), "-t", 1, "-c", "copy", "-f", "nut", "-")
    other = ffmpeg("-i", clip("still.mp4"), "-t", 1, "-vf", "hflip", "-f", "nut", "-")
    learnt = []
    for content, options in [(still, {}), (still, {}), (other, {}), (other, {"history": 9})]:
        piped(content, save_model="m.npz", **options)
        learnt.append(bgcli.load("m.npz").frames_learnt)
    assert learnt == [25, 50, 25, 25] and len([*Path().glob("m.*.npz")]) == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("option", ["overlay", "objects", "background"])
def test_one_full_disk_costs_only_its_own_output(option, caplog):
    outputs = ALL | {"background": "b.png"}
    Path(outputs[option]).symlink_to("/dev/full")
    with pytest.raises(BgcliError, match=f"cannot write {outputs[option]}: No space"):
        piped("beep.ts", **outputs)
    assert len(rows("e.csv")) == 1 and len(decode("m.mkv")[0]) == 200
    assert len(decode("c/event-0001.mp4")[0]) > 60 and caplog.text.count("No space") == 1


def test_a_long_event_is_not_held_in_memory_or_copied(monkeypatch):
    from bgcli.media.reading.taps import Outlet

    add, held = Outlet.add, []
    monkeypatch.setattr(
        Outlet, "add", lambda s, item: (add(s, item), held.append(len(s._taps[-1].items)))
    )
    source = ["-f", "lavfi", "-i", "testsrc2=s=64x48:d=80", "-preset", "ultrafast", "-g", 25]
    piped(ffmpeg(*source, "-f", "matroska", "-"), clips="c", min_share=1e-4)
    with av.open("c/event-0001.mp4") as file:
        assert file.duration > 78e6 and max(held) < 600


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_a_short_soak(tmp_path):
    (tmp_path / "soak").mkdir()
    assert soak(tmp_path / "soak", faults=4, seed=1)["outside outages"] >= 3


def test_a_table_that_is_moved_away_is_begun_again():
    with Outputs(live=VideoInfo(8, 8)) as outputs:
        table = RecordWriter(outputs, "e.csv", ["event"])
        outputs.begin()
        table.write([[1]])
        Path("e.csv").rename("old.csv")
        table.write([[2]])
    assert (rows("old.csv"), rows("e.csv")) == ([{"event": 1}], [{"event": 2}])


def test_a_reader_that_goes_away_leaves_the_other_outputs():
    outputs = ["--activity", "-", "--out", "m.mp4", "--algo", "mog2"]
    with start("run", "-", *outputs, stdin=-1, stdout=-1) as run:
        Camera().pipe_into(run)
        for _ in range(30):
            run.stdout.readline()
        run.stdout.close()
        assert run.wait(30) == 141
    assert len(decode("m.mp4")[0]) >= 29


def test_the_unit_needs_nothing_newer_than_the_systemd_that_it_names():
    unit = (Path(__file__).parents[2] / "samples/bgcli@.service").read_text()
    assert set(re.findall("%(.)", unit)) <= set("iSC")  # %d came with systemd 251
    (credential,) = re.findall("LoadCredential=(.*?):", unit)
    assert f"--config ${{CREDENTIALS_DIRECTORY}}/{credential} " in unit
