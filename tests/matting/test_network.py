"""--model, on small graphs with BackgroundMattingV2's inputs and outputs."""

import importlib.metadata
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import onnxruntime
import psutil
import pytest

from bgcli import UsageError, matte
from bgcli.jobs.diagnosis import diagnose
from bgcli.matting.choice import open_model
from bgcli.matting.runtime import Network
from tests.matting.networks import save_key


@pytest.mark.parametrize("form", [{}, {"is_half": True}, {"shape": (1, 3, 272, 480)}])
def test_the_graph_gets_rgb_and_the_fitted_plate(tmp_path, room, form):
    plate = room[:269, :477]
    frame = (plate * 0.8).round().astype(np.uint8)
    frame[50:100, 50:100, 2] += 30
    frame[50:100, 150:200, 0] += 30
    result = matte(frame, plate=plate, model=save_key(tmp_path / "m.onnx", **form))
    expected = np.zeros(plate.shape[:2])
    expected[50:100, 50:100] = 120
    np.testing.assert_allclose(result.alphas, expected, atol=5)
    np.testing.assert_array_equal(result.pictures[50:100, 50:100, :3], frame[50:100, 50:100])


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"inputs": ("src", "r1i")}, "takes src, r1i"),
        ({"alpha": "mask"}, "gives err_sm, fgr, mask"),
        ({"shape": (1, 270, 480, 3)}, r"\(1, 3, H, W\)"),
        ({"shape": (1, 3, 64, 64)}, "exported for 64x64"),
    ],
)
def test_another_graph_is_refused(tmp_path, room, form, message):
    with pytest.raises(UsageError, match=message):
        matte(room, plate=room, model=save_key(tmp_path / "m.onnx", **form))


def test_a_file_that_is_no_model_is_named(tmp_path, room):
    (model := tmp_path / "m.onnx").write_text("weights")
    with pytest.raises(UsageError, match=r"cannot load .* as ONNX"):
        matte(room, plate=room, model=model)


@pytest.mark.parametrize("has_libraries", [True, False])
def test_on_a_card_cudas_libraries_are_loaded_first(
    tmp_path, monkeypatch, caplog, capsys, has_libraries
):
    """Like onnxruntime-gpu, the stand-in falls back to the CPU unless they have been loaded."""
    loaded, real = [], onnxruntime.InferenceSession

    def preload():
        loaded.append(has_libraries)
        print("a library's troubles")

    def session(path, options, providers):
        assert providers[0] == ("CUDAExecutionProvider", {"device_id": "1"})
        opened = real(path, options, providers=providers[1:])
        opened.get_providers = lambda: [providers[0][0]] * any(loaded) + providers[1:]
        return opened

    both = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: both)
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload)
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr("bgcli.matting.network.log.propagate", True)
    model = open_model(SimpleNamespace(name="cuda:1"), (270, 480), save_key(tmp_path / "m.onnx"))
    assert model.network.is_on_card == has_libraries
    assert ("onnxruntime-gpu[cuda,cudnn]" in caplog.text) != has_libraries
    assert not capsys.readouterr().out


def test_beside_a_card_its_threads_keep_to_the_cores_that_we_were_given(tmp_path):
    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    def open_on_one_core():
        os.sched_setaffinity(0, given)  # of this thread
        before = threads()
        network = Network(model, SimpleNamespace(name="cuda:0"))
        return network, threads() - before

    given, model = {min(os.sched_getaffinity(0))}, save_key(tmp_path / "m.onnx")
    with ThreadPoolExecutor(1) as other:
        _network, started = other.submit(open_on_one_core).result()
    assert not started


@pytest.mark.parametrize("wheels", [["onnxruntime-gpu"], ["onnxruntime", "onnxruntime-gpu"], []])
def test_doctor_wants_one_runtime(monkeypatch, wheels):
    monkeypatch.setattr(
        importlib.metadata, "packages_distributions", lambda: {"onnxruntime": wheels}
    )
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "1.0")
    (found,) = (each for each in diagnose() if each.part == "onnxruntime")
    assert bool(found.remedy) == (len(wheels) != 1)
    assert all(name in found.detail for name in wheels)
