"""A live run's table and page agree after a kill or a full disk, and its ledger may be damaged."""

import contextlib
import errno
import os
import shutil
import sqlite3
import threading
from pathlib import Path

import pytest
from PIL import Image

from bgcli.media.writing import ledger, live_ledger
from bgcli.media.writing.growing import GrowingTable
from bgcli.media.writing.outputs import Outputs
from bgcli.writers.pages import data_in
from bgcli.writers.review.writer import Review
from tests.footage import rows, start, wait_for
from tests.jobs.batches import MOG2
from tests.jobs.visits import SHARE, contents, record, run, visit

OUTPUTS = ("--events", "e.csv", "--review", "review", "--max-gap", 0.2, "--no-drop")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def live(content, *options):
    os.mkfifo(pipe := Path("../pipe"))

    def feed():
        with contextlib.suppress(BrokenPipeError):
            pipe.write_bytes(content)

    threading.Thread(target=feed, daemon=True).start()
    status = run(str(pipe), *(options or OUTPUTS))
    pipe.unlink()
    return status


def agreed():
    """The events of the table, once they are known to be the page's, with whole pictures."""
    shown = data_in(Path("review/index.html"))["recordings"]
    cards = [(event["number"], event["start"]) for each in shown for event in each["events"]]
    assert cards == [(row["event"], round(row["start"], 3)) for row in rows("e.csv")]
    names = [f"event-{number:04}.wide" for number, _ in cards]
    for name in (*names, *(each["scene"]["stem"] for each in shown)):
        with Image.open(f"review/{name}.jpg") as picture:
            picture.load()
    return [number for number, _ in cards]


def test_a_kill_leaves_every_event_for_the_page_and_the_open_one_too():
    content = visit(20, 60, 100, *range(140, 390, 10), frames=400)
    with start("run", "-", *MOG2, *SHARE, *OUTPUTS, stdin=-1) as killed:
        killed.stdin.write(content)
        killed.stdin.flush()
        wait_for(
            lambda: (
                (live_ledger.live_state(Path("e.csv").absolute()) or {}).get("open", "")[:2] == "4,"
            )
        )
        killed.kill()
    assert live(visit(20)) == 0 and agreed() == [1, 2, 3, 4, 5]


def test_they_agree_whichever_write_was_the_last(tmp_path, monkeypatch):
    """The folder is copied before each step, which is what a kill at that moment would leave."""
    copies = []

    def copying(step):
        def copy_first(*arguments):
            if threading.current_thread() is threading.main_thread():
                copies.append(tmp_path / str(len(copies)))
                shutil.copytree(".", copies[-1], ignore=shutil.ignore_patterns("*.partial"))
            return step(*arguments)

        return copy_first

    with monkeypatch.context() as watched:
        for owner, name in (
            (GrowingTable, "_append"),
            (Outputs, "publish"),
            (live_ledger, "write_claims"),
        ):
            watched.setattr(owner, name, copying(getattr(owner, name)))
        assert live(visit(20, 90, frames=250), *OUTPUTS, "--clips", "../clips") == 0
    counts = []
    for copy in copies:
        monkeypatch.chdir(copy)
        assert live(visit(frames=5)) == 0
        counts.append(len(agreed()))
    assert counts == sorted(counts) and set(counts) >= {0, 2}


def test_they_agree_after_a_signal_between_the_table_and_the_page(monkeypatch):
    def interrupted(review, report, record=Review.record):
        if report.events:
            monkeypatch.setattr(Review, "record", record)
            raise KeyboardInterrupt
        record(review, report)

    monkeypatch.setattr(Review, "record", interrupted)
    assert live(visit(20, frames=400), *OUTPUTS, "--batch", 1) == 130 and agreed() == [1]


@pytest.mark.parametrize("is_freed", [False, True])
def test_a_row_waits_while_the_disk_has_no_room_for_its_picture(monkeypatch, is_freed):
    def full(path, content, write=Path.write_bytes):
        """As on a real one, a table still has room in its last block."""
        if path.name == "event-0002.wide.jpg" and not (is_freed and len(failures) > 2):
            failures.append(write(path, content[:100]))
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    failures = []
    with monkeypatch.context() as disk:
        disk.setattr(Path, "write_bytes", full)
        content = visit(20, 120, 220, 320, frames=500)
        assert live(content, *OUTPUTS, "--batch", 5) == 1
    assert live(visit(20)) == 0 and len(agreed()) == (5 if is_freed else 2)


def test_two_cameras_in_one_folder_have_a_file_each():
    for name in "a.csv", "b.csv", "a.csv":
        live(visit(20), "--events", name)
    assert (len(rows("a.csv")), len(rows("b.csv"))) == (2, 1)
    assert len(list(Path(".bgcli/live").iterdir())) == 2


def test_a_damaged_ledger_stops_no_camera_and_gives_no_table_away(capsys):
    live(visit(20), "--events", "e.csv")
    (path,) = Path(".bgcli/live").iterdir()
    record("a.y4m", visit(20))
    for damaged in path.read_bytes()[:200], b"":
        path.write_bytes(damaged)
        capsys.readouterr()
        before = contents()
        assert run("a.y4m", "--events", "e.csv") == 1 and contents() == before
        (line,) = capsys.readouterr().err.splitlines()
        assert path.name in line and "delete it" in line
    assert live(visit(20), "--events", "e.csv") == 0 and len(list(Path().glob("e*.csv"))) == 2


def test_a_newer_ledger_is_refused(capsys):
    live(visit(20), "--events", "e.csv")
    (path,) = Path(".bgcli/live").iterdir()
    with contextlib.closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA user_version = 2")
    before = contents()
    assert live(visit(20)[:30000], "--events", "e.csv") == 1 and contents() == before
    assert "upgrade bgcli" in capsys.readouterr().err


def test_any_name_comes_back_as_it_was():
    claims = [ledger.Claim(name, {"of": name}, 1.5, name) for name in ("1", "a\rb", "é", "\udcff")]
    ledger.write_claims(path := Path("a.db"), claims)
    assert ledger.latest(ledger.read_claims(path)) == ledger.latest(claims)
