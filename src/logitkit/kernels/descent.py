"""Steps of stochastic, mini-batch and batch descent.

A step is `w = shrink(decay * w + drift - step * (the batch's mean gradient), cut)`. `decay` comes from the L2
penalty's gradient, and `cut` is the L1 penalty's soft threshold. With an `anchor` (each row's residual at the start of
the epoch), a row's gradient is taken relative to it and `drift` is `-step` times the mean gradient there. That is
SVRG: the same expected step, with noise that vanishes at the optimum. Without an anchor, `drift` is zero.

Coefficients are (outputs, columns padded to whole vectors) for dense rows, and (columns, outputs) for sparse ones.
"""

import math
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array, Floats, Ints
from logitkit.kernels.compile import allocating_kernel, allocating_part, part
from logitkit.kernels.link import Link, finish_scores
from logitkit.kernels.simd import (
    LINES,
    WIDTH,
    add_line_sums,
    float_from_bits,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
)

_ROWS_AHEAD = 8  # shuffled rows are fetched this early, since the processor cannot guess them
_LN2 = math.log(2.0)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))


class Visits(NamedTuple):
    labels: Ints
    weights: Floats  # about one on average
    order: Ints  # the rows of positive weight, as this epoch visits them
    met: Floats  # (outputs, rows): each row's scores just before its step
    anchor: Floats  # (outputs, rows), or empty
    seed: Array  # the shuffler's one word of state, or empty to keep the order


class Iterate(NamedTuple):
    """Three layers each: the parameters, their drift, and the gradient of the batch so far."""

    coef: Floats
    intercept: Floats


class UpdateRule(NamedTuple):
    step: float
    intercept_step: float
    l1: float
    l2: float
    batch: int


class SparseRows(NamedTuple):
    """CSR. A step leaves the columns outside its rows alone, and they make up the steps they missed when next read."""

    values: Array
    indices: Ints
    starts: Ints
    steps_had: Ints  # by each column, in this epoch
    pending: Ints  # how many columns the open batch has touched, then which
    powers: Floats  # decay^k, beside 1 + decay + ... + decay^(k - 1)


@part
def _decay(rule: UpdateRule) -> float:
    """A penalty pulls a coefficient to zero, never past it."""
    return max(1.0 - rule.step * rule.l2, 0.0)


@part
def _shrink(value: float, cut: float) -> float:
    return value - min(max(value, -cut), cut)


@part
def _logistic(x: float) -> float:
    """1 / (1 + exp(-x)). The next step waits for this, so the series is summed as a tree (Estrin's) and not a chain."""
    x = min(max(-x, -230.0), 230.0)
    k = np.rint(x * (1 / _LN2))
    r, c = x - k * _LN2, _TAYLOR
    r2 = r * r
    r4 = r2 * r2
    low = (c[0] + c[1] * r) + r2 * (c[2] + c[3] * r)
    middle = (c[4] + c[5] * r) + r2 * (c[6] + c[7] * r)
    high = (c[8] + c[9] * r) + r2 * (c[10] + c[11] * r) + r4 * c[12]
    return float(1.0 / (1.0 + ((low + r4 * middle) + (r4 * r4) * high) * float_from_bits((np.int64(k) + 1023) << 52)))


@part
def _to_residuals(scores: Floats, label: int, softmax: bool | None) -> None:
    """Replace a row's scores by its loss's derivatives."""
    if softmax is None:
        sign = 1.0 - 2.0 * label
        scores[0] = sign * _logistic(sign * scores[0])
        return
    top, total = scores[0], 0.0
    for k in range(scores.size):
        top = max(top, scores[k])
    for k in range(scores.size):
        scores[k] = math.exp(scores[k] - top)
        total += scores[k]
    for k in range(scores.size):
        scores[k] = scores[k] * (1.0 / total) - (k == label)


@part
def _share(rule: UpdateRule, size: int, anchored: bool) -> float:
    """A row's share of its batch's mean. Under an anchor, a short last batch must not be noisier than the others."""
    return 1.0 / (rule.batch if anchored else size)


@allocating_part
def _dense_steps(
    X: Array, visits: Visits, state: Iterate, rule: UpdateRule, first: int, end: int, softmax: bool | None
) -> None:
    labels, weights, order, met, anchor, _ = visits
    coef, drift, sums, intercept = state.coef[0], state.coef[1], state.coef[2], state.intercept
    outputs, columns, anchored = 1 if softmax is None else coef.shape[0], X.shape[1], anchor.size > 0
    scores, lines = np.empty(outputs), np.empty((1, LINES))
    decay, cut, size = splat(_decay(rule)), rule.step * rule.l1, first % rule.batch
    for position in range(first, end):
        i = order[position]
        for k in range(outputs):
            products = splat(0.0)
            for j in range(0, columns, WIDTH):
                prefetch(X, order[min(position + _ROWS_AHEAD, end - 1)], j)
                products = multiply_add(load(X, i, j, columns), load(coef, k, j, j + WIDTH), products)
            store(lines, 0, 0, LINES, splat(0.0))
            add_line_sums(lines, 0, 0, LINES, products)
            scores[k] = met[k, i] = intercept[0, k] + (lines[0, 0] + lines[0, 1]) + (lines[0, 2] + lines[0, 3])
        _to_residuals(scores, labels[i], softmax)
        size += 1
        for k in range(outputs):
            residual = weights[i] * scores[k] - (anchor[k, i] if anchored else 0.0)
            intercept[2, k] += residual
            for j in range(0, columns, WIDTH):
                total = multiply_add(splat(residual), load(X, i, j, columns), load(sums, k, j, j + WIDTH))
                store(sums, k, j, j + WIDTH, total)
        if size < rule.batch and position + 1 < order.size:
            continue
        share, size = _share(rule, size, anchored), 0
        for k in range(outputs):
            intercept[0, k] += intercept[1, k] - rule.intercept_step * share * intercept[2, k]
            intercept[2, k] = 0.0
            for j in range(0, columns, WIDTH):
                stop = j + WIDTH
                kept = multiply_add(decay, load(coef, k, j, stop), load(drift, k, j, stop))
                store(coef, k, j, stop, multiply_add(splat(-rule.step * share), load(sums, k, j, stop), kept))
                store(sums, k, j, stop, splat(0.0))
            if cut > 0.0:
                for j in range(coef.shape[1]):
                    coef[k, j] = _shrink(coef[k, j], cut)


@allocating_part
def _single_row_steps(X: Array, visits: Visits, state: Iterate, rule: UpdateRule, first: int, end: int) -> None:
    """`_dense_steps` for two classes, one row a step and no L1 penalty, where the time is all spent in waiting.

    The next row's score is linear in this row's residual, so both products are taken while that is still on its way.
    `coef` runs a row behind: it lacks the previous row's gradient until the pass that needs it.
    """
    labels, weights, order, met, anchor, _ = visits
    coef, drift, columns = state.coef[0], state.coef[1], X.shape[1]
    intercept, intercept_drift = state.intercept[0, 0], state.intercept[1, 0]
    lines, decay = np.empty((2, LINES)), splat(_decay(rule))
    previous = i = order[first]
    score, owed = intercept, 0.0
    for j in range(columns):
        score += coef[0, j] * X[i, j]
    for position in range(first, end):
        following, ahead = order[min(position + 1, end - 1)], order[min(position + _ROWS_AHEAD, end - 1)]
        sign = 1.0 - 2.0 * labels[i]
        residual = weights[i] * sign * _logistic(sign * score) - (anchor[0, i] if anchor.size else 0.0)
        unmoved = overlap = splat(0.0)
        for j in range(0, columns, WIDTH):
            prefetch(X, ahead, j)
            row, next_row = load(X, i, j, columns), load(X, following, j, columns)
            current = multiply_add(splat(owed), load(X, previous, j, columns), load(coef, 0, j, j + WIDTH))
            kept = multiply_add(decay, current, load(drift, 0, j, j + WIDTH))
            unmoved, overlap = multiply_add(kept, next_row, unmoved), multiply_add(row, next_row, overlap)
            store(coef, 0, j, j + WIDTH, kept)
        met[0, i] = score
        store(lines, 0, 0, LINES, splat(0.0))
        store(lines, 1, 0, LINES, splat(0.0))
        add_line_sums(lines, 0, 0, LINES, unmoved)
        add_line_sums(lines, 1, 0, LINES, overlap)
        intercept += intercept_drift
        score = intercept + (lines[0, 0] + lines[0, 1]) + (lines[0, 2] + lines[0, 3])
        score -= residual * (rule.intercept_step + rule.step * (lines[1, 0] + lines[1, 1] + lines[1, 2] + lines[1, 3]))
        intercept -= rule.intercept_step * residual
        previous, i, owed = i, following, -rule.step * residual
    for j in range(columns):
        coef[0, j] += owed * X[previous, j]
    state.intercept[0, 0] = intercept


@part
def _after_idle_steps(value: float, drift: float, cut: float, steps: int, powers: Floats) -> float:
    """`value` after `steps` steps with no gradient.

    That map is increasing, so the values move one way: along one geometric curve on each side of zero.
    """
    if cut == 0.0:
        return float(value * powers[steps, 0] + drift * powers[steps, 1])
    while steps > 0:
        moved = powers[1, 0] * value + drift
        pull = drift - math.copysign(cut, moved)
        last = float(value * powers[steps, 0] + pull * powers[steps, 1])
        if not (abs(moved) <= cut or last * moved <= 0.0):
            return last
        if abs(drift) <= cut:
            return 0.0
        on_this_side, beyond = 1, steps
        while abs(moved) > cut and beyond - on_this_side > 1:
            middle = (on_this_side + beyond) // 2
            if (value * powers[middle, 0] + pull * powers[middle, 1]) * moved > 0.0:
                on_this_side = middle
            else:
                beyond = middle
        value = value * powers[on_this_side, 0] + pull * powers[on_this_side, 1] if abs(moved) > cut else 0.0
        steps -= on_this_side
    return value


@allocating_part
def _sparse_steps(
    X: SparseRows,
    visits: Visits,
    state: Iterate,
    rule: UpdateRule,
    first: int,
    end: int,
    softmax: bool | None,
    must_settle: bool,
) -> None:
    values, indices, starts, steps_had, pending, powers = X
    labels, weights, order, met, anchor, _ = visits
    coef, drift, sums, intercept = state.coef[0], state.coef[1], state.coef[2], state.intercept
    outputs, anchored = 1 if softmax is None else coef.shape[1], anchor.size > 0
    scores = np.empty(outputs)
    decay, cut = _decay(rule), rule.step * rule.l1
    steps, size = divmod(first, rule.batch)
    touched = pending[0]
    for position in range(first, end):
        i = order[position]
        for entry in range(starts[i], starts[i + 1]):
            j = indices[entry]
            if steps_had[j] <= steps:
                for k in range(outputs):
                    coef[j, k] = _after_idle_steps(coef[j, k], drift[j, k], cut, steps - steps_had[j], powers)
                touched += 1
                steps_had[j], pending[touched] = steps + 1, j
        for k in range(outputs):
            score = intercept[0, k]
            for entry in range(starts[i], starts[i + 1]):
                score += values[entry] * coef[indices[entry], k]
            scores[k] = met[k, i] = score
        _to_residuals(scores, labels[i], softmax)
        size += 1
        for k in range(outputs):
            residual = weights[i] * scores[k] - (anchor[k, i] if anchored else 0.0)
            intercept[2, k] += residual
            for entry in range(starts[i], starts[i + 1]):
                sums[indices[entry], k] += residual * values[entry]
        if size < rule.batch and position + 1 < order.size:
            continue
        share = _share(rule, size, anchored)
        for k in range(outputs):
            intercept[0, k] += intercept[1, k] - rule.intercept_step * share * intercept[2, k]
            intercept[2, k] = 0.0
            for place in range(1, touched + 1):
                column = pending[place]
                moved = decay * coef[column, k] + drift[column, k] - rule.step * share * sums[column, k]
                coef[column, k], sums[column, k] = _shrink(moved, cut), 0.0
        steps, size, touched = steps + 1, 0, 0
    pending[0] = touched
    if must_settle or end == order.size:
        for column in range(coef.shape[0]):
            for k in range(outputs):
                missed = steps - steps_had[column]
                coef[column, k] = _after_idle_steps(coef[column, k], drift[column, k], cut, missed, powers)
            steps_had[column] = 0 if end == order.size else steps


@part
def _shuffle(order: Ints, seed: Array) -> None:
    """Fisher and Yates's, with the top 53 bits of Knuth's 64-bit congruential generator."""
    word = seed[0]
    for last in range(order.size - 1, 0, -1):
        word = word * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = min(int(np.int64(word >> np.uint64(11)) * 2.0**-53 * (last + 1)), last)
        order[last], order[other] = order[other], order[last]
    seed[0] = word


@allocating_kernel
def descend(
    dense: Array | None,
    sparse: SparseRows | None,
    visits: Visits,
    state: Iterate,
    rule: UpdateRule,
    first: int,
    end: int,
    link: Link,
    softmax: bool | None,
    must_settle: bool,
    scratch: Floats,
    costs: Floats,
) -> None:
    """Visit places `first` to `end` of the order, once for each entry of `costs`.

    An epoch's cost is the penalty at its start plus the mean loss that its rows met, and `scratch[0]` is left holding
    those weighted losses. Sparse coefficients are up to date after an epoch's last row, and after any batch's with
    `must_settle`.
    """
    coef = state.coef[0].reshape(-1)
    for epoch in range(costs.size):
        if first == 0:
            if visits.seed.size:
                _shuffle(visits.order, visits.seed)
            penalty = 0.0
            for j in range(coef.size):
                penalty += (rule.l1 + 0.5 * rule.l2 * abs(coef[j])) * abs(coef[j])
            costs[epoch] = penalty
        if dense is not None:
            if softmax is None and rule.batch == 1 and rule.l1 == 0.0:
                _single_row_steps(dense, visits, state, rule, first, end)
            else:
                _dense_steps(dense, visits, state, rule, first, end, softmax)
        if sparse is not None:
            _sparse_steps(sparse, visits, state, rule, first, end, softmax, must_settle)
        if end == visits.order.size:
            sums = np.zeros((visits.met.shape[0], 2))
            finish_scores(link, visits.met, end - end, visits.labels.size, scratch, sums)
            costs[epoch] += sums[0, 1] / visits.weights.sum()
