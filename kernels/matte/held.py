"""Finds what people hold in a stack of frames, `[frame, channel, y, x]` at the coarse scale."""

from typing import NamedTuple

from ..image.colour import COLOURS, dot, squared_distance
from ..image.sampling import colour_at, value_at
from ..language import Array, Number, Registers, atomic_add, clamp, f32, i8, i32, kernel, u8
from .evidence import colour_index
from .scene import allowed_variance

SHADOW_TINT = 0.04
"""The change of hue that a shadow may bring, as a share of the light that it takes."""
CHANGED, FAINT_DETAIL, SHARP_DETAIL = 1.5, 2.0, 4.0
"""In units of noise."""
RELIT, REPLACED = 1, 2
"""How a cell differs from the scene: only in its light, or in its colour."""
STILL, MOVING, SHARP = -1, 1, 2
"""What a cell's detail does. `SHARP` moves too, and is more than a soft shadow could draw."""
FEW, MOST = 0.3, 0.8
"""The share of the frames that have the same detail, if it is moving and if it is still."""
MOST_COMPARED = 16
FOR_PERSON, FOR_ROOM, FOR_DETAIL = 0.5, -2.0, 0.25
FADED, SELDOM = 0.45, 0.15
"""An edge moves if less than this much of its step is left, in more than this share of frames."""
OVERSHOOT = 1.5
VOTE_FOR_STILL, VOTE_IN_DOUBT = -2, -1


class Stack(NamedTuple):
    frames: Array
    free: Array
    """`[frame, y, x]`: the cells that are to be judged."""
    tolerance: float
    """The distance between two colours that noise can make."""
    darkest_shadow: float


def colour_in(stack: Stack, frame: Number, y: Number, x: Number) -> Registers:
    return [value_at(stack.frames, frame, channel, y, x) for channel in COLOURS]


def is_shadow_on(stack: Stack, colour: Registers, lit: Registers, variance: Number) -> Number:
    power = dot(lit, lit) + 1.0
    light = clamp(dot(colour, lit) / power, stack.darkest_shadow, 1.0)
    tint = ((1.0 - light) * SHADOW_TINT) ** 2 * power
    return squared_distance(colour, [light * level for level in lit]) < variance + tint


def is_relit(stack: Stack, now: Registers, then: Registers, variance: Number) -> Number:
    return is_shadow_on(stack, now, then, variance) or is_shadow_on(stack, then, now, variance)


def is_edge_of_shadow(stack: Stack, *colours: Registers) -> Number:
    """Of two cells now and at another time: whether only light differs, with less on the first."""
    inside, outside, here, there = colours
    noise = stack.tolerance**2
    by_light = is_relit(stack, inside, here, noise) and is_relit(stack, outside, there, noise)
    return by_light and sum(inside) * sum(there) < sum(outside) * sum(here)


def detail_in(stack: Stack, frame: Number, y: Number, x: Number) -> tuple[Registers, Number]:
    """How brightness curves along x and y, which a soft shadow hardly changes, and if it counts."""
    places = [(y + dy, x + dx) for dy, dx in ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0))]
    centre, left, right, above, below = [sum(colour_in(stack, frame, *at)) for at in places]
    is_free = all(value_at(stack.free, frame, *at) != 0 for at in places)
    return [left + right - 2.0 * centre, above + below - 2.0 * centre], is_free


@kernel(axes=3, lanes=16)
def compare_with_scene(t: int, y: int, x: int, stack: Stack, scene: Array, changes: Array) -> None:
    colour, usual = colour_in(stack, t, y, x), colour_at(scene, y, x)
    variance = allowed_variance(scene, stack.tolerance, y, x)
    change = i8(0)
    if stack.free[t, y, x] != 0 and squared_distance(colour, usual) > CHANGED**2 * variance:
        change = i8(RELIT) if is_relit(stack, colour, usual, variance) else i8(REPLACED)
    changes[t, y, x] = change


@kernel(axes=3, lanes=16)
def follow_detail(t: int, y: int, x: int, stack: Stack, zone: Array, motion: Array) -> None:
    """Whether detail moves, by how many frames have this one's detail. A plain cell gets 0."""
    verdict, count = i8(0), motion.shape[0]
    if zone[y, x] != 0:
        own, is_free = detail_in(stack, t, y, x)
        power = dot(own, own)
        if is_free and power > (FAINT_DETAIL * stack.tolerance) ** 2:
            seen, alike, compared = 0.0, 0.0, min(count, MOST_COMPARED)
            for turn in range(compared):
                detail, counts = detail_in(stack, turn * count // compared, y, x)
                seen += f32(counts)
                alike += f32(counts and squared_distance(own, detail) < 0.25 * power)
            if alike < FEW * seen:
                verdict = i8(SHARP) if power > (SHARP_DETAIL * stack.tolerance) ** 2 else i8(MOVING)
            verdict = i8(STILL) if alike > MOST * seen else verdict
    motion[t, y, x] = verdict


@kernel(axes=3, lanes=16, local_atomics=True)
def tally_colours(t: int, y: int, x: int, stack: Stack, masks: Array, counts: Array) -> None:
    if masks[t, y, x] != 0:
        atomic_add(counts, (t, colour_index(colour_in(stack, t, y, x))), 1)


@kernel(axes=2, lanes=16)
def weigh_held(
    y: int, x: int, t: int, stack: Stack, zone: Array, motion: Array, votes: Array, evidence: Array
) -> None:
    """Evidence of the subject in one frame. Inside the zone, colour and detail have a vote each."""
    found = FOR_ROOM
    if stack.free[t, y, x] == 0:
        found = FOR_PERSON
    elif zone[y, x] != 0:
        found = votes[colour_index(colour_in(stack, t, y, x))]
        found += FOR_DETAIL * f32(min(motion[t, y, x], MOVING))
    evidence[y, x] = found


@kernel(axes=3, lanes=16)
def agree_over_time(
    t: int, y: int, x: int, stack: Stack, masks: Array, disputed: Array, least: float, agreed: Array
) -> None:
    """Mark a cell if more than the share `least` of the frames that give it this colour do.

    Only `disputed` cells are counted, as all frames say the same of the others.
    """
    is_marked = masks[t, y, x] != 0
    if disputed[y, x] != 0 and stack.free[t, y, x] != 0:
        colour, alike, marked = colour_in(stack, t, y, x), 0, 0
        for other in range(masks.shape[0]):
            is_alike = squared_distance(colour, colour_in(stack, other, y, x)) < stack.tolerance**2
            if is_alike and stack.free[other, y, x] != 0:
                alike += 1
                marked += i32(masks[other, y, x] != 0)
        is_marked = f32(marked) > least * f32(alike)
    agreed[t, y, x] = u8(255) if is_marked else 0


@kernel(axes=3, lanes=16)
def vote_on_outline(
    t: int, y: int, x: int, stack: Stack, things: Array, dy: int, dx: int, votes: Array
) -> None:
    """Where a thing ends toward the room along (dy, dx): whether that edge ever moves on.

    A shadow's edge moves too, but only takes light from the cells that it crosses.
    """
    before, after = [
        value_at(things, t, y + n * dy, x + n * dx) == 0
        and value_at(stack.free, t, y + n * dy, x + n * dx) != 0
        for n in (-1, 1)
    ]
    vote = i8(0)
    if things[t, y, x] != 0 and (before or after):
        down, across = (-dy if before else dy), (-dx if before else dx)
        line = [colour_in(stack, t, y + n * down, x + n * across) for n in (-1, 0, 1)]
        # The mask may reach one cell past the edge.
        back = i32(squared_distance(*line[:2]) > OVERSHOOT**2 * squared_distance(*line[1:]))
        inner, outer = [(y + (n - back) * down, x + (n - back) * across) for n in (0, 1)]
        inside, outside = colour_in(stack, t, *inner), colour_in(stack, t, *outer)
        step = squared_distance(inside, outside)
        seen, faded, shaded = 0, 0, 0
        for other in range(things.shape[0]):
            if all(value_at(stack.free, other, *at) != 0 for at in (inner, outer)):
                here, there = colour_in(stack, other, *inner), colour_in(stack, other, *outer)
                seen += 1
                if squared_distance(here, there) < FADED**2 * step:
                    faded += 1
                    shaded += i32(is_edge_of_shadow(stack, inside, outside, here, there))
        vote = i8(VOTE_IN_DOUBT)
        if step >= stack.tolerance**2 and f32(faded - shaded) > SELDOM * f32(seen):
            vote = i8(1)
        elif step >= stack.tolerance**2 and f32(faded) <= SELDOM * f32(seen):
            vote = i8(VOTE_FOR_STILL)
    votes[t, y, x] = vote
