"""A maximum of the likelihood, and refits under constraints: likelihood-ratio statistics and profile intervals.

Refits work in standard units u, where theta = estimate + root @ u. There the log-likelihood is about -|u|^2 / 2, so
the nearest point that meets the constraints is an excellent start and BFGS begins with the right curvature.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from logitkit.arrays import Floats
from logitkit.errors import InputError, option
from logitkit.inference.models.likelihood import Likelihood
from logitkit.inference.models.maximiser import FlatLikelihoodError, Position, climb

_FAR_BELOW = 20.0  # in log-likelihood
_MOST_PROFILE_STEPS = 200
# In standard errors.
_BRACKET_PRECISION = 1e-9
_REFIT_PRECISION = 1e-6
_LAST_STEP = 1e-4  # Newton's method leaves an error of about its square


@dataclass(frozen=True)
class MaximumLikelihood:
    """``root @ root.T`` is the inverse of the information at `theta`, and `value` is what was maximised."""

    likelihood: Likelihood
    theta: Floats
    root: Floats
    value: float

    @cached_property
    def scores(self) -> Floats:
        return self.likelihood.scores(self.theta)

    @property
    def unpenalised_value(self) -> float:
        return self.value

    def in_standard_units(self, directions: Floats) -> Floats:
        return np.asarray(linalg.solve_triangular(self.root, directions))

    def best_within(self, span: Floats) -> float:
        """The maximum over combinations of the columns of `span`."""
        if span.shape[1] == len(self.theta):
            return self.value
        return self._best_along(np.linalg.qr(self.in_standard_units(span))[0])

    def best_without(self, contrast: Floats) -> float:
        """The maximum at which ``contrast @ theta`` is zero."""
        return self._best_along(_at_right_angles(self.root.T @ contrast))

    def profile_limit(self, contrast: Floats, z: float) -> float:
        """The value of ``contrast @ theta`` at which the signed root of the likelihood-ratio statistic is `z`.

        Newton's method on that root, which is nearly linear in the distance, kept inside a bracket.
        """
        axis = self.root.T @ contrast
        error = np.linalg.norm(axis)
        outward = np.sign(z) * self.root @ axis / error
        others = self.root @ _at_right_angles(axis)
        inside, outside = 0.0, np.inf
        distance = abs(z)
        # How theta moves for each unit of distance along the ridge of constrained maxima.
        ridge = outward
        for _ in range(_MOST_PROFILE_STEPS):
            position = self._refit_if_possible(self.theta + distance * ridge, others)
            if position is None:
                distance = (inside + distance) / 2
                continue
            reached = np.sqrt(max(2 * (self.value - position.value), 0.0))
            inside, outside = (distance, outside) if reached < abs(z) else (inside, distance)
            if inside in (0, distance):  # an overshoot may have slid to a lower ridge
                ridge = (position.theta - self.theta) / distance
            # At a constrained maximum, the profile falls as the likelihood does.
            fall = -position.gradient @ outward
            step = (abs(z) - reached) * reached / fall if fall > 0 and reached > 0 else np.inf
            ceiling = min(outside, 2 * distance)
            is_close = abs(abs(z) - reached) < _LAST_STEP and inside <= distance + step <= ceiling
            if not is_close and outside - inside >= _BRACKET_PRECISION * distance:
                distance = distance + step if inside < distance + step < ceiling else (inside + ceiling) / 2
                continue
            highest = self._highest(position, others)
            if highest.value <= position.value + _LAST_STEP:
                return float(contrast @ self.theta + np.sign(z) * error * (distance + step if is_close else distance))
            ridge = (highest.theta - self.theta) / distance
            inside, outside = 0.0, np.inf
        raise InputError(
            f"A profile interval has no end that can be found. Use {option('interval', 'wald')}, or fewer terms."
        )

    def _best_along(self, axes: Floats) -> float:
        directions = self.root @ axes
        nearest = directions @ (axes.T @ self.in_standard_units(self.theta))
        # Where the estimate is extreme, no effect at all can be the better start.
        starts = [self._start_at(theta) for theta in (nearest, self.likelihood.neutral())]
        return self._highest(self._refit(max(starts, key=lambda start: start.value), directions), directions).value

    def _start_at(self, theta: Floats) -> Position:
        return Position.at(self.likelihood, self.likelihood.restart(theta))

    def _refit_if_possible(self, theta: Floats, directions: Floats) -> Position | None:
        """None so far out that `theta` is impossible, or that every row has saturated and left no curvature."""
        start = self._start_at(theta)
        try:
            return self._refit(start, directions) if np.isfinite(start.value) else None
        except FlatLikelihoodError:
            return None

    def _highest(self, peak: Position, directions: Floats) -> Position:
        """The best peak along `directions`. A concave likelihood has only one."""
        return peak

    def _refit(self, start: Position, directions: Floats) -> Position:
        if start.value < self.value - _FAR_BELOW and directions.shape[1]:
            # The curvature may be much greater here. The mean of both never allows a wild step.
            curvatures, axes = np.linalg.eigh(directions.T @ self.likelihood.information(start.theta) @ directions)
            directions = directions @ axes / np.sqrt((1 + np.abs(curvatures)) / 2)
        return climb(self.likelihood, start, directions, _REFIT_PRECISION)


def _at_right_angles(axis: Floats) -> Floats:
    return np.asarray(np.linalg.qr(axis[:, None], mode="complete")[0][:, 1:])
