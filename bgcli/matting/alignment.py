"""Keeps the plate on the frame: under its exposure, and in its place after a bump."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.image.motion import CameraMotion
from bgcli.kernels.matte import plate as matte_plate
from bgcli.matting.exposure import UNCHANGED, Exposure, Fit
from bgcli.matting.grids import packed
from bgcli.matting.settings import MatteParameters
from bgcli.media import Pixels

Homography = NDArray[np.float64]

EDGES = 900
LEAST_EDGES = 8
LEAST_STEEPNESS = 12
LEAST_SLIP = 0.03
"""In pixels. Tracking costs as much as the matte, so it waits until the edges have slipped."""
LEAST_MATCH = 0.2
LOST_SLIP = 0.35
RETRY_FRAMES = 15
NEAR, LARGEST_SHIFT = 0.015, 0.08
"""As shares of the longer side. More is a moving camera, not a bump."""


class Placement(NamedTuple):
    homography: Homography
    """From (x, y) in the frame to the plate."""
    plate: DeviceArray
    """(H, W, 4): the plate's colours and uncertainty, seen through the homography."""
    edges: DeviceArray
    groups: list[list[NDArray[np.intp]]]
    """For each part of the picture, its upright edges and its level ones."""


class PlateFitter:
    def __init__(
        self, device: Device, plate: Pixels, settings: MatteParameters, *, is_empty: bool = True
    ) -> None:
        """A plate that is not empty holds the subject, whose movement is not the camera's.

        Then only the upper left and right count, and both must have moved.
        """
        self.device, self.settings, self.is_empty = device, settings, is_empty
        self.shape: tuple[int, int] = plate.shape[:2]
        self.exposure = Exposure(device)
        self.motion = CameraMotion(device, Scratch(device))
        self.lit = device.empty((*self.shape, 4), np.uint8)
        self.home = self.placement = self._place(np.eye(3), with_uncertainty(device, plate))
        self.last_fit = UNCHANGED
        self.usual_slip = self.usual_share = 0.0
        self.frames_since_tracking = 0
        self.is_near = False
        """Whether tracking found the plate in place: leaves and water slip by themselves."""
        self.is_lost = False
        """Whether the last frame lacked the plate's colours or its edges."""

    def fit(self, frame: DeviceArray) -> DeviceArray:
        """The plate as this frame would show it, with its uncertainty. The array is used again."""
        self.follow(frame)
        return self._relight(frame, self.last_fit)

    def follow(self, frame: DeviceArray, *, after_gap: bool = False) -> None:
        """Update the placement and the exposure."""
        fit = self._expose(frame, self.placement, self.last_fit)
        slips = self._slips(frame, self.placement, fit)
        slip = min(slips)
        self.frames_since_tracking += 1
        is_due = (after_gap or self.frames_since_tracking > RETRY_FRAMES) and slip > LOST_SLIP / 2
        is_due |= slip > LOST_SLIP / 2 and fit.share < 0.93 * self.usual_share
        if self.settings.align and (is_due or slip > 1.4 * self.usual_slip + LEAST_SLIP):
            fit, slips = self._realign(frame, fit, slips)
            slip = min(slips)
            self.usual_slip, self.usual_share, self.frames_since_tracking = slip, fit.share, 0
        self.usual_slip = min(self.usual_slip * 1.002, slip)
        # Once the camera is known to move, one side is proof enough.
        has_slipped = (slip if self.placement is self.home else 2 * max(slips)) > LOST_SLIP
        self.is_lost = (has_slipped and not self.is_near) or fit.share < LEAST_MATCH
        self.last_fit = fit

    def _expose(self, frame: DeviceArray, placement: Placement, start: Fit) -> Fit:
        return self.exposure.fit(frame, placement.plate, start) if self.settings.exposure else start

    def _relight(self, frame: DeviceArray, fit: Fit) -> DeviceArray:
        light = self.device.upload(fit.light)
        self.device.launch(
            matte_plate.relight, self.shape, self.placement.plate, frame, light, packed(self.lit)
        )
        return self.lit

    def _realign(self, frame: DeviceArray, fit: Fit, slips: list[float]) -> tuple[Fit, list[float]]:
        for _ in range(2):  # after a long way, the exposure was fitted poorly, and so the way too
            step = self.motion.between(self._relight(frame, fit)[None], frame[None])
            moved = np.inf if step is None else largest_shift(step, self.shape)
            self.is_near = moved < NEAR * max(self.shape)
            if step is None or moved < 0.1:
                break
            homography = self.placement.homography @ np.linalg.inv(step)
            shift = largest_shift(homography, self.shape)
            if shift > LARGEST_SHIFT * max(self.shape):
                break
            trial = self.home if shift < 0.2 else self._warped(homography / homography[2, 2])
            trial_fit = self._expose(frame, trial, fit._replace(tolerance=12.0, share=np.inf))
            trial_slips = self._slips(frame, trial, trial_fit)
            is_closer = all(new < 0.85 * old for new, old in zip(trial_slips, slips, strict=True))
            # Very fine edges are blurred by the warp itself, and then only colours can tell.
            explains_more = (
                trial_fit.share > fit.share + 0.03 and trial_fit.tolerance <= fit.tolerance
            )
            if not (is_closer or (explains_more and min(slips) > LOST_SLIP / 2)):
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
        down, across, steepness = self.device.download(edges)
        # Of a plain wall's edges, those that are only noise would hide the real ones.
        steep = steepness >= max(LEAST_STEEPNESS, np.percentile(steepness, 97) / 4)
        parts = [steep]
        if not self.is_empty:
            high = steep & (down < 0.7 * height)
            parts = [high & (across < 0.25 * width), high & (across > 0.75 * width)]
        is_upright = np.arange(len(steep)) % 2 == 0
        groups = [
            [np.flatnonzero(part & is_upright), np.flatnonzero(part & ~is_upright)]
            for part in parts
        ]
        return Placement(homography, plate, edges, groups)

    def _slips(self, frame: DeviceArray, placement: Placement, fit: Fit) -> list[float]:
        """For each part of the picture, a low quantile, since the subject may hide most edges."""
        device, grid = self.device, placement.edges.shape[1:]
        slips, light = device.empty(grid, np.float32), device.upload(fit.light)
        device.launch(
            matte_plate.measure_slips, grid, frame, placement.plate, light, placement.edges, slips
        )
        found = device.download(slips)

        def usual(group: NDArray[np.intp]) -> float:
            return float(np.sort(found[group])[len(group) // 4]) if len(group) >= LEAST_EDGES else 0

        return [max(map(usual, part)) for part in placement.groups]


def warp(device: Device, image: DeviceArray, homography: Homography) -> DeviceArray:
    """(H, W, 4) pixels taken from where `homography` points; past the border they are unknown."""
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


def with_uncertainty(device: Device, picture: Pixels) -> DeviceArray:
    """The picture on the device with a fourth channel; a new one says that all of it was seen."""
    pixels = device.upload(picture)
    if pixels.shape[2] == 4:
        return pixels
    wide = device.empty((*pixels.shape[:2], 4), np.uint8)
    device.launch(matte_plate.widen, pixels.shape[:2], pixels, packed(wide))
    return wide
