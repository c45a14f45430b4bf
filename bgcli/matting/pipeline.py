"""Frames in, pictures and alphas out."""

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels.matte import backdrop as matte_backdrop
from bgcli.matting.alignment import PlateFitter
from bgcli.matting.backdrop import Backdrop, Blur
from bgcli.matting.choice import Model
from bgcli.matting.classical import ClassicalMatte
from bgcli.matting.diagnostics import Diagnostics
from bgcli.matting.network import NetworkMatte
from bgcli.matting.person import PersonSegmenter, PersonTracker
from bgcli.matting.plate import Plate, unknown_plate
from bgcli.matting.settings import MatteParameters
from bgcli.media import Pixels, Times


class MattePipeline:
    def __init__(
        self,
        device: Device,
        plate: Plate,
        settings: MatteParameters,
        backdrop: Backdrop | None = None,
        model: Model = None,
    ) -> None:
        self.device, self.backdrop, self.scratch = device, backdrop, Scratch(device)
        self.shape = shape = plate.pixels.shape[:2]
        self.fitter = None
        if plate.is_known:
            restless = plate.held.restless if plate.held else None
            self.fitter = PlateFitter(
                device, plate.pixels, settings, is_empty=plate.is_empty, restless=restless
            )
        self.method = (
            model
            if isinstance(model, NetworkMatte)
            else ClassicalMatte(device, shape, settings, plate.motion)
        )
        self.held, self.tracker = plate.held, None
        if isinstance(model, PersonSegmenter) and plate.people is not None:
            self.tracker = PersonTracker(model, shape, plate.people)
        self.unknown = device.upload(unknown_plate(*shape).pixels) if self.tracker else None
        self.diagnostics = Diagnostics(self.fitter, plate.is_given)
        self._last_plate: DeviceArray = None
        self._began: float | None = None

    def apply(self, frames: Pixels, times: Times) -> tuple[Pixels, Pixels]:
        """(T, H, W, 4) BGRA, or (T, H, W, 3) over the backdrop, and the (T, H, W) alphas."""
        device, shape = self.device, self.shape
        pictures = device.empty((len(frames), *shape, 3 if self.backdrop else 4), np.uint8)
        alphas = device.empty((len(frames), *shape), np.uint8)
        for frame, time, picture, alpha in zip(
            device.upload(frames), times, pictures, alphas, strict=True
        ):
            cutout = self.scratch("cutout", (*shape, 4), np.uint8) if self.backdrop else picture
            room = self._cut_out(frame, cutout)
            device.launch(matte_backdrop.take_alpha, shape, cutout, alpha)
            if self.backdrop:
                self._began = time if self._began is None else self._began
                behind = self.backdrop.at(max(time - self._began, 0), room)
                device.launch(matte_backdrop.composite, shape, cutout, behind, picture)
            share = float(device.download(alpha[::8, ::8]).mean()) / 255
            self.diagnostics.note(share, has_person=bool(self.tracker and self.tracker.found))
        return device.download(pictures), device.download(alphas)

    def _cut_out(self, frame: DeviceArray, cutout: DeviceArray) -> DeviceArray:
        """Returns the room without the subject."""
        plate = self.fitter.fit(frame) if self.fitter else self.unknown
        if isinstance(self.method, NetworkMatte):
            self.method.cut_out(frame, plate, cutout)
            return plate
        people = self.tracker.find(frame) if self.tracker else []
        if people and self.fitter and self.fitter.is_lost:
            plate = self.unknown
        elif people and self.fitter and self.held:
            to_frame = np.linalg.inv(self.fitter.placement.homography)
            people = [*people, self.held.presence.moved(to_frame)]
        has_plate = plate is not self.unknown
        is_relit = has_plate and self.fitter is not None and self.fitter.has_changed
        is_new, self._last_plate = is_relit or plate is not self._last_plate, plate
        self.method.cut_out(frame, plate, cutout, people, has_plate=has_plate, is_new_plate=is_new)
        if not has_plate and isinstance(self.backdrop, Blur):
            return self.method.draw_background(plate)
        return plate
