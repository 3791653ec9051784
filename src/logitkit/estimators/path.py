"""`logistic_path`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitkit.arrays import Array, Bools, Floats
from logitkit.data.threads import serial_blas
from logitkit.estimators.pickles import Records, plain_state, restored_state
from logitkit.estimators.tasks import solve_paths
from logitkit.inputs import parameters
from logitkit.inputs.layout import Layout
from logitkit.inputs.options import FitOptions
from logitkit.inputs.training_set import TrainingSet, uncentred_intercepts
from logitkit.objective.penalties import Penalty
from logitkit.tuning.grid import Grid, grid_from_data, read_grid

_DEFAULT_COUNT = 100
_RECORDS: Records = {"_layout": Layout}


@dataclass(frozen=True, eq=False, repr=False)
class LogisticPath:
    """The fits that `logistic_path` returns, indexed by strength first.

    Attributes
    ----------
    Cs, alphas : array of shape (n_strengths,)
    coefs : array of shape (n_strengths, 1, n_coefficients), or (n_strengths, n_classes, n_coefficients)
        `coefs[i]` is the `coef_` of `LogisticRegression(C=Cs[i])`.
    intercepts : array of shape (n_strengths, 1) or (n_strengths, n_classes)
    converged : array of bool, shape (n_strengths,)
    l1_ratio : float
    classes : array
    feature_names : list of str
        One for each coefficient.

    Examples
    --------
    >>> from logitkit import logistic_path
    >>> logistic_path([[0], [1], [2], [3]], [0, 1, 0, 1], Cs=[1, 10])
    LogisticPath(2 strengths, C from 1 to 10, l1_ratio=1, coefs of shape (2, 1, 1))
    """

    Cs: Floats
    alphas: Floats
    coefs: Floats
    intercepts: Floats
    converged: Bools
    l1_ratio: float
    classes: Array
    _layout: Layout

    @property
    def feature_names(self) -> list[str]:
        return self._layout.coefficient_names()

    def __getstate__(self) -> dict[str, Any]:
        return plain_state(vars(self), _RECORDS)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(restored_state(state, _RECORDS))

    def __repr__(self) -> str:
        return (
            f"LogisticPath({len(self.Cs)} strengths, C from {self.Cs.min():.3g} to {self.Cs.max():.3g}, "
            f"l1_ratio={self.l1_ratio:g}, coefs of shape {self.coefs.shape})"
        )


def logistic_path(
    X: Any,
    y: Any,
    *,
    Cs: Any = None,
    alphas: Any = None,
    l1_ratio: float = 1.0,
    tol: float = 1e-8,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: Any = None,
    bounds: Any = None,
    penalty_groups: Any = None,
    penalty_matrix: Any = None,
    soft_labels: bool = False,
    class_weight: Any = None,
    multi_class: str = "auto",
    sample_weight: Any = None,
    offset: Any = None,
    max_iter: int = 1000,
    n_jobs: int | None = None,
) -> LogisticPath:
    """Fit at many strengths of the penalty, each fit starting from the ones before it.

    Parameters
    ----------
    X, y, sample_weight, offset
        As in `LogisticRegression.fit`.
    Cs, alphas : int or list, optional
        Give one at most: `alpha = 1 / C`. A list keeps its order. A count (100 by default) is spread over a range
        taken from the data, strongest first. With any L1 share, that starts where every penalised coefficient is zero.
    l1_ratio : float, default=1.0
        The L1 share of the penalty, from 0 (ridge) to 1 (lasso).
    tol, fit_intercept, standardize, penalty_factor, class_weight, multi_class, max_iter, n_jobs
        As in `LogisticRegression`. `tol` and `max_iter` hold for each strength.
    bounds, penalty_groups, penalty_matrix, soft_labels
        As in `LogisticRegression`.

    Returns
    -------
    LogisticPath
        With `Cs`, `alphas`, `coefs` and `intercepts`, indexed by strength first.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitkit import logistic_path
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> path = logistic_path(X, y, Cs=[0.001, 0.1, 1], standardize=True)
    >>> (path.coefs != 0).sum(axis=(1, 2)).tolist()
    [0, 8, 16]
    """
    options = FitOptions.read(locals())
    asked = read_grid(Cs, alphas) or _DEFAULT_COUNT
    l1_ratio = parameters.share("l1_ratio", l1_ratio)
    data = options.prepare(X, y, sample_weight, offset)
    data.require_two_classes()
    terms = options.penalty_terms(data.layout, [l1_ratio])
    with data.naming_bad_cells(), serial_blas:
        terms = terms.scaled_for(data.rows)
        unit = terms.penalty(l1_ratio)
        grid = asked if isinstance(asked, Grid) else grid_from_data(data, terms, [l1_ratio], fit_intercept, asked)
        coefs, intercepts, converged = _solve_path(data, unit, grid, options)
    coefs, intercepts = data.for_every_class(coefs, intercepts)
    return LogisticPath(grid.Cs, grid.alphas, coefs, intercepts, converged, l1_ratio, data.source.classes, data.layout)


def _solve_path(data: TrainingSet, unit: Penalty, grid: Grid, options: FitOptions) -> tuple[Floats, Floats, Bools]:
    """The coefficients, the intercepts and whether each fit converged. Only the first that did not brings a warning."""
    order = grid.strongest_first
    coefs = np.empty((len(order), data.n_outputs, data.rows.shape.columns))
    intercepts = np.empty(coefs.shape[:2])
    converged = np.ones(len(order), bool)
    paths = solve_paths(data, unit, grid.alphas[order].tolist(), options.fit_intercept, options.settings(data.rows))
    for task, path in enumerate(paths):
        for place, solution in zip(order, path, strict=True):
            coefs[place, data.outputs_of(task)] = solution.theta[:, :-1]
            intercepts[place, data.outputs_of(task)] = solution.theta[:, -1]
            if converged.all():
                data.warn_unless_converged(solution, task, where=f" at C={grid.Cs[place]:.3g}")
            converged[place] &= solution.converged
    return coefs, uncentred_intercepts(coefs, intercepts, data.rows.centre, data.one_vs_rest), converged
