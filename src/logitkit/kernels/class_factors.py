"""A quadratic for each class of a softmax, each with its own `active_set` factor, which lasts from move to move.

Vectors hold the classes' coefficients end to end. Every kernel works on the classes from `first` up to `end`.
"""

from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Array, Bools, Floats, Ints
from logitkit.kernels import active_set
from logitkit.kernels.compile import allocating_kernel, allocating_part
from logitkit.kernels.triangular import leading_dot, solve, solve_transposed


class ClassFactors(NamedTuple):
    starts: Ints  # of each class's coefficients
    cell_starts: Ints  # and of its two squares
    matrices: Array  # in float32, with a unit diagonal
    uppers: Floats
    supports: Ints
    sizes: Ints  # of the factors

    @classmethod
    def of_sizes(cls, counts: Ints) -> "ClassFactors":
        """With empty factors, and matrices that are still to be filled in."""
        starts, cell_starts = np.append(0, np.cumsum(counts)), np.append(0, np.cumsum(counts**2))
        matrices, uppers = np.empty(cell_starts[-1], np.float32), np.empty(cell_starts[-1])
        return cls(starts, cell_starts, matrices, uppers, np.empty(starts[-1], np.intp), np.zeros(len(counts), np.intp))


@allocating_part
def _of_class(factors: ClassFactors, k: int) -> Any:
    """Its matrix, its factor and that factor's support."""
    count = factors.starts[k + 1] - factors.starts[k]
    matrix = factors.matrices[factors.cell_starts[k] : factors.cell_starts[k + 1]].reshape(count, count)
    upper = factors.uppers[factors.cell_starts[k] : factors.cell_starts[k + 1]].reshape(count, count)
    return matrix, upper, factors.supports[factors.starts[k] : factors.starts[k + 1]]


@allocating_kernel
def follow_each(factors: ClassFactors, first: int, end: int, is_movable: Bools) -> None:
    """Update the factors to these coefficients. One that fails is left empty."""
    for k in range(first, end):
        matrix, upper, support = _of_class(factors, k)
        edges, room = np.empty((2, support.size)), np.empty((2, support.size))
        for j in range(support.size):
            edges[0, j], edges[1, j] = 0.0, is_movable[factors.starts[k] + j]
        factors.sizes[k] = max(active_set.follow(upper, support, factors.sizes[k], matrix, 0.0, edges, np.inf, room), 0)


@allocating_kernel
def solve_each(factors: ClassFactors, first: int, end: int, vector: Floats) -> None:
    """In place. Coefficients outside the factors stay as they are, as under the unit diagonal alone."""
    for k in range(first, end):
        _, upper, support = _of_class(factors, k)
        own, size = vector[factors.starts[k] : factors.starts[k + 1]], factors.sizes[k]
        ordered = np.empty(size)
        for i in range(size):
            ordered[i] = own[support[i]]
        solve_transposed(upper, size, ordered)
        solve(upper, size, ordered)
        for i in range(size):
            own[support[i]] = ordered[i]


@allocating_kernel
def minimise_each(
    factors: ClassFactors, first: int, end: int, given: Floats, limits: Floats | None, rounds: int, out: Floats
) -> None:
    """At most `rounds` of the active-set method on each class's lasso.

    `given` has the start, a slope, l1, and the move from the start to where the quadratic has that slope.
    """
    for k in range(first, end):
        matrix, upper, support = _of_class(factors, k)
        at, count = factors.starts[k], support.size
        x, move = out[at : at + count], given[3][at : at + count]
        terms, here = np.empty((3, count)), np.empty(count)
        for j in range(count):
            terms[0, j] = x[j] = given[0, at + j]
            terms[1, j] = here[j] = given[1, at + j] - leading_dot(matrix[j], move, count)
            terms[2, j] = given[2, at + j]
        size = factors.sizes[k]
        if limits is None:
            size, _, _ = active_set.minimise(upper, support, size, matrix, None, terms, x, here, rounds)
        else:
            own_limits = limits[:, at : at + count].copy()
            size, _, _ = active_set.minimise(upper, support, size, matrix, own_limits, terms, x, here, rounds)
        factors.sizes[k] = max(size, 0)
