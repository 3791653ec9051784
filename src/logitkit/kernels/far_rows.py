"""The proximal point of softmax rows that lie far out along one direction.

With a coefficient u[k] of that direction for each class, it minimises

    sum_i weights[i] * loss(rest[i] + lengths[i] * u) + sum_k stiffness[k] * (u[k] - target[k])^2 / 2

Each row and class is an exponential wall, which Newton's method sees only once it has run into it. So the
probabilities are unknowns of their own, with log p[i, k] = rest[i, k] + lengths[i] * (u[k] - levels[i]), and the
equations are made linear about them. For long rows this is a primal-dual active-set method, and needs no line search.
"""

import math
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import allocating_kernel, allocating_part, part

_MOST_STEPS = 100
_SETTLED = 1e-8  # in log-odds
_ROUNDING = 2e-15
_LEAST_LOG = -300.0  # so that a row's links never all vanish
_LOG_EPSILON = -36.0


class Bundles(NamedTuple):
    """Rows in order of their direction. Those of direction d are from edges[d] to edges[d + 1]."""

    edges: Ints
    lengths: Floats
    labels: Ints
    weights: Floats


@allocating_part
def _solve_network(links: Floats, few_ties: Floats, many_ties: Floats, few: Floats, many: Floats) -> None:
    """Overwrite the pulls `few` and `many` with the a and b at which they balance the slope of

        sum_ij links[j, i] * (a[i] - b[j])^2 / 2 + few_ties . a^2 / 2 + many_ties . b^2 / 2

    Eliminating a node links its neighbours and passes its tie on to them. No curvature is subtracted, so a link may be
    any number of digits stronger than a tie (Grassmann, Taksar and Heyman 1985).
    """
    size = len(few)
    among, totals = np.zeros((size, size)), np.empty(len(many))
    ties = few_ties.copy()
    for j in range(len(many)):
        totals[j] = many_ties[j]
        for i in range(size):
            totals[j] += links[j, i]
        for i in range(size):
            share = links[j, i] / totals[j]
            ties[i] += share * many_ties[j]
            few[i] += share * many[j]
            for other in range(size):
                among[i, other] += share * links[j, other]
    for i in range(size):
        among[i, i] = ties[i]
        for other in range(i + 1, size):
            among[i, i] += among[i, other]
        for other in range(i + 1, size):
            share = among[i, other] / among[i, i]
            ties[other] += share * ties[i]
            few[other] += share * few[i]
            for third in range(other + 1, size):
                among[other, third] += share * among[i, third]
    for i in range(size - 1, -1, -1):
        for other in range(i + 1, size):
            few[i] += among[i, other] * few[other]
        few[i] /= among[i, i]
    for j in range(len(many)):
        for i in range(size):
            many[j] += links[j, i] * few[i]
        many[j] /= totals[j]


@allocating_part
def _solve_linearised(
    rows: Bundles, first: int, rest: Floats, logs: Floats, target: Floats, stiffness: Floats, u: Floats
) -> Floats:
    """Set `u` and return the levels, with each probability as p * (1 + its log's change) and each row's sum at one."""
    n_rows, n_classes = logs.shape
    links, levels = np.empty((n_rows, n_classes)), np.zeros(n_rows)
    for k in range(n_classes):
        u[k] = stiffness[k] * target[k]
    for i in range(n_rows):
        own, length = rows.labels[first + i], rows.lengths[first + i]
        force = rows.weights[first + i] * length
        for k in range(n_classes):
            chance = math.exp(logs[i, k])
            links[i, k] = force * length * chance
            residual = math.expm1(logs[i, k]) if k == own else chance
            pull = force * (residual + chance * (rest[i, k] - logs[i, k]))
            u[k] -= pull
            levels[i] += pull
    if n_rows <= n_classes:
        _solve_network(links.T.copy(), np.zeros(n_rows), stiffness, levels, u)
    else:
        _solve_network(links, stiffness, np.zeros(n_rows), u, levels)
    return levels


@part
def _log_omega(z: float) -> float:
    """The x with x + exp(x) = z, by Newton's method from above."""
    if z < _LOG_EPSILON:
        return z
    x = z if z < 1 else math.log(z)
    step = 1.0
    while step > _SETTLED:
        power = math.exp(x)
        step = (x + power - z) / (1 + power)
        x -= step
    return x


@part
def _next_log(log: float, score: float, critical: float) -> float:
    """Where a wall is stiffer than its class, its linear forecast of p is the better, and otherwise exp(score) is.

    They are equally stiff at the `critical` probability. This keeps p + critical * log(p) as forecast, which does both.
    """
    forecast = math.exp(log) * (1 + score - log)
    log_critical = math.log(critical)
    return min(max(log_critical + _log_omega(forecast / critical + score - log_critical), _LEAST_LOG), 0.0)


@allocating_kernel
def proximal_points(rows: Bundles, rest: Floats, targets: Floats, stiffness: Floats, logs: Floats, out: Floats) -> None:
    """Each direction's u, in `out`. `rest` is zero at each row's label. The `logs` of p start it, and are updated."""
    for d in range(len(out)):
        first, end, u = rows.edges[d], rows.edges[d + 1], out[d]
        for _ in range(_MOST_STEPS):
            levels = _solve_linearised(rows, first, rest[first:end], logs[first:end], targets[d], stiffness[d], u)
            is_settled = True
            for i in range(first, end):
                length, level = rows.lengths[i], levels[i - first]
                for k in range(len(u)):
                    score = rest[i, k] + length * (u[k] - level)
                    logs[i, k] = _next_log(logs[i, k], score, stiffness[d, k] / (rows.weights[i] * length * length))
                    mismatch = abs(logs[i, k] - max(score, _LEAST_LOG))
                    is_settled &= mismatch <= _SETTLED + _ROUNDING * (abs(length * level) + abs(score))
            if is_settled:
                break
