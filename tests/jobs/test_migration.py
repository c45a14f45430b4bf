"""Folders that earlier releases wrote go on working."""

from pathlib import Path

import pytest

from tests.footage import listing, rows
from tests.jobs.batches import batch, column, without_workers  # noqa: F401
from tests.jobs.old_folders import BATCH, FOLDERS, LIVE, unpack
from tests.jobs.visits import (
    contents,
    in_table,
    on_page,
    played,
    record,
    run,
    run_live,
    visit,
)

pytestmark = pytest.mark.usefixtures("without_workers")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def old_notes():
    return [
        name
        for name in listing(".")
        if name.endswith((".output", ".owns", ".live")) and Path(name).is_file()
    ]


def test_a_batch_of_0_1_0():
    unpack("0.1.0", "batch")
    assert len(old_notes()) == 5
    Path("cam/a.y4m").unlink()
    record("cam/c.y4m", visit(5, frames=80))
    Path("out/d.csv").write_text("my notes")
    kept = contents("out/a.clips") | contents("out/c.clips")
    assert batch("cam", *BATCH["0.1.0"]) == 3 and column("status") == [
        "ok",
        "failed",
        "failed",
        "ok",
    ]
    assert contents("out/a.clips") | contents("out/c.clips") == kept
    Path("out/d.csv").unlink()
    assert batch("cam", *BATCH["0.1.0"], "--forget", "cam") == 0 and old_notes() == []
    assert column("action") == ["skipped", "processed", "processed", "skipped"]
    assert not list(Path("out").glob("a.*"))


def test_a_batch_of_0_2_0(tmp_path, monkeypatch):
    unpack("0.2.0", "batch")
    outputs = BATCH["0.2.0"]
    assert len(old_notes()) == 5 * 5
    Path("cam/a.y4m").unlink()
    Path("cam/b.y4m").rename("cam/f.y4m")
    record("cam/c.y4m", visit(5))
    Path("out/d.csv").write_text("my notes")
    kept = contents("out/a.clips") | contents("out/c.clips")

    monkeypatch.chdir("cam")
    assert batch(".", *outputs, out="../out") == 3
    monkeypatch.chdir(tmp_path)
    assert column("status") == ["failed", "failed", "ok", "ok"]
    shown = [("cam/a.y4m", 0.4), ("cam/c.y4m", 1.2), ("e.y4m", 2.0), ("f.y4m", 0.8)]
    assert in_table() == on_page() == shown and not Path("out/b.clips").exists()
    assert contents("out/a.clips") | contents("out/c.clips") == kept
    assert Path("out/d.csv").read_text() == "my notes"
    assert played("out/review/index.html") == [(10, 10)] * 4

    Path("out/d.csv").unlink()
    assert batch("cam", *outputs, "--forget", "cam") == 0 and len(in_table()) == 4
    assert column("action") == ["processed", "processed", "skipped", "skipped"]
    assert old_notes() == [] and not list(Path("out/.bgcli").glob("*.json"))


def test_a_killed_live_run():
    unpack("0.2.0", "live")
    assert len(old_notes()) == 2 and len(rows("e.csv")) == 1
    record("a.y4m", visit(40))
    assert run("a.y4m", "--events", "e.csv") == run("a.y4m", "--save-model", "m.npz") == 2
    run_live(*LIVE)
    assert [row["event"] for row in rows("e.csv")] == [1, 2, 3] and old_notes() == []
    assert played("review/index.html") == [(10, 10)] * 2
    assert run("a.y4m", "--events", "e.csv") == 2


def test_a_review_and_its_clips():
    unpack("0.2.0", "review")
    record("a.y4m", visit(10, 50))
    record("b.y4m", visit(20))
    assert len(listing("clips")) == 2 and run("b.y4m", *FOLDERS) == 2
    assert run("a.y4m", *FOLDERS, "--max-gap", 7) == 0
    assert played("review/index.html") == [(50, 50)] and len(listing("clips")) == 1
