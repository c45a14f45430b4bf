"""Small made-up footage, and the public clips as arrays."""

import functools
import itertools

import numpy as np

import bgcli
from bgcli.media import resize

YELLOW = (0, 235, 255)


def backdrop(height=60, width=83, seed=0, grain=6):
    coarse = np.random.default_rng(seed).integers(
        70, 190, (height // grain, width // grain, 3), "u1"
    )
    return resize(coarse, width, height)


def still(count, picture=None):
    return np.repeat((backdrop() if picture is None else picture)[None], count, axis=0)


def with_noise(frames, deviation=2.0, seed=0):
    noise = np.random.default_rng(seed).normal(0, deviation, frames.shape)
    return np.rint(frames + noise).clip(0, 255).astype("u1")


def busy(count=48, height=37, width=71, seed=0, grey=False):
    """Noise, a moving box with a shadow, flickering pixels, and black and white areas."""
    random = np.random.default_rng(seed)
    frames = with_noise(still(count, backdrop(height, width, seed)), seed=seed)
    for number, frame in enumerate(frames):
        left = 2 * number % width
        frame[5:20, left : left + 12] = YELLOW
        frame[20:26, left : left + 12] = frame[20:26, left : left + 12] * 0.7
        flickering = random.random((6, width)) < 0.3
        frame[-6:][flickering] = random.integers(0, 256, (flickering.sum(), 3))
    frames[:, :3, :9], frames[:, :3, -9:] = 0, 255
    return np.ascontiguousarray(frames[..., 2]) if grey else frames


def pan(picture, count, step, height, width):
    """A window that slides over a picture by (dx, dy) a frame, and the truth of a box in it."""
    from PIL import Image

    frames, truth = [], np.zeros((count, height, width), bool)
    for number in range(count):
        x, y = 4 + step[0] * number, 4 + step[1] * number
        window = (x, y, x + width, y + height)
        view = Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR, window)
        frames.append(np.array(view))
        if number:
            truth[number, 20:40, width - 24 - 5 * number % (width - 24) :][:, :20] = True
            frames[-1][truth[number]] = YELLOW
    return np.stack(frames), truth


@functools.cache
def clip(path, count=None, grey=False):
    return np.stack([frame for _, frame in itertools.islice(bgcli.frames(path, grey=grey), count)])


def apply_each(model, frames, *arguments, **named):
    return np.stack([model.apply(frame, *arguments, **named) for frame in frames])


def shake(frames, reach, seed=0):
    """Each frame but the first moved by whole pixels, and the (dy, dx) of each."""
    shifts = np.random.default_rng(seed).integers(-reach, reach + 1, (len(frames), 2))
    shifts[0] = 0
    padded = np.pad(frames, ((0, 0), (reach, reach), (reach, reach), (0, 0)), "reflect")
    height, width = frames.shape[1:3]
    views = (x[reach - dy :, reach - dx :] for x, (dy, dx) in zip(padded, shifts, strict=True))
    return np.stack([view[:height, :width] for view in views]), shifts
