"""The frames that a benchmark runs on."""

import itertools

import numpy as np
from numpy.typing import NDArray

from bgcli.media import Name, Pixels, frames, resize

MOST_BYTES = 3 << 29
NOISE = 2.0
MOVERS = 6


def generate(width: int, height: int, count: int) -> Pixels:
    """A textured scene with sensor noise, a shimmering band and moving boxes.

    Clean, still frames would flatter every model: each pixel would need one mode or sample.
    """
    random = np.random.default_rng(0)
    count = _affordable(count, width * height * 3)

    def texture(grain: int) -> NDArray[np.int16]:
        coarse = random.integers(0, 256, (height // grain + 2, width // grain + 2, 3), np.uint8)
        return np.asarray(resize(coarse, width, height), np.int16) - 128

    scene = 120 + texture(96) // 2 + texture(6) // 6
    paint = 128 + texture(24)
    noise = np.rint(random.normal(0, NOISE, 2 * scene.size)).astype(np.int16)
    places, speeds = random.random((MOVERS, 2)), random.normal(0, 0.005, (MOVERS, 2))
    band = slice(height * 5 // 6, height)
    result = np.empty((count, height, width, 3), np.uint8)
    for number in range(count):
        picture = scene.copy()
        picture[band] = np.roll(scene[band], round(4 * np.sin(number / 3)), axis=1)
        for top, left in ((places + number * speeds) % 1 * (height, width)).astype(int):
            box = picture[top : top + height // 7, left : left + width // 12]
            box[...] = paint[: box.shape[0], : box.shape[1]]
        start = random.integers(scene.size)
        result[number] = (picture + noise[start : start + scene.size].reshape(scene.shape)).clip(
            0, 255
        )
    return result


def read(source: Name, count: int) -> Pixels:
    """The first frames of a video."""
    pictures = (frame for _, frame in frames(source))
    first = next(pictures)
    wanted = _affordable(count, first.size)
    return np.fromiter(
        itertools.islice(itertools.chain([first], pictures), wanted),
        np.dtype((np.uint8, first.shape)),
    )


def _affordable(count: int, frame_bytes: int) -> int:
    return max(min(count, MOST_BYTES // frame_bytes), 2)


def stretch(footage: Pixels, start: int, count: int) -> Pixels:
    """Frames from `start` on. Short footage plays back and forth, so that it has no cut."""
    if start + count <= len(footage):
        return footage[start : start + count]
    last = max(len(footage) - 1, 1)
    return footage[(last - abs(np.arange(start, start + count) % (2 * last) - last)) % len(footage)]
