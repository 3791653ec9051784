"""`logistic_path`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitkit.arrays import Array, Bools, Floats
from logitkit.inputs import parameters
from logitkit.inputs.convergence import warn_unless_converged
from logitkit.inputs.features import Layout
from logitkit.inputs.location import require_in_memory
from logitkit.inputs.training_set import penalty_factors, penalty_scales, prepare, uncentred_intercepts
from logitkit.objective.penalties import elastic_net
from logitkit.solvers.path import PathSolver
from logitkit.solvers.solve import settings_for
from logitkit.tuning.grid import Grid, grid_from_data, read_grid

_DEFAULT_COUNT = 100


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
    require_in_memory(X, "logistic_path")
    asked, l1_ratio = read_grid(Cs, alphas), parameters.share("l1_ratio", l1_ratio)
    tol, max_iter = parameters.tolerance(tol), parameters.whole_number("max_iter", max_iter, 0)
    data = prepare(
        X, y, sample_weight, offset,
        fit_intercept=fit_intercept, class_weight=class_weight, multi_class=multi_class, n_jobs=n_jobs,
    )  # fmt: skip
    factors = penalty_factors(penalty_factor, data.layout, data.rows.shape.columns)
    settings, classes = settings_for(data.rows, tol, max_iter), data.classes.tolist()
    with data.naming_bad_cells():
        scales = penalty_scales(data.rows, standardize)
        if isinstance(asked, Grid):
            grid = asked
        else:
            grid = grid_from_data(data.tasks(), [l1_ratio], factors, scales, fit_intercept, asked or _DEFAULT_COUNT)
        unit, order = elastic_net(1.0, l1_ratio, factors, scales), grid.strongest_first
        coefs = np.empty((len(order), len(classes) if len(classes) > 2 else 1, len(factors)))
        intercepts, converged = np.empty(coefs.shape[:2]), np.ones(len(order), bool)
        for task, rows in enumerate(data.tasks()):
            outputs = slice(task, task + 1) if data.one_vs_rest else slice(None)
            solutions = PathSolver(rows, unit, fit_intercept, settings).solve(grid.alphas[order].tolist())
            for place, solution in zip(order, solutions, strict=True):
                coefs[place, outputs], intercepts[place, outputs] = solution.theta[:, :-1], solution.theta[:, -1]
                if not solution.converged and converged.all():
                    whose = f" of class {classes[task]!r} against the rest" if data.one_vs_rest else ""
                    which = f"{whose} at C={grid.Cs[place]:.3g}"
                    warn_unless_converged(solution, data.layout, [0, 1] if data.one_vs_rest else classes, which)
                converged[place] &= solution.converged
        intercepts = uncentred_intercepts(coefs, intercepts, data.rows.centre, data.one_vs_rest)
    return LogisticPath(grid.Cs, grid.alphas, coefs, intercepts, converged, l1_ratio, data.classes, data.layout)
