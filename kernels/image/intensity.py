"""Grey images for the feature kernels: conversion, blur, and each image's mean and variance."""

from ..language import Array, Constant, Number, Pixels, atomic_add, clamp, f32, i64, kernel, u32
from .colour import grey_level, load_colour


def intensity(frames: Pixels, t: Number, y: Number, x: Number) -> Number:
    colour = load_colour(frames, (t, y, x), frames.dtype)
    if len(colour) == 1:
        return colour[0]
    if frames.dtype.kind == "f":
        return colour[1] + (colour[0] - colour[1]) * 0.114 + (colour[2] - colour[1]) * 0.299
    return frames.dtype(grey_level(colour))


@kernel(axes=3, lanes=32)
def to_grey(t: int, y: int, x: int, frames: Pixels, grey: Array, border: int) -> None:
    """Fill `grey` but for a border, which keeps its content."""
    grey[t, y + border, x + border] = intensity(frames, t, y, x)


@kernel(axes=3, lanes=16)
def blur_along(
    t: int, y: int, x: int, source: Array, target: Array, weights: Array, axis: Constant
) -> None:
    """One pass of a separable filter, along rows (axis 2) or columns (axis 1)."""
    reach = weights.shape[0] // 2
    total = 0.0
    for tap in range(weights.shape[0]):
        if axis == 1:
            value = source[t, clamp(y + (tap - reach), 0, source.shape[1] - 1), x]
        else:
            value = source[t, y, clamp(x + (tap - reach), 0, source.shape[2] - 1)]
        total += weights[tap] * f32(value)
    target[t, y, x] = total


@kernel(axes=3, lanes=32)
def add_moments(t: int, y: int, x: int, grey: Array, totals: Array) -> None:
    """`totals[t]` gains the sum of an integer image and of its squares."""
    value = u32(grey[t, y, x])
    atomic_add(totals, (t, 0), i64(value))
    atomic_add(totals, (t, 1), i64(value * value))
