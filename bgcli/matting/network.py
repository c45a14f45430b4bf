"""Runs a user's BackgroundMattingV2 export in place of the classical matte."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.errors import BgcliError, UsageError
from bgcli.kernels.matte import network as matte_network
from bgcli.matting.grids import packed
from bgcli.media import Name

INPUTS, OUTPUTS = ("src", "bgr"), ("pha", "fgr")
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
LEAST_PIXELS = 320_000
"""The exports refine a fixed number of pixels, at most this many, and fail on a smaller frame."""
REMEDY = "give a BackgroundMattingV2 export, or leave --model out"

log = logging.getLogger("bgcli")


class NetworkMatte:
    def __init__(self, device: Device, shape: tuple[int, int], path: Name) -> None:
        self.device, self.shape, self.path = device, shape, path
        self.scratch = Scratch(device)
        self.session = _open(path, device)
        inputs = {each.name: each for each in self.session.get_inputs()}
        outputs = [each.name for each in self.session.get_outputs()]
        if set(inputs) != set(INPUTS) or not set(OUTPUTS) <= set(outputs):
            raise UsageError(
                f"{path} takes {', '.join(inputs)} and gives {', '.join(outputs)}, but a matting "
                f"model takes src, bgr and gives pha, fgr; {REMEDY}"
            )
        for each in inputs.values():
            fixed = [size if isinstance(size, int) else None for size in each.shape]
            is_picture = len(fixed) == 4 and fixed[0] in (1, None) and fixed[1] in (3, None)
            if each.type not in TYPES or not is_picture:
                raise UsageError(
                    f"{path} takes {each.name} as {each.type} {each.shape}, "
                    f"not as floats of shape (1, 3, H, W); {REMEDY}"
                )
        self.dtype = TYPES[inputs["src"].type]
        self.padded = self._padded_shape(inputs["src"].shape[2:])

    def _padded_shape(self, declared: list[Any]) -> tuple[int, int]:
        growth = max(math.sqrt(LEAST_PIXELS / math.prod(self.shape)), 1)
        height, width = (
            fixed if isinstance(fixed, int) else math.ceil(side * growth / 4) * 4
            for side, fixed in zip(self.shape, declared, strict=True)
        )
        if height < self.shape[0] or width < self.shape[1]:
            raise UsageError(
                f"{self.path} was exported for {width}x{height}, and the video is "
                f"{self.shape[1]}x{self.shape[0]}; export it with free sizes, or lower --scale"
            )
        return height, width

    def cut_out(self, frame: DeviceArray, plate: DeviceArray, cutout: DeviceArray) -> None:
        device = self.device
        planes = self.scratch("inputs", (2, 1, 3, *self.padded), np.float32)
        for image, target in zip((frame, plate), planes, strict=True):
            device.launch(matte_network.to_planes, self.padded, image, target[0])
        inputs = device.download(planes).astype(self.dtype, copy=False)
        try:
            alpha, colours = self.session.run(OUTPUTS, dict(zip(INPUTS, inputs, strict=True)))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise BgcliError(f"{self.path} failed to run ({_cause(error)}); {REMEDY}") from None
        if (alpha.shape, colours.shape) != ((1, 1, *self.padded), (1, 3, *self.padded)):
            raise BgcliError(
                f"{self.path} gives pha as {alpha.shape} and fgr as {colours.shape} "
                f"for src of {inputs[0].shape}; {REMEDY}"
            )
        if not np.isfinite(alpha.max() + colours.max()):
            raise BgcliError(f"{self.path} gives values that are not numbers; {REMEDY}")
        found = (
            device.upload(each.astype(np.float32, copy=False)) for each in (alpha[0, 0], colours[0])
        )
        device.launch(matte_network.to_cutout, self.shape, *found, packed(cutout))


def _open(path: Name, device: Device) -> Any:
    if not Path(path).is_file():
        raise BgcliError(f"the model {path} does not exist; check the name")
    try:
        import onnxruntime
    except ImportError:
        raise BgcliError("--model needs ONNX Runtime; install bgcli with its onnx extra") from None
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors come as exceptions too
    options.intra_op_num_threads = getattr(device, "threads", 0)
    providers: list[Any] = ["CPUExecutionProvider"]
    card = device.name.partition(":")[2]
    if card and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": card}))
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers=providers)
    except Exception as error:
        raise UsageError(f"cannot load {path} as ONNX ({_cause(error)}); {REMEDY}") from None
    if card and "CUDAExecutionProvider" not in session.get_providers():
        log.warning(
            "the model runs on the CPU, as ONNX Runtime lacks CUDA; install onnxruntime-gpu"
        )
    return session


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rpartition(" : ")[2].rstrip(".")[:200]
