"""Loops over groups of rows: sums by group, the conditional likelihood, and the integral over a random intercept.

The last two take rows sorted by group, where `starts` has each group's first row and then the end of the last.
"""

import math

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import allocating_kernel, kernel, part

# A row this far ahead of the others is a case for certain, and exp of twice this is still finite.
_CERTAIN = 300.0
_NEGLIGIBLE = 1e-20
_MODE_PRECISION = 1e-11
_MOST_MODE_STEPS = 200


@kernel
def add_rows_by_group(groups: Ints, rows: Floats, out: Floats) -> None:
    """out[groups[i]] += rows[i]"""
    for row in range(len(groups)):
        for column in range(rows.shape[1]):
            out[groups[row], column] += rows[row, column]


@kernel
def add_products_by_group(groups: Ints, weights: Floats, values: Floats, out: Floats) -> None:
    """out[groups[i]] += weights[i] * values[i]"""
    for row in range(len(groups)):
        out[groups[row]] += weights[row] * values[row]


@kernel
def add_group_values(groups: Ints, values: Floats, out: Floats) -> None:
    """out[i] += values[groups[i]]"""
    for row in range(len(groups)):
        out[row] += values[groups[row]]


@allocating_kernel
def conditional_sums(
    starts: Ints, n_cases: Ints, is_case: Floats, scores: Floats, Z: Floats, chances: Floats, information: Floats
) -> float:
    """The conditional log-likelihood. Fills in each row's chance to be a case, and adds to `information` unless empty.

    Let B(j, k) sum, over the ways to choose k cases among a set's first j rows, the product of their odds. Given k
    cases among those rows, row j is one with chance q(j, k) = odds_j B(j - 1, k - 1) / B(j, k). So the cases can be
    drawn one row at a time from the last, and every quantity below is a weighted mean: none overflows or cancels.
    """
    most_cases = n_cases.max()
    most_states = ((starts[1:] - starts[:-1]) * (n_cases + 1)).max()
    room = np.empty((2, most_states))
    by_count = np.empty(most_cases + 2)
    means = np.empty((most_cases + 1, Z.shape[1]))
    gap = np.empty(Z.shape[1])
    total = 0.0
    for group in range(len(n_cases)):
        rows = slice(starts[group], starts[group + 1])
        shape = (starts[group + 1] - starts[group], n_cases[group] + 1)
        picks = room[0, : shape[0] * shape[1]].reshape(shape)
        visits = room[1, : shape[0] * shape[1]].reshape(shape)
        total += _pick_chances(is_case[rows], scores[rows], by_count, picks)
        _visit_chances(picks, visits, chances[rows])
        if information.size:
            _add_variance(Z[rows], picks, visits, means, gap, information)
    return total


@part
def _pick_chances(is_case: Floats, scores: Floats, ratios: Floats, picks: Floats) -> float:
    """Fill `picks` with q, and return the set's log-likelihood. `ratios[k]` runs through B(j, k) / B(j, k - 1)."""
    n_cases = picks.shape[1] - 1
    centre = _kth_largest(scores, n_cases, ratios)
    ratios[:] = 0.0
    total = 0.0
    for row in range(len(scores)):
        score = scores[row] - centre
        clipped = min(max(score, -_CERTAIN), _CERTAIN)
        total += is_case[row] * clipped + (is_case[row] - (score > 0)) * (score - clipped)
        odds = math.exp(clipped)
        picks[row] = 0.0
        for count in range(min(row + 1, n_cases), 0, -1):
            with_row = ratios[count] + odds
            picks[row, count] = odds / with_row
            ratios[count] = with_row if count == 1 else with_row / (1 + odds / ratios[count - 1])
    for count in range(1, n_cases + 1):
        total -= math.log(ratios[count])
    return total


@part
def _kth_largest(values: Floats, k: int, leaders: Floats) -> float:
    leaders[:k] = -np.inf
    for value in values:
        place = k - 1
        if value > leaders[place]:
            while place > 0 and value > leaders[place - 1]:
                leaders[place] = leaders[place - 1]
                place -= 1
            leaders[place] = value
    return float(leaders[k - 1])


@part
def _visit_chances(picks: Floats, visits: Floats, chances: Floats) -> None:
    """`visits[j, k]` is the chance that k cases lie among the rows up to j."""
    n_rows, n_counts = picks.shape
    visits[:] = 0.0
    visits[n_rows - 1, n_counts - 1] = 1.0
    for row in range(n_rows - 1, -1, -1):
        chances[row] = 0.0
        for count in range(1, n_counts):
            if visits[row, count] > _NEGLIGIBLE**2:
                picked = visits[row, count] * picks[row, count]
                chances[row] += picked
                if row > 0:
                    visits[row - 1, count - 1] += picked
                    visits[row - 1, count] += visits[row, count] - picked


@part
def _add_variance(Z: Floats, picks: Floats, visits: Floats, means: Floats, gap: Floats, out: Floats) -> None:
    """The variance of the cases' sum of Z: each draw adds q (1 - q) times the square of the gap that it decides.

    `means[k]` is the expected sum over the rows so far, given k cases among them.
    """
    n_cases = picks.shape[1] - 1
    means[: n_cases + 1] = 0.0
    for row in range(len(Z)):
        for count in range(min(row + 1, n_cases), max(n_cases - len(Z) + row, 0), -1):
            pick = picks[row, count]
            for column in range(len(gap)):
                if_picked = means[count - 1, column] + Z[row, column]
                gap[column] = if_picked - means[count, column]
                means[count, column] = pick * if_picked + (1 - pick) * means[count, column]
            if visits[row, count] > _NEGLIGIBLE and pick < 1:
                _add_square(visits[row, count] * pick * (1 - pick), gap, out)


@part
def _add_square(weight: float, vector: Floats, out: Floats) -> None:
    for first in range(len(vector)):
        scaled = weight * vector[first]
        for second in range(len(vector)):
            out[first, second] += scaled * vector[second]


@allocating_kernel
def random_intercept_sums(
    starts: Ints,
    successes: Floats,
    draws: Floats,
    scores: Floats,
    Z: Floats,
    sd: float,
    rule: Floats,
    by_row: Floats,
    by_group: Floats,
    variance: Floats,
) -> None:
    """Integrate each group's likelihood over its intercept, sd * v for a standard normal v, by adaptive quadrature.

    `rule` has Gauss-Hermite nodes x, and their log weights plus x^2 / 2. The nodes are put at v = mode + scale * x.

    `by_group` gets the log-likelihood, its slope in sd, the mode and the scale. The first line of `by_row` gets the
    slope in each score. Unless `variance` is empty, the others get the posterior means of each row's curvature times
    1, v and v^2, and `variance` gains the posterior variance of the gradient in (coefficients, sd): the two parts of
    Louis's formula for the information.
    """
    n_nodes, width = rule.shape[1], Z.shape[1]
    probabilities = np.empty(((starts[1:] - starts[:-1]).max(), n_nodes))
    nodes = np.empty(n_nodes)
    posterior = np.empty(n_nodes)
    residual_sums = np.empty(n_nodes)
    gradients = np.empty((n_nodes, width + 1))
    for group in range(len(starts) - 1):
        first, end = starts[group], starts[group + 1]
        mode, residual, curvature, skew = _mode(successes[first:end], draws[first:end], scores[first:end], sd)
        precision = 1 + sd * sd * curvature
        scale = 1 / math.sqrt(precision)
        for node in range(n_nodes):
            nodes[node] = mode + scale * rule[0, node]
            posterior[node] = rule[1, node] - nodes[node] ** 2 / 2
        residual_sums[:] = 0.0
        for row in range(first, end):
            for node in range(n_nodes):
                score = scores[row] + sd * nodes[node]
                odds = math.exp(-abs(score))
                p = (1.0 if score > 0 else odds) / (1 + odds)
                probabilities[row - first, node] = p
                posterior[node] += (successes[row] - draws[row] * (score > 0)) * score - draws[row] * math.log(1 + odds)
                residual_sums[node] += successes[row] - draws[row] * p
        by_group[0, group] = _normalise(posterior) + math.log(scale)
        by_group[2, group] = mode
        by_group[3, group] = scale

        # The nodes move with the parameters. An exact integral would not notice, but the rule does, a little.
        by_sd, by_mode, by_log_scale = 0.0, 0.0, 1.0
        for node in range(n_nodes):
            slope = posterior[node] * (sd * residual_sums[node] - nodes[node])
            by_sd += posterior[node] * residual_sums[node] * nodes[node]
            by_mode += slope
            by_log_scale += slope * (nodes[node] - mode)
        by_precision = -by_log_scale / (2 * precision)
        by_mode += by_precision * sd**3 * skew
        by_sd += by_precision * sd * (2 * curvature + sd * skew * mode)
        by_group[1, group] = by_sd + by_mode * (residual - sd * curvature * mode) / precision
        for row in range(first, end):
            p = _expit(scores[row] + sd * mode)
            moved = draws[row] * p * (1 - p) * sd * (by_precision * sd * (1 - 2 * p) - by_mode / precision)
            expected = 0.0
            for node in range(n_nodes):
                expected += posterior[node] * probabilities[row - first, node]
            by_row[0, row] = successes[row] - draws[row] * expected + moved

        if variance.size:
            _row_curvatures(draws[first:end], probabilities, posterior, nodes, by_row[1:, first:end])
            _node_gradients(successes[first:end], draws[first:end], probabilities, Z[first:end], nodes, gradients)
            _add_weighted_variance(posterior, gradients, variance)


@part
def _row_curvatures(draws: Floats, probabilities: Floats, posterior: Floats, nodes: Floats, out: Floats) -> None:
    """The posterior means of each row's curvature times 1, v and v^2."""
    for row in range(len(draws)):
        plain = by_node = by_square = 0.0
        for node in range(len(nodes)):
            p = probabilities[row, node]
            share = posterior[node] * draws[row] * p * (1 - p)
            plain += share
            by_node += share * nodes[node]
            by_square += share * nodes[node] ** 2
        out[0, row] = plain
        out[1, row] = by_node
        out[2, row] = by_square


@part
def _node_gradients(
    successes: Floats, draws: Floats, probabilities: Floats, Z: Floats, nodes: Floats, out: Floats
) -> None:
    """A group's gradient in (coefficients, sd) if v were at each node."""
    out[:] = 0.0
    for row in range(len(draws)):
        for node in range(len(nodes)):
            residual = successes[row] - draws[row] * probabilities[row, node]
            for column in range(Z.shape[1]):
                out[node, column] += residual * Z[row, column]
            out[node, Z.shape[1]] += residual * nodes[node]


@part
def _expit(score: float) -> float:
    return 1 / (1 + math.exp(-score))


@part
def _mode(successes: Floats, draws: Floats, scores: Floats, sd: float) -> tuple[float, float, float, float]:
    """The likeliest v, and there the sums of the rows' residuals, curvatures and slopes of curvature."""
    mode = 0.0
    residual = curvature = skew = 0.0
    for _ in range(_MOST_MODE_STEPS):
        residual = curvature = skew = 0.0
        for row in range(len(scores)):
            p = _expit(scores[row] + sd * mode)
            residual += successes[row] - draws[row] * p
            curvature += draws[row] * p * (1 - p)
            skew += draws[row] * p * (1 - p) * (1 - 2 * p)
        step = (sd * residual - mode) / (1 + sd * sd * curvature)
        if not abs(step) > _MODE_PRECISION:
            break
        # Curvature grows at most e-fold as a score moves by one, so a step of log(1 + reach) never overshoots.
        reach = abs(sd * step)
        mode += step * (math.log1p(reach) / reach if reach > 0 else 1.0)
    return mode, residual, curvature, skew


@part
def _normalise(logs: Floats) -> float:
    """Turn log weights into shares, and return the log of their total."""
    largest = -np.inf
    for value in logs:
        largest = max(largest, value)
    total = 0.0
    for place in range(len(logs)):
        logs[place] = math.exp(logs[place] - largest)
        total += logs[place]
    for place in range(len(logs)):
        logs[place] /= total
    return largest + math.log(total)


@part
def _add_weighted_variance(shares: Floats, rows: Floats, out: Floats) -> None:
    """Overwrites `rows`."""
    for column in range(rows.shape[1]):
        mean = 0.0
        for row in range(len(rows)):
            mean += shares[row] * rows[row, column]
        for row in range(len(rows)):
            rows[row, column] -= mean
    for row in range(len(rows)):
        if shares[row] > _NEGLIGIBLE:
            _add_square(shares[row], rows[row], out)
