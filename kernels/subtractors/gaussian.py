"""One running Gaussian for each pixel (Wren and others, 1997), which learns only background."""

from typing import NamedTuple

from ..image.colour import difference, flushed, load_colour, squared_length
from ..image.labels import label
from ..language import Array, Constant, Pixels, Tiles, clamp, f32, kernel
from .read_ahead import read_ahead


class Settings(NamedTuple):
    var_threshold: float
    var_init: float
    var_min: float
    var_max: float
    absorb_after: float


@kernel(axes=1, lanes=32)
def gaussian(
    pixel: int,
    frames: Pixels,
    masks: Array,
    state: Tiles,
    rates: Array,
    settings: Settings,
    learning: Constant,
) -> None:
    """The state is the mean colour, the variance (0 before the first frame) and a streak."""
    channels = frames.shape[2]
    mean = [state[pixel, channel] for channel in range(channels)]
    variance, streak = state[pixel, channels], state[pixel, channels + 1]
    for t in range(frames.shape[0]):
        read_ahead(frames, t, pixel, ())
        colour = load_colour(frames, (t, pixel), f32)
        offset = difference(colour, mean)
        distance = squared_length(offset) * (1 / channels)
        is_foreground = distance > settings.var_threshold * variance
        masks[t, pixel] = label(is_foreground)
        if learning:
            # A ghost never matches again, so a pixel that stays foreground starts anew.
            streak = streak + 1.0 if is_foreground else 0.0
            restarts = (streak >= settings.absorb_after) | (variance == 0)
            rate = 1.0 if restarts else 0.0 if is_foreground else rates[t]
            for channel, step in enumerate(offset):
                mean[channel] = flushed(mean[channel] + rate * step)
            variance = clamp(
                variance + rate * (distance - variance), settings.var_min, settings.var_max
            )
            if restarts:
                variance, streak = settings.var_init, 0.0
    if learning:
        for field, value in enumerate((*mean, variance, streak)):
            state[pixel, field] = value
