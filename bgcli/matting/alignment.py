"""Keeps the plate on the frame: under its exposure, and in its place after a bump."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels import matte_plate
from bgcli.matting.exposure import UNCHANGED, Exposure, Fit
from bgcli.matting.planes import packed
from bgcli.models.motion import CameraMotion
from bgcli.video import Pixels

Homography = NDArray[np.float64]

EDGES = 900
LEAST_STEEPNESS = 12
LEAST_SLIP = 0.04
"""In pixels. Tracking costs as much as the matte, so it waits until the edges have slipped."""
LEAST_MATCH = 0.2
LOST_SLIP = 0.45
RETRY_FRAMES = 15
LARGEST_SHIFT = 0.08
"""As a share of the longer side. More is a moving camera, not a bump."""


class Placement(NamedTuple):
    homography: Homography
    """From (x, y) in the frame to the plate."""
    plate: DeviceArray
    """(H, W, 4): the plate's colours and doubt, seen through the homography."""
    edges: DeviceArray
    sides: list[NDArray[np.intp]]
    """Which edges are steep enough, in the left and right thirds and overall."""


class PlateFitter:
    def __init__(self, device: Device, plate: Pixels, settings: Any) -> None:
        self.device, self.settings = device, settings
        self.shape: tuple[int, int] = plate.shape[:2]
        self.exposure = Exposure(device)
        self.motion = CameraMotion(device, Scratch(device))
        self.lit = device.empty((*self.shape, 4), np.uint8)
        self.home = self.placement = self._place(np.eye(3), with_doubt(device, plate))
        self.last_fit = UNCHANGED
        self.usual_slip = 0.0
        self.frames_since_tracking = 0
        self.is_lost = False
        """Whether the last frame lacked the plate's colours, or its edges on both sides."""

    def fit(self, frame: DeviceArray) -> DeviceArray:
        """The plate as this frame would show it, with its doubt. The array is used again."""
        self.follow(frame)
        return self._relight(frame, self.last_fit)

    def follow(self, frame: DeviceArray, *, after_gap: bool = False) -> None:
        """Update the placement and the exposure."""
        fit = self._expose(frame, self.placement, self.last_fit)
        self.is_lost = False
        if self.settings.align:
            slips = self._slips(frame, self.placement, fit)
            self.frames_since_tracking += 1
            is_due = (after_gap or self.frames_since_tracking > RETRY_FRAMES) and slips[-1] > 0.25
            if is_due or slips[-1] > 1.4 * self.usual_slip + LEAST_SLIP:
                fit, slips = self._realign(frame, fit, slips)
                self.usual_slip, self.frames_since_tracking = slips[-1], 0
            self.usual_slip = min(self.usual_slip * 1.002, slips[-1])
            self.is_lost = bool(min(slips) > LOST_SLIP)
        self.is_lost |= fit.share < LEAST_MATCH
        self.last_fit = fit

    def _expose(self, frame: DeviceArray, placement: Placement, start: Fit) -> Fit:
        return self.exposure.fit(frame, placement.plate, start) if self.settings.exposure else start

    def _relight(self, frame: DeviceArray, fit: Fit) -> DeviceArray:
        light = self.device.upload(fit.light)
        self.device.launch(
            matte_plate.relight, self.shape, self.placement.plate, frame, light, packed(self.lit)
        )
        return self.lit

    def _realign(
        self, frame: DeviceArray, fit: Fit, slips: NDArray[np.float64]
    ) -> tuple[Fit, NDArray[np.float64]]:
        for _ in range(2):  # after a long way, the exposure was fitted poorly, and so the way too
            step = self.motion.between(self._relight(frame, fit)[None], frame[None])
            if step is None or (moved := largest_shift(step, self.shape)) < 0.1:
                break
            homography = self.placement.homography @ np.linalg.inv(step)
            shift = largest_shift(homography, self.shape)
            if shift > LARGEST_SHIFT * max(self.shape):
                break
            trial = self.home if shift < 0.2 else self._warped(homography / homography[2, 2])
            trial_fit = self._expose(frame, trial, fit._replace(tolerance=12.0, share=np.inf))
            trial_slips = self._slips(frame, trial, trial_fit)
            # The camera moves both sides of the picture; a subject who sways does not.
            if trial_slips[-1] > 0.9 * slips[-1] or (trial_slips > slips + LEAST_SLIP).any():
                break
            self.placement, fit, slips = trial, trial_fit, trial_slips
            if moved < 4:
                break
        return fit, slips

    def _warped(self, homography: Homography) -> Placement:
        return self._place(homography, warp(self.device, self.home.plate, homography))

    def _place(self, homography: Homography, plate: DeviceArray) -> Placement:
        height, width = self.shape
        side = max(int((height * width / EDGES) ** 0.5), 4)
        rows, columns = -(-height // side), -(-width // side)
        edges = self.device.empty((3, rows * columns), np.int32)
        self.device.launch(matte_plate.find_edges, edges.shape[1:], plate, side, columns, edges)
        _, across, steepness = self.device.download(edges)
        # Of a plain wall's edges, those that are only noise would hide the real ones.
        steep = steepness >= max(LEAST_STEEPNESS, np.percentile(steepness, 97) / 4)
        parts = across < width / 3, across > width * 2 / 3, True
        return Placement(homography, plate, edges, [np.flatnonzero(steep & part) for part in parts])

    def _slips(self, frame: DeviceArray, placement: Placement, fit: Fit) -> NDArray[np.float64]:
        """A low quantile for each side, since the subject may hide most edges."""
        device, grid = self.device, placement.edges.shape[1:]
        slips, light = device.empty(grid, np.float32), device.upload(fit.light)
        device.launch(
            matte_plate.measure_slips, grid, frame, placement.plate, light, placement.edges, slips
        )
        found = device.download(slips)
        return np.array(
            [
                np.sort(found[side])[len(side) * 2 // 5] if len(side) > 5 else 0.0
                for side in placement.sides
            ]
        )


def warp(device: Device, image: DeviceArray, homography: Homography) -> DeviceArray:
    """(H, W, 4) pixels taken from where `homography` points; past the border, doubt is full."""
    target = device.empty(image.shape, np.uint8)
    matrix = device.upload(homography.astype(np.float32))
    device.launch(matte_plate.warp, image.shape[:2], packed(image), matrix, packed(target))
    return target


def largest_shift(homography: Homography, shape: tuple[int, int]) -> float:
    """How far a corner of the picture moves, in pixels."""
    height, width = shape
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]], float)
    moved = homography @ corners
    return float(np.hypot(*(moved[:2] / moved[2] - corners[:2])).max())


def with_doubt(device: Device, picture: Pixels) -> DeviceArray:
    """The picture on the device with a fourth channel; a new one says that all of it was seen."""
    pixels = device.upload(picture)
    if pixels.shape[2] == 4:
        return pixels
    wide = device.empty((*pixels.shape[:2], 4), np.uint8)
    device.launch(matte_plate.widen, pixels.shape[:2], pixels, packed(wide))
    return wide
