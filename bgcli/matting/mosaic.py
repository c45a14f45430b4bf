"""The automatic plate: the empty scene, put together from frames in which it is never empty."""

from typing import NamedTuple

import numpy as np

from bgcli.devices import Device
from bgcli.kernels.matte import scene as matte_scene
from bgcli.kernels.matte.evidence import GUESSED
from bgcli.kernels.matte.plate import UNKNOWN
from bgcli.matting.aligned import DIFFERS, AlignedFrames, Floats, Truths
from bgcli.matting.ghosts import clear_ghosts
from bgcli.matting.grids import GridFilters, Inpainter, cell_size
from bgcli.matting.held import find_held
from bgcli.matting.occlusion import exclude_occluded, may_hold_subject
from bgcli.matting.person import Detection
from bgcli.matting.views import View
from bgcli.media import Pixels

MOST_CELLS = 40_000
MAYBE_PERSON = 0.2
PERSON_MARGIN = 5
"""The side of the square round a person's cells in which their hair may lie."""
LARGEST_FIXTURE, SURE_SHARE = 0.05, 0.8
OFTEN = 0.15
LEAST_STIR = 0.01
"""The share of a person's cells that moves, on average. A coat on a hook has less."""


class Held(NamedTuple):
    """What the matte needs to know where people hold something."""

    presence: Detection
    """How often the subject covers the cells round the thing that the plate lacks."""
    restless: Truths
    """Where the plate may have edges of the thing's shadow, which move without the camera."""


class Mosaic(NamedTuple):
    pixels: Pixels
    """(H, W, 4): blue, green, red and uncertainty."""
    has_person: bool
    is_suspect: bool
    motion: Detection | None
    """Where a person's outline and textures move."""
    held: Held | None


def build_plate(device: Device, views: list[View], has_person: bool, *, shadows: bool) -> Mosaic:
    height, width, _ = views[0].frame.shape
    cell, filters = cell_size(height, width, MOST_CELLS), GridFilters(device)
    aligned = _align(filters, views, cell)
    motion = held = None
    if has_person:
        chances = np.stack([view.chance_of_person(device, cell) for view in views])
        moves = aligned.misfits(aligned.mode(aligned.valid * aligned.durations)) > DIFFERS
        covered = _covered_by_people(aligned, chances, moves)
        stirs = aligned.filtered(moves.mean(axis=0) > OFTEN, close=PERSON_MARGIN)
        whole = np.array([0.0, 0, *aligned.grid[::-1]]) * cell
        motion = Detection(whole, stirs.astype(np.float32))
        has_person = bool(covered.any())
        if has_person:
            chances *= covered
            things, shaded = find_held(aligned, chances, shadows=shadows)
            if things.any():
                covered, presence = _with_things(aligned, chances, covered, things)
                restless = aligned.filtered(stirs, dilate=2 * PERSON_MARGIN + 1)
                held = Held(Detection(whole, presence), restless)
            covered |= shaded
        aligned.valid &= ~covered
    weights = clear_ghosts(aligned)
    is_suspect = not has_person and may_hold_subject(aligned, weights)
    if not has_person:
        weights = exclude_occluded(aligned, weights)
    misfits = aligned.misfits(aligned.mode(weights))
    # Faint edges and shadows lie next to what differs, so frames that are clear there lead.
    is_near = aligned.filtered(misfits > 1, dilate=5)
    shares = (weights > 0) * np.where(is_near, 1e-3, 1) / (1 + misfits**2) ** 4
    unseen = UNKNOWN if has_person else GUESSED
    pixels = _blend(filters, views, shares.astype(np.float32), cell, unseen)
    return Mosaic(pixels, has_person, is_suspect, motion, held)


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


def _covered_by_people(aligned: AlignedFrames, chances: Floats, moves: Truths) -> Truths:
    """Where each frame may show a person, whatever the network says of that one frame."""
    covered = aligned.filtered(chances > MAYBE_PERSON, dilate=PERSON_MARGIN)
    durations = aligned.valid * aligned.durations
    # A small or hazy thing that never stirs while others do is a poster, a bush or a mistake.
    for region in aligned.regions(np.asarray(covered.any(axis=0))) if moves.any() else ():
        is_sure = (chances[:, region] > 0.9).sum() > SURE_SHARE * (chances[:, region] > 0.1).sum()
        is_plain = is_sure and region.mean() > LARGEST_FIXTURE
        if not is_plain and moves[:, region].mean() < LEAST_STIR:
            covered &= ~region
    # An arm that the network misses now and then is still an arm in those frames.
    alike = aligned.misfits(aligned.mode(durations * ~covered)) < DIFFERS
    votes = (np.where(covered & (chances > 0.5), 1, -0.5) * alike * durations).sum(axis=0)
    return covered | aligned.filtered(votes > 0, dilate=PERSON_MARGIN)


def _with_things(
    aligned: AlignedFrames, chances: Floats, covered: Truths, things: Truths
) -> tuple[Truths, Floats]:
    """`covered` with what people hold, and `Held.presence`."""
    reach = aligned.filtered(np.asarray(things.any(axis=0)), dilate=PERSON_MARGIN)
    covered = covered | aligned.filtered(things, dilate=PERSON_MARGIN)
    # Only the plate can outline a thing, so it reaches as close as it can.
    closely = aligned.filtered(things | (chances > MAYBE_PERSON), dilate=3)
    covered = np.where(reach & covered.all(axis=0), closely, covered)
    unseen = aligned.filtered(reach & covered.all(axis=0), dilate=3)
    presence = (things | (chances > 0.5)).mean(axis=0, dtype=np.float32)
    return covered, presence * unseen


def _blend(
    filters: GridFilters, views: list[View], weights: Floats, cell: int, unseen: int
) -> Pixels:
    """What has no weight is filled in from around, and gets the uncertainty `unseen`."""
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
        [*blended[:3].clip(0, 255).round().astype(np.uint8), guessed * np.uint8(unseen)]
    )
