"""Rain and snow."""

import math

import numpy as np

from bgcli.image.blobs import SIGNS, FrameBlobs
from bgcli.kernels.tracking.tables import AREA, BOTTOM, CHANGED, LEFT, RIGHT, TOP
from bgcli.kernels.tracking.tuning import Tuning
from bgcli.tracking.features import Features
from bgcli.tracking.tables import Flags, Rows, Runs, Scene, norms

_COLUMNS = 8  # of the picture, over most of which snow must fall


class RainFilter:
    """Drops near a lamp are thin, bright, steep streaks, and no frame has the last one's.

    They go before they are followed, since their tracks would crowd out a small visitor's.
    """

    def __init__(self, tuning: Tuning) -> None:
        self._tuning, self._rains_until = tuning, -math.inf

    def __call__(self, frame: FrameBlobs, time: float) -> FrameBlobs:
        blobs, tuning = frame.blobs, self._tuning
        if len(blobs) < (1 if time < self._rains_until else 2):
            return frame
        width, height = blobs[:, RIGHT] - blobs[:, LEFT], blobs[:, BOTTOM] - blobs[:, TOP]
        brighter, changed = blobs[:, SIGNS][:, -1], blobs[:, CHANGED] / blobs[:, AREA]
        is_streak = (blobs[:, AREA] < tuning.thin * height**2) & (height > tuning.slight * width)
        is_streak &= np.minimum(brighter, changed) > tuning.mostly
        if np.count_nonzero(is_streak) > 1:
            self._rains_until = time + tuning.pause
        return frame.only(~is_streak) if time < self._rains_until else frame


def find_weather(rows: Rows, tracks: Runs, features: Features, scene: Scene) -> Flags:
    """The rows of flakes and drops: they are small and bright, and many fall all over the picture.

    A swarm goes every way, and traffic keeps to its lanes and is not all bright.
    """
    tuning, moves = scene.tuning, tracks.sum(rows["step"])
    is_speck = ~features.is_large & (features.brighter > tuning.pale)
    flies = (norms(moves) > features.length + scene.slack) & ~features.is_large
    falls = moves[:, 1] > tuning.steep * np.abs(moves[:, 0])
    width, height = (tracks.mean(each) for each in (rows["box"][:, 2:] - rows["box"][:, :2]).T)
    is_streak = features.is_fleeting & (height > tuning.jump * width)
    is_flake = is_speck & ((flies & falls) | is_streak)
    is_falling = _is_falling(rows, tracks, is_flake, flies | is_flake, scene)

    is_direct = features.path < tuning.similar * features.reach
    needed = 2 * tuning.pause + features.returns * ~features.is_straight
    walks = ~falls & is_direct & (features.seconds > needed)
    # A visitor's track may also run on into the drops that it met last.
    is_drop = (rows["brighter"] > tuning.pale) & (
        rows["area"] < tuning.minor * features.area[tracks.index]
    )
    return np.asarray(is_falling[tracks.index] & ((is_speck & ~walks)[tracks.index] | is_drop))


def _is_falling(rows: Rows, tracks: Runs, is_flake: Flags, flies: Flags, scene: Scene) -> Flags:
    """Whether, round the time that each track begins, most of what flies is flakes."""
    spans, span = np.unique(rows["time"][tracks.first] // scene.tuning.looks, return_inverse=True)
    columns = (tracks.mean(rows["centre"][:, 0]) * _COLUMNS / scene.width).astype(int)
    counts = np.zeros((len(spans) + 1, _COLUMNS + 1))
    np.add.at(counts, (span + 1, columns.clip(0, _COLUMNS - 1)), is_flake)
    np.add.at(counts[:, _COLUMNS], span + 1, flies)
    before, after = (counts.cumsum(0)[spans.searchsorted(spans + way)] for way in (-1.5, 1.5))
    flakes, fliers = (after - before)[:, :-1], (after - before)[:, -1]
    is_falling = (flakes.sum(1) >= scene.tuning.flakes) & (2 * flakes.sum(1) > fliers)
    return np.asarray(is_falling & (np.count_nonzero(flakes, axis=1) > 0.7 * _COLUMNS))[span]
