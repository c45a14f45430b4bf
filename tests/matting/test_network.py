"""--model, on small graphs with BackgroundMattingV2's inputs and outputs."""

import sys

import numpy as np
import pytest

from bgcli import BgcliError, UsageError, matte

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")


def save_graph(path, inputs=("src", "bgr"), shape=("b", 3, "h", "w"), alpha="pha", is_half=False):
    """Alpha is four times the difference in red, and the foreground is the frame."""
    helper, node = onnx.helper, onnx.helper.make_node
    kind = onnx.TensorProto.FLOAT16 if is_half else onnx.TensorProto.FLOAT
    constants = [
        helper.make_tensor("red", onnx.TensorProto.INT64, [1], [0]),
        helper.make_tensor("four", kind, [], [4]),
    ]
    nodes = [
        node("Sub", inputs, ["change"]),
        node("Gather", ["change", "red"], ["reds"], axis=1),
        node("Abs", ["reds"], ["size"]),
        node("Mul", ["size", "four"], [alpha]),
        node("Identity", inputs[:1], ["fgr"]),
        node("Identity", ["size"], ["err_sm"]),
    ]
    graph = helper.make_graph(
        nodes,
        "key",
        [helper.make_tensor_value_info(name, kind, shape) for name in inputs],
        [helper.make_tensor_value_info(name, kind, None) for name in ("err_sm", "fgr", alpha)],
        constants,
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path


@pytest.mark.parametrize("form", [{}, {"is_half": True}, {"shape": (1, 3, 272, 480)}])
def test_the_graph_gets_rgb_and_the_fitted_plate(tmp_path, room, form):
    plate = room[:269, :477]
    frame = (plate * 0.8).round().astype(np.uint8)
    frame[50:100, 50:100, 2] += 30
    frame[50:100, 150:200, 0] += 30
    result = matte(frame, plate=plate, model=save_graph(tmp_path / "m.onnx", **form))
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
        matte(room, plate=room, model=save_graph(tmp_path / "m.onnx", **form))


def test_a_file_that_is_no_model_and_a_missing_runtime_are_named(tmp_path, room, monkeypatch):
    (model := tmp_path / "m.onnx").write_text("weights")
    with pytest.raises(UsageError, match=r"cannot load .* as ONNX"):
        matte(room, plate=room, model=model)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(BgcliError, match="onnx extra"):
        matte(room, plate=room, model=model)
