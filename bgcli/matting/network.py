"""Runs a user's BackgroundMattingV2 export in place of the classical matte."""

import logging
import math

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.errors import BgcliError, UsageError
from bgcli.kernels.matte import network as matte_network
from bgcli.matting.grids import packed
from bgcli.matting.runtime import GPU_WHEEL, REMEDY, Network

INPUTS, OUTPUTS = ("src", "bgr"), ("pha", "fgr")
LEAST_PIXELS = 320_000
"""The exports refine a fixed number of pixels, at most this many, and fail on a smaller frame."""

log = logging.getLogger("bgcli")


class NetworkMatte:
    def __init__(self, device: Device, shape: tuple[int, int], network: Network) -> None:
        self.device, self.shape, self.network = device, shape, network
        self.scratch = Scratch(device)
        for name in INPUTS:
            if network.sizes(name)[1] not in (3, None):
                raise network.wrong_input(name)
        self.padded = self._padded_shape(network.sizes("src")[2:])
        if device.name != "cpu" and not network.is_on_card:
            log.warning(
                "the model runs on the CPU, as ONNX Runtime lacks CUDA or its libraries; "
                "uninstall onnxruntime, and install %s",
                GPU_WHEEL,
            )

    def _padded_shape(self, declared: list[int | None]) -> tuple[int, int]:
        growth = max(math.sqrt(LEAST_PIXELS / math.prod(self.shape)), 1)
        height, width = (
            fixed or math.ceil(side * growth / 4) * 4
            for side, fixed in zip(self.shape, declared, strict=True)
        )
        if height < self.shape[0] or width < self.shape[1]:
            raise UsageError(
                f"{self.network.path} was exported for {width}x{height}, and the video is "
                f"{self.shape[1]}x{self.shape[0]}; export it with free sizes, or lower --scale"
            )
        return height, width

    def cut_out(self, frame: DeviceArray, plate: DeviceArray, cutout: DeviceArray) -> None:
        device = self.device
        planes = self.scratch("inputs", (2, 1, 3, *self.padded), np.float32)
        for image, target in zip((frame, plate), planes, strict=True):
            device.launch(matte_network.to_planes, self.padded, image, target[0])
        inputs = device.download(planes)
        alpha, colours = self.network.run(OUTPUTS, dict(zip(INPUTS, inputs, strict=True)))
        if (alpha.shape, colours.shape) != ((1, 1, *self.padded), (1, 3, *self.padded)):
            raise BgcliError(
                f"{self.network.path} gives pha as {alpha.shape} and fgr as {colours.shape} "
                f"for src of {inputs[0].shape}; {REMEDY}"
            )
        found = device.upload(alpha[0, 0]), device.upload(colours[0])
        device.launch(matte_network.to_cutout, self.shape, *found, packed(cutout))
