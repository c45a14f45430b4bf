"""The cheapest one-to-one pairing."""

import numpy as np
from numpy.typing import NDArray


def assign(costs: NDArray[np.float64]) -> list[tuple[int, int]]:
    """As many pairs of a row and a column as finite costs allow, at the least total."""
    from scipy.optimize import linear_sum_assignment  # it takes a third of a second

    allowed = np.isfinite(costs)
    forbidding = 2 * min(costs.shape) * (np.abs(costs[allowed]).max(initial=0) + 1)
    rows, columns = linear_sum_assignment(np.where(allowed, costs, forbidding))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return [pair for pair in pairs if allowed[pair]]
