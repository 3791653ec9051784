"""The three formulas of a first lesson, written so that no score can overflow them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from logitkit.arrays import Floats
from logitkit.errors import InputError
from logitkit.evaluation.reading import read_numbers


def sigmoid(scores: ArrayLike) -> Any:
    """Turn scores (log-odds) into probabilities: ``1 / (1 + exp(-scores))``.

    Parameters
    ----------
    scores : float or array-like

    Returns
    -------
    float or ndarray
        Of the same shape.

    Examples
    --------
    >>> from logitkit import sigmoid
    >>> sigmoid([-1000, 0, 2]).round(3)
    array([0.   , 0.5  , 0.881])
    """
    return special.expit(read_numbers(scores, "scores"))


def logistic_loss(theta: ArrayLike, X: Any, y: ArrayLike) -> float:
    """The mean log-loss of the rows, with no penalty.

    Parameters
    ----------
    theta : array-like of shape (1 + n_features,)
        The intercept, then a coefficient for each column.
    X : array-like or sparse matrix of shape (n_rows, n_features)
        With no column of ones.
    y : array-like of shape (n_rows,)
        0 and 1, or booleans.

    Returns
    -------
    float

    Examples
    --------
    >>> from logitkit import logistic_loss
    >>> round(logistic_loss([0, 0], [[1], [2]], [0, 1]), 4)
    0.6931
    >>> logistic_loss([0, 1000], [[1]], [0])
    1000.0
    """
    _, _, margins = _margins(theta, X, y)
    return float(np.mean(np.logaddexp(0, -margins)))


def logistic_gradient(theta: ArrayLike, X: Any, y: ArrayLike) -> Floats:
    """The gradient of :func:`logistic_loss`: the mean of ``(probability - y) * [1, x]`` over the rows.

    Parameters
    ----------
    theta, X, y
        As in :func:`logistic_loss`.

    Returns
    -------
    ndarray of shape (1 + n_features,)

    Examples
    --------
    >>> from scipy.optimize import minimize
    >>> from logitkit import logistic_gradient, logistic_loss
    >>> X, y = [[1], [2], [3], [4]], [0, 1, 0, 1]
    >>> minimize(logistic_loss, [0, 0], args=(X, y), jac=logistic_gradient, method="TNC").x.round(2)
    array([-2.27,  0.91])
    """
    table, signs, margins = _margins(theta, X, y)
    # This is probability - y, in a form that keeps the digits of a probability near 1.
    errors = -signs * special.expit(-margins) / margins.size
    return np.append(errors.sum(), errors @ table)


def _margins(theta: ArrayLike, X: Any, y: ArrayLike) -> tuple[Any, Floats, Floats]:
    """The checked `X`, each row's class as -1 or +1, and its score times that."""
    table = X if sparse.issparse(X) else read_numbers(X, "X")
    if table.ndim != 2 or table.shape[0] == 0:
        raise InputError(f"X must be a table of at least one row, and its shape is {table.shape}.")
    rows, columns = table.shape
    coefficients = read_numbers(theta, "theta").ravel()
    if coefficients.size != 1 + columns or not np.isfinite(coefficients).all():
        raise InputError(
            f"theta must hold {1 + columns} finite numbers, the intercept and then one for each column of X "
            f"(which needs no column of ones), not {coefficients}."
        )
    labels = read_numbers(y, "y (0 and 1, such as `labels == positive_class`)")
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(f"y must hold one label for each of X's {rows} rows, and its shape is {labels.shape}.")
    signs = 2 * labels.ravel() - 1
    if (bad := np.flatnonzero(np.abs(signs) != 1)).size:
        raise InputError(f"y must be 0 or 1, but row {bad[0]} is {labels.flat[bad[0]]}: pass `y == positive_class`.")
    with np.errstate(invalid="ignore", over="ignore"):
        scores = coefficients[0] + table @ coefficients[1:]
    if (bad := np.flatnonzero(~np.isfinite(scores))).size:
        raise InputError(f"Row {bad[0]} of X has no finite score: look in it for NaN or infinity.")
    return table, signs, signs * scores
