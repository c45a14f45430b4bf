"""algos, doctor, compare and bench."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli.cli.app import execute
from bgcli.jobs.bench import footage, methods, report
from bgcli.media import read_image
from bgcli.models import METHODS
from tests import scenes
from tests.conftest import open_device

STREET = Path(__file__).parents[1] / "samples/street.mp4"


def answer(capsys, *arguments):
    assert execute([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_algos_lists_methods_and_parameters(capsys):
    assert execute(["algos"]) == execute(["algos", "GSOC"]) == 0
    text = capsys.readouterr().out
    assert all(word in text for word in (*METHODS, "hits_threshold", "Does not mark shadows"))
    assert answer(capsys, "algos")["algos"]["mog2"]["parameters"]["history"]["default"] == 500


def test_doctor_names_a_remedy_for_what_is_missing(capsys, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("BGCLI_CACHE_DIR", str(tmp_path / "file/cache"))
    found = answer(capsys, "doctor")
    assert (found["device"], found["ffmpeg"]["ok"], found["card"]["ok"]) == ("cpu", True, False)
    assert found["card"]["remedy"]
    assert "BGCLI_CACHE_DIR" in found["cache"]["remedy"]


def test_compare_shows_the_input_and_each_mask(tmp_path):
    options = ["--algo", "mog2", "--algo", "knn", "--end", "2.5"]
    for name in "grid.png", "grid.mp4":
        assert execute(["compare", str(STREET), "--out", str(tmp_path / name), *options]) == 0
    grid, frames = read_image(tmp_path / "grid.png"), scenes.clip(STREET, 63)
    assert scenes.clip(tmp_path / "grid.mp4").shape == (63, *grid.shape) == (63, 240, 964, 3)
    shown = next(n for n, frame in enumerate(frames) if (frame[:220] == grid[:220, :320]).all())
    mask = bgcli.create("knn").apply_batch(frames)[shown]
    assert mask.any()
    np.testing.assert_array_equal(grid[:220, 644:, 0], mask[:220])
    assert (grid[-8:, 644:660, 0] != grid[-8:, 644:660, 2]).any(), "no caption"


def test_bench_gives_each_stage_apart(capsys):
    pytest.importorskip("cv2")
    arguments = "--algo", "mog2", "--input", STREET, "--rounds", 1, "--device", "cpu"
    result = answer(capsys, "bench", *arguments)
    row = result["algos"]["mog2"]
    assert (result["width"], result["frames"], result["transfer_fps"]) == (320, 160, None)
    assert result["hardware"]
    assert min(result["decode_fps"], row["encode_fps"], row["run_fps"], row["opencv_run_fps"]) > 0
    assert row["model_ratio"] == pytest.approx(row["model_fps"] / row["opencv_fps"])
    assert row["compile_seconds"] >= 0


def test_bench_has_rows_for_the_features(capsys):
    arguments = ["--algo", "cnt", "--features", "--no-whole-runs", "--rounds", "1"]
    assert execute(["bench", *arguments, "--size", "160x120"]) == 0
    text = capsys.readouterr().out.lower()
    assert all(word in text for word in ("cnt", "riu2", "integral", "matte"))


def test_bench_works_on_a_card_without_ffmpeg_or_opencv(monkeypatch):
    def no_ffmpeg():
        raise bgcli.BgcliError("ffmpeg was not found")

    monkeypatch.setattr(report, "ffmpeg_path", no_ffmpeg)
    monkeypatch.setitem(sys.modules, "cv2", None)
    frames = footage.generate(64, 64, methods.frames_needed(1))
    options = {"threads": 1, "rounds": 1, "whole_runs": True, "features": False}
    card = open_device("host-card")
    result = report.benchmark(frames, None, ["gsoc"], card, progress=lambda *_: None, **options)
    row = result["algos"]["gsoc"]
    assert min(result["transfer_fps"], row["model_fps"], row["host_to_host_fps"]) > 0
    assert result["decode_fps"] is row["opencv_fps"] is None


def test_generated_frames_do_not_flatter():
    frames = footage.generate(160, 120, 60)
    assert (frames[1] != frames[0]).mean() > 0.7
    assert 0.01 < (bgcli.create("gsoc").apply_batch(frames)[-1] == 255).mean() < 0.4


def test_short_footage_plays_back_and_forth():
    assert footage.stretch(np.arange(4), 2, 8).tolist() == [2, 3, 2, 1, 0, 1, 2, 3]
