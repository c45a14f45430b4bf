"""The values of a mask."""

from ..language import Number, u8

BACKGROUND, SHADOW, FOREGROUND = u8(0), u8(127), u8(255)


def label(is_foreground: Number) -> Number:
    return FOREGROUND if is_foreground else BACKGROUND
