import os
import shutil
import threading

import numpy as np
import pytest

import bgcli
from bgcli.media import open_video
from bgcli.media.writing.clip import Target
from bgcli.media.writing.cutting import Cutter
from tests.footage import beep_times, clip, decode, describe, ffmpeg, listing, rows


def check_clip(path, source, start, end):
    """It opens on the event's first frame, and holds all the others."""
    times, whole = decode(source)
    wanted = whole[(times - times[0] > start - 0.01) & (times - times[0] < end - 0.01)].astype(int)
    frames = decode(path)[1]
    assert len(wanted) <= len(frames) <= len(wanted) + 4
    errors = [
        np.abs(frames[index, 30:50] - wanted[index, 30:50]).mean() for index in (0, len(wanted) - 1)
    ]
    assert max(errors) < 8 and "yuv420p" in describe(path)
    return frames


@pytest.mark.parametrize("name", ["beep.mp4", "beep.mkv", "beep.ts", "beep.avi"])
def test_each_event_gets_a_clip_with_its_sound(tmp_path, name):
    regions = ["10,30,10,20", "110,30,10,20"]  # the square crosses one, then the other
    options = {"roi": regions, "pad": 0.3, "max_gap": 0.2, "min_share": 0.1, "scale": 0.5}
    bgcli.run(clip(name), algo="mog2", clips=tmp_path / "c", events=tmp_path / "e.csv", **options)
    events = rows(tmp_path / "e.csv")
    assert listing(tmp_path / "c") == ["event-0001.mp4", "event-0002.mp4"] and len(events) == 2
    for event, path in zip(events, sorted((tmp_path / "c").iterdir()), strict=True):
        assert check_clip(path, clip(name), event["start"], event["end"]).shape[1:] == (120, 160)
    beep = beep_times(tmp_path / "c/event-0001.mp4")[0]
    assert beep == pytest.approx(5 - events[0]["start"], abs=0.06)


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_a_clip_crosses_a_join(tmp_path, suffix):
    split = ["-c", "copy", "-f", "segment", "-segment_times", 5.9, "-reset_timestamps", 1]
    ffmpeg("-i", clip("beep.mp4"), *split, tmp_path / f"%d.{suffix}")
    parts = sorted(tmp_path.iterdir())
    bgcli.run(
        parts, algo="mog2", clips=tmp_path / "c", events=tmp_path / "e.csv", pad=0.5, min_share=0.01
    )
    (event,), zero = rows(tmp_path / "e.csv"), next(bgcli.frames(parts))[0]
    start = event["start"] - zero
    check_clip(tmp_path / "c/event-0001.mp4", clip("beep.mp4"), start, event["end"] - zero)
    assert beep_times(tmp_path / "c/event-0001.mp4")[0] == pytest.approx(5 - start, abs=0.06)


def test_running_again_replaces_only_the_clips_of_that_recording(tmp_path):
    regions = ["10,30,10,20", "110,30,10,20"]
    options = {"algo": "mog2", "clips": tmp_path / "c", "max_gap": 0.2, "min_share": 0.1}
    shutil.copy(clip("beep.mp4"), tmp_path / "a.mp4")
    bgcli.run(tmp_path / "a.mp4", roi=regions, **options)
    assert len(listing(tmp_path / "c")) == 2
    bgcli.run((tmp_path / "a.mp4").rename(tmp_path / "moved.mp4"), roi=regions[0], **options)
    assert listing(tmp_path / "c") == ["event-0001.mp4"]
    kept = (tmp_path / "c/event-0001.mp4").read_bytes()
    with pytest.raises(bgcli.UsageError, match=r"already holds results.*--overwrite"):
        bgcli.run(clip("faststart.mp4"), **options)
    with pytest.raises(bgcli.UsageError, match="would replace a clip"):
        bgcli.run(clip("short.mp4"), algo="mog2", out=tmp_path / "c/event-0001.mp4")
    with pytest.raises(bgcli.UsageError, match="would overwrite the input"):
        bgcli.run(tmp_path / "c/event-0001.mp4", **options, overwrite=True)
    assert (tmp_path / "c/event-0001.mp4").read_bytes() == kept
    bgcli.run(clip("still.mp4"), **options, overwrite=True)
    assert listing(tmp_path / "c") == []


@pytest.mark.parametrize("suffix", ["mkv", "ts"])
def test_h265_is_copied_unless_h264_is_asked_for(tmp_path, suffix):
    source = tmp_path / f"a.{suffix}"
    x265 = ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none:keyint=50"]
    ffmpeg("-i", clip("beep.mkv"), *x265, "-c:a", "copy" if suffix == "mkv" else "mp2", source)
    options = {"algo": "mog2", "min_share": 0.01, "pad": 0.5, "events": tmp_path / "e.csv"}
    for codec, stored in (("source", "hevc (Main) (hvc1"), ("h264", "h264")):
        bgcli.run(source, clips=tmp_path / codec, clip_codec=codec, **options)
        event, path = rows(tmp_path / "e.csv")[-1], max((tmp_path / codec).iterdir())
        check_clip(path, source, event["start"], event["end"])
        assert stored in describe(path)
        assert beep_times(path)[0] == pytest.approx(5 - event["start"], abs=0.06)


@pytest.mark.parametrize(
    "recipe",
    ["-c copy a.mp4", "-c:v libx264 a.h264", "-c:v libx264 a.avi", "-c:v mpeg2video -bf 2 a.mpg"],
)
def test_clips_of_turned_and_reordered_video_show_the_event(tmp_path, recipe):
    *options, name = recipe.split()
    source = clip("rotated.mp4" if "copy" in options else "box.mp4")
    ffmpeg("-i", source, *options, tmp_path / name)
    bgcli.run(tmp_path / name, algo="mog2", min_share=0.01, clips=tmp_path / "c", start=4)
    times, frames = decode(max((tmp_path / "c").iterdir()))
    assert np.diff(times) == pytest.approx(0.04, abs=1e-3) and len(times) > 65
    assert np.abs(frames[-1].astype(int) - decode(source)[1][-1]).max() < 50


@pytest.mark.parametrize(
    "recipe",
    [
        "-c:v rawvideo -pix_fmt pal8 a.avi",
        "-c:v qtrle -pix_fmt gray a.mov",
        "-c:v rawvideo -pix_fmt pal8 a.mov",
        # The palette changes with the picture, so the first one will not do.
        "-vf split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1 "
        "-c:v rawvideo a.avi",
    ],
)
def test_a_late_clip_of_paletted_video_has_its_colours(tmp_path, monkeypatch, recipe):
    monkeypatch.chdir(tmp_path)
    *options, name = recipe.split()
    ffmpeg("-i", clip("box.mp4"), "-t", 7, *options, name)
    outputs = {"clips": "c", "reel": "r.mp4"}
    bgcli.run(name, algo="mog2", min_share=0.01, start=4, **outputs)
    last = decode(name)[1][-1].astype(int)
    shown = [decode(path)[1][-1] for path in ("c/event-0001.mp4", "r.mp4")]
    shown += [list(bgcli.frames(name, grey=True, start=6.9))[-1][1]]
    for frame in shown:
        assert np.abs(frame - last)[25:90].mean() < 4


@pytest.mark.parametrize("name", ["beep.mkv", "beep.avi"])
def test_cutters_of_one_stream_do_not_disturb_each_other(tmp_path, name):
    """Each has a thread in a run. Here they take turns, which is as bad for a shared decoder."""
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(clip(name).read_bytes(),), daemon=True).start()
    with open_video(pipe) as video:
        cutters = [Cutter(video.info, only_h264=True) for _ in range(4)]
        assert sum(map(len, video.batches())) == 200

    def cut(start):
        path, cutter = tmp_path / f"{len(cutters)}.mp4", cutters.pop()
        yield cutter.begin(Target(path.name, path, start, ""), start)
        for step in range(1, 25):
            yield cutter.extend(start + step / 25)
        cutter.finish(start + 1)
        cutter.close()
        yield decode(path)[1]

    alone = [list(cut(start))[-1] for start in (5.0, 6.0)]
    *_, in_turns = zip(cut(5.0), cut(6.0), strict=True)
    assert [len(frames) for frames in (*alone, *in_turns)] == [25] * 4
    assert np.array_equal(alone, in_turns)
