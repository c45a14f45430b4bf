"""Finds what people hold: a thing that touches a person, and whose outline moves over the room.

The network does not know such a thing, and the room behind it may never be seen. Its colours are
learned where the picture changes, and each frame is then split along its own edges.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.kernels.matte import held as kernels
from bgcli.kernels.matte.evidence import LEVELS, weigh_borders
from bgcli.kernels.matte.held import MOVING, REPLACED, SHARP, STILL, Stack
from bgcli.matting.aligned import AlignedFrames, Floats, Truths

DARKEST_SHADOW = 0.45
"""Darker than the matte's own limit, as a shadow that is taken for a thing stays whole."""
SURE = 0.9
PERSON_QUORUM, THING_QUORUM = 0.9, 0.35
"""Of the frames in which a cell looks alike. The network takes a thing for a person at times."""
OFTEN, HARDLY_EVER = 0.1, 0.03
"""As shares of the frames."""
SMALLEST_WAY, SMALLEST_THING, LARGEST_LABEL = 0.0003, 0.001, 0.05
"""As shares of the picture."""
WIDEST = 0.25
"""From the person to the far edge of a plain thing, as a share of the longer side."""
FARTHEST = 0.35
"""The same for any thing. What goes on further, or hangs from above, is a hedge or a curtain."""
SURROUNDINGS = 17
"""The side of the square round the zone's cells in which the room's colours are counted."""
COLOUR_VOTE, RARE_COLOUR = 0.4, 2e-4
STILL_EDGE = 0.6
"""The share of a still edge that does not count as a border."""
CREVICE = 7
"""In cells. A narrower gap, as between legs, changes as a thing does."""
ROUNDS = 3
LEAST_OUTLINE = 4
"""In votes of cells."""


class Clues(NamedTuple):
    zone: Truths
    """(h, w): where a thing may be."""
    motion: NDArray[np.int8]
    """Whether each cell's detail is `STILL`, `MOVING` or `SHARP`."""
    samples: Truths
    """Cells that show a thing, or the room that it has just left."""
    shade: Truths
    """Cells that show the room, where soft shadows come and go."""


def find_held(aligned: AlignedFrames, chances: Floats, *, shadows: bool) -> tuple[Truths, Truths]:
    """(T, h, w): where each frame shows a held thing, and where a soft shadow that moves."""
    darkest = DARKEST_SHADOW if shadows else 1.0
    stack = Stack(aligned.frames, aligned.upload(aligned.valid), aligned.tolerance, darkest)
    found, sure = chances > 0.5, chances > SURE
    sure &= _agreed(aligned, stack, sure, PERSON_QUORUM)
    people = found & aligned.filtered(sure, open=3, dilate=3)
    free = aligned.valid & ~people
    stack = stack._replace(free=aligned.upload(free))
    clues = _find_clues(aligned, stack, people, doubtful=found & free)
    if clues is None:
        return np.zeros_like(free), np.zeros_like(free)
    around = free & aligned.filtered(clues.zone, dilate=SURROUNDINGS)
    things, room = clues.samples, around & (~clues.zone | (clues.motion == STILL))
    beyond = ~aligned.filtered(
        _in_frames(people, 0), dilate=2 * int(FARTHEST * max(aligned.grid)) + 1
    )
    beyond[0] = True
    clear = free & ~aligned.filtered(people, close=CREVICE)
    shade = _colours(aligned, stack, clues.shade & free)
    for _ in range(ROUNDS):
        on, off = _colours(aligned, stack, things), 2 * _colours(aligned, stack, room) + shade
        leanings = ((on - off) / (on + off + RARE_COLOUR)).astype(np.float32)
        parts = clear & _split(aligned, stack, clues, leanings)
        parts |= clear & _labels(aligned, parts, people)
        things = _moving(aligned, stack, parts, people)
        things &= ~_elected(aligned, things, (things & beyond).view(np.int8))
        # One frame that takes a thing for the room would put it into the plate.
        things = _agreed(aligned, stack, things, THING_QUORUM)
        if not things.any():
            break
        room = around & ~aligned.filtered(things, dilate=3)
    else:
        things |= clear & _labels(aligned, things, people)
        # What hardly leaves the network's mask is a limb of which it is unsure.
        things = _elected(aligned, things, (~aligned.filtered(found, dilate=5)).view(np.int8))
    return things, _dimmed(aligned, clues.shade & free & ~things)


def _find_clues(
    aligned: AlignedFrames, stack: Stack, people: Truths, doubtful: Truths
) -> Clues | None:
    """None if nothing changes beside the people. `doubtful` is what the network finds at times."""
    device, free = aligned.device, aligned.valid & ~people
    verdicts = device.empty(free.shape, np.int8)
    scene = aligned.mode(free * aligned.durations)
    device.launch(kernels.compare_with_scene, free.shape, stack, scene, verdicts)
    changes, apart = device.download(verdicts), ~aligned.filtered(people, dilate=3)
    replaced = apart & (doubtful | (changes == REPLACED))
    changed = replaced | (apart & (changes != 0))
    ways = aligned.filtered(_in_frames(changed, OFTEN), remove_small=aligned.cells(SMALLEST_WAY))
    if not ways.any():
        return None
    zone = _zone(aligned, ways, _in_frames(people, 0.5))
    device.launch(kernels.follow_detail, free.shape, stack, aligned.upload(zone), verdicts)
    motion = device.download(verdicts)
    is_sharp = aligned.filtered(_in_frames(motion == SHARP, HARDLY_EVER), dilate=3)
    soft = ways & ~is_sharp & ~_in_frames(replaced, HARDLY_EVER)
    soft = aligned.filtered(soft, remove_small=aligned.cells(SMALLEST_THING))
    return Clues(zone, motion, ways & (replaced | (motion >= MOVING)), soft & apart)


def _dimmed(aligned: AlignedFrames, shade: Truths) -> Truths:
    """The marked cells that are darker than they are at other times."""
    cells, dimmed = shade.any(axis=0), np.zeros_like(shade)
    levels = aligned.device.download(aligned.frames)[:, :, cells].sum(axis=1)
    lit = (levels * shade[:, cells]).max(axis=0)
    dimmed[:, cells] = levels < lit - 2 * aligned.tolerance
    return dimmed & shade


def _in_frames(masks: Truths, share: float) -> Truths:
    """The cells that are marked in more than that share of the frames."""
    return np.asarray(masks.sum(axis=0, dtype=np.uint16) > share * len(masks))


def _zone(aligned: AlignedFrames, ways: Truths, body: Truths) -> Truths:
    """Where a thing may be. A plain one changes only the cells that its far edge crosses."""
    reach = max(int(WIDEST * max(aligned.grid)) // 2, 1)
    padded = np.pad(ways | body, reach)
    spanned = aligned.filtered(padded, close=2 * reach + 1)[reach:-reach, reach:-reach]
    return aligned.filtered(spanned & aligned.filtered(ways, dilate=4 * reach + 1), dilate=5)


def _colours(aligned: AlignedFrames, stack: Stack, masks: Truths) -> Floats:
    """Each colour's share of the marked cells, with a little for the colours next to it."""
    device = aligned.device
    counts = device.zeros((len(masks), LEVELS**3), np.int32)
    device.launch(kernels.tally_colours, masks.shape, stack, aligned.upload(masks), counts)
    cube = device.download(counts).sum(axis=0).reshape(LEVELS, LEVELS, LEVELS)
    blur = np.eye(LEVELS) + 0.1 * (np.eye(LEVELS, k=1) + np.eye(LEVELS, k=-1))
    for _ in range(3):
        cube = np.tensordot(cube, blur, (0, 0))
    return np.asarray(cube.ravel() / (cube.sum() + 1), np.float32)


def _split(aligned: AlignedFrames, stack: Stack, clues: Clues, leanings: Floats) -> Truths:
    """Where each frame shows a person or a thing. Colours lean from -1, the room, to 1."""
    device, grid, cut = aligned.device, aligned.grid, aligned.cut
    given = aligned.upload(clues.zone), *map(device.upload, (clues.motion, COLOUR_VOTE * leanings))
    # Only still edges are sharp in the mean of the frames.
    still = device.upload(STILL_EDGE * device.download(aligned.frames).mean(axis=0))
    subject = np.empty(clues.motion.shape, bool)
    for n, frame in enumerate(aligned.frames):
        device.launch(kernels.weigh_held, grid, n, stack, *given, cut.evidence)
        device.launch(weigh_borders, grid, frame, still, cut.below, cut.beside)
        subject[n] = device.download(cut.run()) > 0
    return subject


def _labels(aligned: AlignedFrames, things: Truths, people: Truths) -> Truths:
    """The holes that lie in a thing, and not between it and a person. They may be of any colour."""
    solid = things | people
    closed = aligned.filtered(solid, close=3, fill_small_holes=aligned.cells(LARGEST_LABEL))
    by_thing, by_person = aligned.filtered(things, dilate=3), aligned.filtered(people, dilate=5)
    return _elected(aligned, closed & ~solid, by_thing.view(np.int8) - 3 * by_person.view(np.int8))


def _moving(aligned: AlignedFrames, stack: Stack, things: Truths, people: Truths) -> Truths:
    """The things that touch a person, and whose upright edges move or whose level ones do."""
    device, marks = aligned.device, aligned.upload(things)
    # Slivers along the person's own outline would join a thing to the chair behind them.
    solid = aligned.filtered(things, open=3, remove_small=aligned.cells(SMALLEST_THING))
    votes, moving = device.empty(things.shape, np.int8), np.zeros_like(things)
    for direction in (0, 1), (1, 0):
        device.launch(kernels.vote_on_outline, things.shape, stack, marks, *direction, votes)
        moving |= _elected(aligned, solid, device.download(votes), LEAST_OUTLINE)
    touching = _elected(aligned, moving, aligned.filtered(people, dilate=5).view(np.int8))
    return things & aligned.filtered(touching, dilate=5)


def _elected(
    aligned: AlignedFrames, masks: Truths, votes: NDArray[np.int8], least: int = 1
) -> Truths:
    """The regions whose cells' votes sum to `least` or more."""
    kept = aligned.upload(masks)
    aligned.filters.remove_outvoted(kept, aligned.device.upload(votes), least)
    return aligned.device.download(kept) > 0


def _agreed(aligned: AlignedFrames, stack: Stack, masks: Truths, least: float) -> Truths:
    """The cells that are marked in more than that share of the frames in which they look alike."""
    device, disputed = aligned.device, np.asarray(masks.any(axis=0) & ~masks.all(axis=0))
    given = aligned.upload(masks), aligned.upload(disputed)
    agreed = device.empty(masks.shape, np.uint8)
    device.launch(kernels.agree_over_time, masks.shape, stack, *given, least, agreed)
    return device.download(agreed) > 0
