"""The reader, with a gate that answers by chance."""

import random

import numpy as np
import pytest

from bgcli.media import open_video
from bgcli.media.reading.reader import Answer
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


def read(source, answer=None, size=None, shortest=1.5, **options):
    with open_video(source, shortest=answer and shortest, **options) as video:
        video.on_sample = answer
        frames = {
            number: (time, frame.tobytes())
            for batch in video.batches(size)
            for number, time, frame in zip(batch.numbers, batch.times, batch.frames, strict=True)
        }
        assert not video.damage and not video.info.gaps
        return frames


def asleep(sample, is_decoded):
    return Answer(None)


def by_chance(seed):
    rng = random.Random(seed)
    return lambda *_: Answer(rng.choice([None, None, 0.0, 0.7]))


@pytest.mark.parametrize("name", FORMS)
def test_what_is_decoded_is_exact_whatever_is_skipped(tmp_path, name):
    every = read(path := recording(tmp_path / name, FORMS[name]))
    for seed, shortest in enumerate([1.5, 1.5, 0.45, 0.2]):
        some = read(path, by_chance(seed), shortest=shortest, threads=1)
        assert some.items() < every.items() and max(some) == max(every)
        assert np.diff([time for time, _ in some.values()]).max() <= 0.7 * shortest + 1e-6
        assert read(path, by_chance(seed), size=3, shortest=shortest, threads=7) == some


def asked(source, **options):
    """When the samples are, of a reader that is never woken, and which cost no decoding."""
    samples = {}

    def note(sample, is_decoded):
        samples[round(25 * sample.times[0])] = not is_decoded
        return Answer(None)

    return read(source, note, **options), [number for number in samples if samples[number]]


def test_samples_are_as_rare_as_the_promise_allows(tmp_path):
    taken, keys = asked(recording(tmp_path / "in.mp4", FORMS["camera.mp4"]))
    assert keys == [*range(20, 290, 20), 290] and [*taken] == [0, *keys, *range(291, 300)]


def test_between_key_frames_that_are_too_far_apart_it_decodes_and_thins(tmp_path):
    coding = "-bf 0 -g 999 -sc_threshold 0 -force_key_frames 0,1,2,5,6,7"
    taken, keys = asked(path := recording(tmp_path / "in.mp4", coding, 7.2))
    assert keys == [25, 50, 150, 175] and taken.items() < read(path).items()
    assert [n for n in taken if 50 < n <= 125] == [75, 100, 125]


def test_it_decodes_only_as_far_as_the_last_sample_before_a_key_frame(tmp_path):
    taken, keys = asked(recording(tmp_path / "in.mp4", "-bf 0 -g 40 -sc_threshold 0", 4))
    assert keys == [40, 80] and [*taken][:5] == [0, 14, 40, 54, 80]


def test_a_stretch_is_read_from_its_start_to_its_end(tmp_path):
    taken, keys = asked(recording(tmp_path / "in.ts", FORMS["camera.ts"]), start=3, end=6.2)
    assert keys == [100, 120, 140, 150] and (min(taken), max(taken)) == (75, 154)


def test_it_sleeps_from_one_segment_into_the_next(tmp_path):
    recording(tmp_path / "%02d.ts", f"{FORMS['camera.ts']} -f segment -segment_time 3.2")
    taken, keys = asked(tmp_path)
    assert taken.items() < read(tmp_path).items()
    assert {80, 160, 240} < set(keys) and [*taken] == [0, *keys, *range(291, 300)]


def test_a_key_frame_that_is_no_whole_picture_is_not_trusted(tmp_path):
    path = recording(tmp_path / "in.ts", "-c:v libx264 -bf 0 -g 10 -intra-refresh 1")
    taken, keys = asked(path)
    assert not keys and taken.items() < read(path).items()


@pytest.mark.parametrize(("closely", "count"), [(True, 300), (False, 60)])
def test_a_close_look_has_every_frame_of_a_skimmed_reading(tmp_path, closely, count):
    path = recording(tmp_path / "in.mp4", FORMS["camera.mp4"])
    assert len(read(path, lambda *_: Answer(20, closely), skim=5)) == count


def test_frames_that_share_a_time_keep_their_numbers(tmp_path):
    source = recording(tmp_path / "in.mp4", FORMS["camera.mp4"])
    twins = "setts=ts='if(eq(N,1)+eq(N,54),PREV_INPTS,TS)'"
    ffmpeg("-i", source, "-c", "copy", "-bsf:v", twins, path := tmp_path / "in.mkv")
    assert read(path, by_chance(0)).items() < read(path).items()
