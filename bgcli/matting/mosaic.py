"""The automatic plate: the empty scene, put together from frames in which it is never empty."""

from typing import NamedTuple

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.errors import BgcliError
from bgcli.kernels.matte import scene as matte_scene
from bgcli.kernels.matte.evidence import GUESSED
from bgcli.matting.aligned import AlignedFrames, Floats
from bgcli.matting.alignment import Homography, PlateFitter, warp, with_uncertainty
from bgcli.matting.exposure import Light
from bgcli.matting.ghosts import clear_ghosts
from bgcli.matting.grids import GridFilters, Inpainter, cell_size
from bgcli.matting.keyframes import Keyframes
from bgcli.matting.occlusion import exclude_occluded
from bgcli.matting.settings import MatteParameters
from bgcli.media import Pixels

MOST_CELLS = 40_000


class View(NamedTuple):
    """A keyframe, and how it differs from the most typical one."""

    frame: Pixels
    duration: float
    light: Light
    homography: Homography | None

    def placed(self, device: Device) -> DeviceArray:
        frame = with_uncertainty(device, self.frame)
        return (
            frame
            if self.homography is None
            else warp(device, frame, np.linalg.inv(self.homography).astype(float))
        )


def build_plate(
    device: Device, keyframes: Keyframes, settings: MatteParameters, name: str
) -> Pixels:
    """(H, W, 4): blue, green, red and uncertainty."""
    views = _register(device, keyframes, settings)
    if sum(view.duration for view in views) < 0.6 * keyframes.counts.sum():
        raise BgcliError(
            f"the camera moves in {name}, or the scene changes, so it has no one background; "
            "film from a tripod, or keep one still shot with --start and --end"
        )
    height, width, _ = views[0].frame.shape
    cell, filters = cell_size(height, width, MOST_CELLS), GridFilters(device)
    aligned = _align(filters, views, cell)
    weights = exclude_occluded(aligned, clear_ghosts(aligned))
    misfits = aligned.misfits(aligned.mode(weights))
    # Faint edges and shadows lie next to what differs, so frames that are clear there lead.
    is_near = aligned.filtered(misfits > 1, dilate=5)
    shares = (weights > 0) * np.where(is_near, 1e-3, 1) / (1 + misfits**2) ** 4
    return _blend(filters, views, shares.astype(np.float32), cell)


def _align(filters: GridFilters, views: list[View], cell: int) -> AlignedFrames:
    frames, valid = [], []
    for view in views:
        small = filters.device.download(filters.shrink("view", view.placed(filters.device), cell))
        gain, offset = view.light[..., None, None]
        is_clipped = ((small[:3] > 250) & (gain * 255 + offset > 265)).any(axis=0)
        frames.append(((small[:3] - offset) / gain).clip(0, 255))
        valid.append((small[3] == 0) & ~is_clipped)
    counts = np.array([view.duration for view in views], np.float32)
    return AlignedFrames(filters, np.stack(frames), np.stack(valid), counts)


def _register(device: Device, keyframes: Keyframes, settings: MatteParameters) -> list[View]:
    """The keyframes that can be brought onto the most typical one, working outward from it."""
    typical = keyframes.most_typical()
    order = np.argsort(keyframes.numbers[: len(keyframes.frames)]).tolist()
    middle = order.index(typical)
    views = []
    for part in order[middle:], order[:middle][::-1]:
        fitter = PlateFitter(device, keyframes.frames[typical], settings, is_empty=False)
        for n in part:
            fitter.follow(device.upload(keyframes.frames[n]), after_gap=True)
            fit, placement = fitter.last_fit, fitter.placement
            if not fitter.is_lost:
                moved = None if placement is fitter.home else placement.homography
                views.append(View(keyframes.frames[n], keyframes.counts[n], fit.light, moved))
    return views


def _blend(filters: GridFilters, views: list[View], weights: Floats, cell: int) -> Pixels:
    device = filters.device
    height, width, _ = views[0].frame.shape
    total = weights.sum(axis=0)
    shares = weights / np.maximum(total, np.finfo(np.float32).tiny)
    fill = Inpainter(device, (height, width), 128.0)
    sums = fill.planes
    for view, share in zip(views, shares, strict=True):
        columns = device.upload(np.repeat(np.where(share > 1e-6, share, 0), cell, axis=1))
        light = device.upload(view.light)
        device.launch(
            matte_scene.add_frame, (height, width), view.placed(device), light, columns, cell, sums
        )
    fill.run()
    blended = device.download(sums)
    guessed = blended[3] == 0
    return np.dstack(
        [*blended[:3].clip(0, 255).round().astype(np.uint8), guessed * np.uint8(GUESSED)]
    )
