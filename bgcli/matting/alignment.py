"""Keeps the plate on the frame: under its exposure, and in its place after a bump."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.image.motion import CameraMotion
from bgcli.kernels.matte import plate as matte_plate
from bgcli.matting.exposure import UNCHANGED, Exposure, Fit, Light
from bgcli.matting.grids import packed
from bgcli.matting.settings import MatteParameters
from bgcli.media import Pixels

Homography = NDArray[np.float64]

EDGES = 900
LEAST_EDGES = 8
LEAST_STEEPNESS = 12
NOISE_PEAK = 6.5
"""The steepest slope that noise alone makes, in deviations."""
LEAST_SLIP = 0.03
"""In pixels. Tracking costs as much as the matte, so it waits until the edges have slipped."""
LEAST_MATCH = 0.2
LOST_SLIP = 0.35
PLAIN_SHIFT = 0.3
LEAST_RELIGHT = 0.3
"""In levels. For less, the plate is left as it was lit."""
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
    shift: float
    """How far the plate's edges have moved, in pixels. Where it has none, nothing is known."""


class Trial(NamedTuple):
    placement: Placement
    fit: Fit
    slips: list[float]


class PlateFitter:
    def __init__(
        self,
        device: Device,
        plate: Pixels,
        settings: MatteParameters,
        *,
        is_empty: bool = True,
        restless: NDArray[np.bool_] | None = None,
    ) -> None:
        """A plate that is not empty holds the subject, whose movement is not the camera's.

        Then only the upper left and right count, and both must have moved. Edges never count
        in `restless`, a coarse mask of the picture.
        """
        self.device, self.settings, self.is_empty = device, settings, is_empty
        self.restless = restless
        self.shape: tuple[int, int] = plate.shape[:2]
        self.unseen = plate[..., 3] if plate.shape[2] == 4 else None
        self.least_steepness = max(LEAST_STEEPNESS, NOISE_PEAK * _noise_of(plate))
        self.exposure = Exposure(device)
        self.motion = CameraMotion(device, Scratch(device))
        self.lit = device.empty((*self.shape, 4), np.uint8)
        self.home = self.placement = self._place(np.eye(3), with_uncertainty(device, plate), 0.0)
        steep = np.concatenate([group for part in self.home.groups for group in part])
        self.landmarks = device.download(self.home.edges)[1::-1, steep].astype(float)
        """The x and y of the plate's edges."""
        self.is_clipped = plate[..., :3].max() >= matte_plate.CLIPPED
        self._shown: tuple[Placement, Light] | None = None
        self.has_changed = True
        """Whether the last `fit` gave another picture than the one before."""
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
        light, shown = self.last_fit.light, self._shown
        # White that has grown darker is taken from each frame, as its true brightness is unknown.
        takes_from_frame = self.is_clipped and ((255, 1) @ light).min() < matte_plate.CLIPPED
        self.has_changed = (
            shown is None
            or shown[0] is not self.placement
            or bool(takes_from_frame)
            or np.abs(((0, 1), (255, 1)) @ (light - shown[1])).max() > LEAST_RELIGHT
        )
        return self._relight(frame, self.last_fit) if self.has_changed else self.lit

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
        self._shown = self.placement, fit.light
        light = self.device.upload(fit.light)
        self.device.launch(
            matte_plate.relight, self.shape, self.placement.plate, frame, light, packed(self.lit)
        )
        return self.lit

    def _realign(self, frame: DeviceArray, fit: Fit, slips: list[float]) -> tuple[Fit, list[float]]:
        for _ in range(2):  # after a long way, the exposure was fitted poorly, and so the way too
            step = self.motion.between(self._relight(frame, fit)[None], frame[None], self.unseen)
            moved = np.inf if step is None else self._largest_shift(step)
            self.is_near = moved < NEAR * max(self.shape)
            if step is None or moved < 0.1:
                break
            homography = self.placement.homography @ np.linalg.inv(step)
            if self._largest_shift(homography) > LARGEST_SHIFT * max(self.shape):
                break
            trial, trial_fit, trial_slips = self._simplest_trial(frame, homography, fit)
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
        self._shown = None
        return fit, slips

    def _moves(self, homography: Homography) -> NDArray[np.float64]:
        """(2, N): how far each landmark goes along x and y."""
        moved = homography[:, :2] @ self.landmarks + homography[:, 2:]
        return np.asarray(moved[:2] / moved[2] - self.landmarks)

    def _largest_shift(self, homography: Homography) -> float:
        return float(np.hypot(*self._moves(homography)).max(initial=0))

    def _simplest_trial(self, frame: DeviceArray, homography: Homography, fit: Fit) -> Trial:
        """A plain shift if that does as well, since a fit to one corner goes wild in the others."""
        moves = self._moves(homography)
        right, down = np.median(moves, axis=1)
        plain = self._trial(frame, np.array([[1, 0, right], [0, 1, down], [0, 0, 1]]), fit)
        if np.hypot(moves[0] - right, moves[1] - down).max() < PLAIN_SHIFT:
            return plain
        full = self._trial(frame, homography / homography[2, 2], fit)
        is_closer = sum(full.slips) < 0.7 * sum(plain.slips)
        explains_more = full.fit.share / full.fit.tolerance > plain.fit.share / plain.fit.tolerance
        return full if is_closer and explains_more else plain

    def _trial(self, frame: DeviceArray, homography: Homography, fit: Fit) -> Trial:
        placement, shift = self.home, self._largest_shift(homography)
        if shift >= 0.2:
            moved = warp(self.device, self.home.plate, homography)
            placement = self._place(homography, moved, shift)
        fit = self._expose(frame, placement, fit._replace(tolerance=12.0, share=np.inf))
        return Trial(placement, fit, self._slips(frame, placement, fit))

    def _place(self, homography: Homography, plate: DeviceArray, shift: float) -> Placement:
        height, width = self.shape
        side = max(int((height * width / EDGES) ** 0.5), 4)
        rows, columns = -(-height // side), -(-width // side)
        edges = self.device.empty((3, rows * columns), np.int32)
        self.device.launch(matte_plate.find_edges, edges.shape[1:], plate, side, columns, edges)
        down, across, steepness = self.device.download(edges)
        if self.restless is not None:
            tall, wide = self.restless.shape
            steepness = steepness * ~self.restless[down * tall // height, across * wide // width]
        # Of a plain wall's edges, those that are only noise would hide the real ones.
        steep = steepness >= max(self.least_steepness, np.percentile(steepness, 97) / 4)
        parts = [steep]
        if not self.is_empty:
            high = steep & (down < 0.7 * height)
            parts = [high & (across < 0.25 * width), high & (across > 0.75 * width)]
        is_upright = np.arange(len(steep)) % 2 == 0
        groups = [
            [np.flatnonzero(part & is_upright), np.flatnonzero(part & ~is_upright)]
            for part in parts
        ]
        return Placement(homography, plate, edges, groups, shift)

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


def _noise_of(plate: Pixels) -> float:
    """The deviation of green, from a difference of four neighbours that edges mostly cancel in."""
    corners = [
        plate[y : y - 1 or None : 8, x : x - 1 or None : 8, 1] for y in (0, 1) for x in (0, 1)
    ]
    diagonal = corners[0].astype(int) - corners[1] - corners[2] + corners[3]
    return float(np.median(np.abs(diagonal))) / 1.35


def warp(device: Device, image: DeviceArray, homography: Homography) -> DeviceArray:
    """(H, W, 4) pixels taken from where `homography` points; past the border they are unknown."""
    target = device.empty(image.shape, np.uint8)
    matrix = device.upload(homography.astype(np.float32))
    device.launch(matte_plate.warp, image.shape[:2], packed(image), matrix, packed(target))
    return target


def with_uncertainty(device: Device, picture: Pixels) -> DeviceArray:
    """The picture on the device with a fourth channel; a new one says that all of it was seen."""
    pixels = device.upload(picture)
    if pixels.shape[2] == 4:
        return pixels
    wide = device.empty((*pixels.shape[:2], 4), np.uint8)
    device.launch(matte_plate.widen, pixels.shape[:2], pixels, packed(wide))
    return wide
