"""What was learned about a model, ready to be fitted to any number of rows."""

from collections.abc import Sequence
from typing import Any

from logitkit.additive.assembly import Assembly
from logitkit.additive.bands import coefficient_covariances, unmodelled_variances
from logitkit.additive.design import Binning, axes_of
from logitkit.additive.learning import Learner
from logitkit.additive.monotone import constrain
from logitkit.additive.options import AdditiveOptions
from logitkit.additive.shrunken import Predictors, shrunken_matrix
from logitkit.additive.smooths import CurveSmooth
from logitkit.additive.terms import AdditiveFit, Column, row_count
from logitkit.data import costs
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Rows
from logitkit.data.threads import serial_blas
from logitkit.objective.sums import weighted_moments
from logitkit.solvers.solve import settings_for, solve
from logitkit.solvers.termination import DEFAULT_TOL, Settings

_MOST_STEPS = 1000
_FOR_SCORING = Settings(1e-5, _MOST_STEPS, needs_proof=False)


class Structure:
    """The terms with their knots, bases and variances. It holds no rows, and pickles."""

    def __init__(self, learner: Learner, options: AdditiveOptions, weight_per_row: float) -> None:
        self._terms = learner.terms
        self._is_final = options.bands
        self._weight_per_row = weight_per_row
        smooths = learner.terms.smooths
        binned = learner.binning.matrix(smooths)
        self._shares = [own[0] for own in binned.slot_sums(learner.weights[None] / learner.weights.sum())]
        grams = binned.slot_grams(learner.near.curvatures)
        self._unmodelled = {
            smooth.columns[0]: unmodelled_variances(smooth, gram, sums)
            for smooth, gram, sums in zip(smooths, grams, binned.slot_sums(learner.near.residuals), strict=True)
            if isinstance(smooth, CurveSmooth)
        }
        for smooth, shares in zip(smooths, self._shares, strict=True):
            if any(position in options.monotone for position in smooth.columns):
                self._terms.intercept = self._terms.intercept + smooth.values @ shares
                constrain(smooth, shares, options.monotone)

    def matrix(self, columns: Sequence[Column], linear_block: Any = None) -> Matrix:
        """The design matrix of any rows. Its centre is zero."""
        n_rows = row_count(columns[0]) if columns else linear_block.shape[0]
        return self.matrix_of(Predictors(columns, linear_block, n_rows))

    def matrix_of(self, predictors: Predictors, binning: Binning | None = None) -> Matrix:
        """`binning` has these rows' places, if they have been worked out already."""
        axes = {axis for smooth in self._terms.smooths for axis in axes_of(smooth)}
        shrunken = shrunken_matrix(self._terms.shrunken, predictors, lambda term: term.encode(predictors))
        return self._terms.matrix(binning or Binning(predictors, room=len(axes)), shrunken)

    def finish(self, rows: Rows) -> AdditiveFit:
        """The optimum over `rows`, whose blocks hold what `matrix` gives. Their weights must not be rescaled."""
        terms = self._terms.copy()
        problem = terms.problem(rows, strength=self._weight_per_row)
        if not terms.all:
            return AdditiveFit([], problem.null_theta[:, -1], problem.null_theta[:, :-1], converged=True)
        with serial_blas:
            settings = settings_for(rows, DEFAULT_TOL, _MOST_STEPS) if self._is_final else _FOR_SCORING
            solution = solve(problem, settings, terms.theta())
            terms.set_theta(solution.theta)
            covariances = coefficient_covariances(terms, problem, self._weight_per_row, self._is_final)
            totals = rows.reduce(weighted_moments, seconds=2 * costs.pass_seconds(rows.shape, 1))[0, 0]
        assembly = Assembly(terms.intercept, covariances)
        for smooth, shares in zip(terms.smooths, self._shares, strict=True):
            if isinstance(smooth, CurveSmooth):
                assembly.add_curve(smooth, shares, self._unmodelled[smooth.columns[0]])
        for term, span in terms.spans():
            assembly.add_shrunken(term, totals[span] / totals[-1])
        for smooth, shares in zip(terms.smooths, self._shares, strict=True):
            if not isinstance(smooth, CurveSmooth):
                assembly.add_grid(smooth, shares)
        return assembly.finished(solution.converged)
