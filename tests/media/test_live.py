import contextlib
import http.server
import json
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from bgcli.media import open_video
from tests.footage import bgcli, clip, decode, describe, ffmpeg, listing, rows, start, wait_for

QUICK = ["--algo", "mog2", "--no-drop", "--open", 3, "--min-share", "0.5%"]


@contextlib.contextmanager
def camera(*connections):
    """An HTTP server on loopback. Each connection gets (content, seconds to spread it over)."""
    waiting = list(connections)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not waiting:
                return self.send_error(503)
            content, seconds = waiting.pop(0)
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(OSError):
                for part in np.array_split(np.frombuffer(content, np.uint8), 100):
                    self.wfile.write(part.tobytes())
                    time.sleep(seconds / 100)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://admin:hunter2@127.0.0.1:{server.server_port}/live"
        server.shutdown()


def stream(seconds):
    source = ["-f", "lavfi", "-i", f"testsrc2=s=160x120:r=25:d={seconds}"]
    return ffmpeg(*source, "-c:v", "mjpeg", "-f", "matroska", "-live", 1, "-")


def test_a_piped_file_gives_the_files_results(tmp_path):
    outputs = ["--algo", "mog2", "--out", "-", "--objects"]
    with clip("box.mkv").open("rb") as file:
        redirected = start("run", "-", *outputs, tmp_path / "a.csv", stdin=file, stdout=-1)
    piped = start("run", "-", *outputs, tmp_path / "b.csv", stdin=-1, stdout=-1)
    (tmp_path / "piped.mkv").write_bytes(piped.communicate(clip("box.mkv").read_bytes())[0])
    redirected.communicate()
    bgcli("run", clip("box.mkv"), *outputs[:3], tmp_path / "m.mkv", "--objects", tmp_path / "c.csv")
    assert (piped.returncode, redirected.returncode) == (0, 0)
    a, b, c = ([row | {"clock": ""} for row in rows(tmp_path / f"{name}.csv")] for name in "abc")
    assert a == c != []
    # A pipe may never end, so it is tracked without hindsight. That can move a box's edges.
    for key, within in ("frame", 0), ("track", 0), ("centre_x", 2), ("centre_y", 2):
        assert [row[key] for row in b] == pytest.approx([row[key] for row in c], abs=within)
    assert np.array_equal(decode(tmp_path / "piped.mkv")[1], decode(tmp_path / "m.mkv")[1])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_records_come_as_they_happen_and_an_interrupt_keeps_all(tmp_path, stop):
    outputs = ["--out", "m.mp4", "--activity", "a.csv", "--events", "e.csv", "--clips", "clips"]
    with start("run", "-", *QUICK, *outputs, stdin=-1, cwd=tmp_path) as run:
        run.stdin.write(clip("beep.ts").read_bytes())
        run.stdin.flush()
        wait_for(lambda: (tmp_path / "a.csv").exists() and len(rows(tmp_path / "a.csv")) > 170)
        run.send_signal(stop)
        assert run.wait(60) == 128 + stop
    assert [Path(name).suffix for name in listing(tmp_path)[:3]] == ["", "", ".db"]  # the ledger
    assert listing(tmp_path)[3:] == ["a.csv", "clips", "clips/event-0001.mp4", "e.csv", "m.mp4"]
    assert len(decode(tmp_path / "m.mp4")[0]) > 170
    (event,) = rows(tmp_path / "e.csv")
    assert event["start"] == pytest.approx(5.1, abs=0.15)
    assert len(decode(tmp_path / "clips/event-0001.mp4")[0]) >= 25 * (event["end"] - event["start"])
    assert "Audio" in describe(tmp_path / "clips/event-0001.mp4")


def test_a_clip_appears_while_the_stream_goes_on(tmp_path):
    content = ffmpeg(
        "-stream_loop", 1, "-i", clip("box.mkv"), "-t", 16, "-c", "copy", "-f", "mpegts", "-"
    )
    with start("run", "-", *QUICK, "--clips", tmp_path, stdin=-1) as run:
        run.stdin.write(content)
        run.stdin.flush()
        wait_for((tmp_path / "event-0001.mp4").exists)
        run.communicate()
    frames = decode(tmp_path / "event-0001.mp4")[1]
    assert 70 <= len(frames) <= 80


def test_a_raw_stream_without_times_gets_clips(tmp_path):
    content = ffmpeg("-i", clip("faststart.mp4"), "-c", "copy", "-f", "h264", "-")
    run = start("run", "-", *QUICK, "--clips", tmp_path, stdin=-1)
    run.communicate(content)
    assert run.returncode == 0 and len(decode(max(tmp_path.iterdir()))[0]) >= 70


def test_a_lost_connection_is_retried_and_the_password_stays_secret(tmp_path, capsys):
    cut_off = stream(1)[:-3000]
    with camera((cut_off, 0.8), (stream(1), 0)) as address:
        status = bgcli(
            *("run", address, "--algo", "mog2", "--no-drop", "--retry", 1, "--json"),
            *("--activity", tmp_path / "a.csv"),
        )
    out, err = capsys.readouterr()
    table = rows(tmp_path / "a.csv")
    assert status == 3 and 45 <= len(table) == json.loads(out)["frames"] < 50
    assert [row["frame"] for row in table] == list(range(len(table)))
    assert (np.diff([row["time"] for row in table]) > 0).all()
    assert "trying again" in err and "admin:***@" in err and "hunter2" not in out + err


def test_a_refusal_is_one_line_without_the_password(capsys):
    with camera() as address:
        assert bgcli("run", address, "--json") == 1
        assert bgcli("batch", address, "--out-dir", "unused") == 2
        assert bgcli(address) == 2
    err = capsys.readouterr().err
    assert err.count("\n") == 3 and "5XX" in err and "hunter2" not in err


def test_a_slow_reader_drops_frames_and_says_how_many(caplog):
    """The reader takes a fifth of the frames while they come. At least a third must be dropped:
    none is until the stream's pace is known, which takes 2 s, nor once it has ended."""
    with camera((stream(6), 6)) as address, open_video(address, drop=True, retry=0) as video:
        ends = time.monotonic() + 6.5
        for _ in video.batches(1):
            time.sleep(0.2 * (time.monotonic() < ends))
        video.stop()
    assert video.dropped > 150 / 3 and video.dropped + video.frames_read == 150
    assert f"dropped {video.dropped} of 150 frames" in caplog.text


@pytest.mark.parametrize("megabytes", [1, 45])
def test_a_file_that_is_piped_in_loses_no_frame(tmp_path, megabytes):
    os.mkfifo(pipe := tmp_path / "pipe")
    frame = b"FRAME\n" + bytes(320 * 240 * 3 // 2)
    content = b"YUV4MPEG2 W320 H240 F25:1\n" + frame * (count := megabytes * 10**6 // len(frame))
    threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True).start()
    with open_video(pipe, drop=True) as video:
        for batch in video.batches(1):
            time.sleep(1.3 * (batch.numbers[0] == 0))
    assert (video.frames_read, video.dropped) == (count, 0)


@pytest.mark.parametrize("seconds", [4, 7])
def test_a_recording_that_is_piped_in_slowly_loses_no_frame(tmp_path, seconds):
    """It lasts 7 s, so it comes faster than it plays, or as fast; the reader is slower."""
    os.mkfifo(pipe := tmp_path / "pipe")
    ffmpeg("-i", clip("still.mp4"), "-t", 7, "-c:v", "mjpeg", tmp_path / "a.mkv")
    content = (tmp_path / "a.mkv").read_bytes()

    def feed():
        with pipe.open("wb", buffering=0) as file:
            for part in np.array_split(np.frombuffer(content, np.uint8), 100):
                file.write(part.tobytes())
                time.sleep(seconds / 100)

    (feeder := threading.Thread(target=feed, daemon=True)).start()
    with open_video(pipe, drop=True) as video:
        times = [time.sleep(0.2 * feeder.is_alive()) or b.times[0] for b in video.batches(1)]
    assert times == pytest.approx(np.arange(175) / 25)
