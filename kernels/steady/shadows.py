"""Learns which changes of colour let the background's texture show through: shadow, or light.

Changes are counted in bins of the share of light that is left, and of the change in chroma.
"""

from ..image.colour import dot, flushed, squared_length
from ..language import Array, Number, Registers, atomic_add, clamp, f32, i32, kernel, rint
from .model import BLACK, LASTING_LUMA, gradient, rate_per_frame

LIGHT_BINS, CHROMA_BINS, CHROMA_STEP = 16, 9, 3.0
BINS = 2 * LIGHT_BINS * CHROMA_BINS**2
# The table's rows: the texture that showed and that could have, and the share that this makes.
SHOWN, POSSIBLE, CLARITY, COLOURFUL_CLARITY = range(4)
ROWS = 4
BANDS, ROW_STEP = 16, 2
COLOURFUL = 10.0
COUNT_ONE = 256.0
FLAT = 30.0
"""Squared slopes below this say little about texture."""
FORGETTING = 0.01
PRIOR_WEIGHT = 20.0
# The share of the texture that must show: more in light, where objects often are.
SHADOW_CLARITY, BRIGHT_CLARITY = 0.1, 0.43
SHADOW_STEEPNESS, BRIGHT_STEEPNESS = 7.0, 4.0


def light_bin(light: Number) -> Number:
    folded = light if light < 1 else 2.0 - 1.0 / light
    return clamp(i32(folded * LIGHT_BINS), 0, 2 * LIGHT_BINS - 1)


def bin_of(colour: Registers, expected: Registers, light: Number) -> Number:
    place = light_bin(light)
    for channel in 1, 2:
        steps = i32(rint((colour[channel] - light * expected[channel]) * (1 / CHROMA_STEP)))
        place = place * CHROMA_BINS + clamp(steps + CHROMA_BINS // 2, 0, CHROMA_BINS - 1)
    return place


def in_light(place: Number, light: Number) -> Number:
    """The bin of the same chroma, with another share of the light."""
    return light_bin(light) * CHROMA_BINS**2 + place % CHROMA_BINS**2


def is_tinted(place: Number) -> Number:
    steps = (abs(each % CHROMA_BINS - CHROMA_BINS // 2) for each in (place // CHROMA_BINS, place))
    return max(steps) >= 2


def texture_sample(
    slope: Registers, colour: Registers, model: Array, y: Number, x: Number, unit: Number
) -> Registers:
    """What showed, and what could have. In a shadow the two have the same mean.

    It is the lasting background's texture, since a slow thing leaks its own into the mean. Shade
    shows no more than could, or on a plain floor a mouse's strong edges would outweigh all else.
    """
    light = (colour[0] + BLACK * unit) / (model[y, LASTING_LUMA, x] + BLACK * unit)
    known = tuple(each * min(light, 1.0) for each in gradient(model, y, x, LASTING_LUMA))
    weight = COUNT_ONE / (squared_length(slope) + squared_length(known) + FLAT * unit**2)
    shown, possible = dot(slope, known), squared_length(known)
    return (clamp(shown, -possible, possible) if light < 1 else shown) * weight, possible * weight


def opacity(table: Array, place: Number, expected: Registers, light: Number) -> Number:
    """The evidence that a change of this kind hides the background. Below 0 it does not."""
    needed = BRIGHT_CLARITY if light > 1 else SHADOW_CLARITY
    row = COLOURFUL_CLARITY if squared_length(expected[1:]) > COLOURFUL**2 else CLARITY
    return (needed - table[row, place]) * (BRIGHT_STEEPNESS if light > 1 else SHADOW_STEEPNESS)


@kernel(axes=3, lanes=32, local_atomics=True)
def count_samples(band: int, row: int, x: int, samples: Array, counts: Array, rows: int) -> None:
    """Each band of rows has counts of its own, so that threads do not contend for a bin."""
    y = ROW_STEP * (band * rows + row)
    if y < samples.shape[0]:
        place = samples[y, 0, x]
        if place >= 0:
            for tally in SHOWN, POSSIBLE:
                atomic_add(counts, (band, tally, place), i32(samples[y, 1 + tally, x]))


@kernel(axes=1, lanes=16)
def learn_table(place: int, counts: Array, table: Array, scene: Array) -> None:
    """Until the scene says otherwise, a mild darkening that keeps a hue is a shadow.

    Grey has no hue to keep: there the same darkening may well be an animal on a pale floor.
    """
    sums, rate = [0.0, 0.0], rate_per_frame(FORGETTING, scene)
    for tally in SHOWN, POSSIBLE:
        count = f32(sum(counts[band, tally, place] for band in range(BANDS)))
        total = table[tally, place] * (1.0 - rate) + count * rate * (
            ROW_STEP / (FORGETTING * COUNT_ONE)
        )
        table[tally, place] = sums[tally] = flushed(total)
        for band in range(BANDS):
            counts[band, tally, place] = 0
    light = f32(place // CHROMA_BINS**2) * (1 / LIGHT_BINS)
    prior = clamp((light - 0.55) * 4.0, 0.0, 0.5) if (not is_tinted(place)) & (light < 1) else 0.0
    for row, guess in (CLARITY, 0.0), (COLOURFUL_CLARITY, prior):
        table[row, place] = (sums[SHOWN] + guess * PRIOR_WEIGHT) / (sums[POSSIBLE] + PRIOR_WEIGHT)
