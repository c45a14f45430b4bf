"""How much each cell of a frame looks like the subject, and where its outline is likely."""

from typing import NamedTuple

from ..image.colour import difference, dot, squared_distance
from ..image.sampling import SIDES, colour_at, mix, value_at
from ..language import Array, Number, Registers, atomic_add, clamp, f32, i8, i32, kernel, sqrt

LEVELS = 16
"""Steps of each channel in a table of colours."""
GUESSED = 5
"""The uncertainty of a plate that was filled in from around."""
CEILING = 2.8
SHADOW_TINT = 0.02
"""The change of hue that a shadow may bring, as a share of the light that it takes."""
SHADOW_TEXTURE = 1.5
WEAK = 0.3
"""What counts of a match that a subject could give too: a shadow, or white on clipped white."""
VOTE_FOR_CHANGE = 9
"""A region stays if one cell in ten differs from the plate, whatever the network says."""
BOND_AT_EDGE, BOND_IN_FLAT, EDGE_HEIGHT = 0.08, 5.0, 8.0


class Cells(NamedTuple):
    """The frame and the fitted plate at the coarse scale."""

    frame: Array
    plate: Array
    uncertainty: Array
    """How far off the plate may be, in levels: 0 where it was seen."""
    person: Array
    """The chance that the network gives each cell."""
    motion: Array
    """1 where the picture changes over the video, and 0 where it stands still."""


class Noise(NamedTuple):
    """The usual distance between frame and plate, in the background."""

    flat: float
    per_contrast: float
    """Edges add this share of their height, through resampling and compression."""


class Thresholds(NamedTuple):
    distance: float
    """The distance, in units of noise, at which a cell is as likely subject as background."""
    darkest_shadow: float
    brightest_shadow: float


class Prior(NamedTuple):
    """What the network's word adds to the evidence. All are 0 when nobody is in view."""

    person: float
    surely_person: float
    background: float
    without_plate: float
    even_if_still: float
    even_if_moving: float
    """Without a plate, the chance from which a cell is a person. Less will do if it moves."""


def plate_share(cells: Cells, y: Number, x: Number) -> Number:
    """How far the plate can be trusted here, from 0 to 1."""
    return 1.0 / (1.0 + (cells.uncertainty[y, x] * (1 / 32)) ** 2)


def contrast_at(plate: Array, y: Number, x: Number) -> Number:
    centre = colour_at(plate, y, x)
    steps = [squared_distance(centre, colour_at(plate, y + dy, x + dx)) for dy, dx in SIDES]
    return sqrt(max(steps))


def variance_at(cells: Cells, noise: Noise, y: Number, x: Number) -> Number:
    edge = contrast_at(cells.plate, y, x) * noise.per_contrast
    return noise.flat**2 + edge**2 + cells.uncertainty[y, x] ** 2


def unexplained(cells: Cells, y: Number, x: Number, light: Number) -> Registers:
    return difference(
        colour_at(cells.frame, y, x), [light * b for b in colour_at(cells.plate, y, x)]
    )


def colour_index(colour: Registers) -> Number:
    blue, green, red = [i32(clamp(value, 0.0, 255.0) * (LEVELS / 256)) for value in colour]
    return (blue * LEVELS + green) * LEVELS + red


@kernel(axes=2, lanes=16)
def sample_noise(y: int, x: int, cells: Cells, changes: Array, step: int, samples: Array) -> None:
    """For every `step`th cell: distance from the plate, contrast, uncertainty, change in time."""
    row, column = y * step, x * step
    colour = colour_at(cells.frame, row, column)
    samples[0, y, x] = sqrt(squared_distance(colour, colour_at(cells.plate, row, column)))
    samples[1, y, x] = contrast_at(cells.plate, row, column)
    samples[2, y, x] = cells.uncertainty[row, column]
    samples[3, y, x] = changes[row, column]


@kernel(axes=2, lanes=16)
def weigh_difference(
    y: int,
    x: int,
    cells: Cells,
    noise: Noise,
    thresholds: Thresholds,
    prior: Prior,
    evidence: Array,
    votes: Array,
) -> None:
    """From -1, the plate itself, through 0 to CEILING, which neither noise nor shadow explains."""
    colour, behind = colour_at(cells.frame, y, x), colour_at(cells.plate, y, x)
    variance = variance_at(cells, noise, y, x)
    plain = sqrt(squared_distance(colour, behind) / variance) / thresholds.distance - 1.0

    power = dot(behind, behind) + 1.0
    light = clamp(
        dot(colour, behind) / power, thresholds.darkest_shadow, thresholds.brightest_shadow
    )
    rest = unexplained(cells, y, x, light)
    # A shadow keeps the plate's texture on at least one side, even at its own edge.
    left, right, above, below = [
        squared_distance(rest, unexplained(cells, y + dy, x + dx, light)) for dy, dx in SIDES
    ]
    misfit = dot(rest, rest) + (min(left, right) + min(above, below)) * SHADOW_TEXTURE
    tint = ((1.0 - light) * SHADOW_TINT) ** 2 * power
    shaded = sqrt(misfit / (variance + tint)) / thresholds.distance - 1.0
    shaded = shaded * WEAK if shaded < 0.0 else shaded

    # What would be a shadow on the wall is grey cloth on a person.
    lean = 2.0 * cells.person[y, x] - 1.0
    found = min(mix(min(plain, shaded), plain, max(lean, 0.0)), CEILING)
    if found < 0.0 and min(*colour, *behind) > 248.0:
        found *= WEAK
    if cells.uncertainty[y, x] == GUESSED:  # the subject was always there, or it were no guess
        found = max(found, 0.1)
    share = plate_share(cells, y, x)
    votes[y, x] = i8(VOTE_FOR_CHANGE) if found > 0.0 or share < 0.5 else -1
    # A flat plate and a flat coat can match by chance; a textured plate cannot.
    sureness = max(5.0 * lean - 4.0, 0.0) * noise.flat**2 / variance
    found += lean * (prior.person if lean > 0.0 else prior.background)
    found += sureness * prior.surely_person
    even = mix(prior.even_if_still, prior.even_if_moving, cells.motion[y, x])
    alone = (cells.person[y, x] - even) * prior.without_plate
    evidence[y, x] = mix(alone, found, share)


@kernel(axes=2, lanes=16)
def weigh_borders(y: int, x: int, frame: Array, plate: Array, below: Array, beside: Array) -> None:
    """A border is cheap along an edge of the frame that the plate lacks (Sun and others, 2006)."""
    colour, behind = colour_at(frame, y, x), colour_at(plate, y, x)
    for costs, (dy, dx) in ((below, (1, 0)), (beside, (0, 1))):
        step = difference(colour_at(frame, y + dy, x + dx), colour)
        known = difference(colour_at(plate, y + dy, x + dx), behind)
        height = min(dot(step, step), squared_distance(step, known))
        costs[y, x] = BOND_AT_EDGE + BOND_IN_FLAT / (1.0 + height / EDGE_HEIGHT**2)


@kernel(axes=3, lanes=16, local_atomics=True)
def count_colours(_: int, y: int, x: int, frame: Array, mask: Array, counts: Array) -> None:
    """Tally every second cell's colour, well inside the mask."""
    row, column = 2 * y, 2 * x
    if all(value_at(mask, row + dy, column + dx) != 0 for dy, dx in SIDES):
        atomic_add(counts, (colour_index(colour_at(frame, row, column)),), 1)


@kernel(axes=2, lanes=16)
def discount_camouflage(
    y: int, x: int, frame: Array, discounts: Array, enclosed: Array, evidence: Array
) -> None:
    """A match with the plate is discounted for a colour that the subject has, twice in a hole."""
    index, found = colour_index(colour_at(frame, y, x)), evidence[y, x]
    discount = discounts[index] ** 2 if enclosed[y, x] != 0 else discounts[index]
    evidence[y, x] = found * discount if found < 0.0 else found


@kernel(axes=2, lanes=16)
def measure_change(y: int, x: int, frame: Array, before: Array, changes: Array) -> None:
    changes[y, x] = sqrt(squared_distance(colour_at(frame, y, x), colour_at(before, y, x)))


@kernel(axes=2, lanes=16)
def follow_frame(
    y: int,
    x: int,
    frame: Array,
    changes: Array,
    noise: float,
    slowest: float,
    rates: Array,
    before: Array,
) -> None:
    """How much of this frame's result to take: little where only noise has changed."""
    change = max(value_at(changes, y + dy, x + dx) for dy, dx in ((0, 0), *SIDES))
    rate = clamp(1.5 * (change / noise - 1.0), slowest, 1.0)
    pairs = zip(colour_at(before, y, x), colour_at(frame, y, x), strict=True)
    for channel, pair in enumerate(pairs):
        before[channel, y, x] = max(mix(*pair, rate), 1e-6)
    rates[y, x] = rate


@kernel(axes=2, lanes=16)
def smooth_evidence(
    y: int, x: int, evidence: Array, remembered: Array, mask: Array, rates: Array
) -> None:
    """Average over time, and lean to the last mask, where the picture stands still."""
    rate = rates[y, x]
    mean = mix(remembered[y, x], evidence[y, x], rate)
    remembered[y, x] = mean if abs(mean) > 1e-6 else 0.0
    evidence[y, x] = mean + (f32(mask[y, x]) * (1 / 255) - 0.5) * (1.0 - rate) * 0.2
