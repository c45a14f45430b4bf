"""A long recording is measured in pieces, and nothing shows where or by whom."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import bgcli
from bgcli.jobs.run import RunJob, Settings
from bgcli.media import open_video
from bgcli.media.reading import cuts
from bgcli.tracking import seams, tracer
from tests.conftest import open_device
from tests.footage import bgcli as command
from tests.footage import clip, decode, ffmpeg, is_gone, listing, rows, start, wait_for
from tests.long_footage import LINE, PASSES, SEAMS, STAY, flags, long_clip, tables, written


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    bgcli.run(long_clip(), jobs=1, out=folder / "mask.mp4", **tables(folder))
    return written(folder)


def cuts_in(source, **options):
    with open_video(source, **options) as video:
        return [*cuts.cuts_of(video.info)]


def test_cuts_depend_on_the_recording_alone_and_stay_as_it_grows():
    content = long_clip(".ts").read_bytes()
    assert cuts_in(long_clip()) == cuts_in(long_clip(".ts")) == [120, 240, 360]
    assert cuts_in(long_clip(), start=70, end=380) == [120, 240]
    for share in np.random.default_rng(0).uniform(0.1, 1, 6):
        Path("part.ts").write_bytes(content[: int(share * len(content)) // 188 * 188])
        found = cuts_in("part.ts")
        assert found == [120, 240, 360][: len(found)] and len(found) >= (400 * share - 60) // 120


@pytest.mark.parametrize(
    "options",
    [
        {"end": 140},
        {"algo": "cnt"},
        {"save_model": "m.npz"},
        {"look_ahead": False},
        {"absorb_after": 100},
    ],
    ids=str,
)
def test_a_short_file_and_a_run_that_needs_it_are_one_pass(options, passes, monkeypatch):
    source = long_clip()
    monkeypatch.setattr(subprocess, "Popen", None)
    bgcli.run(source, events="e.csv", jobs=2, **options)
    assert passes == [0]


def test_workers_change_no_byte(unbroken, passes):
    done = []
    result = bgcli.run(
        long_clip(), jobs=3, out="mask.mp4", progress=lambda *each: done.append(each), **tables()
    )
    assert written(".") == unbroken and listing(".") == sorted(unbroken) and not passes
    assert result.frames == 4000 and done[-1] == (4000, 4000) and done == sorted(done)


def test_an_output_that_needs_every_frame_changes_no_record_and_no_mask(unbroken, passes):
    Path("joined.mp4").write_bytes(unbroken["mask.mp4"])
    bgcli.run(long_clip(), out="mask.mkv", cutout="cut.mp4", **tables("t"))
    assert passes == [0, 120, 240, 360] and written("t").items() <= unbroken.items()
    for ours, theirs in zip(decode("joined.mp4"), decode("mask.mkv"), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_a_card_changes_no_record(monkeypatch, passes):
    monkeypatch.setattr(cuts, "SECONDS", 2.0)
    monkeypatch.setattr(cuts, "_FEWEST_FRAMES", 0)
    settings = Settings.resolve({"jobs": 1, "start": 5, "step": 4, "scale": 0.5})
    found = [
        RunJob(clip("faststart.mp4"), settings, device=open_device(name), rows=["objects"]).run()
        for name in ("cpu", "host-card")
    ]
    assert found[0].rows == found[1].rows != {"objects": []} and passes == [5, 6] * 2


@pytest.mark.parametrize("is_busy", [False, True])
def test_who_crosses_or_stays_during_a_cut_is_one_track(is_busy, monkeypatch):
    if is_busy:
        monkeypatch.setattr(tracer, "_QUIET_PATCHES", 0)
    found = bgcli.run(long_clip(), jobs=1, line=LINE, rows=["crossings", "tracks", "objects"]).rows
    assert set(SEAMS) <= {round(time, 2) for time in PASSES}
    assert [row["time"] for row in found["crossings"]] == pytest.approx(PASSES, abs=0.1)
    assert len(found["tracks"]) == len(PASSES) + 1
    stayer = [row for row in found["objects"] if row["y"] > 60]
    assert len({row["track"] for row in stayer}) == 1 and all(row["seen"] for row in stayer[5:-5])
    assert (stayer[0]["time"], stayer[-1]["time"]) == pytest.approx(STAY, abs=0.5)


def test_bodies_keep_their_numbers_across_a_seam():
    from tests.tracking.scenes import Stages, frames_of

    paths = [lambda t, n=n: (20 + 30 * t, 30 + 50 * n, 16, 16) for n in range(2)]
    frames, stages = frames_of([*paths, lambda t: t > 5 and (250, 150, 16, 16)], 8, 10), Stages(10)
    joiner, bodies = seams.Seams(stages.grid.scene(None)), []
    for first, since, stop in (0, -1, 40), (20, 3.95, 80):
        piece = stages.new_tracer(since=since)
        for block in [*piece.add(frames[first:stop]), piece.flush()]:
            rows = joiner.join(block)
            bodies.append({int(row["centre"][1]): int(row["body"]) for row in rows})
    assert bodies[0].items() < bodies[1].items() and len(set(bodies[1].values())) == 3


@pytest.mark.parametrize(
    ("suffix", "encoding", "options"),
    [
        (".ts", "-bf 3 -x264-params open-gop=1", {}),
        (".mkv", "-bf 2", {"step": 7, "start": 31.3, "end": 395}),
        (".mp4", "-bf 2", {"skim": 6}),
        (".h264", "-bf 0", {"fps": 10}),
    ],
)
def test_every_frame_is_taken_once(suffix, encoding, options, passes, monkeypatch):
    monkeypatch.setattr(cuts, "_FEWEST_FRAMES", 0)
    source = long_clip(suffix, encoding)
    with open_video(source, **options) as video:
        stamps = [each for b in video.batches() for each in zip(b.numbers, b.times, strict=True)]
    result = bgcli.run(source, jobs=1, rows=["activity"], out="masks/", **options)
    assert len(passes) == 4 and not result.damage
    assert [(row["frame"], row["time"]) for row in result.rows["activity"]] == [
        (number, round(time, 6)) for number, time in stamps
    ]
    assert listing("masks") == [f"{n:06}.png" for n in range(1, len(stamps) + 1)]


@pytest.mark.parametrize("last_before", [118, 122, 124])
def test_a_gap_near_a_cut_ends_tracks_once(last_before):
    for name, part in ("220000", ["-t", last_before]), ("221000", ["-ss", last_before]):
        ffmpeg(*part, "-i", long_clip(), "-t", 160, "-c", "copy", f"20240531_{name}.mp4")
    names = sorted(Path().iterdir())
    with open_video(names) as video:
        count = sum(map(len, video.batches()))
    result = bgcli.run(names, jobs=1, review="review", out="mask.mp4", rows=["tracks"])
    assert result.frames == count and not result.damage
    assert not any(row["start"] < 300 < row["end"] for row in result.rows["tracks"])
    assert f'"gaps": [[{last_before}.0, 600.0]]' in Path("review/review.json").read_text()
    assert np.diff(decode("mask.mp4")[0]) == pytest.approx(0.1, abs=0.002)


def test_damage_is_said_once_and_every_other_frame_is_read(capsys):
    content = bytearray(long_clip(".ts").read_bytes())
    for share in 0.45, 0.8:
        place = int(share * len(content))
        content[place : place + 4000] = bytes(4000)
    Path("a.ts").write_bytes(content)
    for jobs in 1, 2:
        assert command("run", "a.ts", "--jobs", jobs, *flags(tables(f"{jobs}"))) == 3
        said, count = capsys.readouterr().err, len(rows(f"{jobs}/activity.csv"))
        assert said.count("a.ts is damaged") == 1 and f": {count} of about 4000" in said
    assert count > 3900 and written("1") == written("2")


def test_the_last_background_and_the_heat_of_all_pieces():
    bgcli.run(long_clip(), jobs=1, background="b.png", heat_map="h.png")
    bgcli.run(long_clip(), background="one.png", heat_map="whole.png", save_model="m.npz")
    for pair in ("b.png", "one.png"), ("h.png", "whole.png"):
        ours, theirs = (decode(name)[1].astype(int) for name in pair)
        assert np.abs(ours - theirs).mean() < 2


def started():
    run = start(
        "run", long_clip(), "--jobs", 2, "--out", "mask.mp4", *flags(tables()), process_group=0
    )
    wait_for(lambda: any(Path().glob(".*.pieces/draft-*/found.db")) or run.poll() is not None)
    return run, psutil.Process(run.pid).children() if run.poll() is None else []


def finished_pieces():
    return sorted(Path().glob(".*.pieces/[0-9]*"))


def test_kills_at_random_moments_lose_only_the_pieces_in_hand(unbroken, passes):
    moments = random.Random(0)
    while not finished_pieces():
        run, children = started()
        wait_for(
            lambda run=run: moments.random() < 0.02 or finished_pieces() or run.poll() is not None
        )
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate()
        wait_for(lambda children=children: all(map(is_gone, children)))
        assert not written(".")
    done = len(finished_pieces())
    bgcli.run(long_clip(), jobs=1, out="mask.mp4", **tables())
    assert len(passes) == 4 - done and written(".") == unbroken and listing(".") == sorted(unbroken)


def test_one_interrupt_ends_all_workers_and_keeps_only_finished_pieces():
    run, children = started()
    wait_for(finished_pieces)
    began = time.monotonic()
    os.killpg(run.pid, signal.SIGINT)
    assert b"Traceback" not in run.communicate()[1] and run.returncode == 130
    assert all(map(is_gone, children)) and time.monotonic() - began < 9
    (room,) = Path().iterdir()
    assert finished_pieces() and not any(room.glob("draft-*"))


def test_a_dead_workers_piece_is_done_again(unbroken):
    run, children = started()
    children[0].kill()
    run.communicate()
    assert run.returncode == 0 and written(".") == unbroken and listing(".") == sorted(unbroken)


@pytest.mark.parametrize("change", ["settings", "footage"])
def test_pieces_of_another_run_are_not_used(change, passes):
    def interrupt(done, total):
        if done > 2600:
            raise KeyboardInterrupt

    shutil.copy(long_clip(), "in.mp4")
    with pytest.raises(KeyboardInterrupt):
        bgcli.run("in.mp4", jobs=1, events="e.csv", progress=interrupt)
    assert len(finished_pieces()) == 2
    if change == "footage":
        shutil.copy(long_clip(".mp4", "-bf 0 -vf hflip"), "in.mp4")
    bgcli.run("in.mp4", jobs=1, events="e.csv", min_area=5 * (change == "settings"))
    assert passes == [0, 120, 240, 0, 120, 240, 360] and listing(".") == ["e.csv", "in.mp4"]


def test_a_run_with_no_file_to_write_resumes_from_the_cache(passes, capsys):
    def interrupt(done, total):
        if done > 1400:
            raise KeyboardInterrupt

    shutil.copy(long_clip(), "in.mp4")
    with pytest.raises(KeyboardInterrupt):
        bgcli.run("in.mp4", jobs=1, progress=interrupt)
    assert bgcli.run("in.mp4", jobs=1).tracks == 20
    assert passes == [0, 120, 120, 240, 360] and listing(".") == ["in.mp4"]


def test_a_script_needs_no_main_guard():
    script = f"import bgcli; print('once', bgcli.run({str(long_clip())!r}, jobs=2).tracks)"
    Path("script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "once 20\n"


def test_watch_gives_the_masks_of_run_and_follows_across_the_cuts(unbroken):
    Path("mask.mp4").write_bytes(unbroken["mask.mp4"])
    tracks = set()
    for step, mask in zip(bgcli.watch(long_clip()), decode("mask.mp4")[1], strict=True):
        assert np.array_equal(step.mask, mask)
        tracks |= {thing.track for thing in step.objects}
    assert len(tracks) == len(PASSES) + 1
