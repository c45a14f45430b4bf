"""Grey images: conversion, and each image's mean and variance."""

from ..language import Array, Number, Pixels, atomic_add, i64, kernel, u32
from .colour import BLUE_SHARE, RED_SHARE, grey_level, load_colour


def intensity(frames: Pixels, t: Number, y: Number, x: Number) -> Number:
    colour = load_colour(frames, (t, y, x), frames.dtype)
    if len(colour) == 1:
        return colour[0]
    if frames.dtype.kind == "f":
        blue, green, red = colour[:3]  # by differences, so that a grey keeps its exact level
        return green + (blue - green) * BLUE_SHARE + (red - green) * RED_SHARE
    return frames.dtype(grey_level(colour))


@kernel(axes=3, lanes=32)
def to_grey(t: int, y: int, x: int, frames: Pixels, grey: Array, border: int) -> None:
    """Fill `grey` but for a border, which keeps its content."""
    grey[t, y + border, x + border] = grey.dtype(intensity(frames, t, y, x))


@kernel(axes=3, lanes=32)
def add_moments(t: int, y: int, x: int, grey: Array, totals: Array) -> None:
    """`totals[t]` gains the sum of an integer image and of its squares."""
    value = u32(grey[t, y, x])
    atomic_add(totals, (t, 0), i64(value))
    atomic_add(totals, (t, 1), i64(value * value))
