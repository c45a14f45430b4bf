"""Pictures made from frames and their masks. Frames have 1 or 3 channels."""

from ..language import Array, Number, Pixels, kernel, u8, u16
from .labels import FOREGROUND, SHADOW

FOREGROUND_TINT = (40, 40, 255)  # BGR
SHADOW_TINT = (255, 140, 0)


def colour_of(frames: Pixels, t: int, y: int, x: int, channel: int) -> Number:
    return frames[t, y, x, channel % frames.shape[3]]


@kernel(axes=3, lanes=32)
def tint(t: int, y: int, x: int, frames: Pixels, masks: Array, pictures: Pixels) -> None:
    """Mix half of a colour into the foreground, and a quarter of another into shadows."""
    label = masks[t, y, x]
    for channel in range(3):
        value = u16(colour_of(frames, t, y, x, channel))
        moving = (value + FOREGROUND_TINT[channel]) >> 1
        shaded = (3 * value + SHADOW_TINT[channel]) >> 2
        mixed = moving if label == FOREGROUND else shaded if label == SHADOW else value
        pictures[t, y, x, channel] = u8(mixed)


@kernel(axes=3, lanes=32)
def cut_out(t: int, y: int, x: int, frames: Pixels, masks: Array, pictures: Pixels) -> None:
    """Keep the foreground. The rest is black, and transparent if there is a fourth channel."""
    kept = masks[t, y, x] == FOREGROUND
    for channel in range(pictures.shape[3]):
        value = u8(255) if channel == 3 else colour_of(frames, t, y, x, channel)
        pictures[t, y, x, channel] = value if kept else 0
