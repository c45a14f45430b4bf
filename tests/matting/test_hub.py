"""The default model's download, from a stand-in for the hub, and what happens without it."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import bgcli
from benchmarks.matting_scenes import film
from bgcli import BgcliError, matte
from bgcli.matting import choice, hub
from bgcli.media import read_image, write_image
from tests.matting.networks import MAGENTA

PATH = f"/{hub.REPOSITORY}/resolve/{hub.REVISION}/{hub.FILE}"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        content = self.server.content if self.path == PATH else b""
        self.send_response(200 if content else 403)
        self.send_header("X-Repo-Commit", hub.REVISION)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(segmenter):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.requests = segmenter.read_bytes(), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def command(server, segmenter, room, tmp_path):
    """Runs the command with the stand-in's file pinned, and returns the lines of its errors."""
    photo = room.copy()
    photo[100:, 200:280] = MAGENTA
    write_image(tmp_path / "photo.png", photo)
    write_image(tmp_path / "plate.png", room)
    matte(photo)  # compiling has a line of its own
    matte(photo, plate=room)
    pin = hashlib.sha256(segmenter.read_bytes()).hexdigest()
    program = f"from bgcli.matting import hub; hub.SHA256 = {pin!r}\n"
    program += "from bgcli.cli.app import main; main()"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_HOME": str(tmp_path / "hub"), "HF_TOKEN": "made-up", "no_proxy": "*"}
    environment["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"

    def run(*options):
        line = ["matte", tmp_path / "photo.png", "--alpha", tmp_path / "alpha.png", *options]
        done = subprocess.run(
            [sys.executable, "-c", program, *line], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert read_image(tmp_path / "alpha.png", "grey")[110:, 210:270].min() == 255
        return done.stderr.splitlines()[:-1]

    return run


def test_it_is_fetched_once_with_one_line_and_again_if_damaged(command, server, tmp_path):
    (line,) = command()
    assert "downloading" in line and hub.REPOSITORY in line
    assert ("GET", PATH, None) in server.requests
    assert not any(token for *_, token in server.requests)
    server.requests.clear()
    assert (command(), server.requests) == ([], [])
    next(tmp_path.glob("hub/**/model.onnx")).resolve().write_bytes(b"cut short")
    assert len(command()) == 1


@pytest.mark.parametrize(
    ("trouble", "cause"), [("other", "another file"), ("refused", "403"), ("gone", "reached")]
)
def test_without_it_the_plate_is_used_and_that_is_said_once(
    command, server, tmp_path, trouble, cause
):
    server.content = b"other weights" if trouble == "other" else b""
    if trouble == "gone":
        server.shutdown()
        server.server_close()
    _, warning = command("--plate", tmp_path / "plate.png")
    assert cause in warning and "only the plate is used" in warning
    assert f"https://huggingface.co{PATH} " in warning


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr(choice, "default_model", hub.default_model)


@pytest.mark.parametrize("places", [np.zeros(6), 0.012 * np.sin(np.arange(20) / 2)])
def test_offline_a_subject_who_never_leaves_stops_it(offline, figure, room, tmp_path, places):
    with pytest.raises(BgcliError, match=r"cannot be told from the room.*--model or --plate"):
        matte(film(figure, room, places).frames, alpha=tmp_path / "alpha.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("places", [np.linspace(-0.4, 0.4, 8), np.r_[np.zeros(9), 0.2, 0.45]])
def test_offline_a_subject_who_leaves_is_cut_out(offline, figure, room, places):
    clip = film(figure, room, places)
    result = matte(clip.frames)
    assert np.abs(result.alphas / 255 - clip.alphas).mean() < 0.01
    assert len(result.warnings) == 1


@pytest.mark.parametrize("name", ["asl_bird.mkv", "asl_milk.mkv", "asl_no.mkv", "sitting.mp4"])
def test_offline_real_webcam_clips_leave_no_fragment(offline, data, name):
    frames = np.stack([frame for _, frame in bgcli.frames(data / "portraits" / name, step=3)])
    with pytest.raises(BgcliError, match="cannot be told from the room"):
        matte(frames)


def test_other_commands_load_neither_library():
    program = "import sys, bgcli.cli.app, bgcli.jobs.run, bgcli.jobs.matte.job; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"onnxruntime", "huggingface_hub"} & set(loaded)


def test_without_onnxruntime_the_plate_is_used_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    plate = np.full((32, 32, 3), 90, np.uint8)
    assert "onnxruntime is not installed" in bgcli.matte(plate, plate=plate).warnings[0]
    with pytest.raises(bgcli.BgcliError, match="needs onnxruntime"):
        bgcli.matte(plate, plate=plate, model="mine.onnx")
