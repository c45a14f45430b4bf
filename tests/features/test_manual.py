"""The examples on the feature pages run, and the pages name every setting."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from bgcli.detection import detector as detection
from bgcli.detection import training_set
from bgcli.devices import get_device
from bgcli.jobs.bench.features import feature_contests
from bgcli.texture import classifier as textures
from tests.features.conftest import QUICK

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = {
    "textures.md": textures.TextureParameters.declared.values(),
    "haar-features.md": (),
    "recognition.md": (
        *training_set.TrainingParameters.declared.values(),
        *detection.DetectionParameters.declared.values(),
    ),
}


@pytest.mark.parametrize("page", SETTINGS)
def test_a_pages_examples_run(page, command, tmp_path, monkeypatch):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert not [each.name for each in SETTINGS[page] if f"`{each.name}`" not in text]
    monkeypatch.chdir(tmp_path)
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, {})
            continue
        for program, *words in (shlex.split(line, comments=True) for line in block.splitlines()):
            if program == "python":
                monkeypatch.setattr(sys, "argv", words)
                runpy.run_path(str(ROOT / words[0]), run_name="__main__")
            elif words[:2] == ["haar", "train"]:
                pytest.importorskip("lightgbm")
                command(*words, *QUICK, "--set", "mining_rounds=1", "--threads", 1)
            else:
                command(*words)


def test_bench_peers_compute_what_we_do():
    pytest.importorskip("cv2")
    pytest.importorskip("skimage")
    frames = np.random.default_rng(0).integers(0, 256, (2, 48, 100, 3), "u1")
    results = {
        contest.name: (contest.ours()[0], contest.peer and contest.peer())
        for contest in feature_contests(get_device("cpu"), frames)
    }
    np.testing.assert_array_equal(*results["lbp u2 8:1"])
    np.testing.assert_array_equal(*results["haar classic, 24x24 windows"])
    ours, theirs = results["haar two-x 8x16 at every place"]
    np.testing.assert_array_equal(ours, theirs[8:-7, 8:-7])
