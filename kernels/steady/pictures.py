"""Between a frame and the smaller planes that `steady` works on: in, out, and the background."""

from ..image.colour import difference, load_colour, squared_length
from ..image.labels import BACKGROUND, FOREGROUND
from ..language import (
    Array,
    Constant,
    Number,
    Pixels,
    Registers,
    clamp,
    f32,
    i32,
    kernel,
    rint,
    u8,
    u16,
)
from .evidence import SHADED
from .model import FRAMES_LEARNT, SHIFT_X, SHIFT_Y, USUAL_RATE

MIXED = u8(1)
COLOUR_LIKENESS = 100.0
PICTURE_RATE, PICTURE_JUMP, PICTURE_JUMP_RATE = 0.1, 20.0, 0.4


def luma_and_chromas(colour: Registers) -> Registers:
    if len(colour) == 1:
        return colour[0], 0.0, 0.0
    blue, green, red = colour
    luma = 0.114 * blue + 0.587 * green + 0.299 * red
    return luma, 0.564 * (blue - luma), 0.713 * (red - luma)


@kernel(axes=2, lanes=64)
def add_rows(y: int, byte: int, frame: Array, rows: Array, factor: int) -> None:
    """The first half of shrinking. Past the last row, that row repeats."""
    total = u16(0)
    for row in range(y * factor, (y + 1) * factor):
        total += u16(frame[min(row, frame.shape[0] - 1), byte])
    rows[y, byte] = total


@kernel(axes=2, lanes=16)
def to_planes(
    y: int,
    x: int,
    rows: Pixels,
    planes: Array,
    scene: Array,
    learnt: float,
    rate: float,
    factor: Constant,
) -> None:
    """Also posts this frame's number and rate, for the steps that are prepared once and for all."""
    columns = (min(x * factor + n, rows.shape[1] - 1) for n in range(factor))
    channels = zip(*(load_colour(rows, (y, column), i32) for column in columns), strict=True)
    colour = tuple(f32(sum(values)) * (1 / factor**2) for values in channels)
    for channel, value in enumerate(luma_and_chromas(colour)):
        planes[y, channel, x] = value
    if y == 0 and x == 0:
        scene[FRAMES_LEARNT + x], scene[USUAL_RATE + x] = learnt, rate


def pick(picture: Array, y: Number, x: Number) -> Number:
    return picture[clamp(y, 0, picture.shape[0] - 1), clamp(x, 0, picture.shape[1] - 1)]


@kernel(axes=2, lanes=64)
def to_labels(y: int, x: int, mask: Array, looks: Array, labels: Array, shadow_value: int) -> None:
    """Smoothing fattens shapes, so their rim keeps only the pixels that differ by themselves."""
    sides = (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)
    is_inside = all(pick(mask, *side) != BACKGROUND for side in sides)
    is_object = (mask[y, x] != BACKGROUND) & (is_inside | (looks[y, x] != 0))
    shaded = sum(u8(pick(looks, *place) == SHADED) for place in ((y, x), *sides))
    labels[y, x] = FOREGROUND if is_object else u8(shadow_value) if shaded > 2 else BACKGROUND


def whole_shift(scene: Array, factor: Number) -> Registers:
    return tuple(i32(rint(scene[axis] * f32(factor))) for axis in (SHIFT_Y, SHIFT_X))


@kernel(axes=2, lanes=64)
def shift_back(y: int, x: int, labels: Array, scene: Array, mask: Array) -> None:
    down, across = whole_shift(scene, 1)
    mask[y, x] = pick(labels, y - down, x - across)


@kernel(axes=2, lanes=64)
def join_corners(y: int, x: int, labels: Array, corners: Array) -> None:
    """The label of the four cells round a corner, or MIXED."""
    four = tuple(pick(labels, y - dy, x - dx) for dy in range(2) for dx in range(2))
    corners[y, x] = four[0] if min(four) == max(four) else MIXED


@kernel(axes=2, lanes=32)
def widen_corners(
    y: int, x: int, corners: Array, scene: Array, wide: Array, factor: Constant
) -> None:
    wide[y, x] = pick(corners, y, (x - whole_shift(scene, factor)[1] + factor // 2) // factor)


@kernel(axes=2, lanes=32)
def enlarge(
    y: int,
    x: int,
    wide: Array,
    labels: Array,
    planes: Array,
    frame: Pixels,
    scene: Array,
    mask: Array,
    factor: Constant,
) -> None:
    """Along an outline, a pixel takes the label of the near cell that is most like it."""
    down, across = whole_shift(scene, factor)
    row, column = y - down + factor // 2, x - across + factor // 2
    result = wide[clamp(row // factor, 0, wide.shape[0] - 1), x]
    if result == MIXED:
        colour = luma_and_chromas(load_colour(frame, (y, x), f32))
        least = float("inf")
        for dy in range(2):
            for dx in range(2):
                cell_y = clamp(row // factor - dy, 0, labels.shape[0] - 1)
                cell_x = clamp(column // factor - dx, 0, labels.shape[1] - 1)
                cell = tuple(planes[cell_y, channel, cell_x] for channel in range(3))
                way = (
                    (f32(n % factor) + 0.5) * (1 / factor) + (d - 1)
                    for n, d in ((row, dy), (column, dx))
                )
                cost = squared_length(difference(colour, cell)) + COLOUR_LIKENESS * squared_length(
                    way
                )
                if cost < least:
                    least, result = cost, labels[cell_y, cell_x]
    mask[y, x] = result


@kernel(axes=2, lanes=16)
def learn_picture(
    y: int,
    x: int,
    frame: Pixels,
    mask: Array,
    scene: Array,
    picture: Array,
    factor: int,
    first: bool,
) -> None:
    """The background at full size, only to be looked at. It follows the masks."""
    down, across = whole_shift(scene, factor)
    place = clamp(y + down, 0, frame.shape[0] - 1), clamp(x + across, 0, frame.shape[1] - 1)
    known = tuple(f32(picture[y, channel, x]) for channel in range(frame.shape[2]))
    offset = difference((256.0 * value for value in load_colour(frame, place, f32)), known)
    is_far = max(abs(step) for step in offset) > 256 * PICTURE_JUMP
    rate = PICTURE_JUMP_RATE if is_far else PICTURE_RATE
    rate = 1.0 if first else rate if mask[*place] == BACKGROUND else 0.0
    for channel, step in enumerate(offset):
        picture[y, channel, x] = u16(rint(known[channel] + rate * step))


@kernel(axes=2, lanes=32)
def draw_picture(y: int, x: int, picture: Array, image: Pixels) -> None:
    for channel in range(image.shape[2]):
        image[y, x, channel] = u8((picture[y, channel, x] + 128) >> 8)
