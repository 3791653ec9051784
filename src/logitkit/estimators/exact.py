"""What the estimators that use the Newton solver have in common."""

from collections.abc import Sequence
from functools import reduce
from typing import ClassVar

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.estimators.base import LinearClassifier
from logitkit.estimators.pickles import Records
from logitkit.inputs.training_set import TrainingSet, uncentred
from logitkit.objective.losses import loss_for
from logitkit.objective.penalties import Penalty
from logitkit.objective.problem import Problem
from logitkit.solvers.newton import joined_names
from logitkit.solvers.separation import Separation
from logitkit.solvers.solve import Solution, solve
from logitkit.solvers.termination import Settings


def solve_tasks(
    data: TrainingSet,
    penalties: Sequence[Penalty],
    fit_intercept: bool,
    settings: Settings,
    start: Floats | None = None,
) -> list[Solution]:
    """One solution, or one for each class against the rest. There is a penalty for each, or one for all."""
    solutions = []
    for task, rows in enumerate(data.tasks()):
        problem = Problem(rows, loss_for(rows), penalties[task if len(penalties) > 1 else 0], fit_intercept)
        solutions.append(solve(problem, settings, None if start is None else start[data.outputs_of(task)]))
    return solutions


class ExactClassifier(LinearClassifier):
    """An estimator whose coefficients come from the Newton solver, with a bound on their distance from the optimum."""

    n_iter_: Ints
    separation_: Separation | None
    _records: ClassVar[Records] = {**LinearClassifier._records, "separation_": Separation}

    def _store_only_class(self, data: TrainingSet) -> None:
        super()._store_only_class(data)
        self.n_iter_ = np.zeros(1, np.int32)
        self.solver_ = ""
        self.separation_ = None

    def _store_solutions(self, data: TrainingSet, solutions: list[Solution]) -> None:
        for task, solution in enumerate(solutions):
            data.warn_unless_converged(solution, task)
        theta = solutions[0].theta if len(solutions) == 1 else np.concatenate([each.theta for each in solutions])
        self._store(data, *uncentred(theta, data.rows.centre, data.one_vs_rest))
        self.n_iter_ = np.array([each.iterations for each in solutions], np.int32)
        self.converged_ = all(each.converged for each in solutions)
        self.gap_ = float(max(each.gap for each in solutions))
        self.solver_ = reduce(joined_names, [each.solver for each in solutions])
        self.separation_ = next(filter(None, [each.separation for each in solutions]), None)
