"""The code that ARM gets. tests/platforms/arm.sh runs it as ARM's own instructions."""

import numpy as np
import pytest

import bgcli
from bgcli.compiler.llvm import machine_code
from bgcli.devices.cpu import CpuDevice
from bgcli.kernels.subtractors.mog2 import mog2
from tests import scenes


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin24.0.0"])
def test_arm_gets_lanes_of_its_own(monkeypatch, triple):
    monkeypatch.setattr(machine_code.llvm, "get_process_triple", lambda: triple)
    assert machine_code.lanes_of(mog2, machine_code.host_vectors()) == 8


@pytest.mark.parametrize("algo", ["mog2", "gsoc"])
def test_masks_do_not_depend_on_the_vectors(algo):
    frames, devices = scenes.busy(16), (CpuDevice(1), CpuDevice(1, vectors="neon"))
    usual, neon = (bgcli.create(algo, device=each).apply_batch(frames) for each in devices)
    assert usual.any() and np.array_equal(usual, neon)
