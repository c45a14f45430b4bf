"""What cannot be made again is not replaced unasked, and footage is known by its content."""

import json
from pathlib import Path

import pytest

from bgcli.jobs.batch.owners import note_path
from tests.footage import decode, ffmpeg, listing
from tests.jobs.batches import OUTPUTS, batch, column, without_workers  # noqa: F401
from tests.jobs.visits import (
    JOINED,
    SHARE,
    contents,
    in_table,
    on_page,
    record,
    run,
    run_live,
    visit,
)

pytestmark = pytest.mark.usefixtures("without_workers")

FOLDERS = ("--clips", "clips", "--review", "review")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "outputs", [OUTPUTS[:2], OUTPUTS[2:4], OUTPUTS[4:], ("--review", "{stem}")]
)
def test_a_reused_card_leaves_the_results_of_its_earlier_footage(outputs):
    record("card/a.y4m", visit(20))
    assert batch("card", *outputs, *SHARE) == 0
    before = contents("out")
    for other in (visit(40), visit(40, frames=90)):
        record("card/a.y4m", other)
        assert batch("card", *outputs, *SHARE) == 3 and "--overwrite" in column("message")[0]
        assert contents("out") == before
    assert batch("card", *outputs, *SHARE, "--overwrite") == 0 and contents("out") != before


def test_joined_tables_and_pages_keep_the_results_of_footage_that_is_gone():
    def everywhere():
        in_json = {
            json.loads(line)["input"] for line in Path("out/all.jsonl").read_text().split("\n")[:-1]
        }
        assert in_table() == on_page() and in_json == {name for name, _ in in_table()}
        return in_table()

    for name, first in ("a", 10), ("b", 20), ("c", 30):
        record(f"card/{name}.y4m", visit(first))
    assert batch("card", *JOINED) == 0
    earlier = everywhere()
    record("card/a.y4m", visit(40))
    Path("card/b.y4m").unlink()
    Path("card/c.y4m").unlink()
    record("card/d.y4m", visit(50))
    for options in (), ("--zone", "all=0,0,64,48"), ():
        assert batch("card", *JOINED, *options) == 3 and column("status") == ["failed", "ok"]
        assert everywhere() == [*earlier, ("card/d.y4m", 2.0)]
    assert batch("card", *JOINED, "--overwrite") == 0
    assert everywhere() == [("card/a.y4m", 1.6), ("card/d.y4m", 2.0)]


def test_footage_that_is_renamed_is_in_a_joined_table_and_page_once():
    record("card/a.y4m", visit(20))
    assert batch("card", *JOINED) == 0
    Path("card/a.y4m").rename("card/b.y4m")
    assert batch("card", *JOINED) == 0 and in_table() == on_page() == [("card/b.y4m", 0.8)]
    Path("card/b.y4m").unlink()
    record("card/c.y4m", visit(20, frames=90))
    assert batch("card", *JOINED) == 0 and in_table() == on_page() == [("card/c.y4m", 0.8)]


def test_footage_that_was_copied_from_a_reused_card_is_still_known():
    record("card/a.y4m", visit(20))
    batch("card", *OUTPUTS, *SHARE)
    record("disk/a.y4m", visit(20))
    record("card/a.y4m", visit(40))
    assert batch("disk", *OUTPUTS, *SHARE) == 0


@pytest.fixture(params=["ts", "mkv", "avi"])
def stages(request):
    """A recording's name, its bytes so far, and its bytes once the recorder has closed it."""
    name = f"a.{request.param}"
    Path("whole.y4m").write_bytes(visit(20))
    ffmpeg("-i", "whole.y4m", "-c:v", "mpeg4", "-q:v", 2, "-g", 1, name)
    whole = Path(name).read_bytes()
    Path(name).unlink()
    if request.param == "ts":
        return name, whole[: len(whole) * 3 // 4], whole
    # Until it is closed, its header states no length.
    blank = {"mkv": b"\x44\x89\x88", "avi": b"RIFF"}[request.param]
    place = whole.index(blank) + len(blank)
    return name, whole[:place] + bytes(4) + whole[place + 4 : len(whole) * 3 // 4], whole


def test_a_recording_that_has_grown_and_moved_replaces_its_own_results(stages):
    name, so_far, whole = stages
    alone, together = (*FOLDERS, "--pad", 2), (*OUTPUTS, *SHARE, "--pad", 2)
    record(f"rec/{name}", so_far)
    assert run(f"rec/{name}", *alone) in (0, 3) and batch("rec", *together) in (0, 3)
    folders = "clips", "out/a"
    lengths = [len(decode(f"{folder}/event-0001.mp4")[0]) for folder in folders]
    Path(f"rec/{name}").unlink()
    record(f"done/{name}", whole)
    assert run(f"done/{name}", *alone) == 0 and batch("done", *together) == 0
    for folder, length in zip(folders, lengths, strict=True):
        assert len(decode(f"{folder}/event-0001.mp4")[0]) > length
    record(f"done/{name}", so_far)
    assert run(f"done/{name}", *alone) == 2 and batch("done", *together) == 3
    assert column("status") == ["failed"]


def test_a_recording_may_gain_segments_but_not_lose_any():
    for name, first in ("1.y4m", 20), ("2.y4m", 30), ("3.y4m", 40):
        record(name, visit(first))
    assert run(["1.y4m", "2.y4m"], *FOLDERS) == 0
    assert run(["1.y4m", "2.y4m", "3.y4m"], *FOLDERS) == 0 and len(listing("clips")) == 3
    before = contents()
    assert run(["2.y4m", "3.y4m"], *FOLDERS) == 2 and contents() == before


LIVE_OUTPUTS = {
    "--events": "e.csv",
    "--objects": "o.jsonl",
    "--mot": "mot.txt",
    "--out": "m.mkv",
    "--overlay": "v.mp4",
    "--reel": "r.webm",
    "--heat-map": "h.png",
    "--save-model": "m.npz",
    "--clips": "clips",
    "--review": "review",
}


def test_a_file_is_not_run_onto_what_a_live_run_wrote(capsys):
    everything = [word for pair in LIVE_OUTPUTS.items() for word in pair]
    record("a.y4m", visit(40))
    run_live(*everything)
    before = contents()
    for option, name in LIVE_OUTPUTS.items():
        capsys.readouterr()
        assert run("a.y4m", option, name) == 2, option
        (line,) = capsys.readouterr().err.splitlines()
        assert name in line and "--overwrite" in line and contents() == before
    assert run("a.y4m", *everything, "--overwrite") == 0 and run("a.y4m", *everything) == 0


def test_a_live_run_keeps_the_picture_of_the_one_before():
    for _ in range(2):
        run_live("--heat-map", "h.png")
    assert len(list(Path().glob("h*.png"))) == 2


def test_a_batch_leaves_the_clip_that_a_killed_live_run_was_writing():
    from bgcli.media.writing.stage import root_of

    record("a.y4m", visit(20))
    run_live("--clips", "clips")
    staged = root_of(Path("a"), Path("out"), "--clips") / "live-0" / "event-0001.mp4"
    staged.parent.mkdir(parents=True)
    Path("clips/event-0001.mp4").rename(staged)
    assert batch("a.y4m", "--clips", "{stem}") == 3 and staged.exists()


def test_clips_and_live_videos_with_the_older_marks_are_known():
    record("a.y4m", visit(20))
    record("b.y4m", visit(40))
    Path("clips").mkdir()
    marked = "-i", "a.y4m", "-frames:v", 2, "-metadata"
    ffmpeg(
        *marked, "comment=Made by bgcli: a clip of 5327f1e405154d4748d70322", "clips/event-0007.mp4"
    )
    ffmpeg(*marked, "comment=Made by bgcli", "-movflags", "empty_moov", "live.mp4")
    ffmpeg(*marked, "comment=Made by bgcli", "-movflags", "faststart", "file.mp4")
    assert run("b.y4m", "--clips", "clips") == 2 and run("a.y4m", "--out", "live.mp4") == 2
    assert run("a.y4m", "--clips", "clips", "--out", "file.mp4") == 0
    assert listing("clips") == ["event-0001.mp4"]


def test_a_batchs_older_notes_tell_a_grown_recording_from_another():
    record("out/a.csv", b"event\n")
    Path("out/.bgcli").mkdir()
    note = {"output": "a.csv", "source": str(Path("a.y4m").absolute())}
    note |= {"source_fingerprint": "346074:2415790967f61bf3", "files": None}
    note_path(Path("out"), "a.csv", "output").write_text(json.dumps(note))
    for content, status in (visit(5), 3), (visit(20, frames=90), 0):
        record("a.y4m", content)
        assert batch("a.y4m", "--events", "{stem}.csv") == status
