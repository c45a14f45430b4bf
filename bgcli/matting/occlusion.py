"""Finds a subject who never leaves, and so the part of the background that is never seen.

Such a subject's outline is never at rest. Inside it, each frame is split into subject and
background by its own edges and colours. What is subject in all of them hides the wall for good.
"""

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.kernels.matte import evidence as matte_evidence
from bgcli.kernels.matte import scene as matte_scene
from bgcli.matting.aligned import DIFFERS, AlignedFrames, Floats, Truths
from bgcli.matting.outline import count_colours

AT_REST = 0.75
"""The share of the frames that must agree for a cell to be trusted."""
SMALLEST_SUBJECT, SMALLEST_CORE = 0.01, 0.003
"""As shares of the picture."""
LEAST_ACTION, LEAST_OWN_ACTION = 0.7, 0.2
"""Of all movement, the share of all such subjects and of each. Plants and screens have less."""
LEAST_LIKENESS = 0.4
COLOUR_VOTE = 0.3
SMALLEST_THING = 0.0005
TREMBLE, OFTEN = 0.8, 0.2
"""A misfit that noise seldom reaches, and the share of the frames that must have it."""


def exclude_occluded(aligned: AlignedFrames, weights: Floats) -> Floats:
    """`weights` without the cells in which a subject stands who is in every frame."""
    scene = aligned.mode(weights)
    misfits = aligned.misfits(scene)
    moving = misfits > DIFFERS
    restless = (misfits > 1).sum(axis=0) > (1 - AT_REST) * aligned.valid.sum(axis=0)
    unknown = _enclose(aligned, restless)
    if not unknown.any():
        return weights
    covered = _split_frames(aligned, misfits, unknown, moving | (unknown & ~restless))
    hidden = aligned.filtered(
        unknown & covered.all(axis=0), remove_small=aligned.cells(SMALLEST_CORE)
    )
    # A thing that sways shows its own colours round it; a wall that people pass does not.
    moved, still = _colours(aligned, moving), _colours(aligned, ~(moving | unknown))
    likeness = moved / (moved + still + 1e-3)
    action = moving.sum(axis=0) / max(moving.sum(), 1)
    swaying, occluded = np.zeros((2, *aligned.grid), bool)
    for part in aligned.regions(hidden):
        colours = count_colours(aligned.device, scene, aligned.upload(part))
        is_scenery = part[:, 0].any() and part[:, -1].any()
        if colours @ likeness > LEAST_LIKENESS * colours.sum() and not is_scenery:
            around = aligned.filtered(part, dilate=max(aligned.grid) // 10 * 2 + 1) & unknown
            swaying |= around
            occluded |= around & (action[around].sum() > LEAST_OWN_ACTION)
    if action[swaying].sum() < LEAST_ACTION:
        return weights
    covered[:, -1] |= covered[:, -4:].any(axis=1)
    covered[:, -3:] |= covered[:, -1:]  # a belt at the very bottom has no outline to go by
    return np.where(occluded, ~covered * aligned.valid * aligned.durations, weights)


def _enclose(aligned: AlignedFrames, marks: Truths) -> Truths:
    """The marks and all that they surround. The bottom of the picture closes a shape too."""
    height, width = aligned.grid
    marks = aligned.filtered(marks, close=max(aligned.grid) // 32 * 2 + 1)
    # Above the picture, this joins all that touches its top or sides into one large area.
    padded = np.pad(marks, ((height, 0), (1, 1)))
    filled = aligned.filtered(padded, fill_small_holes=height * width)[height:, 1:-1]
    return aligned.filtered(filled, remove_small=aligned.cells(SMALLEST_SUBJECT), dilate=3)


def _split_frames(
    aligned: AlignedFrames, misfits: Floats, unknown: Truths, subject: Truths
) -> Truths:
    """Where each frame shows the subject, with a margin. `subject` is a first guess."""
    device, grid = aligned.device, aligned.grid
    evidence, below, beside = aligned.cut.evidence, aligned.cut.below, aligned.cut.beside
    nothing, gaps = device.zeros((3, *grid), np.float32), aligned.upload(unknown)
    clear = ~(unknown | subject)
    for _ in range(2):
        on, off = _colours(aligned, subject), _colours(aligned, clear)
        votes = device.upload(COLOUR_VOTE * (on - off - 2e-4) / (on + off + 1e-3))
        for n, frame in enumerate(aligned.frames):
            misfit = device.upload(misfits[n])
            device.launch(matte_scene.weigh_presence, grid, frame, misfit, gaps, votes, evidence)
            device.launch(matte_evidence.weigh_borders, grid, frame, nothing, below, beside)
            subject[n] = device.download(aligned.cut.run()) > 0
        clear = ~subject
    return aligned.filtered(subject, dilate=3, fill_small_holes=aligned.cells(SMALLEST_SUBJECT))


def _colours(aligned: AlignedFrames, masks: Truths) -> Floats:
    """The share of each colour among the marked cells of all frames."""
    pairs: zip[tuple[DeviceArray, DeviceArray]] = zip(
        aligned.frames, aligned.upload(masks), strict=True
    )
    tally = np.sum([count_colours(aligned.device, *pair) for pair in pairs], axis=0)
    return np.asarray(tally / (tally.sum() + 1), np.float32)


def may_hold_subject(aligned: AlignedFrames, weights: Floats) -> bool:
    """Whether the subject may be part of the scene: nothing moves, or it is like a waving arm.

    The body of such an arm trembles, and covers more than the arm sweeps.
    """
    misfits = aligned.misfits(aligned.mode(weights))
    things = aligned.filtered(misfits > DIFFERS, open=3, remove_small=aligned.cells(SMALLEST_THING))
    swept = np.asarray(things.any(axis=0))
    free = aligned.valid & ~aligned.filtered(things, dilate=5)
    chances = np.maximum(free.sum(axis=0), len(free) / 4)
    trembles = (free & (misfits > TREMBLE)).sum(axis=0) > OFTEN * chances
    bodies = aligned.regions(
        aligned.filtered(
            trembles,
            close=max(aligned.grid) // 32 * 2 + 1,
            remove_small=aligned.cells(SMALLEST_CORE),
        )
    )
    near = aligned.filtered(swept, dilate=9)
    return bool(sum(body.sum() for body in bodies if (body & near).any()) >= swept.sum())
