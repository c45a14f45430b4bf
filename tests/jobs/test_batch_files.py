"""A batch neither destroys a user's file nor passes over one in silence."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

from bgcli.jobs.batch.owners import note_path
from tests.footage import bgcli, clip, ffmpeg, listing
from tests.jobs.batches import MOG2, OUTPUTS, batch, column, footage


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_what_is_in_the_way_fails_that_file_and_is_kept():
    footage(*(f"in/{name}.mov" for name in "abcde"))
    theirs = ["out/a.mkv", "out/b.csv", "out/c/event-0001.mp4", "out/d_0001.png"]
    footage(*theirs)
    Path("out/e.mkv").touch()
    arguments = "in", *OUTPUTS, "--overlay", "{stem}_%04d.png"
    assert batch(*arguments) == 3 and column("status") == ["failed"] * 4 + ["ok"]
    for name, message in zip(theirs, column("message"), strict=False):
        assert Path(name).name in message and "--overwrite" in message
        assert Path(name).read_bytes() == clip("short.mp4").read_bytes()
    assert batch(*arguments, "--overwrite") == 0
    assert Path("out/b.csv").read_text().startswith("event,")
    assert batch(*arguments, "--pad", 0.1) == 0 and set(column("action")) == {"processed"}


def test_an_output_that_the_user_has_changed_is_kept_but_a_copied_one_is_known():
    footage("in/a.mp4", "in/b.mp4", "in/c.mp4")
    batch("in", *OUTPUTS, out="first")
    shutil.copytree("first", "out", copy_function=shutil.copy)
    Path("out/a.csv").write_text("event,note\n1,the postman\n")
    footage("out/b/event-0002.mp4")
    assert batch("in", *OUTPUTS) == 3 and column("status") == ["failed", "failed", "ok"]
    assert "postman" in Path("out/a.csv").read_text() and len(listing("out/b")) == 2


def test_a_second_camera_does_not_replace_the_firsts_results():
    footage("north/0001.mp4", "south/0001.mp4")
    assert batch("north", *OUTPUTS) == 0
    written = Path("out/0001.csv").stat().st_mtime_ns
    assert batch("south", *OUTPUTS) == 3
    assert "{parent}" in column("message")[0] and "north" in column("message")[0]
    assert Path("out/0001.csv").stat().st_mtime_ns == written
    assert batch("south", *OUTPUTS, "--overwrite") == 0
    assert batch("north", *OUTPUTS) == 3 and "south" in column("message")[0]


def test_moved_footage_is_known_and_other_footage_is_not():
    footage("card/a.mp4")
    batch("card", *OUTPUTS)
    Path("card").rename("monday")
    assert batch("monday", *OUTPUTS) == 0 and listing("out/a") == ["event-0001.mp4"]
    Path("monday").rename("tuesday")
    shutil.copy(clip("still.mp4"), "tuesday/a.mp4")
    assert batch("tuesday", *OUTPUTS) == 3 and listing("out/a") == ["event-0001.mp4"]


def test_output_folders_among_the_footage_hide_none_and_add_none():
    footage("cam/a.mp4", "cam/day2/b.mp4")
    for out in ("cam/day2", "cam/day2", "cam/second", "cam"):
        assert batch("cam", *OUTPUTS, out=out) == 0
        assert list(map(Path, column("input", out))) == [Path("cam/a.mp4"), Path("cam/day2/b.mp4")]


def test_what_run_wrote_is_no_footage_unless_it_is_named():
    footage("cam/a.mp4")
    outputs = "--out", "cam/m.mkv", "--overlay", "cam/o.mp4", "--clips", "cam/clips"
    assert bgcli("run", "cam/a.mp4", *MOG2, *outputs) == 0 and listing("cam/clips")
    assert batch("cam", "--events", "{stem}.csv") == 0 and column("action") == ["processed"]
    assert batch("cam/o.mp4", "--events", "{stem}.csv") == 0 and column("status") == ["ok"]


@pytest.mark.parametrize("name", ["all.csv", "all.jsonl"])
def test_a_table_of_all_files_is_not_replaced_by_another_cameras(name, capsys):
    footage("north/a.mp4", "south/b.mp4")
    assert batch("north", "--activity", name) == 0
    footage("north/c.mp4")
    assert batch(Path("north").absolute(), "--activity", name) == 0
    assert batch("south", "--activity", name) == 2 and "other inputs" in capsys.readouterr().err
    assert "c.mp4" in Path("out", name).read_text()
    assert batch("south", "--activity", name, "--overwrite") == 0
    Path("south").rename("moved")
    assert batch("moved", "--activity", name) == 0


def test_a_file_that_is_no_report_is_not_replaced_by_one():
    footage("a.mp4", "out/report.csv")
    assert batch("a.mp4") == 2 and listing("out") == ["report.csv"]
    assert batch("a.mp4", "--overwrite") == 0


def test_other_files_that_hold_video_are_named(capsys):
    footage("site/day3.MP4", "site/day4.rec", "site/GL01.LRV", "site/.old/day5.mp4")
    short = "-i", clip("short.mp4")
    ffmpeg(*short, "-c:v", "mjpeg", "-f", "avi", "site/day1.TLV")
    ffmpeg(*short, "-frames:v", 1, "site/still.jpg")
    shutil.copy("site/still.jpg", "site/still.unknown")
    cover = "-i", "site/still.jpg", "-map", 0, "-map", 1, "-disposition:v", "attached_pic"
    ffmpeg("-i", clip("sound.wav"), *cover, "site/song.mp3")
    for name in ("notes.txt", "notes.nfo", "data.bin", "._day3.MP4", "no suffix"):
        Path("site", name).write_text("Nothing moved all day.\n" * 8000)
    Path("site/list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nday3.MP4\n")
    tifffile.imwrite("site/stack.tif", np.zeros((5, 16, 16), np.uint8))
    tifffile.imwrite("site/photo.tif", np.zeros((16, 16, 3), np.uint8))
    assert batch("site", "--events", "{stem}.csv", "--json", "--quiet") == 0
    names = [Path(name).name for name in column("input")]
    assert names == ["day1.TLV", "day3.MP4", "day4.rec", "stack.tif", "day5.mp4"]
    assert column("action") == ["processed"] * 2 + ["passed over"] * 3
    out, err = capsys.readouterr()
    (line,) = err.splitlines()
    assert "stack.tif (its suffix" in line and "day5.mp4 (it is hidden" in line
    assert len(json.loads(out)["passed_over"]) == 3
    assert batch("site", "site/day4.rec", "--events", "{stem}.csv") == 0
    assert column("action") == ["skipped", "skipped", "processed", "passed over", "passed over"]


# What 0.1.0 noted of `--algo mog2` with OUTPUTS.
FORMAT_1_SETTINGS = json.loads("""{"out": "a.mkv", "overlay": null, "draw": ["mask"],
"cutout": null, "background": null, "objects": null, "events": "a.csv", "activity": null,
"clips": "a", "algo": "mog2", "learning_rate": null, "plate": null, "load_model": null,
"save_model": null, "reset_above": null, "seed": 0, "shadows": true, "median": 0, "open": 0,
"close": 0, "min_area": 0, "roi": [], "ignore": [], "scale": 1.0, "max_size": null, "grey": false,
"start": null, "end": null, "step": 1, "fps": null, "min_share": 0.001, "min_event": 0.1,
"max_gap": 1.0, "pad": 0.0, "track_gap": 1.0, "classify": null, "parameters": {}}""")


@pytest.fixture
def format_1(monkeypatch):
    """A batch as the first release left it, with its outputs among the footage."""

    def state(name):
        return [Path(name).stat().st_size, Path(name).stat().st_mtime_ns]

    monkeypatch.setattr("bgcli.jobs.batch.ledger.__version__", "0.1.0")
    footage("out/a.mp4", "out/a.mkv", "out/a.csv", "out/a/event-0001.mp4")
    source, out = os.path.abspath("out/a.mp4"), Path("out")  # noqa: PTH100
    clips = [1, state(source)[0]]
    note = {
        "format": 1,
        "job": {
            "version": "0.1.0",
            "inputs": {source: state(source)},
            "settings": FORMAT_1_SETTINGS,
        },
        "outputs": {"out": state("out/a.mkv"), "events": state("out/a.csv"), "clips": clips},
        "result": {"status": "ok", "message": "", "frames": 25, "events": 1, "seconds": 1.7},
    }
    Path("out/.bgcli").mkdir()
    note_path(out, source, "json").write_text(json.dumps(note))
    note_path(out, source, "owns").write_bytes(b"a\0a.csv\0a.mkv\0")


def test_format_1_notes_say_what_is_done_and_what_may_be_replaced(format_1):
    same = (
        "--draw",
        "mask",
        "--min-share",
        0.001,
        "--min-event",
        0.1,
        "--max-gap",
        1,
        "--track-gap",
        1,
    )
    assert batch("out", *OUTPUTS, *same) == 0 and column("action") == ["skipped"]
    assert batch("out", *OUTPUTS, "--pad", 0.1) == 0 and column("action") == ["processed"]
    assert Path("out/a.csv").read_text().startswith("event,")


def test_format_1_notes_do_not_give_away_a_file_that_was_replaced_since(format_1):
    shutil.copy(clip("still.mp4"), "out/a.mkv")
    assert batch("out/a.mp4", *OUTPUTS) == 3
    assert Path("out/a.mkv").read_bytes() == clip("still.mp4").read_bytes()


@pytest.mark.parametrize(
    "command",
    ["run", "batch", "matte", "compare"]
    + [f"lbp {name}" for name in ("map", "hist", "train", "classify")]
    + [f"haar {name}" for name in ("features", "train", "detect")],
)
def test_every_command_that_writes_takes_overwrite(command, capsys):
    assert bgcli(*command.split(), "--help") == 0 and "--overwrite" in capsys.readouterr().out


def test_format_1_notes_keep_the_results_of_footage_that_was_replaced(format_1):
    shutil.copy(clip("still.mp4"), "out/a.mp4")
    assert batch("out/a.mp4", *OUTPUTS) == 3 and listing("out/a") == ["event-0001.mp4"]
