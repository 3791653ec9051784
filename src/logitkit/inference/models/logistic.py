"""The binomial and multinomial likelihoods, whose sums all come from the engine. The reference class scores zero."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from logitkit.arrays import Floats, Ints
from logitkit.inference.formula.sample import StudySample
from logitkit.inference.models import engine
from logitkit.inference.models.likelihood import LogOdds, RowLikelihood
from logitkit.objective.problem import Problem
from logitkit.solvers.separation import Separation

_PSEUDO_COUNT = 0.1


def probabilities_of(scores: Floats) -> Floats:
    """The probability of each class but the reference."""
    if scores.shape[1] == 1:
        return np.asarray(special.expit(scores))
    return np.asarray(special.softmax(np.pad(scores, ((0, 0), (1, 0))), axis=1)[:, 1:])


def variances(log_odds: Floats) -> Floats:
    """p (1 - p), accurate in both tails."""
    odds = np.exp(-np.abs(log_odds))
    return np.asarray(odds / (1 + odds) ** 2)


def squared_lengths(Z: Floats, root: Floats) -> Floats:
    """Of the rows of ``Z @ root``."""
    return np.concatenate([np.square(Z[rows] @ root).sum(axis=1) for rows in engine.blocks(Z)])


def with_pseudo_counts(sample: StudySample, successes: Floats, draws: Floats) -> StudySample:
    """The rows with these counts, sharing a tenth of a success and of a failure, which keeps the maximum finite."""
    share = _PSEUDO_COUNT * sample.draws / sample.draws.sum()
    return replace(sample, events=(successes + share)[:, None], trials=draws + 2 * share, weights=None)


class Logistic(RowLikelihood):
    def __init__(self, Z: Floats, sample: StudySample) -> None:
        super().__init__(Z, sample)
        self.n_outputs = sample.events.shape[1]
        self.title = "logistic regression" if self.n_outputs == 1 else "multinomial logistic regression"

    @cached_property
    def _problem(self) -> Problem:
        return engine.problem_of(self.Z, self.sample)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds Z once, and none of the engine's classes."""
        return {name: value for name, value in vars(self).items() if name != "_problem"}

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        return engine.evaluate(self._problem, theta)

    def information(self, theta: Floats) -> Floats:
        return engine.information(self._problem, theta)

    def start(self, has_intercept: bool) -> tuple[Floats, Separation | None]:
        return engine.fit(self.Z, self.sample, has_intercept)

    def log_odds(self, scores: Floats, theta: Floats) -> Iterator[LogOdds]:
        if self.n_outputs == 1:
            yield from super().log_odds(scores, theta)
            return
        for label in range(self.n_outputs + 1):
            others = np.pad(scores, ((0, 0), (1, 0)))
            own = others[:, label].copy()
            others[:, label] = -np.inf
            rest = special.logsumexp(others, axis=1)
            # The slope is 1 in the class's own score, and minus their share of the rest in the others'.
            slopes = -np.exp(others - rest[:, None])
            slopes[:, label] = 1
            yield LogOdds(own - rest, slopes[:, 1:], np.empty((len(scores), 0)))

    def row_gradients(self, theta: Floats, rows: slice) -> Floats:
        Z, p = self._probabilities(theta, rows)
        residuals = self.sample.events[rows] - self.sample.row_trials[rows, None] * p
        return np.hstack([Z * residual[:, None] for residual in residuals.T])

    def information_factors(self, theta: Floats, rows: Ints, axes: Floats) -> Floats:
        Z, p = self._probabilities(theta, rows)
        # diag(p) - p p' = F'F for F = diag(sqrt(p)) - sqrt(p) p' / (1 + sqrt(p of the reference)).
        shrink = 1 + np.sqrt(np.maximum(1 - p.sum(axis=1), 0))
        F = np.sqrt(p)[:, :, None] * (np.eye(self.n_outputs) - (p / shrink[:, None])[:, None])
        F *= np.sqrt(self.sample.row_trials[rows])[:, None, None]
        by_class = Z @ axes.reshape(self.n_outputs, -1, axes.shape[1])
        return np.asarray(F @ by_class.swapaxes(0, 1))

    def leverages(self, theta: Floats, root: Floats) -> Floats:
        """The hat value of one observation of each row, for two classes. ``root @ root.T`` inverts the information."""
        return self.sample.row_trials * variances(self.scores(theta)[:, 0]) * squared_lengths(self.Z, root)

    def _probabilities(self, theta: Floats, rows: slice | Ints) -> tuple[Floats, Floats]:
        Z = self.Z[rows]
        scores = Z @ self.coordinates(theta)
        if self.sample.offset is not None:
            scores += self.sample.offset[rows, None]
        return Z, probabilities_of(scores)
