"""How far each frame's time departs from the source's usual rate, as when a recorder idles."""

import numpy as np
from numpy.typing import NDArray

_JITTER = 2.5  # a step within this factor of the usual one counts as usual
_LONGEST = 1.0  # seconds; a longer pause tells the model nothing more
_SHORTEST = 1 / 60


class Pace:
    def __init__(self) -> None:
        self._last: float | None = None

    def of(self, times: NDArray[np.float64], interval: float, thinned: float) -> list[float]:
        """Each frame's step over the usual one. Powers of two keep most neighbours alike.

        Where frames are skimmed only at times, `thinned` is a second usual step.
        """
        steps = np.diff(times, prepend=times[0] - interval if self._last is None else self._last)
        self._last = float(times[-1])
        paces = steps.clip(min(_SHORTEST, interval), max(_LONGEST, interval)) / interval
        usual = np.where(paces > 1.5, max(thinned / interval, 1.0), 1.0)
        is_usual = (paces < _JITTER * usual) & (paces * _JITTER > 1)
        return list(np.where(is_usual, usual, 2 ** np.rint(np.log2(paces))).tolist())
