"""Takes a subject who stayed long out of the scene, if some frame shows what is behind them.

Where a frame differs from the scene, the patch has an outline in one of the two and runs on
smoothly in the other. If the outline is in the scene, the scene holds a ghost.
"""

import numpy as np

from bgcli.devices import DeviceArray
from bgcli.kernels.matte import scene as matte_scene
from bgcli.matting.stack import DIFFERS, Floats, Stack, Truths

ROUNDS = 4
SMALLEST_GHOST, SMALLEST_REMNANT = 0.002, 0.0003
"""As shares of the picture. A remnant lies where a ghost was."""
CLEAR, MIXED = 0.25, -0.15
MARGIN = 11
"""The side of the square round a ghost's cells in which its hair and shadow may lie."""


def clear_ghosts(stack: Stack) -> Floats:
    """(T, h, w): how far each frame is believed to show the background."""
    weights: Floats = stack.valid * stack.durations
    haunted = np.zeros(stack.grid, bool)
    for _ in range(ROUNDS):
        scene = stack.mode(weights)
        differs = stack.misfits(scene) > DIFFERS
        patches = stack.filtered(differs, close=3)
        patches = _large(stack, patches, haunted)
        ghosts = _large(stack, _ghosts(stack, scene, patches), haunted)
        if not ghosts.any():
            break
        own = stack.filtered(patches & ~ghosts, open=3, dilate=3) & ~ghosts
        reveals = stack.filtered(ghosts, close=MARGIN, dilate=MARGIN) & ~own & stack.valid
        # Of the frames that reveal a place, believe those that reveal the most and hide the least.
        merit = (ghosts.sum(axis=(1, 2), keepdims=True) / ghosts.sum(axis=(1, 2)).max()) ** 4
        weights = np.where(reveals.any(axis=0), reveals * merit, weights).astype(np.float32)
        haunted |= reveals.any(axis=0)
    return weights


def _large(stack: Stack, masks: Truths, haunted: Truths) -> Truths:
    remnants = stack.filtered(masks & haunted, remove_small=stack.cells(SMALLEST_REMNANT))
    return stack.filtered(masks, remove_small=stack.cells(SMALLEST_GHOST)) | remnants


def _ghosts(stack: Stack, scene: DeviceArray, patches: Truths) -> Truths:
    device, cut = stack.device, stack.cut
    borders = cut.evidence, cut.below, cut.beside
    ghosts = np.zeros_like(patches)
    for n in np.flatnonzero(patches.any(axis=(1, 2))).tolist():
        pair = stack.frames[n], scene
        device.launch(
            matte_scene.weigh_ghosts, stack.grid, *pair, stack.upload(patches[n]), *borders
        )
        parts = device.download(cut.run()) > 0
        votes = device.download(cut.evidence)
        for patch in stack.regions(patches[n]):
            rim = votes[patch]
            verdict = rim.sum() / max(np.count_nonzero(rim), 1)
            # A ghost that touches the subject shares a patch with it, whose rim is undecided.
            if verdict > MIXED:
                ghosts[n] |= patch if verdict > CLEAR else patch & parts
    return ghosts
