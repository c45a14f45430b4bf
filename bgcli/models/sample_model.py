"""What GSOC and LSBP share: stored samples that can follow the camera, and one clean-up."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.image.motion import CameraMotion, Points
from bgcli.kernels.image.motion import align_frame, find_origins, move_samples
from bgcli.models.base import Subtractor
from bgcli.models.frame_checks import FrameShape
from bgcli.models.state import Field, Layout
from bgcli.options import Options, option


class SampleParameters(Options):
    mc: bool = option(False, "compensate for a camera that pans, tilts or zooms")
    n_samples: int = option(20, "samples for each pixel", 2, 1023)
    noise_removal_threshold_fac_bg: float = option(
        0.0004, "erase regions below this share of the frame", 0, 0.499
    )
    noise_removal_threshold_fac_fg: float = option(
        0.0008, "fill holes below this share of the frame", 0, 0.499
    )


class SampleModel(Subtractor):
    parameters: SampleParameters
    moving_fields: ClassVar[tuple[str, ...]]
    """The tiled arrays that belong to a point of the scene, not to a pixel."""

    def _layout(self, shape: FrameShape) -> Layout:
        layout = dict(self._own_layout(shape))
        if self.parameters.mc:
            layout["last_frame"] = Field(np.uint8, (1, *shape), tiled=False)
            layout["remainders"] = Field(np.float32, (2, shape.pixels), tiled=False)
        return layout

    def state_bytes(self, shape: FrameShape) -> int:
        return super().state_bytes(shape) * (2 if self.parameters.mc else 1)

    def _longest_span(self, rate: float | None) -> float:
        return 1 if self.parameters.mc else super()._longest_span(rate)

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        if not self.frames_learnt:
            self._start(frames[0])
        elif self.parameters.mc:
            frames = self._follow_camera(frames[0])[None]
        self._classify(frames, masks, rate)

    def _learn_plate(self, plate: DeviceArray) -> None:
        self._rehearse(plate)

    def _finish(self, masks: DeviceArray) -> None:
        parameters, area = self.parameters, self.shape.pixels
        self._filters.remove_small(masks, int(parameters.noise_removal_threshold_fac_bg * area))
        self._filters.fill_small_holes(masks, int(parameters.noise_removal_threshold_fac_fg * area))
        self._filters.smooth(masks)

    def _start(self, frame: DeviceArray) -> None:
        origins = self.device.empty((len(frame),), np.int32)
        origins[:] = -1
        self._fill_new(frame, origins)
        if self.parameters.mc:
            self._state.last_frame[:] = frame.reshape(self.shape)

    def _follow_camera(self, frame: DeviceArray) -> DeviceArray:
        """Move the samples with the scene, and return the frame as it lines up with them."""
        device, state = self.device, self._state
        picture = frame.reshape(1, *self.shape)
        homography = CameraMotion(device, self._scratch).between(picture, state.last_frame)
        state.last_frame[:] = picture
        origins = None if homography is None else self._move_samples(homography)
        aligned = self._scratch("aligned", self.shape, np.uint8)
        device.launch(align_frame, self.shape[:2], picture[0], state.remainders, aligned)
        if origins is not None:
            self._fill_new(aligned.reshape(frame.shape), origins)
        return aligned.reshape(frame.shape)

    def _move_samples(self, homography: Points) -> DeviceArray:
        device, state, grid = self.device, self._state, (self.shape.pixels,)
        origins = self._scratch("origins", grid, np.int32)
        matrix = device.upload(homography.astype(np.float32))
        old_remainders = self._exchange_with_spare("remainders")
        arguments = matrix, old_remainders, state.remainders, origins, self.shape.width
        device.launch(find_origins, grid, *arguments)
        for name in self.moving_fields:
            pair = self._exchange_with_spare(name), getattr(state, name)
            old, moved = (tiles.reshape(len(tiles), -1, tiles.shape[-1]) for tiles in pair)
            device.launch(move_samples, grid, old, moved, origins)
        return origins

    def _exchange_with_spare(self, name: str) -> DeviceArray:
        """Put a spare array of arbitrary content in a field's place, and return the field."""
        old = getattr(self._state, name)
        spare = getattr(self._state, f"spare_{name}", None)
        setattr(
            self._state, name, self.device.zeros(old.shape, old.dtype) if spare is None else spare
        )
        setattr(self._state, f"spare_{name}", old)
        return old

    @abstractmethod
    def _own_layout(self, shape: FrameShape) -> Layout: ...

    @abstractmethod
    def _fill_new(self, frame: DeviceArray, origins: DeviceArray) -> None:
        """Start the pixels whose origin is negative from a (pixels, channels) frame."""

    @abstractmethod
    def _classify(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None: ...
