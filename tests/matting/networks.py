"""Small made-up ONNX files."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

MAGENTA = (250, 10, 250)
FLOAT = onnx.TensorProto.FLOAT


def save(path, nodes, inputs, outputs, constants, kind=FLOAT):
    """`inputs` maps names to shapes, and `constants` names to arrays."""
    graph = helper.make_graph(
        nodes,
        "made up",
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, kind, None) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    versions = {"opset_imports": [helper.make_opsetid("", 13)], "ir_version": 8}
    onnx.save(helper.make_model(graph, **versions), path)
    return path


def save_segmenter(path, shape=("batch", 3, 96, 96), last="Sigmoid"):
    """To this network a person is whatever is magenta, with its narrow gaps closed."""
    node, box = helper.make_node, {"kernel_shape": (15, 15), "pads": (7,) * 4}
    order = (0, 3, 1, 2) if shape[-1] == 3 else (0, 1, 2, 3)
    nodes = [
        node("Transpose", ["picture"], ["planes"], perm=order),
        node("Conv", ["planes", "weights", "bias"], ["score"]),
        node("MaxPool", ["score"], ["dilated"], **box),
        node("Neg", ["dilated"], ["outside"]),
        node("MaxPool", ["outside"], ["eroded"], **box),
        node("Neg", ["eroded"], ["closed"]),
        node(last, ["closed"], ["mask"]),
    ]
    weights = np.float32([60, -120, 60]).reshape(1, 3, 1, 1)
    constants = {"weights": weights, "bias": np.float32([-99])}
    return save(path, nodes, {"picture": shape}, ["mask"], constants)


def save_key(path, inputs=("src", "bgr"), shape=("b", 3, "h", "w"), alpha="pha", is_half=False):
    """BackgroundMattingV2's inputs and outputs. Alpha is four times the difference in red."""
    node = helper.make_node
    nodes = [
        node("Sub", inputs, ["change"]),
        node("Gather", ["change", "red"], ["reds"], axis=1),
        node("Abs", ["reds"], ["size"]),
        node("Mul", ["size", "four"], [alpha]),
        node("Identity", inputs[:1], ["fgr"]),
        node("Identity", ["size"], ["err_sm"]),
    ]
    constants = {"red": np.int64([0]), "four": np.array(4, "f2" if is_half else "f4")}
    kind = onnx.TensorProto.FLOAT16 if is_half else FLOAT
    return save(
        path, nodes, dict.fromkeys(inputs, shape), ["err_sm", "fgr", alpha], constants, kind
    )
