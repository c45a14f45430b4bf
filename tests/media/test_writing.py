import errno
import fcntl
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from bgcli import BgcliError, UsageError
from bgcli.media import (
    Outputs,
    RecordWriter,
    VideoInfo,
    VideoWriter,
    made_by_bgcli,
    open_video,
    read_image,
)
from tests.footage import beep_times, clip, decode, describe, ffmpeg, listing

MASKS = np.random.default_rng(0).choice(np.uint8([0, 127, 255]), (9, 37, 51))
TIMES = 3 + np.cumsum(np.random.default_rng(1).integers(1, 900, 9)) / 1000


def write(name, frames, kind):
    with Outputs() as outputs:
        VideoWriter(outputs, name, VideoInfo(51, 37), kind).write(frames, TIMES[: len(frames)])


def copy(source, target, **options):
    with open_video(source, **options) as video, Outputs() as outputs:
        writer = VideoWriter(outputs, target, video.info, "colour")
        for batch in video.batches():
            writer.write(batch.frames, batch.times)


@pytest.mark.parametrize("name", ["m.mp4", "m.MKV", "m.mov"])
def test_masks_decode_exactly_and_on_time(tmp_path, name):
    write(tmp_path / name, MASKS, "mask")
    times, masks = decode(tmp_path / name)
    assert np.array_equal(masks, MASKS) and times == pytest.approx(TIMES, abs=1e-6)
    capture = cv2.VideoCapture(str(tmp_path / name))
    assert all(np.array_equal(capture.read()[1], np.dstack([mask] * 3)) for mask in MASKS)


@pytest.mark.parametrize("name", ["masks/", "masks/%06d.png"])
def test_numbered_images_are_exact_and_never_mixed_with_older_ones(tmp_path, name):
    write(f"{tmp_path}/{name}", MASKS, "mask")
    assert listing(tmp_path / "masks") == [f"{number:06}.png" for number in range(1, 10)]
    assert np.array_equal(read_image(tmp_path / "masks/000009.png", "grey"), MASKS[-1])
    with pytest.raises(UsageError, match="already holds results"):
        write(f"{tmp_path}/{name}", MASKS[:2], "mask")


def test_one_image_takes_one_frame(tmp_path):
    write(tmp_path / "one.png", MASKS[:1], "mask")
    with pytest.raises(UsageError, match="several frames"):
        write(tmp_path / "many.png", MASKS, "mask")
    assert listing(tmp_path) == ["one.png"]


@pytest.mark.parametrize(("name", "tolerance"), [("a.webm", 12), ("a.mov", 1), ("a.mkv", 0)])
def test_transparency_is_real(tmp_path, name, tolerance):
    frames = np.full((3, 37, 51, 4), (200, 90, 30, 0), np.uint8)
    frames[..., 3] = np.linspace(0, 255, 51)
    write(tmp_path / name, frames, "alpha")
    decoder = ["-c:v", "libvpx-vp9"] if name == "a.webm" else []
    error = np.abs(decode(tmp_path / name, "bgra", decoder)[1].astype(int) - frames)
    assert error[..., 3].max() <= tolerance and error[..., :3].mean() < 3


@pytest.mark.parametrize(("name", "kind"), [("a.mp4", "alpha"), ("a.jpg", "mask"), ("a", "colour")])
def test_a_format_that_cannot_hold_it_is_refused(tmp_path, name, kind):
    with pytest.raises(UsageError, match=r"use .*\.mov"):
        write(tmp_path / name, MASKS, kind)


@pytest.mark.parametrize("source", ["beep.mp4", "beep.mkv", "beep.ts"])
@pytest.mark.parametrize("start", [0, 4])
def test_ordinary_video_keeps_its_sound_in_step(tmp_path, source, start):
    copy(clip(source), tmp_path / "a.mp4", start=start, end=7 if start else None)
    times, frames = decode(tmp_path / "a.mp4", "bgr24")
    assert times[0] == 0 and len(times) == (75 if start else 200)
    assert beep_times(tmp_path / "a.mp4") == pytest.approx((5 - start, 6 - start), abs=0.05)
    assert np.abs(frames[0].astype(int) - decode(clip("still.mp4"), "bgr24")[1][0]).mean() < 6
    assert "yuv420p" in describe(tmp_path / "a.mp4") and "aac" in describe(tmp_path / "a.mp4")


def test_segments_keep_their_sound_across_a_join(tmp_path):
    split = ["-c", "copy", "-f", "segment", "-segment_time", 2.5, "-reset_timestamps", 1]
    ffmpeg("-i", clip("beep.mp4"), *split, tmp_path / "it's %d.mp4")
    copy(sorted(tmp_path.iterdir()), tmp_path / "a.mp4")
    first_frame = decode(tmp_path / "a.mp4")[0][0]
    assert np.subtract(beep_times(tmp_path / "a.mp4"), first_frame) == pytest.approx(
        (5, 6), abs=0.05
    )


def test_a_failed_job_leaves_the_disk_as_it_was(tmp_path):
    (tmp_path / "m.mp4").write_text("precious")
    with pytest.raises(RuntimeError), Outputs(overwrite=True) as outputs:
        for name in ("m.mp4", "frames/"):
            VideoWriter(outputs, f"{tmp_path}/{name}", VideoInfo(51, 37), "mask").write(
                MASKS, TIMES
            )
        raise RuntimeError
    assert listing(tmp_path) == ["m.mp4"] and (tmp_path / "m.mp4").read_text() == "precious"


@pytest.mark.parametrize(
    "spelling", ["in.mp4", "sub/../in.mp4", "soft.mp4", "hard.mp4", "sub/up/in.mp4"]
)
def test_an_input_is_never_an_output(tmp_path, spelling):
    (tmp_path / "in.mp4").write_text("precious")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/up").symlink_to(tmp_path)
    (tmp_path / "soft.mp4").symlink_to("in.mp4")
    os.link(tmp_path / "in.mp4", tmp_path / "hard.mp4")
    with (
        pytest.raises(UsageError, match="overwrite the input"),
        Outputs([tmp_path / "in.mp4"]) as o,
    ):
        o.file(tmp_path / spelling, "--out")


@pytest.mark.parametrize(
    "names",
    [
        ("a.mp4", "./a.mp4"),
        ("%d.png", "%d.png"),
        ("%d.png", "3.png"),
        ("3.png", "%d.png"),
        ("f/", "f/"),
    ],
)
def test_two_outputs_cannot_share_a_name(tmp_path, names):
    with pytest.raises(UsageError, match="overwrite the output of --0"), Outputs() as outputs:
        for index, name in enumerate(names):
            VideoWriter(outputs, f"{tmp_path}/{name}", VideoInfo(8, 8), "mask", option=f"--{index}")
    assert listing(tmp_path) == []


def test_two_runs_cannot_write_one_file(tmp_path):
    with Outputs() as first:
        first.file(tmp_path / "a.csv", "--out").write_text("first")
        with pytest.raises(BgcliError, match="another run"), Outputs() as second:
            second.file(tmp_path / "a.csv", "--out")
    assert (tmp_path / "a.csv").read_text() == "first"


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    with Outputs() as outputs:
        outputs.file(tmp_path / "link.csv", "--out").write_text("new")
    assert (tmp_path / "link.csv").is_symlink() and (tmp_path / "real.csv").read_text() == "new"
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o600


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    labels = ["=1+1", "+a", "-x.mp4", "@b", "\t=c", 'a,"b"', "é"]
    with Outputs() as outputs:
        for name in ("a.csv", "a.JSONL"):
            table = RecordWriter(outputs, tmp_path / name, ["label", "x"])
            table.write((label, np.int64(-1)) for label in labels)
    expected = ["label,x", *(f"'{label},-1" for label in labels[:5]), '"a,""b""",-1', "é,-1"]
    assert Path(tmp_path / "a.csv").read_text("utf-8").splitlines() == expected
    records = map(json.loads, (tmp_path / "a.JSONL").read_text().splitlines())
    assert list(records) == [{"label": label, "x": -1} for label in labels]


@pytest.mark.parametrize("name", ["a.mp4", "a.MKV", "a.mov", "a.webm"])
def test_only_our_own_or_empty_videos_are_replaced(tmp_path, name):
    (path := tmp_path / name).touch()
    for _ in range(2):
        write(path, MASKS, "colour")
    ffmpeg("-i", clip("short.mp4"), "-frames:v", 2, path)
    for content in (path.read_bytes(), path.read_bytes()[:100]):
        path.write_bytes(content)
        with pytest.raises(UsageError, match=r"did not make.*--overwrite"):
            write(path, MASKS, "colour")
        assert path.read_bytes() == content
    with Outputs(overwrite=True) as outputs:
        VideoWriter(outputs, path, VideoInfo(51, 37), "colour").write(MASKS, TIMES)
    assert made_by_bgcli(path)


def test_a_recording_is_protected_whatever_it_is_called(tmp_path):
    (tmp_path / "day1.dav").write_bytes(clip("box.ts").read_bytes())
    with pytest.raises(UsageError, match="did not make"), Outputs() as outputs:
        outputs.file(tmp_path / "day1.dav", "--save-model")


def test_records_need_no_ffmpeg_and_a_video_says_that_it_does(tmp_path):
    program = (
        "import sys; sys.modules['imageio_ffmpeg'] = None; import bgcli.cli.app as a; a.main()"
    )
    command = [sys.executable, "-c", program, "run", clip("short.mp4"), "--algo", "mog2"]
    assert subprocess.run([*command, "--events", tmp_path / "e.csv"]).returncode == 0
    failed = subprocess.run([*command, "--out", tmp_path / "m.mp4"], capture_output=True, text=True)
    assert failed.returncode == 1 and "install imageio-ffmpeg" in failed.stderr


def test_a_user_who_may_have_no_more_large_pipes_still_gets_a_video(tmp_path, monkeypatch):
    def over_the_limit(descriptor, command, *arguments, real=fcntl.fcntl):
        if command == fcntl.F_SETPIPE_SZ:
            raise PermissionError(errno.EPERM, "Operation not permitted")
        return real(descriptor, command, *arguments)

    monkeypatch.setattr(fcntl, "fcntl", over_the_limit)
    write(tmp_path / "a.mkv", MASKS, "mask")
    assert np.array_equal(decode(tmp_path / "a.mkv")[1], MASKS)


def test_without_locks_a_run_that_was_killed_on_another_machine_is_not_in_the_way(
    tmp_path, monkeypatch
):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    with Outputs() as outputs:
        with monkeypatch.context() as elsewhere:
            elsewhere.setattr(socket, "gethostname", lambda: "another-node")
            outputs.file(tmp_path / "a.csv", "--out")
        left = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for path, content in left.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    with Outputs() as outputs:
        outputs.file(tmp_path / "a.csv", "--out").write_text("done")
    assert listing(tmp_path) == ["a.csv"]
