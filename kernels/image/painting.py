"""Pictures made from frames and their masks. Frames have 1 or 3 channels."""

from ..language import Array, Constant, Number, Pixels, kernel, u8, u16
from .labels import FOREGROUND, SHADOW

FOREGROUND_TINT = (40, 40, 255)  # BGR
SHADOW_TINT = (255, 140, 0)


def colour_of(frames: Pixels, t: int, y: int, x: int, channel: int) -> Number:
    return frames[t, y, x, channel % frames.shape[3]]


def tinted(value: Number, label: Number, foreground: Number, shadow: Number) -> Number:
    """Mix half of a colour into the foreground, and a quarter of another into shadows."""
    moving, shaded = (u16(value) + u16(foreground)) >> 1, (3 * u16(value) + u16(shadow)) >> 2
    return u8(moving) if label == FOREGROUND else u8(shaded) if label == SHADOW else value


@kernel(axes=3, lanes=32)
def tint(t: int, y: int, x: int, frames: Pixels, masks: Array, pictures: Pixels) -> None:
    label = masks[t, y, x]
    for channel, tints in enumerate(zip(FOREGROUND_TINT, SHADOW_TINT, strict=True)):
        pictures[t, y, x, channel] = tinted(colour_of(frames, t, y, x, channel), label, *tints)


@kernel(axes=2, lanes=32)
def tint_plane(
    y: int,
    x: int,
    plane: Array,
    mask: Array,
    target: Array,
    foreground: int,
    shadow: int,
    step: Constant,
) -> None:
    """A sample of the plane covers `step` pixels along each side."""
    target[y, x] = tinted(plane[y, x], mask[step * y, step * x], foreground, shadow)


@kernel(axes=3, lanes=32)
def cut_out(t: int, y: int, x: int, frames: Pixels, masks: Array, pictures: Pixels) -> None:
    """Keep the foreground. The rest is black, and transparent if there is a fourth channel."""
    kept = masks[t, y, x] == FOREGROUND
    for channel in range(pictures.shape[3]):
        value = u8(255) if channel == 3 else colour_of(frames, t, y, x, channel)
        pictures[t, y, x, channel] = value if kept else 0
