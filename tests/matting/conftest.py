import subprocess

import numpy as np
import pytest
from imageio_ffmpeg import get_ffmpeg_exe

from benchmarks.matting_scenes import draw_figure, draw_room, film
from bgcli.matting import choice
from tests.matting.networks import save_segmenter

WIDTH, HEIGHT = 480, 270


@pytest.fixture(scope="session")
def segmenter(tmp_path_factory):
    return save_segmenter(tmp_path_factory.mktemp("model") / "segmenter.onnx")


@pytest.fixture(autouse=True)
def the_default_model_is_made_up(segmenter, monkeypatch):
    monkeypatch.setattr(choice, "default_model", lambda: segmenter)


@pytest.fixture(scope="session")
def room():
    return draw_room(WIDTH, HEIGHT, seed=3)


@pytest.fixture(scope="session")
def figure():
    return draw_figure(WIDTH, HEIGHT, seed=3)


@pytest.fixture(scope="session")
def walk(figure, room):
    return film(figure, room, np.linspace(-0.25, 0.25, 4))


@pytest.fixture(scope="session")
def sad():
    return lambda alphas, clip: np.abs(alphas / 255 - clip.alphas).sum() / len(alphas)


@pytest.fixture(scope="session")
def ffmpeg():
    def run(line):
        command = [get_ffmpeg_exe(), "-nostdin", "-y", "-v", "error", *line.split()]
        return subprocess.run(command, check=True, capture_output=True).stdout

    return run
