"""The code that ARM gets. tests/platforms/arm.sh runs it as ARM's own instructions."""

import numpy as np
import pytest

import bgcli
from bgcli.compiler.llvm import machine_code
from bgcli.devices.cpu import CpuDevice
from bgcli.kernels.subtractors.mog import mog
from tests import scenes
from tests.footage import clip, decode


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin24.0.0"])
def test_arm_gets_lanes_of_its_own(monkeypatch, triple):
    monkeypatch.setattr(machine_code, "_TRIPLE", triple)
    assert machine_code.lanes_of(mog, machine_code.host_vectors()) == 8


@pytest.mark.parametrize("algo", ["mog", "gsoc"])
def test_masks_do_not_depend_on_the_vectors(algo):
    frames, devices = scenes.busy(16), (CpuDevice(1), CpuDevice(1, vectors="neon"))
    usual, neon = (bgcli.create(algo, device=each).apply_batch(frames) for each in devices)
    assert usual.any() and np.array_equal(usual, neon)


def test_masks_on_arm_owe_nothing_to_ffmpegs_colours(monkeypatch, tmp_path):
    bgcli.run(clip("noisy.mp4"), out=tmp_path / "usual.mkv", device="cpu")
    monkeypatch.setattr("bgcli.models.uploads.ffmpeg_rounds_otherwise", lambda: True)
    monkeypatch.delattr("bgcli.media.reading.conversion.Converter.fill")
    bgcli.run(clip("noisy.mp4"), out=tmp_path / "arm.mkv", device="cpu")
    usual, arm = (decode(tmp_path / name)[1] for name in ("usual.mkv", "arm.mkv"))
    assert usual.any() and np.array_equal(usual, arm)
