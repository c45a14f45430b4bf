"""Results outlive their footage until the user says otherwise, and follow it when it is renamed."""

import shutil
from pathlib import Path

import pytest

from bgcli.jobs.batch.owners import note_path
from bgcli.writers.pages import data_in
from tests.footage import listing, rows
from tests.jobs.batches import batch, column, without_workers  # noqa: F401
from tests.jobs.visits import JOINED, SHARE, contents, in_table, on_page, played, record, run, visit

pytestmark = pytest.mark.usefixtures("without_workers")

CRON = ("--tracks", "{stem}.csv", "--clips", "{stem}.clips", *JOINED)
APART, MERGED = ("--max-gap", 0.2), ("--max-gap", 7)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everywhere():
    assert in_table() == on_page()
    return [Path(name).stem for name, _ in in_table()]


def visible():
    return sorted(path.name for path in Path("out").glob("[!.]*"))


def test_a_batch_goes_on_when_all_its_earlier_footage_is_gone():
    record("cam/a.y4m", visit(10))
    assert batch("cam", *CRON) == 0
    Path("cam/a.y4m").unlink()
    record("cam/b.y4m", visit(20))
    assert batch("cam", *CRON) == 0 and everywhere() == ["a", "b"]
    Path("cam/b.y4m").unlink()
    assert batch("cam", *CRON) == 0 and everywhere() == ["a", "b"] and column("input") == []
    assert played("out/review/index.html") == [(10, 10)] * 2
    Path("other").mkdir()
    assert batch("other", *CRON) == 2


def test_from_another_folder_and_without_the_table_nothing_is_lost(tmp_path, monkeypatch):
    for name, first in ("a", 10), ("b", 20):
        record(f"cam/{name}.y4m", visit(first))
    assert batch("cam", *CRON) == 0
    record("cam/c.y4m", visit(30))
    Path("cam/a.y4m").unlink()
    for place, footage in ("cam", "."), ("out", tmp_path / "cam"), (".", "cam"):
        monkeypatch.chdir(tmp_path / place)
        assert batch(footage, *CRON, out=tmp_path / "out") == 0
        monkeypatch.chdir(tmp_path)
        assert sorted(everywhere()) == ["a", "b", "c"]
        Path("cam/b.y4m").unlink(missing_ok=True)
    Path("out/all.csv").unlink()
    assert batch("cam", *CRON) == 0 and sorted(everywhere()) == ["a", "b", "c"]


def test_a_deleted_file_is_not_taken_for_an_old_copy_of_itself():
    for name in "ab":
        record(f"cam/{name}.y4m", visit(10))
    batch("cam", *CRON)
    Path("cam/a.y4m").unlink()
    assert batch("cam", *CRON) == 0 and everywhere() == ["a", "b"] and "a.csv" in visible()


def test_each_table_keeps_only_its_own_cameras_results_and_shards_pass_theirs_on():
    for name, first in ("north/a", 10), ("north/b", 20), ("south/c", 30):
        record(f"{name}.y4m", visit(first))
    for shard in "1/2", "2/2":
        assert batch("north", "--events", "north.csv", *SHARE, "--shard", shard) == 0
    Path("north/b.y4m").unlink()
    for camera, count in ("south", 1), ("north", 2):
        assert batch(camera, "--events", f"{camera}.csv", *SHARE) == 0
        assert len(rows(f"out/{camera}.csv")) == count


def test_rows_that_could_not_be_made_again_are_not_dropped_with_the_ledger():
    for name, first in ("a", 10), ("b", 20):
        record(f"cam/{name}.y4m", visit(first))
    batch("cam", "--events", "all.csv", *SHARE)
    shutil.rmtree("out/.bgcli")
    Path("cam/a.y4m").unlink()
    assert batch("cam", "--events", "all.csv", *SHARE) == 2 and len(in_table()) == 2


def test_forget_removes_what_is_gone_and_redoes_nothing(capsys):
    for name, first in ("a", 10), ("b", 20), ("c", 30), ("d", 40):
        record(f"cam/{name}.y4m", visit(first))
    batch("cam", *CRON)
    (hidden := note_path(Path("out"), Path("cam/a.y4m").absolute(), "index")).touch()
    for name in "abc":
        Path(f"cam/{name}.y4m").unlink()
    Path("out/c.csv").write_text("my notes")
    before = contents("out/d.clips")
    assert batch("cam", *CRON, "--forget", "cam/d.y4m") == 0 and everywhere() == list("abcd")
    assert "nothing is removed" in capsys.readouterr().err and hidden.exists()
    assert batch("cam", *CRON, "--forget", "cam/a.y4m") == 0 and everywhere() == list("bcd")
    assert not hidden.exists() and not list(Path("out").glob("a.[cC]*"))
    assert batch("cam", *CRON, "--forget", "cam") == 0 and column("action") == ["skipped"]
    assert "c.csv is kept" in capsys.readouterr().err and contents("out/d.clips") == before
    assert visible() == [
        "all.csv",
        "all.jsonl",
        "c.csv",
        "d.clips",
        "d.csv",
        "report.csv",
        "review",
    ]
    assert len(list(Path("out/review").iterdir())) == 2
    assert batch("cam", *CRON) == 0 and everywhere() == ["d"]
    assert batch("cam", *CRON, "--forget", "cam", "--shard", "1/2") == 2


def test_forget_makes_way_for_a_reused_card():
    record("card/a.y4m", visit(10))
    batch("card", *CRON)
    record("card/a.y4m", visit(40))
    assert batch("card", *CRON) == 3
    assert batch("card", *CRON, "--forget", "card") == 0 and in_table() == [("card/a.y4m", 1.6)]


def test_a_renamed_recording_has_its_results_once():
    record("cam/a.y4m", visit(10, 40))
    assert batch("cam", "--tracks", "{stem}.other.csv") == batch("cam", *CRON, *APART) == 0
    Path("cam/a.y4m").rename("cam/b.y4m")
    for _ in range(2):
        assert batch("cam", *CRON, *MERGED) == 0 and everywhere() == ["b"]
        assert [name for name in visible() if "all" not in name and "re" not in name] == [
            "a.other.csv",
            "b.clips",
            "b.csv",
        ]
        assert len(list(Path("out/review").iterdir())) == 2
    assert played("out/review/index.html") == [(40, 40)]


def test_new_footage_may_take_the_name_that_a_recording_had():
    clips = "--clips", "{stem}", *SHARE
    record("cam/current.y4m", visit())
    batch("cam", *clips)
    Path("cam/current.y4m").rename("cam/monday.y4m")
    record("cam/current.y4m", visit(10))
    for options in (), MERGED:
        assert batch("cam", *clips, *options) == 0 and column("events") == [1, 0]


@pytest.mark.parametrize("other", [False, True], ids=["renamed", "overwritten by another"])
def test_a_review_keeps_its_clips_when_they_are_cut_again_without_it(other):
    record("a.y4m", visit(10, 40))
    assert run("a.y4m", "--clips", "clips", "--review", "my review", *APART) == 0
    assert not list(Path("my review").glob("*.mp4"))
    Path("a.y4m").unlink()
    record("b.y4m", visit(15, 45) if other else visit(10, 40))
    assert run("b.y4m", "--clips", "clips", *MERGED, *["--overwrite"] * other) == 0
    assert listing("clips") == ["event-0001.mp4"]
    assert played("my review/index.html") == [(10, 10)] * 2
    both = "--clips", "clips", "--review", "my review"
    assert run("b.y4m", *both, *MERGED, *["--overwrite"] * other) == 0
    assert played("my review/index.html") == [(40, 40)]
    assert not list(Path("my review").glob("*.mp4"))


@pytest.mark.parametrize("name", ["a", "b"])
def test_so_does_a_batchs(name):
    clips = "--clips", "{stem}.clips", *SHARE
    record("cam/a.y4m", visit(10, 40))
    assert batch("cam", *clips, "--review", "review", *APART) == 0
    Path("cam/a.y4m").rename(f"cam/{name}.y4m")
    assert batch("cam", *clips, *MERGED) == 0
    assert listing(f"out/{name}.clips") == ["event-0001.mp4"] and len(visible()) == 3
    assert played("out/review/index.html") == [(10, 10)] * 2
    assert batch("cam", *clips, "--review", "review", *MERGED) == 0
    assert played("out/review/index.html") == [(40, 40)]
    assert len(data_in(Path("out/review/index.html"))["recordings"]) == 1
