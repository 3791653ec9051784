"""Coordinate ascent on the dual of a ridge with two classes, a row at a time.

Each row has a *doubt* a, the probability that it gives its wrong class. The coefficients are X'(w s a) / l2, where s is
the label's sign, and at the optimum each doubt is logistic(-s * score).
"""

import math

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel, part
from logitkit.kernels.sparse import Values, entry_value, row_dot

ROWS_IN_A_RUN = 4  # neighbours share cache lines, and a few of them in order do not slow the ascent


@part
def _best_doubt(doubt: float, margin: float, reach: float) -> float:
    """Solve margin + reach * (a - doubt) + log(a / (1 - a)) = 0, where a unit of doubt moves the row by `reach`.

    Newton's method works on log(a), in which that is convex. A root above a half is found mirrored.
    """
    without_row = margin - reach * doubt
    is_mirrored = without_row + 0.5 * reach < 0.0
    if is_mirrored:
        without_row, doubt = -without_row - reach, 1.0 - doubt
    a = min(max(doubt, 1e-100), 0.5)
    for _ in range(100):
        excess = without_row + reach * a + math.log(a / (1.0 - a))
        step = excess / (reach * a + 1.0 / (1.0 - a))  # as a share of a
        if abs(step) < 0.2:  # the next visit will add about its square
            a *= 1.0 - step + 0.5 * step * step
            break
        # The linear term alone would make up for the excess at a - excess / reach, so the root is no further.
        a = min(a * math.exp(min(-step, 230.0)), a + abs(excess) / reach, 0.5)
        if a <= 1e-100:
            break
    return 1.0 - a if is_mirrored else a


@kernel
def row_lengths(values: Values, indices: Ints, starts: Ints, inverse_l2: Floats, out: Floats) -> None:
    """out[i] = sum(x^2 / l2) over row i's entries."""
    for i in range(out.size):
        total = 0.0
        for entry in range(starts[i], starts[i + 1]):
            total += entry_value(values, entry) ** 2 * inverse_l2[indices[entry]]
        out[i] = total


@kernel
def ascend(
    values: Values,
    indices: Ints,
    starts: Ints,
    runs: Ints,
    run_length: int,
    rows: Floats,
    inverse_l2: Floats,
    coef: Floats,
    intercept: float,
    intercept_give: float,
) -> float:
    """Visit `run_length` rows from each of `runs` on, update `coef` and their doubts, and return the intercept.

    `rows` has, for each row, its doubt, sign times weight, offset and length. The intercept moves as a coefficient
    whose 1 / l2 is `intercept_give`.
    """
    for first in runs:
        for i in range(first, min(first + run_length, len(rows))):
            doubt, signed_weight = rows[i, 0], rows[i, 1]
            if signed_weight == 0.0:
                continue
            score = row_dot(values, indices, starts[i], starts[i + 1], coef) + intercept + rows[i, 2]
            reach = abs(signed_weight) * (rows[i, 3] + intercept_give)
            rows[i, 0] = _best_doubt(doubt, score if signed_weight > 0.0 else -score, reach)
            push = signed_weight * (rows[i, 0] - doubt)
            if abs(rows[i, 0] - doubt) * reach < 1e-12:
                rows[i, 0] = doubt
                continue
            intercept += push * intercept_give
            for entry in range(starts[i], starts[i + 1]):
                j = np.uintp(indices[entry])
                coef[j] += push * entry_value(values, entry) * inverse_l2[j]
    return intercept
