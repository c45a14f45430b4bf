"""The short way through: the decoder's planes in, and planes out."""

import cv2
import numpy as np
import pytest

from bgcli.media import Outputs, VideoInfo, VideoWriter, key_frames, open_video, reopen
from bgcli.media.reading.conversion import Converter
from tests.footage import clip, decode, describe, ffmpeg


def packed(planes, width):
    """As ffmpeg's yuv420p."""
    parts = (planes.luma[:, :width], planes.u[:, : width // 2], planes.v[:, : width // 2])
    return np.concatenate([part.ravel() for part in parts])


@pytest.mark.parametrize(
    "turn", [0, 90, 180, 270, "0 -display_hflip", "0 -display_vflip", "90 -display_hflip"]
)
def test_planes_and_frames_are_ffmpegs_upright_ones(tmp_path, turn):
    path = tmp_path / "a.mp4"
    ffmpeg("-display_rotation", *str(turn).split(), "-i", clip("short.mp4"), "-c", "copy", path)
    with open_video(path) as video:
        batches = list(video.batches(7, planes=True))
    planes = [one for batch in batches for one in batch.planes]
    assert all(plane.flags.c_contiguous for one in planes for plane in one[:3])
    raw = ffmpeg("-i", path, "-f", "rawvideo", "-")
    assert b"".join(packed(one, video.info.width).tobytes() for one in planes) == raw
    assert np.array_equal(np.concatenate([b.frames for b in batches]), decode(path, "bgr24")[1])


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("colorspace=unknown", ("bt601", False)),
        ("colorspace=bt709", ("bt709", False)),
        ("colorspace=bt709:range=pc", ("bt709", True)),
        ("colorspace=bt709:field_mode=tff", ("bt709", False)),
        ("colorspace=bt2020nc", None),
        ("range=tv,format=yuv422p", None),
        ("range=tv,scale=161:121", None),
    ],
)
def test_planes_name_their_colours_and_frames_equal_opencvs(tmp_path, tags, expected):
    source = ["-f", "lavfi", "-i", "testsrc2=s=160x120:d=0.1"]
    codec = "ffv1" if "161" in tags else "libx264"
    ffmpeg(*source, "-vf", f"setparams={tags}", "-c:v", codec, tmp_path / "a.mkv")
    with open_video(tmp_path / "a.mkv") as video:
        (batch,) = video.batches(planes=True)
    assert (batch.planes and batch.planes[0][3:5]) == expected
    assert np.array_equal(batch.frames[0], cv2.VideoCapture(str(tmp_path / "a.mkv")).read()[1])


@pytest.mark.parametrize("options", [{"scale": 0.5}, {"grey": True}, {"grey": True, "scale": 0.5}])
def test_grey_and_small_frames_are_ffmpegs(options):
    size = "80:60" if "scale" in options else "160:120"
    form = ["-vf", f"scale={size}:flags=area", "-f", "rawvideo", "-pix_fmt"]
    with open_video(clip("noisy.mp4"), end=0.2, **options) as video:
        (batch,) = video.batches()
    source = ["-i", clip("noisy.mp4"), "-frames:v", 5]
    assert batch.frames.tobytes() == ffmpeg(
        *source, *form, "gray" if "grey" in options else "bgr24", "-"
    )
    with reopen(video.info) as again:
        (batch,) = again.batches(planes=True)
    ours = b"".join(packed(one, batch.frames.shape[2]).tobytes() for one in batch.planes)
    assert ours == ffmpeg(*source, *form, "yuv420p", "-")


def test_planes_keep_their_size_when_the_source_changes_its(tmp_path):
    (tmp_path / "both.ts").write_bytes(clip("box.ts").read_bytes() + clip("larger.ts").read_bytes())
    with open_video(tmp_path / "both.ts") as video:
        rows = [len(one.luma) for batch in video.batches(planes=True) for one in batch.planes]
    assert rows == [120] * 400


def test_only_frames_that_are_used_are_converted(monkeypatch):
    calls = []
    monkeypatch.setattr(Converter, "fill", lambda *_: calls.append(1))
    with open_video(clip("short.mp4")) as video:
        assert sum(map(len, video.batches(planes=True))) == 25 and not calls
    with open_video(clip("short.mp4"), step=10) as video:
        assert sum(map(len, video.batches())) == len(calls) == 3


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
@pytest.mark.parametrize(("matrix", "full"), [("bt601", False), ("bt709", False), ("bt601", True)])
def test_planes_are_written_in_their_own_colours(tmp_path, name, matrix, full):
    colour = np.full((2, 48, 64, 3), (40, 90, 220), np.uint8)
    raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "64x48", "-i", "pipe:0", "-f", "rawvideo"]
    scale = f"scale=out_color_matrix={matrix}:out_range={'pc' if full else 'tv'},format=yuv420p"
    pictures = np.frombuffer(ffmpeg(*raw, "-vf", scale, "-", stdin=colour.tobytes()), np.uint8)
    with Outputs() as outputs:
        writer = VideoWriter(outputs, tmp_path / name, VideoInfo(64, 48), "colour")
        assert writer.takes_planes
        writer.write_planes(pictures.reshape(2, 72, 64), np.array([0, 0.04]), matrix, full)
    assert np.abs(decode(tmp_path / name, "bgr24")[1].astype(int) - colour).max() <= 6
    assert "yuv420p(tv" in describe(tmp_path / name)


@pytest.mark.parametrize("name", ["faststart.mp4", "box.mkv", "box.ts", "beep.avi"])
def test_key_frames_are_spread_over_the_stretch(name):
    with open_video(clip(name)) as video:
        whole = np.concatenate([batch.frames for batch in video.batches()])
    batches = list(key_frames(video.info, 1, 7, 3))
    times = np.concatenate([batch.times for batch in batches])
    assert len(times) >= 2 and 4.5 <= times[-1] < 7
    assert times[:-1] == pytest.approx([1, 3][1 - len(times) :], abs=0.5)
    frames = np.concatenate([batch.frames for batch in batches])
    assert np.array_equal(frames, whole[np.rint(times * 25).astype(int)])
    assert not list(key_frames(video.info, 20, 30, 3))
