import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.footage import bgcli, clip, is_gone, listing, rows, start, wait_for

MOG2 = ("--algo", "mog2", "--device", "cpu")
OUTPUTS = ("--out", "{stem}.mkv", "--events", "{stem}.csv", "--clips", "{stem}")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def footage(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip("short.mp4"), name)


def batch(*arguments, out="out"):
    return bgcli("batch", *MOG2, "--jobs", 1, "--out-dir", out, *arguments)


def results(folder):
    """All but the report and the ledger's notes, which hold timings."""
    return {
        name: path.is_file() and not name.startswith((".bgcli", "report")) and path.read_bytes()
        for name in listing(folder)
        for path in [Path(folder, name)]
    }


def column(name):
    return [row[name] for row in rows("out/report.csv")]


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
    assert column("input") == ["in/a.MP4", "in/day 1/a.mp4"]
    Path("run").mkdir()
    bgcli("run", "in/a.MP4", *MOG2, *(word.replace("{stem}", "run/a") for word in OUTPUTS))
    assert results("out/day 1") == results("run") and len(results("run")) == 4


def test_a_rerun_redoes_only_what_changed():
    footage("in/a.mp4", "in/b.mp4", "in/c.mp4", "in/d.mp4")
    batch("in", *OUTPUTS)
    assert batch("in", *OUTPUTS, "--batch", 3) == 0 and set(column("action")) == {"skipped"}
    shutil.copy(clip("still.mp4"), "in/a.mp4")
    Path("out/b.csv").unlink()
    Path("out/c/event-0001.mp4").unlink()
    assert batch("in", *OUTPUTS) == 0 and column("action") == ["processed"] * 3 + ["skipped"]
    assert listing("out/a") == [] and column("events") == [0, 1, 1, 1]
    assert batch("in", *OUTPUTS, "--set", "history=9") == 0 and "skipped" not in column("action")


def test_results_that_are_not_the_batchs_own_are_kept():
    footage("a.mp4", "out/a/event-0001.mp4")
    assert batch("a.mp4", *OUTPUTS) == 3 and "already holds results" in column("message")[0]
    assert Path("out/a/event-0001.mp4").read_bytes() == Path("a.mp4").read_bytes()


def test_outputs_beside_their_inputs_are_not_taken_for_footage():
    footage("out/a.mp4")
    for _ in range(2):
        assert batch("out", *OUTPUTS) == 0 and column("input") == ["out/a.mp4"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("x/a.mp4 y/a.mp4", "y/a.mp4 would be"),
        ("x --events all.csv", "also --events of x/a.mp4"),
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
    next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()
    run.communicate()
    assert run.returncode == 0 and results("out") == unbroken


def test_an_interrupt_ends_the_workers_and_leaves_no_partial_file():
    footage(*(f"in/{number}.mp4" for number in range(40)))
    run, children = started_batch("--jobs", 2)
    os.killpg(run.pid, signal.SIGINT)
    assert b"Traceback" not in run.communicate()[1] and run.returncode == 130
    wait_for(lambda: all(map(is_gone, children)))
    assert not [name for name in listing("out") if "partial" in name]


def test_a_dask_worker_killed_in_mid_job_loses_no_file(unbroken):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(
        n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
    ) as cluster:
        run, _ = started_batch("--scheduler", cluster.scheduler_address)
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        wait_for(lambda: next((w for w in workers if w.children()), None)).kill()
        assert b"error" not in run.communicate()[1] and run.returncode == 0
    assert results("out") == unbroken and column("status") == ["ok"] * 12
