"""Times through stalls and lost connections, RTSP, and certificates."""

import contextlib
import hashlib
import http.server
import os
import shutil
import ssl
import subprocess
import threading
import time
from datetime import datetime
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from bgcli import BgcliError
from bgcli.media import open_video
from bgcli.media.reading import clock, endpoint
from bgcli.media.reading import trust as trusting
from bgcli.media.reading.connection import Arrival, Pace
from tests.footage import bgcli, clip, decode, describe, rows, start, wait_for, with_bgcli_on_path
from tests.media.camera import Camera, Link, serving

RTSP_SERVER = ["/usr/bin/python3", str(Path(__file__).with_name("rtsp_server.py"))]


def errors_after(video, *faults):
    """For each fault, how far the times are from the clock 2.5 s after the picture is back."""
    batches, errors = video.batches(), []

    def offset(seconds):
        next(batches)
        until = time.time() + seconds
        return min(
            time.time() - next(batches).times[-1] for _ in iter(lambda: time.time() < until, False)
        )

    first = offset(1)
    for fault, seconds in faults:
        fault()
        offset(seconds + 1.5)
        errors.append(offset(1) - first)
    assert video.info.clock(0) == pytest.approx(first, abs=0.5)
    return np.abs(errors)


def test_times_follow_the_clock(monkeypatch):
    monkeypatch.setattr(endpoint, "SILENCE", 3)
    camera, breaks = Camera(), []
    with camera.served() as port, open_video(f"http://127.0.0.1:{port}/live") as video:
        video.on_break = lambda: breaks.append(1)
        errors = errors_after(
            video,
            (lambda: camera.stall(1.5), 1.5),
            (lambda: camera.stall(1.5, catches_up=True), 1.5),
            (lambda: camera.reset(1), 2),
            (lambda: camera.stall(4), 4),
        )
    assert errors.max() < 0.5 and len(breaks) == 2


@pytest.mark.parametrize("speed", [0.6, 0.9999, 1.0001, 1.01])
def test_a_cameras_clock_may_drift_for_hours(speed):
    class Steady:
        ended = backed_up = is_spent = False

        def promptest(self, arrival):
            return arrival

    class Packet:
        duration = 10**9

    follower, times = clock.Clock(lambda _: False), []
    for second in range(20_000):
        arrival = Arrival(Packet, 77 + second / speed, second)
        if second:
            follower.follow(Steady(), arrival, camera=True, paced=speed > 0.9)
        else:
            follower.connect(Steady(), arrival, 0)
        times.append(second + follower.shift)
    assert np.abs(times - np.arange(20_000) / speed).max() < 0.7 and (np.diff(times) > 0).all()


@pytest.mark.parametrize(
    ("speed", "burst"), [(1, 1), (1, 25), (1, 150), (0.95, 1), (1.1, 1), (8, 1)]
)
def test_only_a_stream_that_comes_as_it_plays_is_taken_for_a_camera(speed, burst):
    pace, jitter = Pace(), np.random.default_rng(0).exponential(0.01, 2000)
    for number in range(2000):
        moment = (number // burst + 1) * burst / 25 / speed + jitter[number]
        pace.add(moment, moment - number / 25, held_up=False)
    assert pace.real_time == (speed == 1)


def test_an_event_ends_where_the_picture_was_lost(tmp_path):
    camera = Camera(period=1000, length=900, lead=1000)
    outputs = ["--events", "e.csv", "--activity", "a.csv", "--clips", "c", "--max-gap", 30]
    with (
        camera.served() as port,
        start("run", f"http://127.0.0.1:{port}/", *outputs, cwd=tmp_path) as run,
    ):
        wait_for(lambda: (tmp_path / "a.csv").exists() and len(rows(tmp_path / "a.csv")) > 25)
        camera.epoch = time.time()
        time.sleep(2)
        camera.reset(away=60)
        wait_for((tmp_path / "c/event-0001.mp4").exists, 10)
        run.terminate()
    (event,) = rows(tmp_path / "e.csv")
    assert datetime.fromisoformat(event["clock"]).timestamp() == pytest.approx(
        camera.epoch, abs=0.5
    )
    assert event["end"] - event["start"] == pytest.approx(2, abs=0.4)
    assert len(decode(tmp_path / "c/event-0001.mp4")[0]) == pytest.approx(50, abs=10)


@pytest.fixture(scope="module")
def rtsp_port():
    command = [*RTSP_SERVER, clip("faststart.mp4")] if Path(RTSP_SERVER[0]).exists() else ["true"]
    with subprocess.Popen(command, stdout=-1) as server:
        try:
            if not (port := server.stdout.readline().strip().decode()):
                pytest.skip("needs Debian's python3-gi and GStreamer's RTSP server")
            yield int(port)
        finally:
            server.kill()


def test_rtsp_gives_records_and_clips(tmp_path, rtsp_port, monkeypatch):
    monkeypatch.setenv("BGCLI_ADDRESS", f"rtsp://admin:hunter2@127.0.0.1:{rtsp_port}/camera")
    options = [
        "--algo",
        "mog2",
        "--no-drop",
        "--end",
        1.5,
        "--min-share",
        0.001,
        "--clips",
        tmp_path,
    ]
    assert (
        bgcli("run", *options, "--objects", tmp_path / "o.csv", "--events", tmp_path / "e.csv") == 0
    )
    assert len({row["frame"] for row in rows(tmp_path / "o.csv")}) > 20
    assert len(decode(tmp_path / "event-0001.mp4")[0]) > 20
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in files)


def test_h264_over_rtsp_is_copied_into_clips_with_its_sound(tmp_path, rtsp_port, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["--no-drop", "--end", 7, "--events", "e.csv", "--clips", "c", "--overlay", "o.mkv"]
    assert bgcli("run", f"rtsp://127.0.0.1:{rtsp_port}/h264", *options) == 0
    (event,) = rows("e.csv")
    assert (event["start"], event["end"]) == pytest.approx((5.1, 7), abs=0.25) and event["clock"]
    frames, whole = decode("c/event-0001.mp4")[1], decode(clip("faststart.mp4"))[1]
    assert len(frames) > 40 and any(np.array_equal(frames[20], frame) for frame in whole[140:155])
    assert "Audio: aac" in describe("c/event-0001.mp4") and "Audio: aac" in describe("o.mkv")


def test_motion_jpeg_gets_the_times_of_arrival():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=next")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", Camera().picture(0))[1].tobytes()
            head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            with contextlib.suppress(OSError):
                for _ in range(35):
                    self.wfile.write(head + jpeg + b"\r\n")
                    time.sleep(0.1)

    with serving(Handler) as port, open_video(f"http://127.0.0.1:{port}/", retry=0) as video:
        times = np.concatenate([batch.times for batch in video.batches()])
    assert len(times) == 35 and times[-1] - times[-11] == pytest.approx(1, abs=0.3)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_recipe_sends_a_notice_while_the_event_lasts(tmp_path):
    notices, camera = [], Camera(period=1000, length=900, lead=1000)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            notices.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_error(404)

    with serving(Handler) as hook, camera.served() as port:
        variables = with_bgcli_on_path(
            BGCLI_ADDRESS=f"http://127.0.0.1:{port}/", NOTICE_URL=f"http://127.0.0.1:{hook}/"
        )
        script = Path(__file__).parents[2] / "samples/send_notices.sh"
        command = [script, tmp_path, "--retry", "0", "--activity", tmp_path / "a.csv"]
        with subprocess.Popen(command, env=variables):
            try:
                wait_for(
                    lambda: (tmp_path / "a.csv").exists() and len(rows(tmp_path / "a.csv")) > 25
                )
                camera.epoch = time.time()
                wait_for(lambda: notices, 20)
                assert rows(tmp_path / "events.csv") == []
            finally:
                camera.reset()
    (notice,), (event,) = notices, rows(tmp_path / "events.csv")
    assert notice.startswith(f"Event 1 began at {event['clock'][:13]}")


def test_rtsp_comes_back_at_the_right_time(rtsp_port):
    with Link(rtsp_port) as link, open_video(f"rtsp://127.0.0.1:{link.port}/camera") as video:
        assert errors_after(video, (link.cut, 1), (link.cut, 1)).max() < 0.6


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
@pytest.mark.parametrize("as_on_windows", [False, True])
def test_a_cameras_own_certificate_is_trusted_only_when_named(
    certificates, scheme, as_on_windows, request, monkeypatch
):
    def like_schannel(url, *arguments, real=av.open, **options):
        options.get("container_options", {}).pop("ca_file", None)
        return real(url, *arguments, **options)

    if as_on_windows:
        monkeypatch.setattr(trusting, "_KNOWS_ONLY_THE_SYSTEMS_AUTHORITIES", True, raising=False)
        monkeypatch.setattr(av, "open", like_schannel)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates / "ours.pem", certificates / "ours.key")
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert((certificates / "ours.pem").read_text()))
    with contextlib.ExitStack() as servers:
        rtsp = scheme == "rtsps"
        port = (
            request.getfixturevalue("rtsp_port")
            if rtsp
            else servers.enter_context(Camera().served())
        )
        link = servers.enter_context(Link(port, tls))
        address = f"{scheme}://admin:hunter2@127.0.0.1:{link.port}/camera"
        for trust in (None, str(certificates / "other.pem"), "ab" * 32):
            with pytest.raises(BgcliError, match=f"not trusted.*--trust {digest.hexdigest()}"):
                open_video(address, trust=trust)
        as_openssl_prints_it = f"sha256 Fingerprint={digest.digest().hex(':').upper()}"
        for trust in (str(certificates / "ours.pem"), as_openssl_prints_it):
            with open_video(address, trust=trust) as video:
                assert len(next(video.batches()))


def test_an_address_may_come_from_a_config(tmp_path):
    with Camera().served() as port:
        (tmp_path / "a.toml").write_text(f'address = "http://127.0.0.1:{port}/live"\nend = 0.5\n')
        assert bgcli("run", "--config", tmp_path / "a.toml", "--activity", tmp_path / "a.csv") == 0
    assert len(rows(tmp_path / "a.csv")) == 13


def test_a_piped_camera_follows_the_clock_through_a_stall(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    camera = Camera()

    def feed():
        with contextlib.suppress(OSError, av.FFmpegError), pipe.open("wb", buffering=0) as file:
            camera.send(file)

    threading.Thread(target=feed, daemon=True).start()
    with open_video(pipe) as video:
        errors = errors_after(video, (lambda: None, 2), (lambda: camera.stall(2), 2))
    camera.closed = True
    assert errors.max() < 0.5
