"""An ONNX file in ONNX Runtime, with errors that name the file."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, available_cores
from bgcli.errors import BgcliError, UsageError
from bgcli.media import Name

TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
REMEDY = "give a person segmenter or a BackgroundMattingV2 export, or leave --model out"
CUDA = "CUDAExecutionProvider"
GPU_WHEEL = "'onnxruntime-gpu[cuda,cudnn]'"


class Network:
    def __init__(self, path: Name, device: Device) -> None:
        if not Path(path).is_file():
            raise BgcliError(f"the model {path} does not exist; check the name")
        self.path = path
        self._session = _open(path, device)
        self.inputs: dict[str, Any] = {each.name: each for each in self._session.get_inputs()}
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        self.is_on_card = CUDA in self._session.get_providers()

    def sizes(self, name: str) -> list[int | None]:
        """The extents of an input, which must be one picture of floats. A free one is None."""
        declared = self.inputs[name]
        sizes = [size if isinstance(size, int) else None for size in declared.shape]
        if declared.type not in TYPES or len(sizes) != 4 or sizes[0] not in (1, None):
            raise self.wrong_input(name)
        return sizes

    def wrong_input(self, name: str) -> UsageError:
        declared = self.inputs[name]
        return UsageError(
            f"{self.path} takes {name} as {declared.type} {declared.shape}, "
            f"not as floats of shape (1, 3, H, W); {REMEDY}"
        )

    def run(
        self, outputs: Sequence[str], inputs: Mapping[str, NDArray[np.float32]]
    ) -> list[NDArray[np.float32]]:
        typed = {
            name: array.astype(TYPES[self.inputs[name].type], copy=False)
            for name, array in inputs.items()
        }
        try:
            results = self._session.run(outputs, typed)
            results = [each.astype(np.float32, copy=False) for each in results]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise BgcliError(f"{self.path} failed to run ({_cause(error)}); {REMEDY}") from None
        if not all(np.isfinite(each).all() for each in results):
            raise BgcliError(f"{self.path} gives values that are not numbers; {REMEDY}")
        return list(results)


def _open(path: Name, device: Device) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors come as exceptions too
    # Left to count for itself, it pins a thread to each of the machine's cores, ours or not.
    options.intra_op_num_threads = getattr(device, "threads", None) or available_cores()
    # Its idle threads would otherwise take the cores from our kernels.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers: list[Any] = ["CPUExecutionProvider"]
    card = device.name.partition(":")[2]
    with contextlib.redirect_stdout(sys.stderr):  # it prints its troubles, where --json goes
        if card and CUDA in onnxruntime.get_available_providers():
            onnxruntime.preload_dlls()  # the system does not look for libraries in NVIDIA's wheels
            providers.insert(0, (CUDA, {"device_id": card}))
        try:
            return onnxruntime.InferenceSession(str(path), options, providers=providers)
        except Exception as error:
            raise UsageError(f"cannot load {path} as ONNX ({_cause(error)}); {REMEDY}") from None


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rpartition(" : ")[2].rstrip(".")[:200]
