"""`--index`, and runs that are answered from one."""

import contextlib
import io
import json
import pickle
import random
import shutil
import signal
import sqlite3
from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli.media.reading.decoder import Decoder
from tests.footage import bgcli as command
from tests.footage import clip, decode, ffmpeg, listing, rows, start, wait_for
from tests.long_footage import LINE, PASSES, long_clip, tables, written

FORMAT_1 = Path(__file__).with_name("format-1.db")
STREET = Path(__file__).parents[2] / "samples" / "street.mp4"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")
    video = Path(shutil.copy(long_clip(), folder / "in.mp4"))
    with contextlib.chdir(folder):
        bgcli.run("in.mp4", jobs=1, index="in.db")
    video.unlink()  # or it would be found there
    return folder


@pytest.fixture
def index(measured):
    shutil.copy(long_clip(), "in.mp4")
    return Path(shutil.copy(measured / "in.db", "in.db"))


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize(
    "options",
    [
        {"zone": "z=0,0,50%,50%", "ground": "0,0,100,0=5", "max_gap": 30, "pad": 1},
        {"min_share": 0.016, "min_event": 0.5, "clock": "2024-05-31T22:00:17+02:00"},
        {"track_gap": 30},
    ],
    ids=str,
)
def test_it_gives_what_a_run_on_the_video_gives(index, options):
    bgcli.run("in.mp4", jobs=1, mot="video.txt", **tables("video"), **options)
    Path("in.mp4").unlink()
    before = index.read_bytes()
    result = bgcli.run(index, mot="index.txt", **tables("index"), **options)
    assert written("index") == written("video") and index.read_bytes() == before
    assert Path("index.txt").read_text() == Path("video.txt").read_text()
    assert (result.frames, result.algo, result.width) == (4000, "steady", 160)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("box.ts", {"algo": "mog2", "scale": 0.5, "step": 2, "start": 1}),
        ("odd.mkv", {"subjects": 1, "roi": "0,0,100,100"}),
        ("%03d.png", {"fps": 10, "clock": "2024-05-31T22:00:00"}),
        ("segments", {}),
    ],
)
def test_any_source_and_method_has_one(source, options):
    if source == "segments":
        Path(source).mkdir()
        for name in "20240531_220000.ts", "20240531_220100.ts":
            shutil.copy(clip("box.ts"), Path(source, name))
    elif "%" in source:
        ffmpeg("-ss", 4, "-i", clip("box.mp4"), source)
    else:
        source = clip(source)
    bgcli.run(source, index="in.db", **tables("video"), **options)
    bgcli.run("in.db", **tables("bare"))
    bgcli.run("in.db", **tables("again"), **options)
    assert written("video") == written("bare") == written("again") and rows("bare/crossings.csv")


def test_one_that_fits_is_used_and_one_that_does_not_is_made_again(index, passes):
    before = index.read_bytes()
    assert bgcli.run("in.mp4", index=index, line=LINE).crossings == len(PASSES)
    assert not passes and index.read_bytes() == before
    Path("in.mp4").rename("moved.mp4")
    assert (
        bgcli.run("moved.mp4", index=index, track_gap=30).rows["events"][0]["file"] == "moved.mp4"
    )
    assert not passes and bgcli.run(index).rows["events"][0]["file"] == "moved.mp4"
    assert bgcli.run("moved.mp4", jobs=1, index=index, ignore="0,0,160,60").tracks == 1
    assert len(passes) == 4 and listing(".") == ["in.db", "moved.mp4"]


def test_of_a_recording_that_has_grown_only_the_end_is_measured(passes):
    content = long_clip(".ts").read_bytes()
    Path("in.ts").write_bytes(content[: len(content) * 7 // 8 // 188 * 188])
    bgcli.run("in.ts", jobs=1, index="in.db")
    Path("in.ts").write_bytes(content)
    bgcli.run("in.ts", jobs=1, index="in.db", **tables("grown"))
    assert passes == [0, 120, 240, 240, 360]
    bgcli.run("in.ts", jobs=1, **tables("fresh"))
    assert written("grown") == written("fresh")


def test_a_new_region_drops_tracks_and_a_stretch_cuts_them(index):
    whole = bgcli.run(index, rows=["objects"]).rows["objects"]
    for region in {"ignore": "0,0,160,60"}, {"roi": "0,60,160,60"}:
        result = bgcli.run(index, rows=["objects", "tracks", "events"], heat_map="h.png", **region)
        assert result.rows["objects"] == [row for row in whole if row["y"] > 60]
        assert (result.tracks, len(result.rows["tracks"]), result.events) == (1, 1, 2)
    part = bgcli.run(index, start=123, end="4:05", rows=["objects", "tracks"])
    assert part.rows["objects"] == [row for row in whole if 123 <= row["time"] < 245]
    assert part.frames == 1220 and max(row["end"] for row in part.rows["tracks"]) == 244.9


def test_pages_and_clips_read_only_what_they_show(index, monkeypatch):
    decoded, decode_packet = [], Decoder.decode
    monkeypatch.setattr(
        Decoder, "decode", lambda *given: decoded.append(1) or decode_packet(*given)
    )
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    result = bgcli.run("../in.db", review="review", clips="clips", end=100)
    assert result.events == len(listing("clips")) == 4 and len(decoded) < 250
    card = decode("review/event-0002.close.jpg")[1]
    assert np.mean(card > 220) > 0.1 and len(decode("clips/event-0002.mp4")[0]) < 100
    bgcli.run("../in.db", overlay="o.mp4", draw="boxes", start=23.05, end=26)
    assert len(decode("o.mp4")[0]) == 29


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--out m.mp4", "--out needs the footage measured again"),
        ("--background b.png", "--background needs"),
        ("--overlay o.mp4", "no masks for --overlay"),
        ("--algo mog2", 'another --algo, which was "steady", needs'),
        ("--config scan", "another --skim needs"),
        ("--subjects 2", "another --subjects needs"),
        ("--set threshold=5", "--set threshold needs"),
        ("--ignore 0,0,9,9 --min-share 1%", "--min-share with a new --ignore needs"),
        ("--start 500", "has no frame from"),
        ("--index other.db", "an index already"),
        ("--mot in.db", "would overwrite the input"),
        ("in.mp4", "cannot be one of several"),
    ],
)
def test_what_it_cannot_answer_is_refused_by_name(index, options, said, capsys):
    assert command("run", index, "--events", "e.csv", *options.split()) == 2
    assert said in capsys.readouterr().err and listing(".") == ["in.db", "in.mp4"]


def test_frames_are_not_taken_from_other_footage(index, capsys):
    shutil.copy(clip("box.mp4"), "in.mp4")
    assert command("run", index, "--clips", "clips") == 1
    assert "in.mp4, which is gone or has changed" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["text", "database", "cut short", "newer", "other footage"])
def test_a_damaged_or_foreign_one_is_never_overwritten_unasked(index, kind, capsys):
    if kind == "text":
        index.write_text("my notes")
    elif kind == "database":
        index.unlink()
        query(index, "CREATE TABLE about (name)")
    elif kind == "cut short":
        index.write_bytes(index.read_bytes()[:9000])
    elif kind == "newer":
        query(index, "PRAGMA user_version = 2")
    before, run = index.read_bytes(), ["run", clip("short.mp4"), "--index", index]
    assert command(*run) == 2 and "--overwrite" in capsys.readouterr().err
    assert command("run", index, "--events", "-") == (kind != "other footage")
    assert len(capsys.readouterr().err.splitlines()) == 1 and index.read_bytes() == before
    assert command(*run, "--overwrite") == 0 and bgcli.run(index).frames == 25


def test_damage_anywhere_is_an_error_or_harmless():
    bgcli.run(STREET, index="sound.db")
    asked = {"rows": ["objects", "events"], "track_gap": 2, "heat_map": "h.png"}
    content, right = Path("sound.db").read_bytes(), bgcli.run("sound.db", **asked).rows
    places, errors = random.Random(0), 0
    for place in [*range(100, 50_000, 2000), *places.sample(range(len(content)), 15)]:
        Path("in.db").write_bytes(content[:place] + places.randbytes(64) + content[place + 64 :])
        try:
            assert bgcli.run("in.db", **asked).rows == right
        except bgcli.BgcliError as error:
            assert "in.db" in str(error)
            errors += 1
    assert errors > 10


def test_it_can_be_queried_as_the_manual_says(index):
    found = bgcli.run(index, rows=["tracks", "objects"]).rows
    listed = query(index, "SELECT track, start, end FROM tracks ORDER BY track")
    assert listed == sorted((row["track"], row["start"], row["end"]) for row in found["tracks"])
    stored = [np.load(io.BytesIO(blob)) for (blob,) in query(index, "SELECT arrays FROM objects")]
    objects = np.concatenate([each["objects"] for each in stored])
    assert objects["x"].tolist() == [row["x"] for row in found["objects"]]
    stands = (objects["y"] > 60) & (objects["x"] == 70)
    assert np.median(objects["changed"][stands]) == 0 < np.median(objects["changed"][~stands])
    scenes = query(index, "SELECT start, picture FROM scenes ORDER BY start")
    assert [round(start) for start, _ in scenes] == [0, 124, 244, 364]
    assert all(picture.startswith(b"\xff\xd8") for _, picture in scenes)


def test_format_1_goes_on_answering():
    shutil.copy(FORMAT_1, "in.db")
    for options in {}, {"track_gap": 2}:
        result = bgcli.run(
            "in.db", line="0,50%,100%,50%", heat_map="h.png", rows=["tracks"], **options
        )
        assert (result.frames, result.tracks) == (200, 1)
        assert result.rows["tracks"][0]["distance"] == pytest.approx(140, abs=5)


def test_a_killed_live_runs_index_has_what_its_table_has():
    coming = ffmpeg(
        "-i", clip("box.mp4"), "-c:v", "mjpeg", "-q:v", 2, "-f", "matroska", "-live", 1, "-"
    )
    run = start("run", "-", "--algo", "mog2", "--index", "in.db", "--objects", "o.csv", stdin=-1)
    run.stdin.write(coming + coming[: len(coming) // 2])
    run.stdin.flush()
    wait_for(lambda: Path("o.csv").exists() and len(Path("o.csv").read_text().splitlines()) > 20)
    run.send_signal(signal.SIGKILL)
    run.communicate()
    result = bgcli.run("in.db", objects="again.csv", rows=["tracks"])
    live, again = rows("o.csv"), rows("again.csv")
    assert [row | {"clock": 0} for row in again[: len(live)]] == [
        row | {"clock": 0} for row in live
    ]
    assert again[0]["clock"][:16] == live[0]["clock"][:16] and len(result.rows["tracks"]) == 1


def test_a_result_has_the_rows_that_its_files_have():
    result = bgcli.run(STREET, events="e.jsonl", objects="o.csv")
    assert result.rows == {"events": [*map(json.loads, Path("e.jsonl").read_text().splitlines())]}
    assert pickle.loads(pickle.dumps(result)) == result and result.rows["events"]
    assert [*bgcli.run(STREET, line="50%,0,50%,100%").rows] == [
        "events",
        "tracks",
        "crossings",
        "counts",
    ]
    with pytest.raises(bgcli.UsageError, match="rows may name"):
        bgcli.run(STREET, rows=["boxes"])
