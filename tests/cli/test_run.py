import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

from bgcli import create, frames
from bgcli.devices.choice import CudaUnavailable
from bgcli.media import read_image, write_image
from tests.footage import (
    BGCLI,
    bgcli,
    clip,
    decode,
    describe,
    ffmpeg,
    is_gone,
    listing,
    rows,
    start,
    wait_for,
)

MOG2 = ("--algo", "mog2", "--device", "cpu")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def computed(source, algo="mog2", **parameters):
    return create(algo, **parameters).apply_batch(np.stack([frame for _, frame in frames(source)]))


def only_error(capsys):
    lines = [line for line in capsys.readouterr().err.splitlines() if "compiling" not in line]
    assert len(lines) == 1 and lines[0].startswith("bgcli: error: ")
    return lines[0]


def test_the_main_job(capsys):
    assert bgcli("run", clip("box.mp4"), "--algo", "GSOC", "--out", "m.mp4", "--json") == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert (result["frames"], result["algo"], result["damaged"]) == (200, "gsoc", False)
    assert result["device"] == "cpu" or f"using {result['device']}: " in err
    assert np.array_equal(decode("m.mp4")[1], computed(clip("box.mp4"), "gsoc"))


def test_quiet_is_silent(capsys):
    assert bgcli("run", clip("short.mp4"), *MOG2, "--out", "m.mp4", "--quiet") == 0
    assert capsys.readouterr() == ("", "")


def test_three_labels_read_back_exactly_in_ffmpeg_and_opencv():
    masks = computed(clip("noisy.mp4"), var_threshold=6)
    assert set(np.unique(masks)) == {0, 127, 255}
    for name in ("m.mp4", "m.mkv", "m/%03d.png"):
        assert (
            bgcli("run", clip("noisy.mp4"), *MOG2, "--set", "var-threshold=6", "--out", name) == 0
        )
        assert np.array_equal(decode(name)[1], masks)
    for name in ("m.mp4", "m.mkv"):
        capture = cv2.VideoCapture(name)
        assert all(np.array_equal(capture.read()[1], np.dstack([mask] * 3)) for mask in masks)
    bgcli(
        "run",
        clip("noisy.mp4"),
        *MOG2,
        "--set",
        "var_threshold=6",
        "--no-shadows",
        "--out",
        "n.mp4",
    )
    assert np.array_equal(decode("n.mp4")[1], masks * (masks == 255))


def test_uneven_frames_keep_their_times():
    assert bgcli("run", clip("uneven.mp4"), *MOG2, "--out", "m.mp4") == 0
    assert len(decode("m.mp4")[0]) == 80
    assert np.array_equal(decode("m.mp4")[0], decode(clip("uneven.mp4"))[0])


def test_portrait_and_odd_sizes():
    assert bgcli("run", clip("rotated.mp4"), *MOG2, "--out", "r.mp4") == 0
    assert decode("r.mp4")[1].shape == (200, 160, 120)
    assert bgcli("run", clip("odd.mkv"), *MOG2, "--out", "o.mp4", "--overlay", "v.mp4") == 0
    assert "159x119 [SAR 12:11" in describe("o.mp4") and "160x120 [SAR 12:11" in describe("v.mp4")


def test_ordinary_files_get_one_exact_mask_for_each_frame(data):
    paths = sorted((data / "videos").iterdir())
    assert len(paths) == 15
    long_ones = ("traffic_camera.mp4", "no_duration.webm", "brightness_change.avi")
    for path in paths:
        end = ["--end", 0.5] if path.name in long_ones else []
        status = bgcli("run", path, *MOG2, "--out", "m.mp4", *end)
        times, pictures = decode(path, "bgr24", ["-t", "0.5"] if end else [])
        mask_times, masks = decode("m.mp4")
        assert status == (3 if path.name == "anamorphic.mpg" else 0), path  # its end is cut off
        if "hdr" not in path.name:  # which is tone-mapped
            assert np.array_equal(masks, create("mog2").apply_batch(pictures)), path
        zero = times[0] if path.suffix in (".ts", ".mpg") else 0
        assert mask_times == pytest.approx(times - zero, abs=1e-4), path


def test_damage_in_mid_file_does_not_end_the_scan(capsys):
    content = bytearray(clip("faststart.mp4").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 600] = bytes(600)
    Path("hole.mp4").write_bytes(content)
    assert bgcli("run", "hole.mp4", *MOG2, "--out", "m.mp4") == 3
    assert "warning: hole.mp4 is damaged" in capsys.readouterr().err
    assert decode("m.mp4")[0][-1] == pytest.approx(7.96)


def test_a_cut_file_keeps_its_masks_and_reports_the_shortfall(capsys):
    content = clip("faststart.mp4").read_bytes()
    Path("cut.mp4").write_bytes(content[: len(content) * 6 // 10])
    assert bgcli("run", "cut.mp4", *MOG2, "--out", "m.mp4", "--json") == 3
    out, err = capsys.readouterr()
    count = len(decode("m.mp4")[0])
    assert 80 < count == json.loads(out)["frames"] and f"{count} of about 200 frames" in err


def test_a_change_of_size_is_scaled_back_with_a_warning(capsys):
    Path("both.ts").write_bytes(clip("box.ts").read_bytes() + clip("larger.ts").read_bytes())
    assert bgcli("run", "both.ts", *MOG2, "--out", "m.mp4") == 0
    assert "changes size to 320x240" in capsys.readouterr().err
    assert decode("m.mp4")[1].shape == (400, 120, 160)


@pytest.mark.parametrize(
    "name",
    [
        "00.08[R][0@0].mp4",
        "2024-01-01T10:00:00.mp4",
        "-x.mp4",
        "100%d.mp4",
        "é 視頻.mp4",
        "a'b;c\n.mp4",
    ],
)
def test_any_file_name_works(name):
    Path("out%d").mkdir()
    shutil.copy(clip("beep.mp4"), name)
    outputs = ["--out", f"out%d/{name}", f"--overlay={name}.mp4", "--clips", "c%d"]
    assert bgcli("run", *MOG2, *outputs, "--start", 4.5, "--end", 5.5, "--", name) == 0
    assert len(decode(f"out%d/{name}")[0]) == 25 and "Audio" in describe(f"{name}.mp4")
    assert listing("c%d") == ["event-0001.mp4"]


def test_a_shell_loop_keeps_its_standard_input():
    for name in "abc":
        shutil.copy(clip("short.mp4"), f"{name}.mp4")
    loop = f'while read f; do {shlex.join([*BGCLI, "run", *MOG2])} "$f.mp4" --out "$f.mkv"; done'
    subprocess.run(loop, shell=True, input=b"a\nb\nc\n", check=True)
    assert sorted(path.name for path in Path().glob("*.mkv")) == ["a.mkv", "b.mkv", "c.mkv"]


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.mp4"
    ffmpeg("-stream_loop", 300, "-i", clip("faststart.mp4"), "-c", "copy", path)
    return path


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_one_interrupt_ends_everything_and_leaves_nothing(endless, stop):
    Path("m.mp4").write_text("precious")
    with start(
        "run", endless, *MOG2, "--overwrite", "--out", "m.mp4", "--activity", "a.csv"
    ) as run:
        wait_for(lambda: list(Path().glob(".m.mp4*/*/*")))
        children = psutil.Process(run.pid).children()
        run.send_signal(stop)
        assert run.wait(60) == 128 + stop and b"Traceback" not in run.stderr.read()
    assert len(children) == 1 and all(map(is_gone, children))
    assert listing(".") == ["m.mp4"] and Path("m.mp4").read_text() == "precious"


@pytest.mark.parametrize("option", ["--activity", "--out"])
def test_a_closed_pipe_ends_the_run_quietly(endless, option):
    with start("run", endless, *MOG2, "-q", option, "-", stdout=subprocess.PIPE) as run:
        run.stdout.read(10)
        run.stdout.close()
        assert (run.wait(60), run.stderr.read()) == (141, b"")


def test_a_run_can_start_just_under_a_whole_minute(endless):
    assert (
        bgcli("run", endless, *MOG2, "--start", 299.9996, "--end", 301, "--activity", "a.csv") == 0
    )
    assert rows("a.csv")[0] == {"frame": 7500, "time": 300, "share": 0}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("--out", "m.mp4"),
        ("--overlay", "o.mkv"),
        ("--activity", "a.csv"),
        ("--background", "b.png"),
        ("--save-model", "m.npz"),
    ],
)
def test_a_full_disk_is_one_line(capsys, option, name):
    Path(name).symlink_to("/dev/full")
    assert bgcli("run", clip("box.mp4"), "--algo", "mog2", option, name, "--events", "e.csv") == 1
    assert "No space left" in (line := only_error(capsys)) and name in line
    assert listing(".") == [name]


def test_a_write_that_fails_midway_harms_nothing():
    Path("m.mp4").write_text("precious")
    bgcli("run", clip("short.mp4"), *MOG2, "--json")  # the compile cache is not limited
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))  # noqa: E731
    run = start("run", clip("noisy.mp4"), *MOG2, "--out", "m.mp4", "--overwrite", preexec_fn=limit)
    message = run.communicate()[1].decode()
    assert run.returncode == 1 and message.count("\n") == 1 and "cannot write m.mp4" in message
    assert listing(".") == ["m.mp4"] and Path("m.mp4").read_text() == "precious"


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--out nowhere/m.mp4", 1, "nowhere does not exist"),
        ("--out in.mp4", 2, "overwrite the input"),
        ("--out m.gif", 2, "use .mp4"),
        ("--out m.png", 2, "several frames"),
        ("--events e.xlsx", 2, "use .csv"),
        ("--events - --json", 2, "both use standard output"),
        ("--events - --objects -", 2, "both use standard output"),
        ("--background b.png --plate b.png", 2, "overwrite the input"),
        ("", 2, "nothing to write"),
        ("--json --algo mgo2", 2, "did you mean mog2"),
        ("--json --algo mog2 --set histroy=3", 2, "did you mean history"),
        ("--json --algo mog2 --set history=soon", 2, "history must be a whole number"),
        ("--json --set history", 2, "KEY=VALUE"),
        ("--json --set device=cpu", 2, "no parameter"),
        ("--json --config nothing", 2, "the presets are"),
        ("--json --scale 0", 2, "--scale must be"),
        ("--json --median 4", 2, "odd"),
        ("--json --batch 1e9", 2, "batch must be from 1 to"),
        ("--json --learning-rate 2", 2, "--learning-rate must be"),
        ("--json --start soon", 2, "--start must be"),
        ("--json --roi 100,0,100,50", 2, "x 100 to 200 and y 0 to 50, outside the 160x120"),
        ("--json --roi b.png", 2, "128x96 but the video is 160x120"),
        ("--json --plate b.png", 2, "128x96 but the video is 160x120"),
        ("--json --ignore 0,0,160,120", 2, "no pixel"),
        ("--json --load-model in.mp4", 1, "in.mp4"),
        ("--json --frobnicate", 2, "bgcli run --help"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(capsys, options, status, words):
    shutil.copy(clip("short.mp4"), "in.mp4")
    write_image("b.png", np.zeros((96, 128), np.uint8))
    assert bgcli("run", "in.mp4", *options.split()) == status
    assert words in only_error(capsys)
    assert listing(".") == ["b.png", "in.mp4"]


@pytest.mark.parametrize("cause", ["CuPy is not installed", "CUDA_VISIBLE_DEVICES is empty"])
def test_cuda_never_falls_back(capsys, monkeypatch, cause):
    if cause.startswith("CuPy"):
        monkeypatch.setitem(sys.modules, "cupy", None)
    else:
        pytest.importorskip("cupy_backends")  # CuPy itself must wait for the simulated cards
        monkeypatch.setitem(os.environ, "CUDA_VISIBLE_DEVICES", "")
    assert bgcli("run", clip("short.mp4"), "--device", "cuda", "--out", "m.mp4") == 1
    assert cause in (line := only_error(capsys)) and "--device cpu" in line
    assert listing(".") == []


def test_a_plate_finds_just_the_square_and_a_wrong_one_is_noticed(capsys):
    write_image("plate.png", next(frames(clip("box.mp4")))[1])
    write_image("other.png", np.full((120, 160, 3), (30, 250, 140), np.uint8))
    common = ["run", clip("box.mp4"), *MOG2, "--start", 7, "--out", "m.mp4", "--plate"]
    assert bgcli(*common, "plate.png") == 0 and "warning" not in capsys.readouterr().err
    assert np.array_equal(np.argwhere(decode("m.mp4")[1][0])[[0, -1]], [[30, 80], [49, 99]])
    assert bgcli(*common, "other.png") == 0
    assert "nearly everything is foreground" in capsys.readouterr().err


def test_a_saved_model_goes_on_as_an_unbroken_run():
    common = ["run", clip("noisy.mp4"), "--out", "m.mp4"]
    assert bgcli(*common, *MOG2, "--end", 4, "--save-model", "m.npz") == 0
    assert bgcli(*common, "--start", 4, "--load-model", "m.npz") == 0
    assert np.array_equal(decode("m.mp4")[1], computed(clip("noisy.mp4"))[100:])
    assert bgcli(*common, "--load-model", "m.npz", "--algo", "gsoc") == 2
    assert bgcli(*common, "--load-model", "m.npz", "--scale", 0.5) == 2


def test_images_in_keep_their_numbers_out():
    Path("in").mkdir()
    ffmpeg("-i", clip("short.mp4"), "-start_number", 470, "in/in%06d.png")
    assert bgcli("run", "in", *MOG2, "--out", "out/", "--clips", "clips") == 0
    assert listing("out")[::24] == ["000470.png", "000494.png"]
    assert np.array_equal(read_image("out/000494.png", "grey"), computed("in")[-1])
    assert listing("clips") == ["event-0001.mp4"]


def test_a_step_longer_than_the_video_gives_its_first_frame():
    assert bgcli("run", clip("box.mp4"), "--algo", "mog2", "--step", 10**9, "--out", "m.mp4") == 0
    assert len(decode("m.mp4")[1]) == 1


def test_a_machine_without_a_card_is_not_told_so(capsys, monkeypatch):
    def no_driver():
        raise CudaUnavailable("no NVIDIA driver was found", "install it")

    monkeypatch.setattr("bgcli.devices.choice._open_card", lambda index: no_driver())
    for check, is_told in ((no_driver, False), (lambda: None, True)):
        monkeypatch.setattr("bgcli.jobs.runner.check_driver", check)
        assert bgcli("run", clip("short.mp4"), "--algo", "mog2", "--json") == 0
        assert ("using cpu" in capsys.readouterr().err) == is_told
