"""Maximum likelihood under constraints: likelihood-ratio statistics and profile intervals.

Refits work in standard units u, where theta = estimate + root @ u. There the log-likelihood is about -|u|^2 / 2, so
the nearest point that meets the constraints is an excellent start and BFGS begins with the right curvature.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.models.engine import gram
from logitkit.inference.models.likelihood import FirthLikelihood, Likelihood, inverse_root

_MOST_STEPS = 1000
_MOST_HALVINGS = 60
_UNSEEN_GAIN = 1e-9
_FAR_BELOW = 20.0  # in log-likelihood
_HIGH_LEVERAGE = 0.1
_MOST_PROFILE_STEPS = 200
# In standard errors.
_PRECISION = 1e-9
_REFIT_PRECISION = 1e-6
_LAST_STEP = 1e-4  # Newton's method leaves an error of about its square


@dataclass(frozen=True)
class Point:
    """Coordinates with the likelihood's value and gradient there."""

    theta: Floats
    value: float
    gradient: Floats

    @classmethod
    def at(cls, likelihood: Likelihood, theta: Floats) -> "Point":
        return cls(theta, *likelihood.evaluate(theta))


def climb(likelihood: Likelihood, point: Point, directions: Floats, precision: float = _PRECISION) -> Point:
    """Maximise along `directions`, which are scaled so that the curvature is about one, by BFGS."""
    inverse = np.eye(directions.shape[1])
    slope = point.gradient @ directions
    for _ in range(_MOST_STEPS):
        step = inverse @ slope
        if slope @ step <= precision**2:
            return point
        rounding = 1e-14 * (1 + abs(point.value))
        gain = slope @ step
        for _ in range(_MOST_HALVINGS):
            trial = Point.at(likelihood, point.theta + directions @ step)
            if trial.value >= point.value + 1e-4 * (slope @ step) - rounding:
                break
            step = step / 2
        new_slope = trial.gradient @ directions
        # So near the top that neither the value nor the gradient can show a better point.
        if trial.value <= point.value + rounding and new_slope @ new_slope >= slope @ slope / 2:
            if gain <= max(_UNSEEN_GAIN, 100 * rounding):
                return point
            if trial.value < point.value - rounding:
                break
        change = slope - new_slope
        if (curvature := step @ change) > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            pulled = inverse @ change / curvature
            inverse += np.outer(step, step) * (1 + change @ pulled) / curvature
            inverse -= np.outer(step, pulled) + np.outer(pulled, step)
        else:
            inverse *= 2
        point, slope = trial, new_slope
    raise InputError("The likelihood is too flat to maximise. Use fewer terms, or pool rare levels.")


def nearly_unpenalised(likelihood: Likelihood, start: Floats, span: Floats) -> Floats:
    """The maximum along `span`, kept finite by sharing a tenth of a success and of a failure among the rows."""
    sample, share = likelihood.sample, 0.1 * likelihood.trials / likelihood.draws.sum()
    padded = replace(sample, events=sample.events + share[:, None], trials=likelihood.trials + 2 * share)
    smooth = Likelihood(likelihood.Z, padded)
    directions = _in_units_of(span, inverse_root(gram(likelihood.Z, likelihood.draws / 4)))
    return climb(smooth, Point.at(smooth, start), directions, 1e-2).theta


class HigherPeakError(InputError):
    """A refit beat the estimate, which was therefore only a local maximum."""

    def __init__(self, theta: Floats) -> None:
        super().__init__("The penalised likelihood has several peaks. Transform or remove extreme values.")
        self.theta = theta


@dataclass(frozen=True)
class Estimate:
    """A maximum of the likelihood. ``root @ root.T`` is the inverse of the information there."""

    likelihood: Likelihood
    theta: Floats
    scores: Floats
    root: Floats
    value: float

    def best_within(self, span: Floats) -> float:
        """The maximum over combinations of the columns of `span`."""
        if span.shape[1] == len(self.theta):
            return self.value
        return self._best_along(np.linalg.qr(linalg.solve_triangular(self.root, span))[0])

    def best_without(self, contrast: Floats) -> float:
        """The maximum at which ``contrast @ theta`` is zero."""
        return self._best_along(_at_right_angles(self.root.T @ contrast))

    def _best_along(self, axes: Floats) -> float:
        directions = self.root @ axes
        nearest = directions @ (axes.T @ linalg.solve_triangular(self.root, self.theta))
        # Where the estimate is extreme, zero can be the better start.
        starts = [Point.at(self.likelihood, theta) for theta in (nearest, 0 * nearest)]
        return self._highest(self._refit(max(starts, key=lambda start: start.value), directions), directions).value

    def _highest(self, peak: Point, directions: Floats) -> Point:
        """Look for a better peak where the penalty is greatest, and where the likelihood is."""
        if not self._may_have_other_peaks:
            return peak
        Z = self.likelihood.Z
        flattest = peak.theta - directions @ np.linalg.lstsq(Z @ directions, Z @ peak.theta)[0]
        likeliest = nearly_unpenalised(self.likelihood, flattest, directions)
        starts = (Point.at(self.likelihood, theta) for theta in (flattest, likeliest))
        peaks = [self._refit(start, directions) for start in starts if np.isfinite(start.value)]
        return max([peak, *peaks], key=lambda point: point.value)

    @cached_property
    def _may_have_other_peaks(self) -> bool:
        """Firth's penalty is not concave: a row of high leverage can raise a peak at which it keeps its weight."""
        if not isinstance(self.likelihood, FirthLikelihood):
            return False
        at_zero = self.likelihood.scores(0 * self.theta)
        fits = (self.scores, self.root), (at_zero, self.likelihood.root(at_zero))
        return any(np.max(self.likelihood.weights * self.likelihood.leverages(*fit)) > _HIGH_LEVERAGE for fit in fits)

    def _refit(self, start: Point, directions: Floats) -> Point:
        if start.value < self.value - _FAR_BELOW and directions.shape[1]:
            # The curvature may be much greater here. The mean of both never allows a wild step.
            local = directions.T @ self.likelihood.information(self.likelihood.scores(start.theta)) @ directions
            curvatures, axes = np.linalg.eigh(local)
            directions = directions @ axes / np.sqrt((1 + np.abs(curvatures)) / 2)
        point = climb(self.likelihood, start, directions, _REFIT_PRECISION)
        if point.value > self.value + 1e-6 + 1e-12 * abs(self.value) and isinstance(self.likelihood, FirthLikelihood):
            raise HigherPeakError(point.theta)
        return point

    def profile_limit(self, contrast: Floats, z: float) -> float:
        """The value of ``contrast @ theta`` at which the signed root of the likelihood-ratio statistic is `z`.

        Newton's method on that root, which is nearly linear in the distance, kept inside a bracket.
        """
        axis = self.root.T @ contrast
        error = np.linalg.norm(axis)
        outward = np.sign(z) * self.root @ axis / error
        others = self.root @ _at_right_angles(axis)
        inside, outside, distance = 0.0, np.inf, abs(z)
        drift = outward
        for _ in range(_MOST_PROFILE_STEPS):
            start = Point.at(self.likelihood, self.theta + distance * drift)
            if not np.isfinite(start.value):
                distance = (inside + distance) / 2
                continue
            point = self._refit(start, others)
            reached = np.sqrt(max(2 * (self.value - point.value), 0.0))
            inside, outside = (distance, outside) if reached < abs(z) else (inside, distance)
            if inside in (0, distance):  # an overshoot may have slid to a lower ridge
                drift = (point.theta - self.theta) / distance
            # At a constrained maximum, the profile falls as the likelihood does.
            fall = -point.gradient @ outward
            step = (abs(z) - reached) * reached / fall if fall > 0 and reached > 0 else np.inf
            is_close = abs(abs(z) - reached) < _LAST_STEP and inside <= distance + step <= min(outside, 2 * distance)
            if is_close or outside - inside < _PRECISION * distance:
                highest = self._highest(point, others)
                if highest.value <= point.value + _LAST_STEP:
                    distance += step if is_close else 0
                    return float(contrast @ self.theta + np.sign(z) * error * distance)
                drift, inside, outside = (highest.theta - self.theta) / distance, 0.0, np.inf
                continue
            ceiling = min(outside, 2 * distance)
            distance = distance + step if inside < distance + step < ceiling else (inside + ceiling) / 2
        raise InputError("A profile interval has no end that can be found. Use interval='wald', or fewer terms.")


def _in_units_of(span: Floats, root: Floats) -> Floats:
    """The same span, by directions that are orthonormal in standard units."""
    return np.asarray(root @ np.linalg.qr(linalg.solve_triangular(root, span))[0])


def _at_right_angles(axis: Floats) -> Floats:
    return np.asarray(np.linalg.qr(axis[:, None], mode="complete")[0][:, 1:])
