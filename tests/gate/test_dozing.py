"""The reader, with a gate that answers by chance."""

import random

import numpy as np
import pytest

from bgcli.media import open_video
from tests.footage import ffmpeg

KEYS = "-g 10 -keyint_min 10 -sc_threshold 0"
OPEN = "keyint=10:min-keyint=10:scenecut=0:open-gop=1:bframes=3:b-adapt=0"
FORMS = {
    "camera.mp4": f"{KEYS} -bf 0",
    "camera.ts": f"-c:v libx264 {KEYS} -bf 0",
    "camera.h264": f"{KEYS} -bf 0",
    "reordered.mkv": f"-c:v libx264 {KEYS} -bf 3",
    "open.mp4": f"-x264-params {OPEN}",
    "open.ts": f"-c:v libx264 -x264-params {OPEN}",
    "hevc.ts": f"-c:v libx265 -preset ultrafast -x265-params {OPEN}:log-level=error",
    "mpeg2.ts": "-g 12 -bf 2 -sc_threshold 1000000000",
    "vp9.webm": "-g 10 -deadline realtime",
    "stills.avi": "-c:v mjpeg",
}


def recording(path, coding, seconds=12):
    source = "-f", "lavfi", "-i", f"testsrc2=s=96x64:r=25:d={seconds}"
    ffmpeg(*source, "-pix_fmt", "yuv420p", *coding.split(), path)
    return path


def read(source, answer=None, size=None, **options):
    with open_video(source, shortest=answer and 1.5, **options) as video:
        video.on_sample = answer
        frames = {
            number: (time, frame.tobytes())
            for batch in video.batches(size)
            for number, time, frame in zip(batch.numbers, batch.times, batch.frames, strict=True)
        }
        assert not video.damage and not video.info.gaps
        return frames


def by_chance(seed):
    rng = random.Random(seed)
    return lambda sample: rng.choice([None, None, 0.0, 0.7])


@pytest.mark.parametrize("name", FORMS)
def test_what_is_decoded_is_exact_whatever_is_skipped(tmp_path, name):
    every = read(path := recording(tmp_path / name, FORMS[name]))
    for seed in range(3):
        some = read(path, by_chance(seed), threads=1)
        assert some.items() < every.items() and max(some) == max(every)
        assert np.diff([time for time, _ in some.values()]).max() <= 1.05
        assert read(path, by_chance(seed), size=3, threads=7) == some


def test_samples_are_as_rare_as_the_promise_allows(tmp_path):
    path = recording(tmp_path / "in.mp4", FORMS["camera.mp4"])
    assert [*read(path, lambda sample: None)] == [*range(0, 290, 20), *range(290, 300)]


def test_nothing_is_skipped_between_key_frames_that_are_too_far_apart(tmp_path):
    coding = "-bf 0 -g 999 -sc_threshold 0 -force_key_frames 0,1,2,4,5,6"
    taken = read(recording(tmp_path / "in.mp4", coding, 7), lambda sample: None)
    assert [*taken] == [0, 25, *range(50, 101), 125, *range(150, 175)]


def test_a_stretch_is_read_from_its_start_to_its_end(tmp_path):
    path = recording(tmp_path / "in.ts", FORMS["camera.ts"])
    taken = read(path, lambda sample: None, start=3, end=6.2)
    assert [*taken] == [*range(75, 81), 100, 120, 140, *range(150, 155)]


def test_it_sleeps_from_one_segment_into_the_next(tmp_path):
    recording(tmp_path / "%02d.ts", f"{FORMS['camera.ts']} -f segment -segment_time 3.2")
    every, some = read(tmp_path), read(tmp_path, lambda sample: None)
    assert some.items() < every.items()
    assert [n for n in some if n % 10] == [*range(291, 300)]


def test_a_key_frame_that_is_no_whole_picture_is_not_trusted(tmp_path):
    path = recording(tmp_path / "in.ts", "-c:v libx264 -bf 0 -g 10 -intra-refresh 1")
    assert read(path, lambda sample: None) == read(path)
