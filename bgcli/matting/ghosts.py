"""Takes a subject who stayed long out of the scene, if some frame shows what is behind them.

Where a frame differs from the scene, the patch has an outline in one of the two and runs on
smoothly in the other. If the outline is in the scene, the scene holds a ghost.
"""

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.kernels.matte import scene as matte_scene
from bgcli.matting.aligned import DIFFERS, AlignedFrames, Floats, Truths

ROUNDS = 4
SMALLEST_GHOST, SMALLEST_REMNANT = 0.002, 0.0003
"""As shares of the picture. A remnant lies where a ghost was."""
CLEAR, MIXED = 0.25, -0.15
MARGIN = 11
"""The side of the square round a ghost's cells in which its hair and shadow may lie."""


def clear_ghosts(aligned: AlignedFrames) -> Floats:
    """(T, h, w): how far each frame is believed to show the background."""
    weights: Floats = aligned.valid * aligned.durations
    had_ghost = np.zeros(aligned.grid, bool)
    for _ in range(ROUNDS):
        scene = aligned.mode(weights)
        differs = aligned.misfits(scene) > DIFFERS
        patches = aligned.filtered(differs, close=3)
        patches = _large(aligned, patches, had_ghost)
        ghosts = _large(aligned, _ghosts(aligned, scene, patches), had_ghost)
        if not ghosts.any():
            break
        own = aligned.filtered(patches & ~ghosts, open=3, dilate=3) & ~ghosts
        reveals = aligned.filtered(ghosts, close=MARGIN, dilate=MARGIN) & ~own & aligned.valid
        # Of the frames that reveal a place, believe those that reveal the most and hide the least.
        merit = (ghosts.sum(axis=(1, 2), keepdims=True) / ghosts.sum(axis=(1, 2)).max()) ** 4
        weights = np.where(reveals.any(axis=0), reveals * merit, weights).astype(np.float32)
        had_ghost |= reveals.any(axis=0)
    return weights


def _large(aligned: AlignedFrames, masks: Truths, had_ghost: Truths) -> Truths:
    remnants = aligned.filtered(masks & had_ghost, remove_small=aligned.cells(SMALLEST_REMNANT))
    return aligned.filtered(masks, remove_small=aligned.cells(SMALLEST_GHOST)) | remnants


def _ghosts(aligned: AlignedFrames, scene: DeviceArray, patches: Truths) -> Truths:
    device, cut = aligned.device, aligned.cut
    borders = cut.evidence, cut.below, cut.beside
    ghosts = np.zeros_like(patches)
    for n in np.flatnonzero(patches.any(axis=(1, 2))).tolist():
        pair = aligned.frames[n], scene
        device.launch(
            matte_scene.weigh_ghosts, aligned.grid, *pair, aligned.upload(patches[n]), *borders
        )
        parts = device.download(cut.run()) > 0
        votes = device.download(cut.evidence)
        for patch in aligned.regions(patches[n]):
            rim = votes[patch]
            verdict = rim.sum() / max(np.count_nonzero(rim), 1)
            # A ghost that touches the subject shares a patch with it, whose rim is undecided.
            if verdict > MIXED:
                ghosts[n] |= patch if verdict > CLEAR else patch & parts
    return ghosts
