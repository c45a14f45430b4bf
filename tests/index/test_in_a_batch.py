"""A batch shares a long file's pieces among its workers, and keeps an index for each file."""

import shutil
from pathlib import Path

import pytest

import bgcli
from bgcli.devices import get_device
from bgcli.jobs.run.orders import Order
from bgcli.jobs.workers.base import ThisProcess
from tests.footage import bgcli as command
from tests.footage import clip, listing, rows
from tests.long_footage import long_clip

OUTPUTS = "--out-dir", "out", "--tracks", "{stem}.csv", "--events", "events.csv"


@pytest.fixture(autouse=True)
def footage(in_its_own_folder):
    Path("in").mkdir()
    shutil.copy(long_clip(), "in/long.mp4")
    shutil.copy(clip("box.mp4"), "in/short.mp4")


@pytest.fixture
def given(monkeypatch):
    """Whether each piece of work that the pool is given is a piece."""
    kinds = []

    class Noting(ThisProcess):
        def submit(self, work, **how):
            kinds.append(isinstance(work, Order))
            return super().submit(work, **how)

    pool = Noting(get_device("cpu", 1), 1)
    monkeypatch.setattr("bgcli.jobs.batch.spreading.pool_for", lambda tasks, device: pool)
    return kinds


def test_workers_give_what_run_gives():
    assert command("batch", "in", *OUTPUTS, "--out", "{stem}.mp4", "--jobs", 2) == 0
    bgcli.run("in/long.mp4", jobs=1, tracks="long.csv", out="long.mp4")
    for name in "long.csv", "long.mp4":
        assert Path("out", name).read_bytes() == Path(name).read_bytes()
    assert [row["frames"] for row in rows("out/report.csv")] == [4000, 200]
    assert not [name for name in listing("out") if ".p" in name]


def test_a_new_zone_or_a_new_name_decodes_nothing(given, passes):
    assert command("batch", "in", *OUTPUTS) == 0
    assert given == [False, False, *[True] * 4, False] and len(passes) == 5
    Path("in/long.mp4").rename("in/night.mp4")
    assert command("batch", "in", *OUTPUTS, "--zone", "left=0,0,50%,100%") == 0
    assert len(passes) == 5 and len([*Path("out/.bgcli").glob("*.index")]) == 2
    assert all(row["time_in_left"] for row in rows("out/night.csv") + rows("out/short.csv"))


def test_a_damaged_index_is_made_again(given):
    assert command("batch", "in/short.mp4", *OUTPUTS) == 0
    ((index,), right) = Path("out/.bgcli").glob("*.index"), rows("out/short.csv")
    index.write_bytes(index.read_bytes().replace(b"objects.npy", b"objects.npz", 1))
    assert command("batch", "in/short.mp4", *OUTPUTS, "--pad", 1) == 0
    assert rows("out/short.csv") == right and b"objects.npz" not in index.read_bytes()


def test_a_piece_that_fails_fails_its_file_alone(monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", "/no/such/ffmpeg")
    assert command("batch", "in", "--out-dir", "out", "--out", "{stem}.mp4") == 3
    assert all("cannot start" in row["message"] for row in rows("out/report.csv"))
