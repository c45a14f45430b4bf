"""Follows a camera's automatic exposure and white balance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels.matte import plate as matte_plate

Light = NDArray[np.float32]
"""(2, 3): frame = plate * light[0] + light[1], for each channel."""

SAMPLES = 192 * 108
"""A tenth of the scale of 1080p."""
GAINS = 0.3, 3.3
TOLERANCES = 3.0, 24.0
PLAIN_GAIN = 20.0
"""In a scene whose levels spread less than this, an offset cannot be told from a gain."""


class Fit(NamedTuple):
    light: Light
    tolerance: float
    share: float
    """Of the samples, those that it explains."""


UNCHANGED = Fit(np.array([[1, 1, 1], [0, 0, 0]], np.float32), 8.0, np.inf)


class Exposure:
    """Each fit starts from the last, so a subject who fills the picture cannot take it over."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.scratch = Scratch(device)

    def fit(self, frame: DeviceArray, plate: DeviceArray, start: Fit) -> Fit:
        """`plate` has a fourth channel, its uncertainty."""
        height, width, _ = frame.shape
        step = min(max(round((height * width / SAMPLES) ** 0.5), 2), height, width)
        pairs = self.scratch("pairs", (7, height // step, width // step), np.uint8)
        self.device.launch(matte_plate.sample_pairs, pairs.shape[1:], frame, plate, step, pairs)
        fit = self._settle(pairs, start.light, start.tolerance)
        if fit.share < max(0.6 * start.share, 0.1):
            # The light has jumped, or the subject has. Believe the first only on clear evidence.
            fresh = self._settle(pairs, self._search(pairs), TOLERANCES[1] / 2)
            strict = min(fit.tolerance, fresh.tolerance)
            old, new = (self._refit(pairs, each.light, strict).share for each in (fit, fresh))
            if new > 2 * old and new > 0.1:
                fit = fresh
        return fit

    def _settle(self, pairs: DeviceArray, light: Light, tolerance: float) -> Fit:
        for _ in range(8):
            fit = self._refit(pairs, light, tolerance)
            moved = np.abs(fit.light - light).max(axis=1) @ (128, 1)
            if moved < 0.3 and abs(fit.tolerance - tolerance) < 0.5:
                break
            light, tolerance = fit.light, fit.tolerance
        return fit

    def _refit(self, pairs: DeviceArray, light: Light, tolerance: float) -> Fit:
        device = self.device
        sums = device.zeros((3 * matte_plate.SUMS + 1,), np.int64)
        grid = 1, pairs.shape[2]
        device.launch(matte_plate.sum_inliers, grid, pairs, device.upload(light), tolerance, sums)
        totals = device.download(sums)
        channels = totals[:-1].reshape(3, -1).T
        counts = np.maximum(channels[0], 1)
        plate, frame, plate_square, frame_square, _ = channels[1:] / counts
        # The ratio of the spreads, unlike a regression, is not biased by noise in the plate.
        plain = frame / np.maximum(plate, 1)
        spreads = frame_square - frame**2 + (plain * PLAIN_GAIN) ** 2
        gain = np.sqrt(spreads / (plate_square - plate**2 + PLAIN_GAIN**2)).clip(*GAINS)
        fitted = np.where(counts > 16, [gain, frame - gain * plate], light).astype(np.float32)
        misfit = channels[-1].sum() / counts.sum() / 16
        return Fit(
            fitted, float(np.clip(4 * misfit, *TOLERANCES)), float(totals[-1] / pairs[0].size)
        )

    def _search(self, pairs: DeviceArray) -> Light:
        """The gain or offset, of those that single samples suggest, that most others share."""
        samples = self.device.download(pairs).reshape(7, -1).astype(np.float32)
        picks = np.random.default_rng(0).integers(samples.shape[1], size=600)
        plate, frame = samples[:3, picks].T, samples[4:, picks].T
        gains = ((frame[:96] + 0.5) / (plate[:96] + 0.5)).clip(*GAINS)
        offsets = (frame - plate)[:32].clip(-96, 96)
        lights = np.concatenate(
            [np.stack([gains, 0 * gains], 1), np.stack([0 * offsets + 1, offsets], 1)]
        )
        misfits = np.abs((plate * lights[:, :1] + lights[:, 1:]).clip(0, 255) - frame).sum(axis=2)
        best: Light = lights[np.minimum(misfits, 24).sum(axis=1).argmin()]
        return best
