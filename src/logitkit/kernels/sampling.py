"""Drawing a sample of rows, and a centre from a few of them."""

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import kernel

DWARFS = 1e7  # times another cell. Below this, the commonest value is the better centre.
_CLOSE = 1e-3  # of a value: a cell this near shares its leading digits


@kernel
def pick_rows(labels: Ints, weights: Floats, rates: Floats, seed: int, out: Ints) -> int:
    """Write to `out` the rows drawn, each with chance weight * rates[label], and return their number.

    The draw is a hash of the row's number, so that no order or period in the data can line up with it.
    """
    count = 0
    for i in range(labels.size):
        bits = np.uint64(i + (seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        chance = rates[np.uint32(labels[i])] * (weights[i] if weights.size else 1.0)
        if np.int64(bits >> np.uint64(11)) < chance * 2.0**53 and count < out.size:
            out[count] = i
            count += 1
    return count


@kernel
def spread_rows(n_rows: int, weights: Floats, out: Ints) -> None:
    """Cut the rows that have weight into equal runs, and take the middle row of each."""
    counted = n_rows
    for i in range(weights.size):
        counted -= weights[i] == 0.0
    row, passed = 0, 0
    for run in range(out.size):
        out[run] = (2 * run + 1) * counted // (2 * out.size)
        if 0 < counted < n_rows:
            while passed < out[run] or weights[row] == 0.0:
                passed += weights[row] != 0.0
                row += 1
            out[run] = row


@kernel
def unless_fill_value(column: Array, weights: Floats, common: float) -> float:
    """The `common` value, or an ordinary one where that stands for blanks, and as a centre would round the rest away.

    It does if it dwarfs cells that differ among themselves, and no other cell shares its leading digits.
    """
    ordinary, is_varied = np.nan, False
    for i in range(column.size):
        if column[i] == common or (weights.size and weights[i] == 0.0):
            continue
        if abs(column[i] - common) < _CLOSE * abs(common):
            return common
        if abs(column[i]) * DWARFS < abs(common):
            if np.isnan(ordinary):
                ordinary = column[i]
            is_varied |= column[i] != ordinary
    return float(ordinary) if is_varied else common


@kernel
def set_centres(X: Array, weights: Floats, rows: Ints, out: Floats) -> None:
    """The medians of five rows. The lowest and the highest of the first four cannot be one, which leaves three."""
    for j in range(out.size):
        a, b, c, d, e = X[rows[0], j], X[rows[1], j], X[rows[2], j], X[rows[3], j], X[rows[4], j]
        one, other = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
        out[j] = max(min(one, other), min(max(one, other), e))
        is_repeated = (a == out[j]) + (b == out[j]) + (c == out[j]) + (d == out[j]) + (e == out[j]) > 1
        if is_repeated and abs(out[j]) > DWARFS:
            out[j] = unless_fill_value(X[:, j], weights, out[j])
