"""Fills the gaps in a picture from its smaller copies: push-pull (Gortler and others, 1996)."""

from ..image.colour import COLOURS
from ..image.sampling import colour_at, mix
from ..language import Array, kernel

WEIGHT = 3
"""The plane after the colours, in pictures whose colours are multiplied by a weight."""


@kernel(axes=2, lanes=16)
def pull(y: int, x: int, fine: Array, coarse: Array, trust: float) -> None:
    """Turn weighted colours into colours, taking from the filled half size where weight lacks.

    The grid has the rows of `fine` and the columns of `coarse`. A weight of 1 / `trust` suffices.
    """
    rows = y // 2, y // 2 + (y % 2) * 2 - 1
    columns = [
        [
            mix(a, b, 0.25)
            for a, b in zip(
                colour_at(coarse, rows[0], x + step),
                colour_at(coarse, rows[1], x + step),
                strict=True,
            )
        ]
        for step in (-1, 0, 1)
    ]
    pair = [colour_at(fine, y, 2 * x + across) for across in (0, 1)]
    for across in (0, 1):
        column = 2 * x + across
        if column < fine.shape[2]:
            weight = fine[WEIGHT, y, column]
            own = min(weight * trust, 1.0)
            scale = own / max(weight, 1e-12)
            for channel in COLOURS:
                around = mix(columns[1][channel], columns[2 * across][channel], 0.25)
                fine[channel, y, column] = pair[across][channel] * scale + around * (1.0 - own)
