"""HLS and MP4 over HTTP: which are live, and what is checked of their parts."""

import base64
import contextlib
import hashlib
import http.server
import itertools
import re
import ssl
import threading
from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli import BgcliError
from bgcli.media import open_video
from bgcli.media.reading import endpoint
from tests.footage import clip, decode, ffmpeg, rows
from tests.media.camera import Link, serving

END = "#EXT-X-ENDLIST\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cut_up(*options):
    """Six segments of 10 frames. Gives the head of their playlist, and its entries."""
    source = "-i", clip("beep.mp4"), "-t", 2.4, "-g", 10, "-preset", "ultrafast"
    ffmpeg(*source, "-hls_time", 0.4, "-hls_list_size", 0, *options, "all.m3u8")
    head, *entries = re.split("(?=#EXTINF)", Path("all.m3u8").read_text().replace(END, ""))
    return head, entries


@contextlib.contextmanager
def site(*playlists, login=None):
    """Serves the current folder. /live.m3u8 is each of `playlists` in turn, or fails at None."""
    coming = itertools.chain(playlists, itertools.cycle(playlists[-1:]))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/moved/away.m3u8":
                return self.answer(302, Location="/all.m3u8")
            if login and self.headers["Authorization"] != f"Basic {login}":
                return self.answer(401, **{"WWW-Authenticate": 'Basic realm="camera"'})
            if self.path == "/live.m3u8" and (text := next(coming)):
                return self.answer(200, text.encode())
            if not (file := Path(self.path[1:])).is_file():
                return self.answer(404)
            if part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""):
                return self.answer(206, file.read_bytes()[int(part[1]) : int(part[2]) + 1])
            self.answer(200, file.read_bytes())

        def answer(self, status, content=b"", **headers):
            self.send_response(status)
            for header in (headers | {"Content-Length": len(content)}).items():
                self.send_header(*header)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(content)

    with serving(Handler) as port:
        yield port


def stopped_run(address):
    """Its rows while it ran, and those that it left."""
    meanwhile = []

    def stop(done, _):
        if done >= 15:
            meanwhile.extend(rows("a.csv") if Path("a.csv").exists() else [])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bgcli.run(address, algo="mog2", activity="a.csv", batch=1, progress=stop)
    return meanwhile, rows("a.csv") if Path("a.csv").exists() else []


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_a_playlist_without_an_end_is_live(kind):
    head, entries = cut_up("-hls_segment_type", kind)
    with site(head + "".join(entries)) as port:
        meanwhile, kept = stopped_run(f"http://127.0.0.1:{port}/live.m3u8")
    assert meanwhile and len(kept) >= 15 and kept[0]["clock"]


@pytest.mark.parametrize(
    ("flags", "length", "is_live"),
    [
        ("frag_keyframe+empty_moov", None, True),
        ("frag_keyframe", None, True),
        ("frag_keyframe+empty_moov", 2**31 - 1, True),
        ("frag_keyframe+empty_moov", "true", False),
        ("faststart", None, False),
    ],
)
def test_mp4_in_fragments_is_live_unless_its_size_is_stated(flags, length, is_live):
    ffmpeg("-i", clip("faststart.mp4"), "-c", "copy", "-movflags", flags, "a.mp4")
    content, done = Path("a.mp4").read_bytes(), threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if length:
                self.send_header("Content-Length", len(content) if length == "true" else length)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(content)
            done.wait(30 * is_live)

    with serving(Handler) as port:
        meanwhile, kept = stopped_run(f"http://127.0.0.1:{port}/")
        done.set()
    assert (bool(meanwhile), len(kept) >= 15) == (is_live, is_live)


def read(address, **options):
    with open_video(address, grey=True, **options) as video:
        return video, np.concatenate([batch.frames for batch in video.batches()])


@pytest.mark.parametrize(
    "options", ["", "-hls_enc 1", "-hls_flags single_file", "-hls_segment_type fmp4"]
)
def test_a_finished_playlist_is_a_recording_behind_a_login_and_a_redirection(options):
    cut_up(*options.split())
    with site(login=base64.b64encode(b"me:a#b").decode()) as port:
        for path in "all.m3u8", "moved/away.m3u8":
            video, frames = read(f"http://me:a%23b@127.0.0.1:{port}/{path}")
            assert (len(frames), video.info.live, video.damage) == (60, False, [])
    assert np.abs(frames[0] - decode(clip("beep.mp4"))[1][0].astype(int)).mean() < 4


def test_a_missing_segment_is_damage_and_a_local_file_is_not_read(tmp_path):
    head, entries = cut_up()
    Path("all2.ts").unlink()
    entries[4] = entries[4].replace("all4.ts", f"file:{tmp_path}/all4.ts")
    with site(head + "".join(entries) + END) as port:
        video, frames = read(f"http://127.0.0.1:{port}/live.m3u8")
    assert len(frames) == 40 and "404" in video.damage[0]


def test_no_segment_is_played_twice_and_the_playlists_end_ends_the_run():
    head, entries = cut_up()
    three, four, finished = (head + "".join(entries[:count]) for count in (3, 4, 6))
    with site(three, three, four, None, finished + END) as port:
        video, frames = read(f"http://127.0.0.1:{port}/live.m3u8", retry=5)
    assert video.info.live and len(frames) == 60


def test_a_playlist_that_stands_still_is_given_up(monkeypatch):
    monkeypatch.setattr(endpoint, "SILENCE", 1)
    monkeypatch.setattr("bgcli.media.reading.playlists._LATEST", 0.1)
    head, entries = cut_up()
    with site(head + "".join(entries[:3])) as port:
        video, frames = read(f"http://127.0.0.1:{port}/live.m3u8", retry=0.1)
    assert len(frames) == 30 and "stopped" in video.damage[0]


def test_the_certificate_of_every_segment_is_checked(certificates):
    def secured(port, name):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates / f"{name}.pem", certificates / f"{name}.key")
        return Link(port, tls)

    head, entries = cut_up()
    ours = (certificates / "ours.pem").read_text()
    pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert(ours)).hexdigest()
    Path("both.pem").write_text(ours + (certificates / "other.pem").read_text())
    with site() as port, secured(port, "ours") as camera, secured(port, "other") as other:
        elsewhere = "".join(entries).replace("all", f"https://127.0.0.1:{other.port}/all")
        Path("far.m3u8").write_text(head + elsewhere + END)
        address = f"https://127.0.0.1:{camera.port}"
        assert len(read(f"{address}/all.m3u8", trust=pin)[1]) == 60
        assert len(read(f"{address}/far.m3u8", trust="both.pem")[1]) == 60
        for playlist in f"{address}/far.m3u8", f"http://127.0.0.1:{port}/far.m3u8":
            with pytest.raises(BgcliError, match=r"certificate of 127\.0\.0\.1.*not trusted"):
                read(playlist, trust=pin)
