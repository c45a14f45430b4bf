import gc
import threading
import time
import tracemalloc

import numpy as np
import psutil
import pytest

import bgcli
from tests.footage import clip, decode, draw, ffmpeg, listing, rows


def run(source, **options):
    return bgcli.run(source, algo="mog2", **options)


def shares(path):
    return np.array([row["share"] for row in rows(path)])


def test_the_command_as_a_call(tmp_path):
    calls = []
    result = run(
        clip("box.mp4"),
        out=tmp_path / "m.mp4",
        history=50,
        no_shadows=True,
        roi=(0, 0, 160, 60),
        progress=lambda *counts: calls.append(counts),
    )
    assert (result.frames, result.damaged, calls[-1]) == (200, False, (200, 200))
    assert decode(tmp_path / "m.mp4")[1][-1].any()


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (3, {}, "input must be a path.*got 3"),
        ("a.mp4", {"overly": "o.mp4"}, "did you mean overlay"),
        ("a.mp4", {"out": 3}, "out must be a name or path, got 3"),
        ("a.mp4", {"step": 1.5}, "step must be a whole number.*got 1.5"),
    ],
)
def test_a_bad_argument_is_named(source, options, words):
    with pytest.raises(bgcli.UsageError, match=words):
        run(source, **options)


def test_batch_size_and_threads_change_no_output(tmp_path):
    for batch, threads in ((1, 1), (13, 3)):
        (folder := tmp_path / str(batch)).mkdir()
        names = {"out": "m.mkv", "objects": "o.csv", "events": "e.jsonl", "overlay": "o.mp4"}
        outputs = {option: folder / name for option, name in names.items()}
        options = {"start": 4, "reset_above": 0.015, "draw": "boxes,tracks", **outputs}
        assert run(clip("noisy.mp4"), batch=batch, threads=threads, **options).resets
    for name in names.values():
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "13" / name).read_bytes()


def test_a_reset_clears_a_change_of_light_only_when_asked(tmp_path):
    run(clip("light.mp4"), activity=tmp_path / "plain.csv")
    result = run(clip("light.mp4"), activity=tmp_path / "reset.csv", reset_above="50%")
    assert (shares(tmp_path / "plain.csv") > 0.9).sum() > 10
    assert np.flatnonzero(shares(tmp_path / "reset.csv")).tolist() == [125] and result.resets == 1


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("region", [{"roi": "0,60,160,60"}, {"ignore": "0,0 160,0 160,59 0,59"}])
def test_motion_outside_the_region_is_not_seen(tmp_path, scale, region):
    result = run(
        clip("box.mp4"), out=tmp_path / "m.mp4", events=tmp_path / "e.csv", scale=scale, **region
    )
    assert not decode(tmp_path / "m.mp4")[1].any() and result.events == 0


def test_a_share_is_of_the_watched_region(tmp_path):
    run(clip("box.mp4"), activity=tmp_path / "a.csv", roi="0,20,160,40")
    assert shares(tmp_path / "a.csv")[160] == pytest.approx(400 / (160 * 40), rel=0.05)


def test_an_event_crosses_a_join(tmp_path):
    ffmpeg("-i", clip("box.mp4"), "-t", 6, "-qp", 0, tmp_path / "1.mp4")
    ffmpeg("-i", clip("box.mp4"), "-ss", 6, "-qp", 0, tmp_path / "2.mkv")
    run(clip("box.mp4"), events=tmp_path / "whole.csv")
    parts = [tmp_path / "1.mp4", tmp_path / "2.mkv"]
    result = run(parts, events=tmp_path / "parts.csv", objects=tmp_path / "o.csv")
    (whole,) = rows(tmp_path / "whole.csv")
    assert rows(tmp_path / "parts.csv") == [whole | {"file": str(parts[0])}]
    assert (result.events, result.tracks) == (1, 1)


def test_work_that_no_output_needs_is_not_done(tmp_path, monkeypatch):
    monkeypatch.delattr("bgcli.image.blobs.BlobFinder.describe")
    result = run(clip("short.mp4"), activity=tmp_path / "a.csv", overlay=tmp_path / "o.mp4")
    assert (result.events, result.tracks) == (None, None)


def test_no_process_thread_or_descriptor_outlives_a_run(tmp_path):
    def held():
        gc.disable()  # what only the collector would close counts as leaked
        us = psutil.Process()
        ours = [t for t in threading.enumerate() if not t.name.startswith("bgcli-kernel")]
        return us.num_fds(), len(us.children()), len(ours)

    def fail(*_):
        raise RuntimeError

    outputs = {
        "out": tmp_path / "m.mp4",
        "overlay": tmp_path / "o.mp4",
        "activity": tmp_path / "a.csv",
    }
    run(clip("short.mp4"), **outputs)
    try:
        before = held()
        run(clip("beep.ts"), clips=tmp_path / "clips", start=4.5, end=5.5, **outputs)
        with pytest.raises(RuntimeError):
            run(clip("box.mp4"), progress=fail, **outputs)
        with pytest.raises(bgcli.BgcliError):
            run(clip("sound.wav"), **outputs)
        next(iter(bgcli.frames(clip("box.mp4"))))
        assert held() == before
    finally:
        gc.enable()
    assert not [name for name in listing(tmp_path) if name.startswith(".")]


def test_memory_does_not_grow_with_length(tmp_path):
    frames = np.zeros((100, 48, 64, 3), np.uint8)
    for index in range(50):
        frames[index, 10:20, index : index + 10] = 200
    draw(tmp_path / "once.mkv", frames)
    ffmpeg("-stream_loop", 49, "-i", tmp_path / "once.mkv", "-c", "copy", tmp_path / "long.mkv")
    used = []
    names = {"out": "m.mp4", "objects": "o.csv", "events": "e.csv", "activity": "a.png"}
    outputs = {option: tmp_path / name for option, name in names.items()}

    def note(*_):
        if not used:  # any pause fills the reader's queue, so let that be at the start
            time.sleep(0.3)
        used.append(tracemalloc.get_traced_memory()[0])

    run(tmp_path / "once.mkv", **outputs)
    tracemalloc.start()
    try:
        run(tmp_path / "long.mkv", progress=note, **outputs)
    finally:
        tracemalloc.stop()
    assert max(used[-80:]) - max(used[:40]) < 1_500_000  # the frames are 46 MB
