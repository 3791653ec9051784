"""The smooth part of a penalty: w'Pw / 2 for each output's coefficients w. The intercept comes last, and bears none."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from logitkit.arrays import Floats, Ints

LinearMap = Callable[[Floats], Floats]


class Quadratic(ABC):
    diagonal: Floats  # of P, with the intercept's zero
    is_diagonal: bool

    @property
    @abstractmethod
    def is_definite(self) -> bool:
        """Whether it curves in every direction of the columns."""

    def is_ridge_on(self, columns: slice) -> bool:
        """Whether P ties these columns to no other column."""
        return True

    @abstractmethod
    def times(self, alpha: float) -> "Quadratic": ...

    @abstractmethod
    def take(self, kept: Ints) -> "Quadratic":
        """For these coefficients, of which the last is the intercept, while the others stay at zero."""

    @abstractmethod
    def gradient(self, theta: Floats) -> Floats:
        """P times each line of `theta`."""

    def value(self, theta: Floats, gradient: Floats) -> float:
        return 0.5 * float(np.vdot(gradient, theta))

    @abstractmethod
    def add_off_diagonal(self, block: Floats, kept: slice | Ints) -> None:
        """Add P[kept, kept], less its diagonal, to one output's block of a Hessian."""

    @abstractmethod
    def conjugate(self, slope: Floats) -> float:
        """s'P^-1 s / 2 over the columns, or infinity if P is singular.

        An objective that curves at least as much as P, and has the slope s, is at most this far above its minimum.
        """

    @abstractmethod
    def inverse_with(self, diagonal: Floats) -> LinearMap:
        """Roughly solves, over the columns, with P's own diagonal replaced by this larger one: (outputs, columns)."""

    @abstractmethod
    def null_space(self) -> Any:
        """A sparse (columns, directions) basis of the directions that cost nothing."""


class Ridge(Quadratic):
    is_diagonal = True

    def __init__(self, strengths: Floats) -> None:
        self.diagonal = strengths

    @cached_property
    def is_definite(self) -> bool:
        return int(np.count_nonzero(self.diagonal)) == len(self.diagonal) - 1

    def times(self, alpha: float) -> "Ridge":
        return Ridge(alpha * self.diagonal)

    def take(self, kept: Ints) -> "Ridge":
        return Ridge(self.diagonal[kept])

    def gradient(self, theta: Floats) -> Floats:
        return self.diagonal * theta

    def add_off_diagonal(self, block: Floats, kept: slice | Ints) -> None:
        """It has none."""

    def conjugate(self, slope: Floats) -> float:
        return 0.5 * float(np.vdot(slope, slope / self.diagonal[:-1])) if self.is_definite else math.inf

    def inverse_with(self, diagonal: Floats) -> LinearMap:
        inverse = reciprocal(diagonal)
        return lambda slope: slope * inverse

    def null_space(self) -> Any:
        strengths = self.diagonal[:-1]
        return sparse.eye_array(len(strengths), format="csc")[:, np.flatnonzero(strengths == 0)]


def reciprocal(values: Floats) -> Floats:
    """One over each value, or zero for a zero: a coefficient with no curvature is not moved."""
    return np.asarray(np.divide(1, values, out=np.zeros(values.shape), where=values > 0))
