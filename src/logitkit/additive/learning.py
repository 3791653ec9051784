"""Learning the variances: each term is judged against the present fit, and the engine then refits them all together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.additive.design import Binning, LearnedTerm, TermSet
from logitkit.additive.evidence import Outputs, VarianceChooser
from logitkit.additive.held_out import held_out_factor, held_out_variance
from logitkit.additive.shrunken import (
    CorrelatedTerm,
    IndicatorTerm,
    Linearisation,
    Predictors,
    ShrunkenTerm,
    shrunken_matrix,
)
from logitkit.additive.smooths import Smooth
from logitkit.arrays import Floats
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Block, MemoryRows
from logitkit.data.targets import Targets
from logitkit.objective.losses import Binomial, Multinomial
from logitkit.solvers.newton import minimise
from logitkit.solvers.selection import StepSelector
from logitkit.solvers.termination import Settings

_CLOSE_ENOUGH = 0.3  # in log-likelihood: less than any evidence that would change a choice
_TIGHTEST_TOL, _LOOSEST_TOL = 1e-4, 1e-3  # with many rows, what is left to gain is spread thinly over many terms
_MOST_STEPS = 60
_LEAST_CURVATURE = 1e-9
_NEARLY_SEPARATED = 0.3  # the share of the log-loss that the fit leaves
_TINY = 1e-100


class Learner:
    """A model in the making, with the rows that it is learned from."""

    def __init__(self, predictors: Predictors, targets: Targets, n_classes: int, threads: int) -> None:
        self.predictors = predictors
        self.targets = targets
        self.n_classes = n_classes
        self.weights = targets.weighted(np.ones(predictors.n_rows))
        self.binning = Binning(predictors, room=2 * len(predictors.columns))  # an axis for a curve, and one for pairs
        self.chooser = VarianceChooser()
        self._threads = threads
        self._class_totals = targets.class_totals(n_classes)
        self._loss = Binomial() if n_classes == 2 else Multinomial(n_classes)
        self.outputs = self._loss.outputs
        self.terms = TermSet(intercept=self._loss.null_intercepts(self._class_totals))
        self._encoded: dict[ShrunkenTerm, Any] = {}
        self._shrunken_columns: Matrix | None = None
        self.near = self._linearise(np.repeat(self.terms.intercept[:, None], predictors.n_rows, axis=1))
        self._null_loss = self.near.loss

    def add(self, terms: Sequence[LearnedTerm]) -> None:
        """They must be judged before the next fit."""
        self.terms.smooths += [term for term in terms if isinstance(term, Smooth)]
        if shrunken := [term for term in terms if isinstance(term, ShrunkenTerm)]:
            self.terms.shrunken += shrunken
            self._shrunken_columns = shrunken_matrix(self.terms.shrunken, self.predictors, self._columns_of)

    def start(self, terms: Sequence[LearnedTerm]) -> None:
        """Add terms, and fit them with the variances that they have."""
        if terms:
            self.add(terms)
            self._renew_smooths(terms, chooser=None, in_detail=False)
            self._refit()

    def improve(self, terms: Sequence[LearnedTerm], in_detail: bool = True) -> None:
        if terms:
            self.judge(terms, in_detail)
            self._refit()

    def judge(self, terms: Sequence[LearnedTerm], in_detail: bool) -> None:
        """Choose these terms' variances. They need not be in the model."""
        self.chooser.settle()
        self._renew_smooths(terms, self.chooser, in_detail)
        for term in terms:
            if isinstance(term, IndicatorTerm):
                term.choose_variance(self._columns_of(term), self.near, self.chooser)

    def tune(self, term: CorrelatedTerm) -> None:
        """Choose the variance of a term that is in the model, on held-out rows, and refit."""
        columns = self._columns_of(term)
        others = self._matrix().scores(self.terms.theta()).T - columns @ term.coef.T
        targets = self.targets._replace(offset=np.ascontiguousarray(others))
        term.variance = held_out_variance(columns, targets, self.n_classes, self._threads, guess=term.variance)
        self._refit()

    def widen_priors(self) -> None:
        """Where the classes are nearly separated, multiply all the variances by what held-out rows ask for.

        The likelihood is then a wall on one side and flat on the other. Its quadratic has a peak, which holds the
        variances back, and each term is judged beside others that leave it little to explain.
        """
        terms = self.terms.all
        was_held_out = any(isinstance(term, CorrelatedTerm) for term in terms)
        if was_held_out or self.near.loss > _NEARLY_SEPARATED * self._null_loss:
            return
        rows = self._rows()
        factor = held_out_factor(rows, self.terms.problem(rows).penalty)
        if factor > 1:
            for term in terms:
                term.widen_prior(factor)
            self._refit()

    def _rows(self) -> MemoryRows:
        return MemoryRows(Block(self._matrix(), self.targets), self.n_classes, self._threads, self._class_totals)

    def _matrix(self) -> Matrix:
        return self.terms.matrix(self.binning, self._shrunken_columns)

    def _columns_of(self, term: ShrunkenTerm) -> Any:
        if term not in self._encoded:
            self._encoded[term] = term.encode(self.predictors)
        return self._encoded[term]

    def _renew_smooths(self, terms: Sequence[LearnedTerm], chooser: VarianceChooser | None, in_detail: bool) -> None:
        residuals, curvatures, outputs, _ = self.near
        smooths = [term for term in terms if isinstance(term, Smooth)]
        binned = self.binning.matrix(smooths)
        for smooth, gram, sums in zip(smooths, binned.slot_grams(curvatures), binned.slot_sums(residuals), strict=True):
            if chooser:
                smooth.choose_variances(gram, sums, outputs, chooser, in_detail)
            self.terms.intercept = self.terms.intercept + smooth.renew_basis(gram, sums, outputs)

    def _refit(self) -> None:
        """Move the coefficients near enough to their optimum to judge the terms by."""
        rows = self._rows()
        problem = self.terms.problem(rows)
        tol = float(np.clip(_CLOSE_ENOUGH / problem.null_value, _TIGHTEST_TOL, _LOOSEST_TOL))
        settings = Settings(tol, _MOST_STEPS, needs_proof=False)
        with np.errstate(all="ignore"):  # a trial that overflows is no better, and is turned down
            point = problem.at(self.terms.theta())
            # The bases make the diagonal exact within each term, so a rough answer comes long before a Hessian would.
            selector = StepSelector(problem, None, point, first="l-bfgs")
            theta = minimise(problem, point, selector, settings, may_run_away=False).theta
        self.terms.set_theta(theta)
        self.near = self._linearise(rows.whole.matrix.scores(theta))

    def _linearise(self, scores: Floats) -> Linearisation:
        by_class = self._loss.curvatures(scores, self.targets)
        row_losses, gradients = self._loss.evaluate(scores, self.targets)
        # A softmax's curvature is shared among the directions that change some probability, which are one fewer.
        free = self.n_classes - 1
        # A row that is confidently wrong has no curvature, so a quadratic would promise any gain from mending it. With
        # this much curvature, the most that it can promise is the row's whole loss.
        least = np.square(gradients).sum(axis=0) / (2 * free * np.maximum(row_losses, _TINY))
        curvatures = np.maximum(by_class.sum(axis=0) / free, np.maximum(least, _LEAST_CURVATURE * self.weights))
        totals = by_class.sum(axis=1) + _TINY
        balance = float(totals.sum() ** 2 / (self.outputs * (totals @ totals)))
        return Linearisation(-gradients, curvatures, Outputs(free, balance), float(row_losses.sum()))
