"""Frames in, pictures and alphas out."""

import numpy as np

from bgcli.devices import Device, Scratch
from bgcli.kernels.matte import backdrop as matte_backdrop
from bgcli.matting.alignment import PlateFitter
from bgcli.matting.backdrop import Backdrop
from bgcli.matting.classical import ClassicalMatte
from bgcli.matting.diagnostics import Diagnostics
from bgcli.matting.network import NetworkMatte
from bgcli.matting.settings import MatteParameters
from bgcli.media import Pixels, Times


class MattePipeline:
    def __init__(
        self,
        device: Device,
        plate: Pixels,
        settings: MatteParameters,
        backdrop: Backdrop | None = None,
        network: NetworkMatte | None = None,
    ) -> None:
        """`plate` is (H, W, 3), or if it was built, has its uncertainty in a fourth channel."""
        self.device, self.backdrop = device, backdrop
        self.scratch = Scratch(device)
        is_guessed = plate.shape[2] == 4 and bool(plate[..., 3].any())
        self.fitter = PlateFitter(device, plate, settings, is_empty=not is_guessed)
        self.method = network or ClassicalMatte(device, self.fitter.shape, settings)
        self.diagnostics = Diagnostics(self.fitter, is_given=plate.shape[2] == 3)
        self._began: float | None = None

    def apply(self, frames: Pixels, times: Times) -> tuple[Pixels, Pixels]:
        """(T, H, W, 4) BGRA, or (T, H, W, 3) over the backdrop, and the (T, H, W) alphas."""
        device, shape = self.device, self.fitter.shape
        pictures = device.empty((len(frames), *shape, 3 if self.backdrop else 4), np.uint8)
        alphas = device.empty((len(frames), *shape), np.uint8)
        for frame, time, picture, alpha in zip(
            device.upload(frames), times, pictures, alphas, strict=True
        ):
            cutout = self.scratch("cutout", (*shape, 4), np.uint8) if self.backdrop else picture
            plate = self.fitter.fit(frame)
            self.method.cut_out(frame, plate, cutout)
            device.launch(matte_backdrop.take_alpha, shape, cutout, alpha)
            if self.backdrop:
                self._began = time if self._began is None else self._began
                behind = self.backdrop.at(max(time - self._began, 0), plate)
                device.launch(matte_backdrop.composite, shape, cutout, behind, picture)
            self.diagnostics.note(float(device.download(alpha[::8, ::8]).mean()) / 255)
        return device.download(pictures), device.download(alphas)
