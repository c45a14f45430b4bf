"""Optimal pairings and paths, by SciPy. It takes a third of a second to import, so that waits."""

from functools import cache
from importlib import import_module

import numpy as np
from numpy.typing import NDArray

from bgcli.tracking.tables import Flags, Indices, Numbers

_FEW = 100  # pairs; of more, the obvious ones are taken first
_DENSE = 200**2  # entries; a larger problem is solved as a sparse one
_RESOLUTION = 1e6  # the sparse solver needs whole numbers to be sure of ending


@cache
def load_solvers() -> None:
    """For a caller that would rather wait now than in mid-run."""
    import_module("scipy.optimize")


def assign(costs: NDArray[np.float64]) -> list[tuple[int, int]]:
    """As many pairs of a row and a column as finite costs allow, at the least total."""
    from scipy.optimize import linear_sum_assignment

    allowed = np.isfinite(costs)
    forbidding = 2 * min(costs.shape) * (np.abs(costs[allowed]).max(initial=0) + 1)
    rows, columns = linear_sum_assignment(np.where(allowed, costs, forbidding))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return [pair for pair in pairs if allowed[pair]]


def match(rows: Indices, columns: Indices, gains: Numbers) -> Flags:
    """Which of these distinct pairs, each with a positive gain, make the best matching."""
    if len(rows) > _FEW and (is_sure := _dominant(rows, columns, gains)).any():
        is_open = ~(np.isin(rows, rows[is_sure]) | np.isin(columns, columns[is_sure]))
        rows, columns = (
            np.unique(each[is_open], return_inverse=True)[1] for each in (rows, columns)
        )
        is_sure[is_open] = _solve(rows, columns, gains[is_open])
        return is_sure
    return _solve(rows, columns, gains)


def _dominant(rows: Indices, columns: Indices, gains: Numbers) -> Flags:
    """A pair that gains more than all its rivals together is in every best matching."""
    rivals = sum(np.bincount(each, gains)[each] - gains for each in (rows, columns))
    return np.greater(gains, rivals + 1e-4)


def _solve(rows: Indices, columns: Indices, gains: Numbers) -> Flags:
    height, width = int(rows.max(initial=0)) + 1, int(columns.max(initial=0)) + 1
    partners = np.full(height, -1)
    if len(rows) < 2:
        partners[rows] = columns
    elif height * width <= _DENSE:
        from scipy.optimize import linear_sum_assignment

        costs = np.zeros((height, width))
        costs[rows, columns] = -gains
        chosen_rows, chosen_columns = linear_sum_assignment(costs)
        partners[chosen_rows] = chosen_columns
    else:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import min_weight_full_bipartite_matching

        own = np.arange(height)  # each row has a column of its own, for going without
        weights = np.concatenate([-np.ceil(gains * _RESOLUTION), np.zeros(height)]) - 1
        places = np.concatenate([rows, own]), np.concatenate([columns, width + own])
        graph = csr_array((weights, tuple(each.astype(np.int32) for each in places)))
        partners = min_weight_full_bipartite_matching(graph)[1]
    return np.asarray(np.equal(partners[rows], columns))


def best_paths(
    rewards: Numbers, entries: Numbers, tails: Indices, heads: Indices, costs: Numbers, count: int
) -> tuple[Flags, Flags]:
    """The nodes and the edges of at most `count` paths that share no node, at the least cost.

    A path earns its nodes' `rewards`, and pays for its edges and for the entry of its first node.
    It is a minimum-cost flow (Zhang, Li and Nevatia, 2008), so the simplex method finds it whole.
    """
    from scipy.optimize import linprog
    from scipy.sparse import block_array, coo_array, eye_array

    nodes, edges = len(rewards), np.arange(len(costs))
    leaving, entering = (
        coo_array((np.ones(len(edges)), (ends, edges)), (nodes, len(edges)))
        for ends in (tails, heads)
    )
    one = eye_array(nodes)
    # The unknowns are the edges, and then the entries. A node is used once, and left only if used.
    limits = block_array(
        [[entering, one], [leaving - entering, -one], [None, coo_array(np.ones((1, nodes)))]]
    )
    bounds = np.concatenate([np.ones(nodes), np.zeros(nodes), [count]])
    prices = np.concatenate([costs - rewards[heads], entries - rewards])
    chosen = linprog(prices, limits, bounds, bounds=(0, 1), method="highs-ds").x > 0.5
    is_linked, is_used = chosen[: len(edges)], chosen[len(edges) :]
    is_used[heads[is_linked]] = True
    return is_used, is_linked
