"""What was learned about a model, ready to be fitted to any number of rows."""

import copy
from collections.abc import Sequence
from typing import Any

from logitkit.additive.assembly import assemble
from logitkit.additive.bands import coefficient_covariances, unmodelled_variances
from logitkit.additive.design import Binning
from logitkit.additive.learning import Learner
from logitkit.additive.options import Options
from logitkit.additive.ridges import Features, ridge_matrix
from logitkit.additive.terms import AdditiveFit, Categories, Column
from logitkit.data import costs
from logitkit.data.matrix import Matrix
from logitkit.data.rows import Rows
from logitkit.data.threads import serial_blas
from logitkit.objective import sums
from logitkit.solvers.solve import settings_for, solve

_TOLERANCE = 1e-8
_MOST_STEPS = 1000


class Structure:
    """The terms with their knots, bases and variances. It holds no rows, and pickles."""

    def __init__(self, learner: Learner, options: Options, weight_per_row: float) -> None:
        smooths = learner.design.smooths
        binned = learner.binning.matrix(smooths)
        self._row_grams = binned.slot_grams(learner.weights / learner.weights.sum())
        curvature_grams = binned.slot_grams(learner.near.curvatures)
        self._unmodelled = [unmodelled_variances(*own) for own in zip(smooths, curvature_grams, strict=True)]
        self._design = learner.design
        self._options = options
        self._weight_per_row = weight_per_row

    def matrix(self, columns: Sequence[Column], linear_block: Any = None) -> Matrix:
        """The design matrix of any rows. Its centre is zero."""
        first = columns[0] if columns else linear_block
        features = Features(columns, linear_block, (first.codes if isinstance(first, Categories) else first).shape[0])
        axes = {side for smooth in self._design.smooths for side in zip(smooth.columns, smooth.axes, strict=True)}
        return self._design.matrix(Binning(features, len(axes)), ridge_matrix(self._design.ridges, features))

    def finish(self, rows: Rows) -> AdditiveFit:
        """The optimum over `rows`, whose blocks hold what `matrix` gives. Their weights must not be rescaled."""
        design = copy.deepcopy(self._design)
        problem = design.problem(rows, strength=self._weight_per_row)
        with serial_blas:
            solution = solve(problem, settings_for(rows, _TOLERANCE, _MOST_STEPS), design.theta())
            design.set_theta(solution.theta)
            covariances = coefficient_covariances(design, problem, self._weight_per_row, self._options.bands)
            totals = rows.reduce(sums.weighted_moments, seconds=2 * costs.pass_seconds(rows.shape, 1))[0, 0]
            return assemble(
                design,
                self._row_grams,
                totals / totals[-1],
                covariances,
                self._unmodelled,
                self._options.monotone,
                solution.converged,
            )
