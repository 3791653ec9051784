"""What a model must supply to be fitted, tested and reported. Each kind of study has one such likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from logitkit.arrays import Floats, Ints
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models import engine
from logitkit.solvers.separation import Separation


class LogOdds(NamedTuple):
    """Of one class against all the others, in each row, with its slopes in the scores and in the extra parameters."""

    values: Floats
    by_score: Floats  # (rows, outputs)
    by_extra: Floats  # (rows, extras)


class Classification(NamedTuple):
    """Labelled rows that a hyperplane can separate exactly when a likelihood has no maximum.

    The first columns are the formula's, and any others are the model's own.
    """

    X: Any
    labels: Ints
    n_classes: int
    fit_intercept: bool


class Likelihood(ABC):
    """A log-likelihood in `theta`: the coordinates of each output in turn, and then the model's extra parameters.

    Binomial coefficients, which no parameter changes, are left out.

    Attributes
    ----------
    Z : ndarray
        The design matrix in its well-conditioned basis.
    n_outputs : int
        Scores for each row: one for each class but the reference in a multinomial model, and otherwise one.
    n_extra : int
        Parameters that are no column's coefficient, such as cuts.
    n_absorbed : int
        Parameters that are maximised over within `evaluate`, and so are not in `theta`.
    """

    title: str
    n_outputs = 1
    n_extra = 0
    n_absorbed = 0

    def __init__(self, Z: Floats, sample: StudySample) -> None:
        self.Z = Z
        self.sample = sample

    @abstractmethod
    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """The value and its gradient. Where `theta` is impossible, the value is minus infinity."""

    @abstractmethod
    def information(self, theta: Floats) -> Floats:
        """Minus the Hessian."""

    @property
    def size(self) -> int:
        return self.n_outputs * int(self.Z.shape[1]) + self.n_extra

    def neutral(self) -> Floats:
        """A possible `theta` at which no term has an effect."""
        return np.zeros(self.size)

    def start(self, has_intercept: bool) -> tuple[Floats, Separation | None]:
        """Where Newton's method begins, and any separation that was found on the way there."""
        return self.neutral(), None

    def restart(self, theta: Floats) -> Floats:
        """Where a refit that would begin at `theta` should begin."""
        return theta

    def coordinates(self, theta: Floats) -> Floats:
        """The part of `theta` that multiplies Z: (columns, outputs)."""
        return theta[: self.size - self.n_extra].reshape(self.n_outputs, -1).T

    def scores(self, theta: Floats) -> Floats:
        """(rows, outputs), with the offset and without any group's intercept."""
        scores = self.Z @ self.coordinates(theta)
        return scores if self.sample.offset is None else scores + self.sample.offset[:, None]

    def submodel(self, span: Floats) -> Floats:
        """The directions of `theta` that make up the model whose columns are ``Z @ span``."""
        return np.asarray(linalg.block_diag(*[span] * self.n_outputs, np.eye(self.n_extra)))

    def gradients(self, rows: Floats) -> Floats:
        """For each output in turn, the gradient in `theta` of each of `rows` times that output's coordinates."""
        return np.pad(np.kron(np.eye(self.n_outputs), rows), ((0, 0), (0, self.n_extra)))

    def reported(self, names: list[str], to_coef: Floats) -> tuple[list[str], Floats]:
        """The rows of the coefficient table, and what multiplies `theta` to give each."""
        return names, self.gradients(to_coef)

    def log_odds(self, scores: Floats, theta: Floats) -> Iterator[LogOdds]:
        """For the event if there are two classes, and otherwise for every class."""
        yield LogOdds(scores[:, 0], np.ones_like(scores), np.empty((len(scores), 0)))

    def as_classification(self, X: Floats, has_intercept: bool, theta: Floats) -> Classification:
        """`X` has the formula's own columns but the intercept, and `theta` is the end of a fit that ran away."""
        rows, targets = engine.single_draws(self.sample)
        return Classification(X[rows], targets.labels, len(self.sample.classes), has_intercept)

    def by_row(self, theta: Floats) -> "RowLikelihood":
        """A sum over rows with the same gradient and information at `theta`. A sandwich is made from its terms."""
        raise NotImplementedError(f"The likelihood of a {self.title} is not a sum over rows.")


class RowLikelihood(Likelihood):
    """A likelihood that is a weighted sum over rows. Both methods speak of one observation of each row."""

    @abstractmethod
    def row_gradients(self, theta: Floats, rows: slice) -> Floats:
        """(rows, size)"""

    @abstractmethod
    def information_factors(self, theta: Floats, rows: Ints, axes: Floats) -> Floats:
        """For each row a matrix U of a few lines, for which U'U is ``axes.T @ its information @ axes``."""

    def by_row(self, theta: Floats) -> "RowLikelihood":
        return self
