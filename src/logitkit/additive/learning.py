"""Learning the variances: each term is judged against the present fit, and the engine then refits them all together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from logitkit.additive.design import Binning, Design
from logitkit.additive.evidence import Outputs, VarianceChooser
from logitkit.additive.ridges import Features, Linearisation, Ridge, ridge_matrix
from logitkit.additive.smooths import Smooth
from logitkit.arrays import Floats
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import Targets
from logitkit.solvers.newton import Settings
from logitkit.solvers.solve import solve

_CLOSE_ENOUGH = 0.1  # in log-likelihood: far less than any evidence that would change a choice
_MOST_STEPS = 60
_LEAST_CURVATURE = 1e-9


class Learner:
    """A design in the making, with the rows that it is learned from."""

    def __init__(self, features: Features, targets: Targets, n_classes: int, threads: int) -> None:
        self.features = features
        self.targets = targets
        self.n_classes = n_classes
        self.weights = targets.weighted(np.ones(features.n_rows))
        self.binning = Binning(features, room=2 * len(features.columns))
        self.chooser = VarianceChooser()
        self._threads = threads
        self._class_totals = targets.class_totals(n_classes)
        logs = np.log(self._class_totals)
        self.design = Design(intercept=logs[1:] - logs[0] if n_classes == 2 else logs - logs.mean())
        self.outputs = len(self.design.intercept)
        self._encoded: dict[Ridge, Any] = {}
        self._ridge_columns: Matrix | None = None
        self.near = self._linearise(np.repeat(self.design.intercept[:, None], features.n_rows, axis=1))

    def add(self, terms: Sequence[Smooth | Ridge]) -> None:
        self.design.smooths += [term for term in terms if isinstance(term, Smooth)]
        if ridges := [term for term in terms if isinstance(term, Ridge)]:
            self.design.ridges += ridges
            self._ridge_columns = ridge_matrix(self.design.ridges, self.features)

    def judge(self, terms: Sequence[Smooth | Ridge]) -> None:
        """Choose these terms' variances. Those in the design need a `refit` afterwards."""
        smooths = [term for term in terms if isinstance(term, Smooth)]
        binned = self.binning.matrix(smooths)
        grams = binned.slot_grams(self.near.curvatures)
        for smooth, gram, sums in zip(smooths, grams, binned.slot_sums(self.near.residuals), strict=True):
            self.design.intercept = self.design.intercept + smooth.update(gram, sums, self.near.outputs, self.chooser)
        for ridge in (term for term in terms if isinstance(term, Ridge)):
            if ridge not in self._encoded:
                self._encoded[ridge] = ridge.encode(self.features)
            ridge.update(self._encoded[ridge], self.near, self.chooser)

    def rows(self) -> MemoryRows:
        block = Block(self.design.matrix(self.binning, self._ridge_columns), self.targets)
        return MemoryRows(block, self.n_classes, self._threads, self._class_totals)

    def refit(self) -> None:
        """Move the coefficients near enough to their optimum to judge the terms by."""
        rows = self.rows()
        problem = self.design.problem(rows)
        settings = Settings(min(_CLOSE_ENOUGH / problem.null_value, 1e-3), _MOST_STEPS, needs_proof=False)
        theta = solve(problem, settings, self.design.theta()).theta
        self.design.set_theta(theta)
        self.near = self._linearise(rows.whole.matrix.scores(theta))

    def judge_all(self) -> None:
        self.judge([*self.design.smooths, *self.design.ridges])

    def _linearise(self, scores: Floats) -> Linearisation:
        if self.n_classes == 2:
            risks = expit(scores)
            curvatures = np.maximum(risks[0] * (1 - risks[0]), _LEAST_CURVATURE) * self.weights
            return Linearisation((self.targets.labels - risks) * self.weights, curvatures, Outputs(1, 1, 1.0))
        risks = softmax(scores, axis=0)
        by_class = np.maximum(risks * (1 - risks), _LEAST_CURVATURE) * self.weights
        totals = by_class.sum(axis=1)
        balance = float(totals.sum() ** 2 / (self.n_classes * (totals @ totals)))
        residuals = ((self.targets.labels == np.arange(self.n_classes)[:, None]) - risks) * self.weights
        # The Hessian's trace is shared among the directions that change some probability, which are one fewer.
        free = self.n_classes - 1
        return Linearisation(residuals, by_class.sum(axis=0) / free, Outputs(self.n_classes, free, balance))
