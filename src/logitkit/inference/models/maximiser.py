"""The two ways up a likelihood: Newton's method for a fit, and BFGS for a refit that starts with its curvature."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.inference.models.likelihood import Likelihood

_SUFFICIENT = 1e-4  # Armijo's share of the promised gain
_MOST_HALVINGS = 60
_MOST_NEWTON_STEPS = 100
_MOST_BFGS_STEPS = 1000
_UNSEEN_GAIN = 1e-9
# Shares of the log-likelihood: what its rounding usually is, and what a sum of many rows may reach.
_ROUNDING = 1e-14
_WORST_ROUNDING = 1e-12
_FLATTEST = 1e-12  # as a share of the greatest curvature


class FlatLikelihoodError(InputError):
    """A climb found no top."""


@dataclass(frozen=True)
class Position:
    """Parameters, with the likelihood's value and gradient there."""

    theta: Floats
    value: float
    gradient: Floats

    @classmethod
    def at(cls, likelihood: Likelihood, theta: Floats) -> "Position":
        return cls(theta, *likelihood.evaluate(theta))


@dataclass(frozen=True)
class Ascent:
    """Where Newton's method ended. `root` is the `inverse_root` of the information, or None if that is no maximum."""

    theta: Floats
    value: float
    root: Floats | None
    last_step: Floats


def inverse_root(information: Floats) -> Floats:
    """The upper triangle U for which U U' is the inverse of `information`."""
    return np.asarray(linalg.lapack.dtrtri(np.linalg.cholesky(information).T)[0])


def maximise(likelihood: Likelihood, theta: Floats, precision: float, most_steps: int = _MOST_NEWTON_STEPS) -> Ascent:
    """Take Newton steps until one is shorter than `precision`, in standard errors. That one is taken unchecked."""
    position = Position.at(likelihood, theta)
    step = np.zeros_like(theta)
    for _ in range(most_steps if np.isfinite(position.value) else 0):
        information = likelihood.information(position.theta)
        try:
            axes, is_concave = inverse_root(information), True
        except np.linalg.LinAlgError:
            axes, is_concave = _uphill_axes(information), False
        slope = position.gradient @ axes
        step = axes @ slope
        if np.linalg.norm(slope) <= precision:
            value = position.value + float(slope @ slope) / 2
            return Ascent(position.theta + step, value, axes if is_concave else None, step)
        better, _ = _backtrack(likelihood, position, step, _WORST_ROUNDING * (1 + abs(position.value)))
        if not np.isfinite(better.value) or np.array_equal(better.theta, position.theta):
            break
        position = better
    return Ascent(position.theta, position.value, None, step)


def climb(likelihood: Likelihood, position: Position, directions: Floats, precision: float) -> Position:
    """Maximise along `directions`, which are scaled so that the curvature is about one, by BFGS."""
    inverse = np.eye(directions.shape[1])
    slope = position.gradient @ directions
    for _ in range(_MOST_BFGS_STEPS):
        step = inverse @ slope
        gain = slope @ step
        if gain <= precision**2:
            return position
        rounding = _ROUNDING * (1 + abs(position.value))
        trial, length = _backtrack(likelihood, position, directions @ step, rounding)
        new_slope = trial.gradient @ directions
        # So near the top that neither the value nor the gradient can show a better point.
        if trial.value <= position.value + rounding and new_slope @ new_slope >= slope @ slope / 2:
            if gain <= max(_UNSEEN_GAIN, 100 * rounding):
                return position
            if trial.value < position.value - rounding:
                break
        inverse = _bfgs_update(inverse, length * step, slope - new_slope)
        position = trial
        slope = new_slope
    raise FlatLikelihoodError("The likelihood is too flat to maximise. Use fewer terms, or pool rare levels.")


def _backtrack(likelihood: Likelihood, start: Position, step: Floats, rounding: float) -> tuple[Position, float]:
    """Halve `step` until it gains enough. Returns where it leads, and the share of it that is left."""
    promised = start.gradient @ step
    for halvings in range(_MOST_HALVINGS):
        length = 0.5**halvings
        trial = Position.at(likelihood, start.theta + length * step)
        if trial.value >= start.value + _SUFFICIENT * length * promised - rounding:
            break
    return trial, length


def _uphill_axes(information: Floats) -> Floats:
    """Where the likelihood is flat or curves upwards, the size of each curvature still gives a step uphill."""
    scales = np.sqrt(np.maximum(np.abs(np.diag(information)), np.finfo(float).tiny ** 0.5))
    curvatures, axes = np.linalg.eigh(information / np.outer(scales, scales))
    sizes = np.maximum(np.abs(curvatures), _FLATTEST * max(np.abs(curvatures).max(), 1))
    return np.asarray(axes / np.sqrt(sizes) / scales[:, None])


def _bfgs_update(inverse: Floats, step: Floats, fall: Floats) -> Floats:
    """`fall` is how much the slope fell over `step`. If it did not, the next step is simply longer."""
    curvature = step @ fall
    if not curvature > 1e-10 * np.linalg.norm(step) * np.linalg.norm(fall):
        return 2 * inverse
    pulled = inverse @ fall / curvature
    half = np.outer(step, step * (1 + fall @ pulled) / (2 * curvature) - pulled)
    return np.asarray(inverse + half + half.T)
