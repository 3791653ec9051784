"""What the estimators that use the Newton solver have in common."""

from functools import reduce
from typing import ClassVar

import numpy as np

from logitkit.arrays import Ints
from logitkit.estimators.base import LinearClassifier
from logitkit.estimators.pickles import Records
from logitkit.inputs.training_set import TrainingSet, uncentred
from logitkit.solvers.newton import joined_names
from logitkit.solvers.separation import Separation
from logitkit.solvers.solve import Solution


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
