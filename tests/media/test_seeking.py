"""A file is entered at a key frame, whatever its container."""

import numpy as np
import pytest

import bgcli
from bgcli.media.reading.decoder import Decoder
from bgcli.media.reading.timestamps import Timestamps
from tests.footage import clip, decode, ffmpeg
from tests.media.test_reading import read

FORMS = {
    "a.ts": "-c:v libx264 -g 20",
    "open.ts": "-c:v libx264 -g 20 -x264-params open-gop=1",
    "a.m2ts": "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=20",
    "a.vob": "-c:v libx264 -g 20",
    "camera.vob": "-c:v libx264 -g 20 -bf 0",
    "a.mpg": "-c:v mpeg2video -g 12 -bf 2 -q 3",
    "a.h264": "-g 20 -bf 0",
    "a.avi": "-c:v mpeg4 -g 20 -q 3",
    "a.flv": "-c:v libx264 -g 20",
    "a.mkv": "-c:v libx264 -g 20",
    "a.mp4": "-c:v libx264 -g 20",
}


@pytest.fixture
def count_calls(monkeypatch):
    def count(owner, name):
        calls, original = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
        return calls

    return count


@pytest.mark.parametrize("name", FORMS)
def test_a_late_start_is_a_slice_of_the_whole_and_decodes_little(tmp_path, count_calls, name):
    path = tmp_path / name
    ffmpeg("-i", clip("noisy.mp4"), "-preset", "veryfast", *FORMS[name].split(), path)
    if path.suffix in (".ts", ".mpg"):  # its clock is then reset half way
        path.write_bytes(path.read_bytes() * 2)
    _, *whole = read(path)
    decoded = count_calls(Decoder, "decode")
    for start in np.random.default_rng(0).uniform(3, whole[1][-1] - 0.1, 4).tolist():
        decoded.clear()
        video, *part = read(path, start=start, end=start + 0.5)
        wanted = (whole[1] >= start) & (whole[1] < start + 0.5)
        assert all(np.array_equal(a, b[wanted]) for a, b in zip(part, whole, strict=True))
        assert len(decoded) < 90 and not video.damage


@pytest.mark.parametrize("muxer", ["mpegts", "vob"])
def test_clips_take_one_pass_over_the_packets_between_them(tmp_path, count_calls, muxer):
    """Six visits, a minute apart."""
    path = tmp_path / "long.ts"
    scene = "-vf", "trim=start=4,setpts=PTS-STARTPTS,tpad=start=1400:start_mode=clone"
    ffmpeg(
        "-i",
        clip("box.mp4"),
        *scene,
        "-g",
        25,
        "-bf",
        0,
        "-preset",
        "ultrafast",
        tmp_path / "a.mp4",
    )
    ffmpeg(
        "-stream_loop",
        5,
        "-i",
        tmp_path / "a.mp4",
        "-c",
        "copy",
        "-bsf:v",
        "h264_mp4toannexb",
        "-f",
        muxer,
        path,
    )
    steps = count_calls(Timestamps, "_is_reset")
    bgcli.run(path, config="scan", events=tmp_path / "e.csv")
    without = len(steps)
    steps.clear()
    assert bgcli.run(path, config="scan", clips=tmp_path / "clips").events == 6
    assert len(steps) - without < 1.4 * 9000
    first, *others = (decode(each)[1] for each in sorted((tmp_path / "clips").iterdir()))
    assert all(np.array_equal(each[:80], first[:80]) for each in others)
