"""Counting codes, and comparing the counts."""

from ..language import Array, atomic_add, i32, kernel


@kernel(axes=3, lanes=16)
def join_levels(
    t: int, y: int, x: int, codes: Array, values: Array, edges: Array, joint: Array
) -> None:
    """Split each code by how many of its image's `edges` the value at that place reaches."""
    value = values[t, y, x]
    level = 0
    for edge in range(edges.shape[1]):
        level += i32(value >= edges[t, edge])
    joint[t, y, x] = i32(codes[t, y, x]) * (edges.shape[1] + 1) + level


@kernel(axes=3, lanes=1, local_atomics=True)
def count_codes(
    t: int, y: int, x: int, codes: Array, row_starts: Array, column_starts: Array, counts: Array
) -> None:
    """A block's histogram begins at the sum of its row's and its column's start."""
    atomic_add(counts, (t, row_starts[y] + column_starts[x] + i32(codes[t, y, x])), 1)


@kernel(axes=2, lanes=64)
def chi_square(query: int, known: int, queries: Array, knowns: Array, distances: Array) -> None:
    """Σ (q - k)² / (q + k), for `queries[query, bin]` and `knowns[bin, known]`."""
    total = 0.0
    for place in range(queries.shape[1]):
        ours, theirs = queries[query, place], knowns[place, known]
        if ours > 0:
            total += (ours - theirs) ** 2 / (ours + theirs)
        else:
            total += theirs
    distances[query, known] = total


@kernel(axes=2, lanes=64)
def weighted_sums(row: int, column: int, values: Array, weights: Array, sums: Array) -> None:
    """The matrix product, added up in one order on every device."""
    total = 0.0
    for place in range(values.shape[1]):
        total += values[row, place] * weights[place, column]
    sums[row, column] = total
