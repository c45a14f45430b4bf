"""A recording's one timeline: its files' clocks, its gaps and overlaps, and its intervals."""

import json
import shutil
import time
from datetime import UTC, datetime

import numpy as np
import pytest

import bgcli
from bgcli.media import open_video
from bgcli.media.time_of_day import TimeOfDay
from tests.footage import beep_times, clip, decode, ffmpeg, rows
from tests.footage import bgcli as command
from tests.media.test_reading import read

DOOR = {"line": "door=50%,0,50%,100%"}  # the box crosses it at 6.8 s
NAMES = "%Y%m%d_%H%M%S"
pytestmark = pytest.mark.usefixtures("new_york")


@pytest.fixture
def new_york(monkeypatch):
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def segment(path, start=0, end=8, *options, source="box.mp4"):
    path.parent.mkdir(exist_ok=True)
    coding = "-c:v", "libx264", "-preset", "veryfast", "-crf", 20, "-g", 25
    ffmpeg("-i", clip(source), "-ss", start, "-to", end, *coding, *options, path)
    return path


def copies(folder, *names):
    return [shutil.copy(clip("box.mp4"), folder / f"{name}.mp4") for name in names]


def crossed(table):
    return [
        (row["clock"][11:19], row["count"]) for row in rows(table) if row["direction"] == "right"
    ]


@pytest.mark.parametrize("clock", ["pattern", "names", "tags"])
def test_files_an_hour_apart_are_counted_in_their_own_quarters(tmp_path, clock):
    for name, hour in ("b", 12), ("a", 13):
        tag = "-metadata", f"creation_time=2026-03-01T{hour + 5}:07:00Z"
        if clock == "tags":
            segment(tmp_path / "in" / f"{name}.mp4", 0, 8, *tag)
        else:
            segment(tmp_path / "in" / f"{name}_20260301_{hour}0700.mp4")
    tables = {name: tmp_path / f"{name}.csv" for name in ("counts", "events", "tracks")}
    given = NAMES if clock == "pattern" else None
    bgcli.run(tmp_path / "in", **DOOR, **tables, interval="15m", clock=given)
    assert crossed(tables["counts"]) == [("12:07:00", 1), ("13:00:00", 1)]
    first, second = rows(tables["events"])
    assert (first["start"], first["end"], second["start"]) == (5.04, 8, 3605.04)
    assert (second["file_time"], second["clock"]) == (5.04, "2026-03-01T13:07:05.040-05:00")
    assert [row["end"] - row["start"] for row in rows(tables["tracks"])] == pytest.approx(
        [2.92] * 2
    )


@pytest.mark.parametrize(("suffix", "begins"), [("mp4", 5), ("ts", 5), ("mp4", 5.6)])
def test_what_two_files_share_is_read_once(tmp_path, suffix, begins):
    """Names have whole seconds, so the pictures must tell the rest."""
    segment(tmp_path / "in" / f"20260301_120000.{suffix}", 0, 7.6)
    segment(tmp_path / "in" / f"20260301_120005.{suffix}", begins, 8)
    _, numbers, times, frames = read(tmp_path / "in")
    assert numbers.tolist() == list(range(200)) and times == pytest.approx(np.arange(200) / 25)
    assert np.abs(frames - read(clip("box.mp4"))[3].astype(int)).mean(axis=(1, 2, 3)).max() < 1
    assert read(tmp_path / "in", start=7.7)[1].tolist() == list(range(193, 200))
    result = bgcli.run(tmp_path / "in", **DOOR, clips=tmp_path / "clips")
    assert (result.crossings, result.events, result.damaged) == (1, 1, False)
    assert decode(tmp_path / "clips/event-0001.mp4")[0] == pytest.approx(np.arange(74) / 25)


def test_nothing_is_dropped_on_the_word_of_a_clock(tmp_path, caplog):
    parts = copies(tmp_path, "20260301_120000", "20260301_120002")
    assert len(read(parts)[1]) == 400 and "begins 6 s before" in caplog.text


def test_chapters_that_share_a_time_follow_each_other(tmp_path):
    tag = "-metadata", "creation_time=2026-03-01T17:00:00Z"
    parts = [segment(tmp_path / f"{name}.mp4", 0, 4, *tag) for name in "ba"]
    video, _, times, _ = read(parts)
    assert times == pytest.approx(np.arange(200) / 25) and video.info.files == parts
    assert video.info.clock(7) - video.info.clock(0) == 7


def test_names_in_whole_seconds_make_no_gaps(tmp_path):
    for start, end in (0, 2.4), (2.4, 4.8), (4.8, 8):
        segment(tmp_path / "in" / f"20260301_12000{int(start)}.mp4", start, end)
    assert read(tmp_path / "in")[2] == pytest.approx(np.arange(200) / 25)


def test_a_missing_piece_of_a_stream_leaves_its_gap(tmp_path):
    split = "-f", "segment", "-segment_time", 2
    ffmpeg("-i", clip("box.ts"), "-c", "copy", *split, tmp_path / "%d.ts")
    (tmp_path / "1.ts").unlink()
    assert read(tmp_path)[2] == pytest.approx(np.r_[:50, 100:200] / 25)


@pytest.mark.parametrize("muxer", ["mpegts", "vob"])
def test_a_gap_in_a_file_keeps_the_time_of_day_true(tmp_path, muxer):
    path, events = tmp_path / "gap.ts", tmp_path / "e.csv"
    coding = "-c:v", "libx264", "-bf", 0, "-g", 25, "-c:a", "mp2", "-ar", 32000, "-f", muxer
    parts = (ffmpeg("-i", clip("beep.mp4"), *coding, "-output_ts_offset", n, "-") for n in (1, 601))
    path.write_bytes(b"".join(parts))
    videos = {"overlay": tmp_path / "o.mp4", "out": tmp_path / "m.mp4"}
    result = bgcli.run(path, events=events, clock="2024-05-31T08:00:00", **videos)
    assert [row["clock"][11:19] for row in rows(events)] == ["08:00:05", "08:10:05"]
    assert rows(events)[0]["end"] == pytest.approx(8, abs=0.01) and not result.damaged
    for video in videos.values():  # which close it
        assert decode(video)[0] == pytest.approx(np.arange(400) / 25, abs=0.001)
    assert beep_times(videos["overlay"]) == pytest.approx((5, 14), abs=0.1)


def test_a_clock_that_is_reset_from_far_on_leaves_no_gap(tmp_path):
    parts = (
        ffmpeg("-i", clip("box.ts"), "-c", "copy", "-output_ts_offset", n, "-f", "mpegts", "-")
        for n in (60_000, 0)
    )
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert read(tmp_path / "a.ts")[2] == pytest.approx(np.arange(400) / 25)


def test_one_wrong_timestamp_leaves_no_gap(tmp_path):
    content = bytearray(segment(tmp_path / "a.ts", 0, 8, "-bf", 0).read_bytes())
    place = [n for n in range(len(content)) if content[n : n + 4] == b"\0\0\1\xe0"][70]
    content[place + 10] ^= 0x40
    (tmp_path / "a.ts").write_bytes(content)
    assert read(tmp_path / "a.ts")[2] == pytest.approx(np.arange(200) / 25)


@pytest.mark.parametrize("clock", ["2024-05-31T08:14:55", "2024-05-31T08:14:55+05:45", "tag"])
def test_intervals_count_from_midnight(tmp_path, clock):
    path = segment(tmp_path / "a.mp4", 0, 8, "-metadata", "creation_time=2024-05-31T12:14:55Z")
    given = None if clock == "tag" else clock
    bgcli.run(path, **DOOR, counts=tmp_path / "c.csv", interval="15m", clock=given)
    assert crossed(tmp_path / "c.csv") == [("08:14:55", 0), ("08:15:00", 1)]
    last = rows(tmp_path / "c.csv")[-1]
    assert (last["start"], last["end"]) == (5, 8)
    assert last["clock"].endswith("+05:45" if "+" in clock else "-04:00")


@pytest.mark.parametrize(
    ("names", "clocks"),
    [
        (["20260308_015958"], ["2026-03-08T03:00:03.040-04:00"]),
        (["20261231_235958"], ["2027-01-01T00:00:03.040-05:00"]),
        *(
            (names, ["2026-11-01T01:59:57.040-04:00", "2026-11-01T01:00:05.040-05:00"])
            for names in (
                ["20261101_015952", "20261101_010000"],
                ["20261101_010000", "20261101_015952"],
            )
        ),
        (
            ["20261101_014000", "20261101_012000"],
            ["2026-11-01T01:40:05.040-04:00", "2026-11-01T01:20:05.040-05:00"],
        ),
    ],
)
def test_times_exist_and_sort_when_the_clocks_change(tmp_path, names, clocks):
    bgcli.run(copies(tmp_path, *names), events=tmp_path / "e.csv", clock=NAMES)
    assert [row["clock"] for row in rows(tmp_path / "e.csv")] == clocks


@pytest.mark.parametrize("length", [7, 900, 3600, 7200, 25_000, 86_400, 172_800])
def test_intervals_tile_the_days_on_which_the_clocks_change(length):
    clock, draws = TimeOfDay(float), np.random.default_rng(length)
    for day in datetime(2026, 3, 8), datetime(2026, 11, 1):
        for reading in day.timestamp() + draws.uniform(-90_000, 90_000, 300):
            start, end = clock.interval_at(reading, length)
            assert start <= reading < end <= start + length + 3600
            assert clock.interval_at(end, length)[0] >= end - 1e-3 or length == 7200
            if length in (900, 86_400):
                moment = datetime.fromtimestamp(start)
                assert (moment.hour * 3600 + moment.minute * 60 + moment.second) % length == 0


def test_names_without_a_date_go_on_past_midnight(tmp_path):
    bgcli.run(copies(tmp_path, "235952", "000100"), events=tmp_path / "e.csv", clock="%H%M%S")
    found = [(row["start"], row["clock"]) for row in rows(tmp_path / "e.csv")]
    assert found == [(5.04, "23:59:57.040"), (73.04, "00:01:05.040")]


def test_start_and_end_take_a_date_and_time(tmp_path):
    parts = copies(tmp_path, "20260301_120700", "20260301_130700")
    times = read(parts, start="2026-03-01 12:30", end=datetime(2026, 3, 1, 18, 7, 2, tzinfo=UTC))[2]
    assert times == pytest.approx(3600 + np.arange(50) / 25)
    assert len(read(parts, start="2026-03-01", end="0:00:02")[2]) == 50
    with open_video(parts, start="2026-03-01 12:30") as video:  # which the look-ahead goes by
        assert video.info.selection.start == 3600
    stretch = "--start", "2024-05-31T08:00:06", "--activity", tmp_path / "a.jsonl"
    assert command("run", clip("box.mp4"), *stretch, "--clock", "2024-05-31T08:00") == 0
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])["frame"] == 150
    with pytest.raises(bgcli.UsageError, match="give --clock too"):
        open_video(clip("box.mp4"), start="2024-05-31T08:00:06")
    with pytest.raises(bgcli.UsageError, match="begins at 2026-03-01T12:07:00"):
        open_video(parts, end="2026-03-01T12:00")


@pytest.mark.parametrize("option", ["--clock", "--start"])
@pytest.mark.parametrize("moment", ["9999-12-31T23:59:59", "0001-01-01T00:00:00", "2024-13-01"])
def test_a_date_that_cannot_be_is_refused(tmp_path, capsys, option, moment):
    assert command("run", clip("box.mp4"), option, moment, "--events", tmp_path / "e.csv") == 2
    assert option in capsys.readouterr().err


@pytest.mark.parametrize("content", [b"", None], ids=["empty", "being written"])
@pytest.mark.parametrize("name", ["115952", "120008", "120024"])
def test_the_segments_beside_a_bad_one_are_read(tmp_path, capsys, name, content):
    copies(tmp_path, "20260301_120000", "20260301_120016")
    bad = tmp_path / f"20260301_{name}.mp4"
    bad.write_bytes(clip("box.mp4").read_bytes()[:4000] if content is None else content)
    assert command("run", tmp_path, "--events", tmp_path / "e.csv") == 3
    assert [row["start"] for row in rows(tmp_path / "e.csv")] == [5.04, 21.04]
    assert bad.name in capsys.readouterr().err
    assert command("run", tmp_path, "--out", bad) == 2


def test_a_folder_is_its_segments_and_not_their_thumbnails_or_our_outputs(tmp_path):
    for path in copies(tmp_path, "10", "9"):
        ffmpeg("-i", path, "-frames", 1, path.with_suffix(".jpg"))
    for _ in range(2):
        assert bgcli.run(tmp_path, out=tmp_path / "mask.mp4").frames == 400
    with open_video(tmp_path) as video:
        assert [path.name for path in video.info.files] == ["9.mp4", "10.mp4"]


@pytest.mark.parametrize(
    ("name", "options", "rate"),
    [
        ("a.h264", [], 10),
        ("a.m2v", [], 10),
        ("a.mjpeg", [], None),
    ],
)
def test_a_raw_stream_has_its_own_rate_or_the_one_given(tmp_path, caplog, name, options, rate):
    ffmpeg("-i", clip("short.mp4"), "-r", 10, "-frames", 10, *options, tmp_path / name)
    with caplog.at_level("INFO", "bgcli"):
        assert read(tmp_path / name, fps=20)[2] == pytest.approx(np.arange(10) / 20)
        assert not caplog.messages
        assert read(tmp_path / name)[2] == pytest.approx(np.arange(10) / (rate or 25))
    assert ("25 a second is assumed; --fps" in caplog.text) == (rate is None)


def test_a_batchs_report_says_which_rates_were_assumed(tmp_path):
    ffmpeg("-i", clip("short.mp4"), tmp_path / "a.mjpeg")
    options = "--out-dir", tmp_path / "out", "--events", "e.csv", "--jobs", 1
    assert command("batch", tmp_path / "a.mjpeg", *options) == 0
    assert "--fps" in rows(tmp_path / "out/report.csv")[0]["message"]


def test_a_cameras_raw_stream_says_that_its_rate_is_assumed(data, tmp_path, capsys):
    arguments = data / "cameras/raspberrypi_junction_cyclist.h264", "--activity", tmp_path / "a.csv"
    assert command("run", *arguments) == 0 and "--fps" in capsys.readouterr().err
    assert command("run", *arguments, "--fps", 20) == 0
    assert rows(tmp_path / "a.csv")[-1]["time"] == 59 / 20


def test_a_batch_joins_the_counts_of_files_with_and_without_a_clock(tmp_path):
    (tmp_path / "in").mkdir()
    copies(tmp_path / "in", "a", "b_20260301_121455")
    counts = "--line", DOOR["line"], "--counts", "c.csv", "--interval", "15m", "--jobs", 1
    assert command("batch", tmp_path / "in", "--out-dir", tmp_path / "out", *counts) == 0
    assert crossed(tmp_path / "out/c.csv") == [("", 1), ("12:14:55", 0), ("12:15:00", 1)]
