"""The options that `LogisticRegression`, `LogisticRegressionCV` and `logistic_path` share, read in one place."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.data.rows import Rows
from logitkit.errors import InputError
from logitkit.inputs import parameters
from logitkit.inputs.bounds import read_bounds
from logitkit.inputs.layout import Layout
from logitkit.inputs.penalty_groups import read_groups
from logitkit.inputs.penalty_matrix import read_matrix
from logitkit.inputs.training_set import TrainingSet, prepare
from logitkit.objective.penalties import Penalty, elastic_net
from logitkit.objective.problem import column_scales
from logitkit.solvers.solve import settings_for
from logitkit.solvers.termination import ProgressReport, Settings


class PenaltyTerms(NamedTuple):
    """All that defines the penalty but its strength and its L1 share, with an entry for each coefficient."""

    factors: Floats
    standardize: bool
    bounds: tuple[Floats, Floats] | None
    groups: Ints | None
    matrix: Any
    scales: Floats | None = None

    def scaled_for(self, rows: Rows) -> "PenaltyTerms":
        """With `standardize`, the scales are those of the rows that are fitted."""
        return self._replace(scales=column_scales(rows)) if self.standardize else self

    def penalty(self, l1_ratio: float, alpha: float = 1.0) -> Penalty:
        return elastic_net(
            alpha, l1_ratio, self.factors, self.scales, bounds=self.bounds, groups=self.groups, matrix=self.matrix
        )


class FitOptions(NamedTuple):
    fit_intercept: bool
    class_weight: Any
    multi_class: str
    standardize: bool
    penalty_factor: Any
    bounds: Any
    penalty_groups: Any
    penalty_matrix: Any
    soft_labels: bool
    tol: float
    max_iter: int
    n_jobs: int | None

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> "FitOptions":
        """From an estimator's attributes or a function's arguments. What depends on the data is checked with it."""
        options = {name: given[name] for name in cls._fields}
        options["standardize"] = parameters.flag("standardize", given["standardize"])
        options["tol"] = parameters.tolerance(given["tol"])
        options["max_iter"] = parameters.whole_number("max_iter", given["max_iter"], least=0)
        return cls(**options)

    def prepare(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> TrainingSet:
        return prepare(
            X,
            y,
            sample_weight,
            offset,
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
            multi_class=self.multi_class,
            soft_labels=self.soft_labels,
            n_jobs=self.n_jobs,
        )

    def penalty_terms(self, layout: Layout, l1_ratios: Sequence[float]) -> PenaltyTerms:
        """`l1_ratios` are the L1 shares that will be fitted, and none where there is no penalty."""
        return PenaltyTerms(
            factors=_penalty_factors(self.penalty_factor, layout),
            standardize=self.standardize,
            bounds=read_bounds(self.bounds, layout),
            groups=read_groups(self.penalty_groups, layout, l1_ratios),
            matrix=read_matrix(self.penalty_matrix, layout, l1_ratios),
        )

    def settings(self, rows: Rows, progress: ProgressReport | None = None) -> Settings:
        return settings_for(rows, self.tol, self.max_iter, progress)


def _penalty_factors(penalty_factor: Any, layout: Layout) -> Floats:
    if penalty_factor is None:
        return np.ones(layout.n_coefficients)
    ordered = layout.in_column_order("penalty_factor", penalty_factor)
    try:
        factors = np.asarray(ordered, np.float64)
    except (TypeError, ValueError):
        raise InputError("penalty_factor must be a list of numbers, one for each column of X.") from None
    by_coefficient = layout.for_each_coefficient("penalty_factor", factors)
    if not (valid := (factors >= 0) & (factors < np.inf)).all():
        raise InputError(f"penalty_factor[{valid.argmin()}] must be a finite number, zero (no penalty) or more.")
    return by_coefficient
