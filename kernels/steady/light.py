"""Compares small patches of the frame with the model, and fits the change of light to them."""

from ..image.colour import dot, squared_length
from ..language import Array, Number, Registers, atomic_add, clamp, f32, i32, i64, kernel, sqrt
from .model import BLACK, COVARIANCE, SCORE, TEXTURE_VARIANCE, field_at, gradient

PATCH_ROWS, PATCH_COLUMNS = 15, 20
PATCHES = PATCH_ROWS * PATCH_COLUMNS
PATCH_PIXELS = tuple((dy, dx) for dy in (-1, 1) for dx in (-1, 0, 1))
CONTRAST_REACH = 4

# A patch's fields, each a mean over its pixels.
SEEN, KNOWN = 0, 3
"""The frame's colour and the model's."""
COVERED, LUMA_VARIANCE, SLOPE_VARIANCE, SQUARED_CONTRAST = range(6, 10)
SEEN_SLOPE, KNOWN_SLOPE, SHARED_SLOPE = range(10, 13)
"""The squared gradients of frame and model, and their product."""
PATCH_FIELDS = 13

EDGE, EDGE_CORRELATION = 8.0, 0.5
CLIPPED = 245.0
ROUNDS = 6
FIT_SUMS = 8
SUM_ONE = 4096.0
NO_CHANGE = 1.0, 0.0, 0.0, 0.0


@kernel(axes=1, lanes=1)
def sample_patches(patch: int, frame: Array, model: Array, patches: Array) -> None:
    top = (2 * (patch // PATCH_COLUMNS) + 1) * frame.shape[0] // (2 * PATCH_ROWS)
    left = (2 * (patch % PATCH_COLUMNS) + 1) * frame.shape[2] // (2 * PATCH_COLUMNS)
    totals = [0.0 for _ in range(PATCH_FIELDS)]
    for dy, dx in PATCH_PIXELS:
        y, x = clamp(top + dy, 0, frame.shape[0] - 1), clamp(left + dx, 0, frame.shape[2] - 1)
        for channel in range(3):
            totals[SEEN + channel] += frame[y, channel, x]
            totals[KNOWN + channel] += model[y, channel, x]
        totals[COVERED] += f32(model[y, SCORE, x] > 0)
        totals[LUMA_VARIANCE] += model[y, COVARIANCE, x]
        totals[SLOPE_VARIANCE] += model[y, TEXTURE_VARIANCE, x]
        far = field_at(model, y + CONTRAST_REACH * dy, 0, x + 2 * CONTRAST_REACH * dx)
        totals[SQUARED_CONTRAST] += (far - model[y, 0, x]) ** 2
        seen, known = gradient(frame, y, x), gradient(model, y, x)
        totals[SEEN_SLOPE] += squared_length(seen)
        totals[KNOWN_SLOPE] += squared_length(known)
        totals[SHARED_SLOPE] += dot(seen, known)
    for field, total in enumerate(totals):
        patches[field, patch] = total * (1 / len(PATCH_PIXELS))


def patch_colour(patches: Array, first: Number, patch: Number) -> Registers:
    return tuple(patches[first + channel, patch] for channel in range(3))


def edge_of(patches: Array, patch: Number) -> tuple[Number, Number]:
    """Whether the background has a steady edge in a patch, and whether the frame has lost it."""
    seen, known, shared = (patches[each, patch] for each in (SEEN_SLOPE, KNOWN_SLOPE, SHARED_SLOPE))
    has_edge = (known > EDGE**2 + 2.0 * patches[SLOPE_VARIANCE, patch]) & (
        patches[SEEN, patch] < CLIPPED
    )
    return has_edge, has_edge & (shared <= EDGE_CORRELATION * sqrt(seen * known))


def fitted_light(sums: Array, rounds: Number) -> tuple[Registers, Number]:
    """The gain, offset and tints after so many rounds, and the miss that still counts as a fit."""
    row = max(rounds - 1, 0)
    weight = f32(sums[row, 0])
    known, seen, square, product, miss, extra_u, extra_v = (
        f32(sums[row, n]) / max(weight, 1.0) for n in range(1, FIT_SUMS)
    )
    # A flat scene cannot tell gain from offset, and then it is all gain.
    ratio = (seen + BLACK) / (known + BLACK)
    slope = (product - known * seen + 50.0 * ratio) / (max(square - known**2, 0.0) + 50.0)
    gain = clamp(slope, 0.4, 2.5)
    fit = gain, seen - gain * known, extra_u / (known + BLACK), extra_v / (known + BLACK)
    is_fitted = (rounds > 0) & (weight > 0)
    light = tuple(ours if is_fitted else same for ours, same in zip(fit, NO_CHANGE, strict=True))
    return light, 2.0 * miss + 1.0 if is_fitted else 1000.0


@kernel(axes=1, lanes=16)
def fit_light(patch: int, patches: Array, earlier: Array, sums: Array, rounds: int) -> None:
    """One round of reweighted least squares for luma = gain * model + offset, and a tint."""
    (gain, offset, _, _), spread = fitted_light(earlier, rounds)
    seen, seen_u, seen_v = patch_colour(patches, SEEN, patch)
    known, known_u, known_v = patch_colour(patches, KNOWN, patch)
    miss = abs(seen - min(gain * known + offset, 255.0))
    trust = 1.0 if patches[COVERED, patch] == 0 else 0.05
    trust *= 1.0 if max(seen, known) < CLIPPED else 0.05
    trust *= 0.05 if edge_of(patches, patch)[1] else 1.0
    weight = SUM_ONE * trust * (spread**2 / (spread**2 + miss**2)) ** 2
    weight = f32(i32(weight))  # so that all the sums have the very same weights
    tints = seen_u - gain * known_u, seen_v - gain * known_v
    for n, term in enumerate((1.0, known, seen, known**2, known * seen, miss, *tints)):
        atomic_add(sums, n, i64(i32(weight * term)))
