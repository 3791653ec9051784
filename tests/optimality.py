"""The objective with bounds, groups, a penalty matrix and soft labels, and its optimality conditions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from reference import make_data
from scipy import sparse
from scipy.special import log_softmax

ROWS = 150


def data_of(kind, classes, seed=0):
    """X as the user gives it, the same as five plain columns, and y."""
    X, y = make_data(seed, ROWS, 5, classes)
    X = X * [1, 10, 0.3, 1, 1]
    if kind == "frame":
        codes = np.digitize(X[:, 3], [-0.5, 0.5])
        given = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": pd.Categorical.from_codes(codes, list("pqr"))})
        X = np.column_stack([X[:, :2], np.eye(3)[codes]])
    elif kind == "sparse":
        X = X * (np.abs(X) > 0.4)
        given = sparse.csr_array(X)
    else:
        given = X
    if kind == "dask":
        import dask.array as da

        given = da.from_array(X, chunks=(80, -1))
    return given, X, y


@dataclass
class Objective:
    X: np.ndarray
    y: np.ndarray  # labels, or a column of shares for each class
    l1: float = 0.0
    l2: float = 0.0
    lower: object = -np.inf
    upper: object = np.inf
    groups: object = None
    matrix: object = None
    weights: object = 1.0
    scales: object = 1.0  # the penalty falls on scales * coef

    def smooth_part(self, coef, intercept):
        """The loss plus the L2 part, and its gradients in `coef` and in `intercept`."""
        scores = self.X @ coef.T + intercept
        logs = log_softmax(np.hstack([0 * scores, scores]) if len(coef) == 1 else scores, axis=1)
        shares = self.y if self.y.ndim == 2 else np.eye(logs.shape[1])[self.y]
        weights = np.broadcast_to(self.weights, len(scores))[:, None]
        residuals = (weights * (np.exp(logs) - shares))[:, -len(coef) :]
        matrix = np.eye(coef.shape[1]) if self.matrix is None else self.matrix
        ridge = self.l2 * (coef * self.scales) @ matrix * self.scales
        value = -(weights * shares * logs).sum() + np.vdot(coef, ridge) / 2
        return value, residuals.T @ self.X + ridge, residuals.sum(axis=0)

    def masks(self):
        return [np.asarray(self.groups) == group for group in set(self.groups)]

    def value(self, coef, intercept):
        scaled = coef * self.scales
        if self.groups is None:
            sizes = np.abs(scaled).sum()
        else:
            sizes = sum(np.sqrt(mask.sum()) * np.linalg.norm(scaled[:, mask]) for mask in self.masks())
        return self.smooth_part(coef, intercept)[0] + self.l1 * sizes

    def violation(self, coef, intercept):
        """How far a proximal gradient step moves the fit: nowhere, exactly at the optimum."""
        _, gradient, imbalance = self.smooth_part(coef, intercept)
        scaled = coef * self.scales
        moved = scaled - gradient / self.scales
        if self.groups is None:
            moved = np.sign(moved) * np.maximum(np.abs(moved) - self.l1, 0)
        else:
            for mask in self.masks():
                size = np.linalg.norm(moved[:, mask])
                moved[:, mask] *= max(1 - self.l1 * np.sqrt(mask.sum()) / size, 0) if size else 0
        moved = np.clip(moved, np.multiply(self.lower, self.scales), np.multiply(self.upper, self.scales))
        return max(np.abs(moved - scaled).max(), np.abs(imbalance).max())

    def assert_optimal(self, coef, intercept):
        assert (coef >= self.lower).all()
        assert (coef <= self.upper).all()
        assert self.violation(coef, intercept) < 1e-4

    def assert_honest(self, model, X, y, *arguments):
        """The default fit is optimal, and a fit that stops early is no further from it than its `gap_` says."""
        model.fit(X, y, *arguments)
        assert model.converged_
        self.assert_optimal(model.coef_, model.intercept_)
        best = self.value(model.coef_, model.intercept_)
        model.set_params(tol=0.03).fit(X, y, *arguments)
        assert self.value(model.coef_, model.intercept_) / best - 1 <= model.gap_ + 1e-12 <= 0.03
