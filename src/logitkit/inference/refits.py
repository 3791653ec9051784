"""Maximum likelihood under constraints: likelihood-ratio statistics and profile intervals.

Refits work in standard units u, where theta = estimate + root @ u. There the log-likelihood is about -|u|^2 / 2, so
the nearest point that meets the constraints is an excellent start and BFGS begins with the right curvature.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.likelihood import Likelihood

_MOST_STEPS = 1000
_MOST_PROFILE_STEPS = 100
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
        for _ in range(60):
            trial = Point.at(likelihood, point.theta + directions @ step)
            if trial.value >= point.value + 1e-4 * (slope @ step) - rounding:
                break
            step = step / 2
        else:
            break
        new_slope = trial.gradient @ directions
        # So near the top that neither the value nor the gradient can show a better point.
        if trial.value <= point.value + rounding and slope @ slope <= min(new_slope @ new_slope, 100 * rounding):
            return point
        change = slope - new_slope
        if (curvature := step @ change) > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            pulled = inverse @ change / curvature
            inverse += np.outer(step, step) * (1 + change @ pulled) / curvature
            inverse -= np.outer(step, pulled) + np.outer(pulled, step)
        else:
            inverse *= 2
        point, slope = trial, new_slope
    raise InputError("The likelihood is too flat to maximise. Use fewer terms, or pool rare levels.")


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
        starts = (Point.at(self.likelihood, theta) for theta in (nearest, 0 * nearest))
        return climb(self.likelihood, max(starts, key=lambda start: start.value), directions, _REFIT_PRECISION).value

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
            point = climb(self.likelihood, start, others, _REFIT_PRECISION)
            drift = (point.theta - self.theta) / distance
            reached = np.sqrt(max(2 * (self.value - point.value), 0.0))
            inside, outside = (distance, outside) if reached < abs(z) else (inside, distance)
            # At a constrained maximum, the profile falls as the likelihood does.
            fall = -point.gradient @ outward
            step = (abs(z) - reached) * reached / fall if fall > 0 and reached > 0 else np.inf
            if abs(step) < _LAST_STEP or outside - inside < _REFIT_PRECISION:
                distance += np.clip(step, -_LAST_STEP, _LAST_STEP)
                return float(contrast @ self.theta + np.sign(z) * error * distance)
            ceiling = min(outside, 2 * distance)
            distance = distance + step if inside < distance + step < ceiling else (inside + ceiling) / 2
        raise InputError("A profile interval has no end that can be found. Use interval='wald', or fewer terms.")


def _at_right_angles(axis: Floats) -> Floats:
    return np.asarray(np.linalg.qr(axis[:, None], mode="complete")[0][:, 1:])
