"""A frame's way into the model's planes, its labels' way out, and the background as a picture."""

from typing import NamedTuple

from ..image.colour import difference, load_colour
from ..image.labels import BACKGROUND, FOREGROUND
from ..image.sampling import value_at
from ..language import Array, Number, Pixels, Registers, clamp, f32, i32, i64, kernel, rint, u8, u16
from .model import FRAMES_LEARNT, MATCHES, MOVED_AGO, SHADED, SHIFT_X, SHIFT_Y, UPSET, colour_at
from .scaling import blue_green_red, load_cell

PICTURE_RATE, PICTURE_JUMP, PICTURE_JUMP_RATE = 0.1, 20.0, 0.4
MOVES_KEPT = 16


class Clock(NamedTuple):
    """In the order of the scene's fields."""

    rate: float
    """0 freezes the model."""
    frame_ticks: float
    absorb_after: float
    prior_frames: float = 0.0
    """What the model's first estimate is worth."""


@kernel(axes=1, lanes=1)
def set_clock(_: int, scene: Array, learnt: float, clock: Clock) -> None:
    """A plan's arguments are fixed, so what changes from batch to batch is posted here."""
    for field, value in enumerate((learnt, *clock), FRAMES_LEARNT):
        scene[field] = value


@kernel(axes=2, lanes=16)
def load_frame(y: int, x: int, cells: Pixels, planes: Array) -> None:
    for channel, value in enumerate(load_cell(cells, (y, x))):
        planes[y, channel, x] = value


@kernel(axes=2, lanes=64)
def to_labels(
    y: int, x: int, mask: Array, classes: Array, scene: Array, labels: Array, shadow_value: int
) -> None:
    """Smoothing fattens shapes, so their rim keeps only the pixels that differ by themselves."""
    sides = (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)
    is_inside = all(value_at(mask, *side) != BACKGROUND for side in sides)
    is_object = (mask[y, x] != BACKGROUND) & (is_inside | (classes[y, x] > MATCHES))
    shaded = sum(u8(value_at(classes, *place) == SHADED) for place in ((y, x), *sides))
    is_shadow = (shaded > 2) & (scene[UPSET] == 0)
    labels[y, x] = FOREGROUND if is_object else u8(shadow_value) if is_shadow else BACKGROUND


def whole_shift(scene: Array, factor: Number) -> Registers:
    return tuple(i32(rint(scene[axis] * f32(factor))) for axis in (SHIFT_Y, SHIFT_X))


@kernel(axes=2, lanes=64)
def shift_back(y: int, x: int, labels: Array, scene: Array, result: Array) -> None:
    down, across = whole_shift(scene, 1)
    result[y, x] = value_at(labels, y - down, x - across)


@kernel(axes=1, lanes=1)
def end_frame(field: int, scene: Array, kept: Array, moves: Array, learnt: float) -> None:
    """`moves` counts frames and the camera's moves, and then has a ring of their frames."""
    kept[field] = scene[field]
    if field == FRAMES_LEARNT:
        scene[field] += learnt
    if field == MOVED_AGO:
        if scene[field] > 0:
            moves[2 + i32(moves[1] % MOVES_KEPT)] = moves[0] + 1 - i64(rint(scene[field]))
            moves[1] += 1
        moves[0] += 1


@kernel(axes=2, lanes=16)
def learn_picture(
    y: int,
    x: int,
    frame: Pixels,
    mask: Array,
    scene: Array,
    model: Array,
    picture: Array,
    factor: int,
    first: bool,
) -> None:
    """The background at full size, only to be looked at. It follows the masks."""
    down, across = whole_shift(scene, factor)
    place = clamp(y + down, 0, frame.shape[0] - 1), clamp(x + across, 0, frame.shape[1] - 1)
    known = tuple(f32(picture[y, channel, x]) for channel in range(frame.shape[2]))
    seen = list(load_colour(frame, place, f32))
    if first & (mask[*place] != BACKGROUND):
        behind = colour_at(model, y // factor, x // factor)
        for channel, value in enumerate(blue_green_red(behind) if len(seen) == 3 else behind[:1]):
            seen[channel] = clamp(value, 0.0, 255.0)
    offset = difference((256.0 * value for value in seen), known)
    is_far = max(abs(step) for step in offset) > 256 * PICTURE_JUMP
    rate = PICTURE_JUMP_RATE if is_far else PICTURE_RATE
    rate = 1.0 if first else rate if mask[*place] == BACKGROUND else 0.0
    for channel, step in enumerate(offset):
        picture[y, channel, x] = u16(rint(known[channel] + rate * step))


@kernel(axes=2, lanes=32)
def draw_picture(y: int, x: int, picture: Array, image: Pixels) -> None:
    for channel in range(image.shape[2]):
        image[y, x, channel] = u8((picture[y, channel, x] + 128) >> 8)
