"""A bounded choice of a video's frames that keeps the rare ones, such as the empty room."""

import numpy as np
from numpy.typing import NDArray

from bgcli.media import Pixels

MOST_FRAMES = 48
LEAST_FRAMES = 12
MOST_BYTES = 400 << 20
SAMPLES = 2500
CHANGED = 16
"""Levels by which a sample must differ to count."""


class Keyframes:
    """When it is full, the two frames that are most alike become one."""

    def __init__(self, height: int, width: int) -> None:
        shape, pixels = (height, width), height * width
        self.capacity = min(max(MOST_BYTES // (3 * pixels), LEAST_FRAMES), MOST_FRAMES)
        self.step = min(max(int((pixels / SAMPLES) ** 0.5), 1), *shape)
        self.frames: list[Pixels] = []
        self.counts = np.zeros(self.capacity)
        """How many frames of the video each one stands for."""
        self.numbers = np.zeros(self.capacity)
        self.distances = np.full((self.capacity, self.capacity), np.inf)
        grid = (len(range(self.step // 2, side, self.step)) for side in shape)
        self._samples = np.zeros((self.capacity, 3, *grid), np.uint8)
        self.seen = 0

    def add(self, frame: Pixels) -> None:
        self.seen += 1
        every = slice(self.step // 2, None, self.step)
        samples = np.ascontiguousarray(frame[every, every].transpose(2, 0, 1))
        distances = self._distances_to(samples)
        if len(self.frames) < self.capacity:
            place = len(self.frames)
            self.frames.append(frame.copy())
        elif distances.min() <= self.distances.min():
            self.counts[distances.argmin()] += 1
            return
        else:
            pair = divmod(int(self.distances.argmin()), self.capacity)
            place, stays = sorted(pair, key=lambda each: self.counts[each])
            self.counts[stays] += self.counts[place]
            self.frames[place][...] = frame
        distances[place] = np.inf
        self.distances[place] = self.distances[:, place] = distances
        self._samples[place], self.counts[place], self.numbers[place] = samples, 1, self.seen

    def most_typical(self) -> int:
        distances = np.where(np.isfinite(self.distances), self.distances, 0)
        return int((distances @ self.counts)[: len(self.frames)].argmin())

    def _distances_to(self, samples: Pixels) -> NDArray[np.float64]:
        change = np.maximum(self._samples, samples) - np.minimum(self._samples, samples)
        changed = change.max(axis=1).reshape(self.capacity, -1) > CHANGED
        counts = np.bitwise_count(np.packbits(changed, axis=1)).sum(axis=1)
        # Among frames that look the same, those far apart in time are kept.
        distances: NDArray[np.float64] = counts + 1 - 1 / (1 + self.seen - self.numbers)
        distances[len(self.frames) :] = np.inf
        return distances
