import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import psutil
import pytest

from bgcli.jobs.workers.cluster import Cluster
from bgcli.media.writing.ledger import claims_in
from tests.footage import bgcli, clip, is_gone, listing, rows, start, wait_for
from tests.jobs.batches import MOG2, OUTPUTS, batch, column, footage
from tests.long_footage import long_clip


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results(folder):
    """All but the report and the ledger's notes, which hold timings."""
    return {
        name: path.is_file() and not name.startswith((".bgcli", "report")) and path.read_bytes()
        for name in listing(folder)
        for path in [Path(folder, name)]
    }


def test_bad_files_do_not_stop_the_rest(capsys):
    footage("a.mp4", "=d.mp4")
    Path("b.mp4").touch()
    Path("c.mp4").write_bytes(clip("box.mp4").read_bytes()[:4000])
    assert batch("a.mp4", "b.mp4", "c.mp4", "=d.mp4", "--json", "-q") == 3
    out, err = capsys.readouterr()
    assert (json.loads(out)["ok"], json.loads(out)["failed"]) == (2, 2)
    assert len(err.splitlines()) == 2 and "b.mp4 is empty" in err and "c.mp4: it has no MP4" in err
    assert sorted(os.listdir("out")) == [".bgcli", "=d.mask.mp4", "a.mask.mp4", "report.csv"]  # noqa: PTH208
    assert column("status") == ["ok", "failed", "failed", "ok"] and column("input")[3] == "'=d.mp4"


def test_folders_are_mirrored_and_outputs_equal_those_of_run():
    footage("in/a.MP4", "in/day 1/a.mp4", "in/.hidden/b.mp4")
    Path("in/notes.txt").write_text("not a video")
    assert batch("in", *OUTPUTS, "--jobs", 2) == 0
    assert column("input") == ["in/a.MP4", "in/day 1/a.mp4", "in/.hidden/b.mp4"]
    assert column("status") == ["ok", "ok", "ignored"]
    Path("run").mkdir()
    bgcli("run", "in/day 1/a.mp4", *MOG2, *(word.replace("{stem}", "run/a") for word in OUTPUTS))
    assert results("out/day 1") == results("run") and len(results("run")) == 4


def test_a_rerun_redoes_only_what_changed():
    footage("in/a.mp4", "in/b.mp4", "in/c.mp4", "in/d.mp4")
    batch("in", *OUTPUTS)
    assert batch("in", *OUTPUTS, "--batch", 3) == 0 and set(column("action")) == {"skipped"}
    os.utime("in/a.mp4", (1e9, 1e9))
    Path("out/b.csv").unlink()
    Path("out/c/event-0001.mp4").unlink()
    assert batch("in", *OUTPUTS) == 0 and column("action") == ["processed"] * 3 + ["skipped"]
    assert listing("out/c") == ["event-0001.mp4"] and column("events") == [1, 1, 1, 1]
    assert batch("in", *OUTPUTS, "--set", "history=9") == 0 and "skipped" not in column("action")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("x/a.mp4 y/a.mp4", "y/a.mp4 would be"),
        ("x --out all.mkv", "also --out of x/a.mp4"),
        ("x/a.mp4 --events report.csv", "the report"),
        ("x --out-dir x --out {name}", "the input x/a.mp4"),
        ("x --events ../{stem}.csv", "not inside --out-dir"),
        ("x --events {step}.csv", "use {stem}"),
        ("x --events {stem}.xls", "use .csv"),
        ("x --set nothing=1", "no parameter"),
        ("x --shard 4/3", "I/N"),
        ("empty", "found no video"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(capsys, arguments, words):
    footage("x/a.mp4", "x/b.mp4", "y/a.mp4")
    Path("empty").mkdir()
    before = listing(".")
    assert batch(*arguments.split()) == 2
    assert words in capsys.readouterr().err and listing(".") == before


def test_lists_as_people_save_them_and_shards_that_cover_them():
    footage("in/a.mp4", "in/b c.mp4", "in/é.mp4")
    lines = ["\ufeffin/a.mp4", "", "# night", '"in/b c.mp4" ', "é.mp4", "in/a.mp4"]
    Path("in/LIST.TXT").write_bytes("\r\n".join(lines).encode())
    for shard in ("0/2", "1/2"):
        assert batch("in/LIST.TXT", "--shard", shard) == 0
    assert [row["input"] for row in rows("out/report-1-of-2.csv")] == ["in/a.mp4", "in/é.mp4"]
    assert [row["input"] for row in rows("out/report-2-of-2.csv")] == ["in/b c.mp4"]


@pytest.fixture
def unbroken():
    footage(*(f"in/{number}.mp4" for number in range(12)))
    assert batch("in", *OUTPUTS, "--jobs", 2, out="unbroken") == 0
    return results("unbroken")


def started_batch(*options):
    """A batch, once it is in the middle of a file."""
    old = set(Path("out").glob(".*.mkv.*/*"))
    run = start("batch", "in", *MOG2, "--out-dir", "out", *OUTPUTS, *options, process_group=0)
    wait_for(lambda: staged() - old or run.poll() is not None)
    return run, psutil.Process(run.pid).children(recursive=True) if run.poll() is None else []


def staged():
    try:
        return set(Path("out").glob(".*.mkv.*/*"))
    except FileNotFoundError:  # it was finished while we looked
        return set()


def test_kills_at_random_moments_leave_no_trace(unbroken):
    moments = random.Random(0)
    for kill in (os.killpg, os.kill, os.killpg):
        run, children = started_batch("--jobs", 2)
        time.sleep(moments.uniform(0, 0.9))
        if run.poll() is None:
            kill(run.pid, signal.SIGKILL)
        run.communicate()
        wait_for(lambda children=children: all(map(is_gone, children)))
    assert batch("in", *OUTPUTS) == 0
    assert results("out") == unbroken


def test_a_killed_worker_is_replaced(unbroken):
    run, children = started_batch("--jobs", 1)
    next(child for child in children if "workers.worker" in " ".join(child.cmdline())).kill()
    run.communicate()
    assert run.returncode == 0 and results("out") == unbroken


def test_an_interrupt_ends_the_workers_and_leaves_no_partial_file():
    footage(*(f"in/{number}.mp4" for number in range(40)))
    run, children = started_batch("--jobs", 2)
    os.killpg(run.pid, signal.SIGINT)
    assert b"Traceback" not in run.communicate()[1] and run.returncode == 130
    wait_for(lambda: all(map(is_gone, children)))
    assert not [name for name in listing("out") if "partial" in name]


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(
        n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
    ) as cluster:
        yield cluster


def finished():
    claims = claims_in(Path("out/.bgcli"))
    return {one.kept_in: one.kept_in.stat().st_mtime_ns for one in claims if "result" in one.state}


def test_dask_workers_that_are_killed_lose_no_file_and_redo_none(unbroken, cluster):
    run, _ = started_batch("--scheduler", cluster.scheduler_address)
    done = wait_for(lambda: len(found := finished()) >= 4 and found)
    wait_for(lambda: sum(task.state == "memory" for task in cluster.scheduler.tasks.values()) < 3)
    assert run.poll() is None
    for nanny in list(cluster.workers.values()):
        psutil.Process(nanny.pid).kill()
    assert b"error" not in run.communicate()[1] and run.returncode == 0
    assert results("out") == unbroken and column("status") == ["ok"] * 12
    assert done == {note: note.stat().st_mtime_ns for note in done}


def test_each_thread_of_a_cluster_is_dealt_a_card(cluster):
    def pretend_two_cards():
        from bgcli.jobs.workers import base, cluster

        cluster.card_count = lambda: 2
        base.get_device = lambda name, threads: time.sleep(0.3) or name

    with cluster.get_client() as client:
        client.run(pretend_two_cards)
    with Cluster(cluster.scheduler_address, "cuda", 1) as pool:
        futures = [pool.submit(lambda place: place.device, among=8) for _ in range(8)]
        assert {future.result() for future in futures} == {"cuda:0", "cuda:1"}


@pytest.mark.parametrize("job", ["run", "batch"])
def test_a_cluster_measures_the_pieces_of_one_file(job, cluster):
    shutil.copy(long_clip(), "long.mp4")
    assert bgcli("run", "long.mp4", "--jobs", 1, "--objects", "alone.csv") == 0
    where = ["--out-dir", "."] * (job == "batch") + ["--scheduler", cluster.scheduler_address]
    name = "{stem}.csv" if job == "batch" else "long.csv"
    assert bgcli(job, "long.mp4", "--objects", name, *where) == 0
    assert Path("long.csv").read_bytes() == Path("alone.csv").read_bytes()
    done = [worker["executed"] for worker in _counts(cluster)]
    assert min(done) > 0 and sum(done) == (4 if job == "run" else 6)


def _counts(cluster):
    with cluster.get_client() as client:
        return client.run(
            lambda dask_worker: {"executed": dask_worker.state.executed_count}
        ).values()
