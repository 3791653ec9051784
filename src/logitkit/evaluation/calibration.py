"""Whether the probabilities come true: in bins, as a line in the log-odds, and as a smooth curve."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from logitkit.arrays import Bools, Floats
from logitkit.evaluation.outcomes import SMALLEST_PROBABILITY, Outcomes
from logitkit.evaluation.sweep import Sweep
from logitkit.evaluation.uncertainty import Estimate, Uncertainty

CALIBRATION_BINS = 10
_CURVE_POINTS = 100
_KNOT_QUANTILES = (0.005, 0.2, 0.5, 0.8, 0.95, 0.995)
# The smooth curve's gap from the diagonal has a weak normal prior, in log-odds, so that it stays finite where one
# class has no rows.
_PRIOR_DEVIATION = 4.0
_GRADIENT_TOLERANCE = 1e-9
_ROWS_IN_CACHE = 16_384


class Calibration(NamedTuple):
    """For each bin of rows: the mean probability, how often it came true, that share's interval, and the weight."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    weight: Floats

    @property
    def error(self) -> float:
        """The expected calibration error: how far the two lie apart for the average row."""
        return float(np.average(np.abs(self.predicted - self.observed), weights=self.weight))


class _Regression(NamedTuple):
    coef: Floats
    residuals: Floats
    value: float
    gradient: Floats
    hessian: Floats


def binned_calibration(outcomes: Outcomes, level: float = 0.95, bins: int = CALIBRATION_BINS) -> Calibration:
    """Bin the rows by probability, into equal weights, so that rare events are resolved as well as common ones.

    With three or more classes the probability is that of the likeliest class.
    """
    sweep = _forecasts(outcomes)
    flagged = sweep.counts.tp + sweep.counts.fp
    middle_rank = 1 - (flagged[1:] + flagged[:-1]) / (2 * flagged[-1])
    bin_of_group = np.minimum((middle_rank * bins).astype(np.intp), bins - 1)
    # Small integers are sorted in one pass, which is quicker than a pass for each bin.
    bin_of_row = bin_of_group.astype(np.min_scalar_type(bins))[sweep.group_of_row]
    by_bin = np.split(np.argsort(bin_of_row, kind="stable"), np.cumsum(np.bincount(bin_of_row)))

    uncertainty = outcomes.uncertainty(level)
    probabilities = sweep.score_of_row
    lines = []
    for rows in filter(len, by_bin):
        part = uncertainty.among(rows)
        predicted = np.average(probabilities[rows], weights=part.weights / part.weights.max())
        lines.append((predicted, *part.share(sweep.is_positive[rows]), part.weights.sum()))
    return Calibration(*np.array(lines).T)


def smooth_calibration(outcomes: Outcomes, level: float = 0.95) -> Calibration:
    """Regress the outcome on a natural spline of the log-odds. The result has a bin for each point of the curve."""
    from scipy.interpolate import CubicSpline

    sweep = _forecasts(outcomes)
    uncertainty = outcomes.uncertainty(level)
    scores = _log_odds(sweep.score_of_row)
    knots = np.unique(np.quantile(scores, _KNOT_QUANTILES, weights=uncertainty.shares, method="inverted_cdf").round(6))
    if knots.size < 2:
        return binned_calibration(outcomes, level, bins=1)

    basis = CubicSpline(knots, np.eye(knots.size), bc_type="natural")
    inside = np.clip(scores, knots[0], knots[-1])
    rows = uncertainty.effective_rows
    ridge = 1 / (_PRIOR_DEVIATION**2 * rows)
    straight_beyond = basis(inside) + (scores - inside)[:, None] * basis(inside, nu=1)
    fit = _regress(straight_beyond, scores, sweep.is_positive, uncertainty.shares, ridge)

    grid = np.linspace(knots[0], knots[-1], _CURVE_POINTS)
    design = basis(grid)
    curve = grid + design @ fit.coef
    errors = np.sqrt(np.sum(design * np.linalg.solve(rows * fit.hessian, design.T).T, axis=1))
    margins = uncertainty.z * errors * uncertainty.widening(uncertainty.shares * fit.residuals)
    nearest = np.rint((inside - grid[0]) / (grid[1] - grid[0])).astype(np.intp)
    weight = np.bincount(nearest, outcomes.weights, grid.size).astype(np.float64)
    predicted, observed, low, high = special.expit([grid, curve, curve - margins, curve + margins])
    return Calibration(predicted, observed, low, high, weight)


def calibration_figures(outcomes: Outcomes, uncertainty: Uncertainty) -> dict[str, Estimate]:
    """The intercept and, where the rows define it, the slope. The rows must be of two classes."""
    sweep = outcomes.positive_sweep
    return _line(sweep.is_positive, _log_odds(sweep.score_of_row), uncertainty)


def calibration_line(is_positive: Bools, log_odds: Floats, weights: Floats) -> tuple[float, float]:
    """The calibration intercept and slope. The slope is NaN if the log-odds separate the classes."""
    figures = _line(is_positive, log_odds, Uncertainty(weights, level=0.95))
    slope = figures["calibration_slope"].value if "calibration_slope" in figures else math.nan
    return figures["calibration_intercept"].value, slope


def _line(is_positive: Bools, scores: Floats, uncertainty: Uncertainty) -> dict[str, Estimate]:
    """Cox's two regressions of the outcome on the log-odds: with the slope held at 1, and with it free."""

    def last_coefficient(design: Floats, start: float) -> Estimate:
        fit = _regress(design, scores, is_positive, uncertainty.shares, ridge=0.0)
        sensitivity = design.dot(np.linalg.pinv(fit.hessian, hermitian=True)[-1])
        influence = uncertainty.shares * fit.residuals * sensitivity
        return uncertainty.around(start + float(fit.coef[-1]), influence)

    ones = np.ones((scores.size, 1))
    figures = {"calibration_intercept": last_coefficient(ones, start=0.0)}
    positives = scores.compress(is_positive)
    negatives = scores.compress(~is_positive)
    if positives.min() < negatives.max() and negatives.min() < positives.max():
        deviation = float(scores.std())
        standardised = (scores - scores.mean()) / deviation
        slope = last_coefficient(np.array([ones[:, 0], standardised]).T, start=deviation)
        figures["calibration_slope"] = Estimate(*(end / deviation for end in slope))
    return figures


def _regress(design: Floats, offset: Floats, y: Bools, shares: Floats, ridge: float) -> _Regression:
    """A logistic regression on a few columns. SciPy's Newton method needs none of the engine's compiled kernels."""

    signs = 2.0 * y - 1

    @lru_cache(maxsize=1)  # SciPy asks for the value and the Hessian of each point in separate calls.
    def at(*coef: float) -> _Regression:
        point = np.array(coef)
        residuals = np.empty(len(y))
        value = ridge * (point @ point) / 2
        gradient = ridge * point
        hessian = ridge * np.eye(point.size)
        for first in range(0, len(y), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            margins = signs[rows] * (offset[rows] + design[rows].dot(point))
            of_wrong = special.expit(-margins)
            residuals[rows] = signs[rows] * of_wrong
            # The logarithm is of whichever probability is the larger, so it cannot underflow.
            value += shares[rows] @ (np.maximum(-margins, 0) - np.log(np.maximum(of_wrong, 1 - of_wrong)))
            gradient -= (shares[rows] * residuals[rows]) @ design[rows]
            hessian += (design[rows].T * (shares[rows] * of_wrong * (1 - of_wrong))) @ design[rows]
        return _Regression(point, residuals, float(value), gradient, hessian)

    found = optimize.minimize(
        lambda coef: at(*coef).value,
        np.zeros(design.shape[1]),
        method="trust-exact",
        jac=lambda coef: at(*coef).gradient,
        hess=lambda coef: at(*coef).hessian,
        options={"gtol": _GRADIENT_TOLERANCE},
    )
    return at(*found.x)


def _forecasts(outcomes: Outcomes) -> Sweep:
    if outcomes.positive is not None:
        return outcomes.positive_sweep
    came_true = outcomes.probabilities.argmax(axis=1) == outcomes.actual
    return Sweep.of(came_true, outcomes.probabilities.max(axis=1), outcomes.weights)


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(special.logit(np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)))
