"""The vector arithmetic of a quasi-Newton step, which on thin data would otherwise cost more than the pass."""

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import kernel


@kernel
def first_loop(moves: Floats, changes: Floats, newest_first: Ints, vector: Floats, terms: Floats) -> None:
    """L-BFGS's first loop. Leaves each pair's curvature in terms[0], zero if unusable, and its share in terms[1]."""
    for pair in newest_first:
        curvature, along = 0.0, 0.0
        for j in range(vector.size):
            curvature += moves[pair, j] * changes[pair, j]
            along += moves[pair, j] * vector[j]
        terms[0, pair] = curvature if curvature > 1e-200 else 0.0
        terms[1, pair] = share = along / curvature if curvature > 1e-200 else 0.0
        for j in range(vector.size):
            vector[j] -= share * changes[pair, j]


@kernel
def second_loop(moves: Floats, changes: Floats, newest_first: Ints, vector: Floats, terms: Floats) -> None:
    for pair in newest_first[::-1]:
        along = 0.0
        for j in range(vector.size):
            along += changes[pair, j] * vector[j]
        share = terms[1, pair] - along / terms[0, pair] if terms[0, pair] else 0.0
        for j in range(vector.size):
            vector[j] += share * moves[pair, j]


@kernel
def solve_centred(slope: Floats, inverse: Floats, means: Floats, inverse_weights: Floats, out: Floats) -> None:
    """Solve with a Hessian that is diagonal once its columns are centred by `means`."""
    last = means.shape[1]
    for k in range(means.shape[0]):
        imbalance, shift = slope[k, last], 0.0
        for j in range(last):
            value = (slope[k, j] - means[k, j] * imbalance) * inverse[k, j]
            out[k, j] = value
            shift += means[k, j] * value
        out[k, last] = imbalance * inverse_weights[k, 0] - shift
