"""The page's examples run, the page names every setting, and the bench rows do real work."""

import re
import shlex
from pathlib import Path

import numpy as np

from bgcli.cli.app import execute
from bgcli.devices import get_device
from bgcli.jobs.bench.matting import matting_contests
from bgcli.matting.settings import MatteParameters
from bgcli.media import Outputs, VideoInfo, VideoWriter, write_image
from tests.matting.networks import MAGENTA

PAGE = Path(__file__).resolve().parents[2] / "docs" / "matte.md"


def test_the_examples_run(walk, tmp_path, monkeypatch):
    text = PAGE.read_text(encoding="utf-8")
    assert not [name for name in MatteParameters.declared if f"`{name}`" not in text]
    monkeypatch.chdir(tmp_path)
    with Outputs() as outputs:
        writer = VideoWriter(outputs, "me.mp4", VideoInfo(480, 270), "colour")
        writer.write(walk.frames, np.arange(4) / 25)
    photo = walk.frames[0].copy()
    photo[100:, 300:380] = MAGENTA
    write_image("photo.jpg", photo)
    write_image("beach.jpg", walk.plate[::-1, :100])
    commands, program = re.findall(r"```(?:sh|python)\n(.*?)```", text, re.DOTALL)
    for line in commands.splitlines():
        assert execute(shlex.split(line, comments=True)[1:]) == 0
    exec(program, {})


def test_the_bench_mattes_its_frames(walk):
    matte, exposure = matting_contests(get_device("cpu"), walk.frames)
    _, alphas = matte.ours()
    assert len(alphas) == matte.frames
    assert alphas.mean() > 10
    assert len(exposure.ours()) == exposure.frames
