"""The log-likelihood and its derivatives, with or without Firth's penalty.

The reference class scores zero. `theta` holds the coordinates of each other class in turn, in one flat array.
"""

import contextlib
from functools import cached_property

import numpy as np
from scipy import linalg, special

from logitkit.arrays import Floats
from logitkit.inference.formula.sample import Sample
from logitkit.inference.models import engine
from logitkit.inference.models.engine import blocks, gram
from logitkit.objective.problem import Problem

# How much collinearity may inflate a standard error before each factorisation is too inexact.
_MOST_FOR_CHOLESKY = 1e2
_MOST_FOR_QR = 1e10


def log_totals(scores: Floats) -> Floats:
    """log(1 + sum(exp(scores))) for each row, as a column."""
    if scores.shape[1] == 1:
        return np.asarray(np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))))
    return np.asarray(np.logaddexp(0, special.logsumexp(scores, axis=1, keepdims=True)))


def probabilities_of(scores: Floats) -> Floats:
    """The probability of each class but the reference."""
    return np.asarray(special.expit(scores) if scores.shape[1] == 1 else np.exp(scores - log_totals(scores)))


class Likelihood:
    """Of the draws taken one by one: binomial coefficients, which no parameter changes, are left out."""

    def __init__(self, Z: Floats, sample: Sample) -> None:
        self.Z, self.sample = Z, sample
        self.weights = np.ones(len(Z)) if sample.weights is None else sample.weights
        self.trials = np.ones(len(Z)) if sample.trials is None else sample.trials
        self.draws = self.weights * self.trials
        self.n_outputs = sample.events.shape[1]
        self.size = self.n_outputs * Z.shape[1]

    def scores(self, theta: Floats) -> Floats:
        scores = self.Z @ theta.reshape(self.n_outputs, -1).T
        return scores if self.sample.offset is None else scores + self.sample.offset[:, None]

    def residuals(self, scores: Floats) -> Floats:
        """Observed less expected events, for one observation of each row."""
        return self.sample.events - self.trials[:, None] * probabilities_of(scores)

    def unpenalised(self, scores: Floats) -> float:
        by_row = np.einsum("ik,ik->i", self.sample.events, scores) - self.trials * log_totals(scores)[:, 0]
        return float(np.sum(self.weights * by_row))

    def gradient(self, scores: Floats) -> Floats:
        return np.asarray(((self.weights[:, None] * self.residuals(scores)).T @ self.Z).ravel())

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """What is maximised, and its gradient."""
        return engine.evaluate(self._problem, theta)

    @cached_property
    def _problem(self) -> Problem:
        return engine.problem_of(self.Z, self.sample)

    def information(self, scores: Floats) -> Floats:
        """Minus the Hessian: for classes a and b, the Gram matrix with weights p_a ([a = b] - p_b)."""
        if self.n_outputs == 1:
            return gram(self.Z, self.draws * variances(scores))
        p, width = probabilities_of(scores), self.Z.shape[1]
        information = np.empty((self.n_outputs, width, self.n_outputs, width))
        for a in range(self.n_outputs):
            information[a, :, a] = gram(self.Z, self.draws * p[:, a] * (1 - p[:, a]))
            for b in range(a):
                information[a, :, b] = information[b, :, a] = -gram(self.Z, self.draws * p[:, a] * p[:, b])
        return information.reshape(self.size, self.size)

    def leverages(self, scores: Floats, root: Floats) -> Floats:
        """The hat value of one observation of each row, for two classes. ``root @ root.T`` inverts the information."""
        lengths = np.concatenate([np.square(self.Z[rows] @ root).sum(axis=1) for rows in blocks(self.Z)])
        return np.asarray(self.trials * variances(scores) * lengths)


class FirthLikelihood(Likelihood):
    """Adds half the log-determinant of the information (Firth, 1993), whose gradient is Z' (h (1/2 - p))."""

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        scores = self.scores(theta)
        try:
            root = self.root(scores)
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros(self.size)
        pull = self.weights * self.leverages(scores, root) * (0.5 - probabilities_of(scores)[:, 0])
        return self.unpenalised(scores) - np.log(np.abs(np.diag(root))).sum(), self.gradient(scores) + pull @ self.Z

    def root(self, scores: Floats) -> Floats:
        """`inverse_root` of the information. Where few rows keep any weight, it needs the digits that QR saves."""
        information = self.information(scores)

        def inflation(root: Floats) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                return float(np.max(np.abs(root) * np.sqrt(np.diag(information))[:, None]))

        with contextlib.suppress(np.linalg.LinAlgError):
            if inflation(root := inverse_root(information)) < _MOST_FOR_CHOLESKY:
                return root
        weights = self.draws * variances(scores)
        heaviest_first = np.argsort(-weights)
        triangle = np.linalg.qr((self.Z * np.sqrt(weights)[:, None])[heaviest_first], mode="r")
        root, failure = linalg.lapack.dtrtri(triangle)
        if failure or not inflation(root) < _MOST_FOR_QR or np.abs(root).max() > 1e150:
            raise np.linalg.LinAlgError
        return np.asarray(root)


def variances(scores: Floats) -> Floats:
    """p (1 - p) for two classes, accurate in both tails."""
    odds = np.exp(-np.abs(scores[:, 0]))
    return np.asarray(odds / (1 + odds) ** 2)


def inverse_root(information: Floats) -> Floats:
    """The upper triangle U for which U U' is the inverse of `information`."""
    return np.asarray(linalg.lapack.dtrtri(np.linalg.cholesky(information).T)[0])
