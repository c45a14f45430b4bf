"""Deep and float data as 8 bits: which range of values a recording uses, and the scaling."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import UsageError
from bgcli.media.pixels import Pixels

Values = NDArray[Any]  # (H, W) or (H, W, 3), of any number type

_SAMPLED = 1 << 15  # values of each frame
_NOISE_LEVELS = 1.5  # the most that noise is amplified to, which is what 8-bit cameras have


class ValueRange(NamedTuple):
    """The stored values that become 0 and 255."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.10g},{self.high:.10g}"

    def to_bytes(self, values: Values) -> Pixels:
        """Values beyond the range saturate, and NaN is black."""
        with np.errstate(all="ignore"):
            scaled = np.subtract(values, self.low, dtype=np.result_type(values, np.float32))
            scaled *= 255 / (self.high - self.low)
        levels: Pixels = np.fmin(np.fmax(scaled + 0.5, 0), 255).astype(np.uint8)
        return levels


# "auto" is the range that the data uses. "stored" is that of its number type, as labels need.
RangeChoice = ValueRange | Literal["auto", "stored"]


def parse_range(value: Any, name: str) -> ValueRange:
    """From "2700,3100", or from two numbers."""
    try:
        low, high = map(float, value.split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        low = high = 0.0
    if not 0 < high - low < np.inf:
        raise UsageError(f"{name} must be LOW,HIGH, such as 2700,3100; got {value!r:.80}")
    return ValueRange(low, high)


def places_to_sample(count: int, pixels: int) -> list[int]:
    """Frames spread over a recording. Of large frames, fewer will do."""
    wanted = min(max((1 << 25) // pixels, 12), 64)
    return sorted({round(place) for place in np.linspace(0, max(0, count - 1), wanted)})


def choose_range(
    frames: Iterable[Values], choice: RangeChoice, bits: int = 16, whole: bool = True
) -> ValueRange:
    """The range for a recording, from some of its frames.

    `bits` is the depth of its whole numbers. Unless the frames come from the `whole` recording,
    room is left for what may come later.
    """
    if isinstance(choice, ValueRange):
        return choice
    samples = [_thinned(frame) for frame in frames] or [np.zeros((1, 1))]
    values = np.concatenate([sample.ravel() for sample in samples])
    is_float = values.dtype.kind == "f"
    values = values[np.isfinite(values)].astype(np.float64)
    if not values.size:
        return ValueRange(0, 1)
    least, low, high, most = np.percentile(values, [0, 1, 99, 100]).tolist()
    top = 1 if is_float and most <= 1 else 255 if most <= 255 else 2**bits - 1
    if choice == "stored" or (least >= 0 and most <= top and high - low > top / 2):
        return ValueRange(0, top)
    # A few hot or dead pixels, or a flame, must not squeeze the scene into a few levels.
    room = (high - low) / 2
    low, high = low - room, high + room
    if whole:
        low, high = max(least, low), min(most, high)
    noise = max(_noise(samples), 0.0 if is_float else 0.5)
    width = max(high - low, 255 * noise / _NOISE_LEVELS) or most - least or abs(most) or 1.0
    low = (low + high - width) / 2
    low = max(low, 0.0) if least >= 0 else low
    digits = 2 - int(np.floor(np.log10(width))) if is_float else 0  # so that it can be typed
    return ValueRange(round(low, digits), round(low + width, digits))


def _thinned(frame: Values) -> Values:
    step = max(1, round((frame.size / _SAMPLED) ** 0.5))
    return frame[::step, ::step].copy()


def _noise(samples: Sequence[Values]) -> float:
    """Its standard deviation, from the fine grain of the change between frames far apart.

    Neighbours in time would hide it, since cameras smooth or repeat frames.
    """
    spreads = []
    for early, late in zip(samples, samples[max(1, len(samples) // 2) :], strict=False):
        if early.shape == late.shape:
            with np.errstate(invalid="ignore"):
                grain = np.abs(np.diff(late.astype(np.float64) - early, axis=1))
            if (known := grain[np.isfinite(grain)]).size:
                spreads.append(np.percentile(known, 75) / 2.3)  # as for a normal distribution
    return float(np.median(spreads)) if spreads else 0.0
